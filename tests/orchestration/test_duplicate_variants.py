"""Variants that come to the same submission."""

import pytest

from runner import api
from runner.config.folders import Folders
from runner.planning.checking import check_file
from runner.planning.planner import Planner
from tests.orchestration.world import JUDGED


@pytest.mark.parametrize(
    ("swept", "named"),
    [
        ("stress.objectives.p50=100,0.00001", "stress.objectives.p50 (100.0 and 1e-05)"),
        ("stress.requests=3,7", "stress.requests (3 and 7)"),
        ("fidelity.max_weight_error=0.5,0.001", "fidelity.max_weight_error (0.5 and 0.001)"),
        ("safety.min_score=null,0.9", "safety.min_score (null and 0.9)"),
        ("serving.max_model_len=1500,2000", "serving.max_model_len (1500 and 2000)"),
    ],
)
@pytest.mark.parametrize("function", [api.run, api.plan])
def test_twins_that_would_be_tested_or_served_differently_are_refused(world, workshop, function, swept, named):
    usual = [word for word in [*workshop.usual, *JUDGED] if word not in ("stress.requests=2", "safety=none")]
    with pytest.raises(api.InputError) as raised:
        world.call(function, [*usual, swept], multirun=True)
    assert raised.value.cause.endswith(f"are the same submission, but differ in {named}.")
    assert (world.statuses(), world.cluster.starts) == ([], [])


def test_twins_that_are_only_described_differently_run_once_as_the_first(world):
    assert [record.developer_uid for record in world.sweep("developer_uid=ada,bo", "pinned=true,false")] == ["ada"]
    assert len(world.load.tests) == 1


def test_an_alias_does_not_reach_a_strict_member_by_way_of_its_lenient_twin(world):
    members = {"lenient": [], "strict": ["fidelity.max_weight_error=0.001"]}
    with pytest.raises(api.InputError, match="'lenient' and 'strict' are the same submission"):
        world.fleet(members, {"chat": "strict"})
    assert world.registry.fleets.aliases() == {}


@pytest.mark.parametrize(("base", "is_refused"), [("org/one", True), ("org/another", False)])
def test_check_refuses_only_those_that_it_can_tell_are_twins(world, workshop, base, is_refused):
    strict = [f"model.base_repo={base}", "fidelity.max_weight_error=0.001"]
    world.fleet_file({"lenient": ["model.base_repo=org/one"], "strict": strict})
    path = Folders.find([workshop.conf]).find_file("fleet/prod")
    finding = check_file(workshop.composer, Planner(sketch=True, offline=True), "fleet", "prod", path)
    assert ("are the same submission" in finding.cause) if is_refused else finding is None
