from dataclasses import replace
from datetime import timedelta

import pytest

from runner import api
from runner.registry.statuses import Conflict
from tests.orchestration.plans import run_as_planned
from tests.orchestration.world import ON_GPUS, TOO_SLOW

OLD, NEW = "tiny-chat_v1", "tiny-chat_v2"
BOTH = {"old": ["generation.top_k=1"], "new": ["generation.top_k=2"]}
APART = {"old": ["generation.top_k=1"], "new": ["quantization=fp8_block"]}
SLOW_TO_START = {"third": ["quantization=w4a16"]}


def only(members, name):
    return {name: members[name]}


def promote(world, members, prune):
    world.fleet(only(members, "old"), {"chat": "old"})
    world.fleet(only(members, "new"), {"chat": "new"}, prune=prune)
    assert world.alias() == {NEW: 1}


def work_done(world):
    return len(world.load.tests), len(world.cluster.starts), len(world.cluster.repliers)


@pytest.mark.parametrize("state", ["at weight 0", "unlisted", "pruned from a shared engine", "deactivated"])
def test_going_back_comes_before_any_other_work(world, state):
    members = BOTH if state == "pruned from a shared engine" else APART
    if state == "at weight 0":
        world.fleet(members, {"chat": {"old": 0, "new": 1}})
    else:
        promote(world, members, prune=state == "pruned from a shared engine")
    if state == "deactivated":
        world.call(api.deactivate, OLD)
    was_inactive, before = world.statuses()[0] == "inactive", work_done(world)
    assert was_inactive == (state in ("pruned from a shared engine", "deactivated"))

    run = world.start_fleet(SLOW_TO_START | only(members, "old"), {"chat": "old"})
    world.scheduler.run_until(lambda: world.alias() == {OLD: 1})
    assert (world.statuses(), work_done(world)) == (["deployed", "deployed"], before)

    records = world.finish(run)
    assert [record.action for record in records] == ["create", "resume" if was_inactive else "keep", "retire"]
    assert len(world.load.tests) == before[0] + 1, "only the third member is tested"
    world.request(OLD)


def test_going_back_does_not_wait_for_an_earlier_run_which_then_moves_nothing(world):
    world.fleet(APART, {"chat": "new"})
    world.cluster.seconds_to_load = 600
    earlier = world.start_fleet(SLOW_TO_START, {"chat": "third"})
    world.until_it_says("waiting for tiny-chat")
    rollback = world.start_fleet(only(APART, "old"), {"chat": "old"})
    world.scheduler.run_until(lambda: world.alias() == {OLD: 1})
    assert world.statuses() == ["deployed", "deployed", "pending"]
    with pytest.raises(Conflict, match="moves no alias and retires nothing"):
        world.finish(earlier)
    world.finish(rollback)
    assert (world.alias(), world.statuses()) == ({OLD: 1}, ["deployed", "inactive", "inactive"])


def test_an_older_file_moves_nothing_at_once(world):
    promote(world, BOTH, prune=True)
    stale = world.workshop.fleet(world.fleet_file(only(BOTH, "old"), {"chat": "old"}), ())
    world.registry.fleets.begin_applying("prod", world.scheduler.now(), "newer")
    stale = replace(stale, fleet=replace(stale.fleet, read=world.scheduler.now() - timedelta(hours=1)))
    with pytest.raises(Conflict, match="changes nothing"):
        world.call(api.run, stale)
    assert (world.alias(), world.statuses()) == ({NEW: 1}, ["inactive", "deployed"])


@pytest.mark.parametrize("limit", [["fidelity.max_weight_error=0.001"], TOO_SLOW])
@pytest.mark.parametrize("prune", [True, False])
def test_a_member_that_fails_a_gate_gets_no_traffic(world, limit, prune):
    promote(world, BOTH, prune)
    (record,) = world.fleet({"old": BOTH["old"] + limit}, {"chat": "old"})
    assert record.error
    assert world.alias() == {NEW: 1}


@pytest.mark.parametrize("fault", ["freed", "gone", "hung"])
def test_a_member_whose_engine_does_not_answer_is_tested_again_first(world, fault):
    promote(world, APART, prune=fault == "freed")
    engine = world.status(OLD).service.name
    if fault != "freed":
        world.call(api.deactivate, OLD)
    if fault == "gone":
        del world.cluster.engines[engine]
    if fault == "hung":
        world.cluster.engines[engine].hangs = True
    run = world.start_fleet(only(APART, "old"), {"chat": "old"})
    world.scheduler.run_until(lambda: world.alias() == {OLD: 1})
    assert [test.service for test in world.load.tests[2:]] == [engine]
    assert world.finish(run)[0].error is None


def test_a_member_whose_engine_took_other_weights_is_tested_again_first(world):
    swapping = [*ON_GPUS, "serving.warm_swap=true"]
    members = {"old": swapping, "new": [world.workshop.checkpoint(1), *swapping]}
    world.fleet(only(members, "old"), {"chat": "old"})
    world.registry.submissions.set_status(OLD, "inactive", "a test", retired_because="pruned")
    world.fleet(only(members, "new"), {"chat": "new"})
    assert len(world.cluster.swaps) == 1
    run = world.start_fleet(only(members, "old"), {"chat": "old"})
    world.scheduler.run_until(lambda: world.alias() == {OLD: 1})
    assert len(world.load.tests) == 3
    world.finish(run)
    world.request(OLD)


