"""A plan says what the run then does: it repairs, tests again and refuses where the run does."""

import shutil
import subprocess

import pytest

from runner import api
from runner.reports.review import plan_markdown, plan_text
from tests.orchestration.plans import run_as_planned
from tests.orchestration.world import JUDGED, ON_GPUS

ID = "tiny-chat_v1"
STRICT = "fidelity.max_weight_error=0.001"


def one(world, *overrides):
    return run_as_planned(world, world.workshop.selection(overrides, False))


def kinds(review):
    return [one.kind for change in review.changes for one in (change, *change.steps)]


@pytest.mark.parametrize(
    ("fault", "repair"), [("hung", "restart"), ("failing", "restart"), ("gone", "start"), ("deleted", "store")]
)
def test_a_plan_has_the_repair(world, fault, repair):
    record = world.run()
    engine = world.cluster.engines[record.service.name]
    engine.hangs, world.cluster.cannot_load = (
        fault == "hung",
        lambda service: fault == "failing" and service is engine.service,
    )
    if fault == "gone":
        world.cluster.engines.clear()
    if fault == "deleted":
        shutil.rmtree(record.artifact.uri)
    review, (record,) = one(world)
    assert (kinds(review), review.submissions[0].action, record.error) == (["resume", repair], "resume", None)
    assert f"  resume {ID}\n    {repair} " in plan_text(review)


def test_a_plan_of_what_is_live_is_empty(world):
    one(world)
    review, _ = one(world)
    assert plan_text(review).endswith("A run would change nothing.")


@pytest.mark.parametrize("overrides", [["evaluation=default", "evaluation.baseline=chta"], ["batch.max_gpus=1"]])
def test_a_plan_is_refused_as_the_run_is(world, overrides):
    selection = world.fleet_selection({"a": [], "b": ["quantization=none"]}, {"chat": "a"}, overrides)
    assert run_as_planned(world, selection) == (None, None)


@pytest.mark.parametrize("sampling", [[], ["generation.top_k=3"]], ids=["live", "new"])
def test_a_plan_fails_an_artifact_that_is_stored_and_over_the_limit(world, typed, sampling):
    world.run()
    assert "and the limit is 0.1%" in typed("plan", *world.workshop.usual, *sampling, STRICT, status=2).err
    review, (record,) = one(world, *sampling, STRICT)
    assert review.submissions[0].refusal.cause == record.error.cause


def test_a_plan_gives_each_new_variant_the_id_that_it_then_gets(world):
    selection = world.workshop.selection(("quantization=fp8,none", "generation.top_k=1,2"), True)
    review, records = run_as_planned(world, selection)
    assert [entry.submission_id for entry in review.submissions] == [record.submission_id for record in records]
    assert records[1].submission_id == "tiny-chat_v3", "the first variant of each service goes first"


class TestWithNoRegistry:
    """As in a pull request's job."""

    @pytest.fixture
    def pull_request(self, world, monkeypatch):
        conf = world.workshop.conf
        monkeypatch.chdir(conf)

        def pull_request(before, after):
            world.fleet_file({"a": before}, {"chat": "a"})
            for command in ("init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm base"):
                subprocess.run(["git", *command.split()], check=True)
            world.fleet_file({"a": after}, {"chat": "a"})
            return world.call(api.plan, ["fleet=prod"], base="HEAD", config_dirs=conf)

        yield pull_request
        shutil.rmtree(conf / ".git")

    @pytest.mark.parametrize(
        ("before", "after", "stage", "is_sure"),
        [
            (JUDGED, [*JUDGED, "safety.min_score=0.9"], "safety", False),
            ([], [*JUDGED, "safety.min_score=0.9"], "safety", True),
            ([], ["evaluation=default"], "evaluation", True),
            ([], ["stress.requests=9"], "stress", True),
            ([], [STRICT], "artifact", False),
        ],
    )
    def test_a_new_test_or_limit_is_planned(self, pull_request, before, after, stage, is_sure):
        review = pull_request(before, after)
        (change,) = review.changes
        assert (review.submissions[0].action, [step.subject for step in change.steps]) == ("resume", [stage])
        assert (change.depends_on is None, f"run the {stage} stage" in plan_markdown(review)) == (is_sure, True)

    def test_the_base_itself_needs_nothing(self, pull_request):
        compared = ["evaluation=default", "evaluation.baseline=chat"]
        assert pull_request(compared, compared).changes == []

    def test_a_mistyped_alias_is_refused(self, pull_request):
        with pytest.raises(api.InputError, match="'chta', which is no submission or alias"):
            pull_request([], ["evaluation=default", "evaluation.baseline=chta"])

    def test_an_id_cannot_be_checked(self, pull_request):
        (entry,) = pull_request([], ["evaluation=default", "evaluation.baseline=knight_v1"]).submissions
        assert entry.warnings == ["Not checked: this registry cannot tell whether knight_v1 exists."]


def test_a_new_setting_is_stored_as_planned(world):
    one(world)
    review, _ = one(world, "display_name=Knight")
    assert (kinds(review), any("its settings were updated" in line for line in world.lines)) == (["update"], True)


@pytest.mark.parametrize(
    ("later", "grace"), [([], "30d"), (["arena.min_battles=7"], "30d"), (["manager.grace=1h"], "1h")]
)
def test_only_a_key_that_is_set_changes_the_policy(world, later, grace):
    one(world, "manager.grace=30d")
    review, _ = one(world, "generation.top_k=5", *later)
    (policy,) = world.registry.policies.all().values()
    assert (policy.grace, "set_policy" in kinds(review)) == (grace, bool(later))


def test_a_sweep_keeps_to_its_budget_with_a_variant_that_a_fleet_once_listed(world):
    world.fleet({"a": ["quantization=w4a16"]}, {"chat": "a"}, ON_GPUS)
    world.fleet({"b": [world.workshop.checkpoint(1)]}, {"chat": "b"}, ON_GPUS, prune=False)
    world.call(api.deactivate, ID)
    sweep = (
        *ON_GPUS,
        "cluster.request_timeout=4",
        "evaluation=default",
        "quantization=w4a16,none,fp8",
        "batch.max_gpus=1",
    )
    run_as_planned(world, world.workshop.selection(sweep, True))
    assert len(world.cluster.engines) == 2, "the fleet's and the sweep's best"
