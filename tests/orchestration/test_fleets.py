import pytest

from runner import api
from runner.operations.retire import deactivate
from tests.orchestration.world import TOO_SLOW

CANNOT_PASS = "fidelity.max_weight_error=0.001"


def top_k(number):
    return f"generation.top_k={number}"


def test_a_member_is_pruned_only_once_its_replacement_has_the_alias(world):
    a, b = (
        record.submission_id for record in world.fleet({"a": [top_k(1)], "b": [top_k(2)]}, {"chat": {"a": 3, "b": 1}})
    )
    assert world.alias() == {a: 3, b: 1}

    world.fleet({"a": [top_k(3), CANNOT_PASS], "b": [top_k(2)]}, {"chat": "a"})
    assert (world.statuses(), world.alias()) == (["deployed", "deployed", "failed"], {a: 3, b: 1})

    records = world.fleet({"a": [top_k(3)], "b": [top_k(2)]}, {"chat": "a"})
    assert [record.action for record in records] == ["resume", "keep", "retire"]
    assert (world.statuses(), world.alias()) == (["inactive", "deployed", "deployed"], {"tiny-chat_v3": 1})
    assert world.status(a).retired_because == "pruned"


def test_a_plan_foresees_what_a_fleet_resumes_keeps_and_retires(world):
    world.fleet({"a": [top_k(1)], "b": [top_k(2)]})
    world.fleet({"a": [top_k(3), CANNOT_PASS], "b": [top_k(2)]})
    world.fleet_file({"a": [top_k(3)], "b": [top_k(2)]})
    review = world.call(api.plan, ["fleet=prod"], config_dirs=world.workshop.conf)
    assert [forecast.action for forecast in review.submissions] == ["resume", "keep", "retire"]


def test_without_prune_nothing_is_retired(world):
    world.fleet({"a": [top_k(1)]})
    world.fleet({"a": [top_k(2)]}, prune=False)
    assert world.statuses() == ["deployed", "deployed"]


def test_a_member_that_has_lost_stays_retired(world):
    members = {"a": [top_k(1)], "b": [top_k(2)]}
    loser = world.fleet(members)[1].submission_id
    world.finish(world.start("manager", lambda registry: deactivate(registry, loser, "lost", "a test", print)))
    assert [(record.status, record.error) for record in world.fleet(members)] == [
        ("deployed", None),
        ("inactive", None),
    ]


def test_a_failed_redeployment_keeps_its_figures(world):
    (first,) = world.fleet({"a": [top_k(1)]})
    world.fleet({"a": [top_k(2)]})
    back = world.fleet({"a": [top_k(1), CANNOT_PASS]})[0]
    assert (back.submission_id, back.status, back.stress) == (first.submission_id, "failed", first.stress)


def test_a_sweep_does_not_give_its_ttl_to_a_fleets_member(world):
    world.fleet({"a": [top_k(1)]})
    assert [record.ttl for record in world.sweep("generation.top_k=1,2", "ttl=0s")] == [None, "0s"]


def test_an_upgrade_rolls_and_goes_back_at_the_first_failure(world):
    members = {"a": [], "b": ["quantization=none"], "c": ["quantization=fp8_block"]}
    before = [record.service.name for record in world.fleet(members)]
    members["b"] += TOO_SLOW
    records = world.fleet(members, overrides=["serving.max_model_len=1500", "batch.max_rolling=1"])
    assert [(record.status, record.service.name) for record in records] == [("deployed", name) for name in before]
    assert all(record.error for record in records)
    assert sorted(world.cluster.engines) == sorted(before)
    upgraded_a, upgraded_b, a_again = world.cluster.starts[3:]  # c was never touched
    assert (a_again, world.cluster.most_engines) == (before[0], 4)
    assert [test.service for test in world.load.tests[3:]] == [upgraded_a, upgraded_b, a_again]


@pytest.mark.parametrize(("old", "new"), [(1500, 2000), (2000, 1500)])
def test_with_no_spare_gpu_all_users_of_a_service_go_back_together(world, old, new):
    world.cluster.gpus, members = 1, {"a": [top_k(1)], "b": [top_k(2)]}
    before = world.fleet(members, overrides=[f"serving.max_model_len={old}"])[0].service.name
    members["b"] += TOO_SLOW
    records = world.fleet(members, overrides=[f"serving.max_model_len={new}"])
    assert [(record.status, record.service.name) for record in records] == [("deployed", before)] * 2
    assert list(world.cluster.engines) == [before]
    assert all(record.error for record in records)