def test_an_alias_waits_for_a_baseline_that_the_same_run_measures(world):
    members = {"old": ["quantization=w4a16", "fidelity.max_perplexity_ratio=1.2"], "new": []}
    world.fleet(members, {"chat": "new"})
    world.fleet(members | {"whole": ["quantization=none"]}, {"chat": "old"})
    assert world.alias() == {NEW: 1}


def test_redeploying_a_member_of_an_alias_measures_nothing(world):
    world.fleet(APART, {"chat": {"old": 1, "new": 1}})
    world.call(api.deactivate, OLD)
    before = work_done(world)
    (record,) = world.call(api.redeploy, OLD)
    assert (record.status, record.action, record.retired_because) == ("deployed", "resume", None)
    assert work_done(world) == before


@pytest.mark.parametrize("old_is", ["listed", "a canary", "freed", "torn down", "evaluated against its successor"])
def test_going_back_is_never_gated_by_the_successor(world, typed, old_is):
    members = {"old": [], "new": ["quantization=none"]}
    gated = ["evaluation=default", "evaluation.baseline=chat", "evaluation.max_loss_increase=0.01"]
    world.fleet(only(members, "old"), {"chat": "old"}, gated)
    listed = only(members, "new") if old_is in ("freed", "torn down") else members
    world.fleet(listed, {"chat": {"old": 1, "new": 9} if old_is == "a canary" else "new"}, gated)
    if old_is == "torn down":
        world.reconcile("manager.grace=0s")
    if old_is == "evaluated against its successor":
        assert "against tiny-chat_v2" in typed("evaluate", OLD, status=1).err
    more = ["evaluation.max_conversations=5"] if old_is == "a canary" else []
    _, (old, *_) = run_as_planned(world, world.fleet_selection(only(members, "old"), {"chat": "old"}, gated + more))
    assert (old.error, world.alias()) == (None, {old.submission_id: 1})


def test_a_canary_that_was_dropped_has_to_pass_against_the_member_that_it_never_replaced(world):
    members, compared = {"old": ["quantization=none"], "new": []}, ["evaluation=default", "evaluation.baseline=chat"]
    for shares in ("old", {"old": 9, "new": 1}, "old"):
        world.fleet(members, {"chat": shares}, compared)
    _, new = world.fleet(members, {"chat": "new"}, [*compared, "evaluation.max_loss_increase=0.01"])
    assert (f"against {OLD}" in new.error.cause, world.alias()) == (True, {OLD: 1})


def test_a_dead_engine_at_weight_0_gets_no_traffic_until_it_runs_again(world):
    world.fleet(APART, {"chat": {"old": 0, "new": 1}})
    engine = world.status(OLD).service.name
    del world.cluster.engines[engine]
    run = world.start_fleet(APART, {"chat": "old"})
    world.scheduler.run_until(lambda: world.alias() == {OLD: 1})
    assert engine in world.cluster.engines
    world.finish(run)


def test_a_file_that_is_over_its_budget_moves_nothing(world):
    members = APART | {"new": ["quantization=none"]}
    world.fleet(members, {"chat": "new"}, ON_GPUS)
    with pytest.raises(api.InputError, match="needs 2 GPUs"):
        world.fleet(members, {"chat": "old"}, [*ON_GPUS, "batch.max_gpus=1"])
    assert world.alias() == {NEW: 1}


def test_a_renamed_alias_stays_until_its_successor_exists(world):
    world.fleet(only(BOTH, "old"), {"chat": "old"})
    world.fleet(BOTH | {"new": BOTH["new"] + TOO_SLOW}, {"talk": {"old": 1, "new": 1}})
    assert list(world.registry.fleets.aliases()) == ["chat"]
    world.fleet(only(BOTH, "old"), {"talk": "old"})
    assert list(world.registry.fleets.aliases()) == ["talk"]
    for said in ("alias talk: not created", "alias chat: kept", "alias chat: removed"):
        assert any(said in line for line in world.lines)


def test_a_revert_stops_a_release_that_is_still_loading(world):
    world.fleet(only(APART, "old"), {"chat": "old"})
    world.cluster.seconds_to_load = 600
    release = world.start_fleet(only(APART, "new"), {"chat": "new"})
    world.until_it_says("waiting for tiny-chat")
    revert = world.start_fleet(only(APART, "old"), {"chat": "old"})
    with pytest.raises(Conflict, match="moves no alias"):
        world.finish(release)
    assert (world.alias(), [record.action for record in world.finish(revert)]) == ({OLD: 1}, ["keep", "retire"])


def test_a_run_that_is_overtaken_while_it_drains_retires_nothing(world):
    members = {"old": APART["old"], "spare": ["quantization=none"]}
    world.fleet(members, {"chat": "old"})
    release = world.start_fleet(only(APART, "new"), {"chat": "new"})
    world.scheduler.run_until(lambda: "tiny-chat_v3" in world.alias())
    revert = world.start_fleet(members, {"chat": "old"})
    with pytest.raises(Conflict, match="retires nothing"):
        world.finish(release)
    assert [record.action for record in world.finish(revert)] == ["keep", "keep", "retire"]
