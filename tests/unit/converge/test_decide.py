"""`decide` on plain values: no registry, clock or cluster."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from runner.config.site import ArenaSettings, Policy
from runner.converge.decide import decide
from runner.converge.rules.traffic import LetGo, baseline_of
from runner.converge.rules.upkeep import Recreate
from runner.converge.rules.variants import Baseline, Reinstate, Try
from runner.converge.state import (
    AliasState,
    EngineState,
    Finding,
    Observed,
    Outcome,
    Seen,
    SiteState,
    SubmissionState,
    Tenant,
    Variant,
    Wanted,
)
from runner.errors import InputError, ModelyardError
from runner.results.result import Gate, Verdict
from runner.results.routing import Routing

NOW = datetime(2026, 1, 1, tzinfo=UTC)
POLICY = Policy.of(ArenaSettings(anchor=None, anchor_rating=1000, min_battles=1, retire_battles=9, bar=900), "1h")
CURRENT = {
    "artifact": Finding(makes_something=True),
    "service": Finding(makes_something=True),
    "evaluation": Finding(),
    "stress": Finding(),
    "safety": Finding(outlives_services=True, holds_up_traffic=False),
}
STALE = {"stale_because": "its settings have changed"}
FAILS = {"verdict": Verdict(Gate(name="stress", passed=False, reason="Too slow.", fix="Mend it."))}
ALL_TESTS = ["run_stage evaluation?", "run_stage stress?", "run_stage safety?"]


def variant(name, **changes):
    return replace(Variant(name, name.upper(), {f"{name}-engine": 1}, (f"{name}-weights",), stem=name), **changes)


def wanted(kind, *names, **wishes):
    return Wanted(kind, {name: variant(name) for name in names}, name="prod", **wishes)


def new(name, **changes):
    findings = {stage: replace(finding, **STALE) for stage, finding in CURRENT.items()}
    return replace(Seen(None, findings, {f"{name}-weights": "missing"}, {f"{name}-engine": "gone"}), **changes)


def known(name, engine="ready", weights="stored", seen=(), findings=(), **state):
    """A submission that is deployed, sound and has passed, unless something else is said."""
    submission = replace(SubmissionState(f"{name}_v1", name.upper(), services=(f"{name}-engine",)), **state)
    found = CURRENT | {stage: replace(CURRENT[stage], **change) for stage, change in dict(findings).items()}
    before = submission.services if submission.status == "deployed" else ()
    states = {f"{name}-weights": weights}, {f"{name}-engine": engine}
    return Seen(submission, found, *states, services_before=before, **dict(seen))


def retired(name, cause, **changes):
    return known(name, **{"status": "inactive", "retired_because": cause} | changes)


def passed(name, **outcome):
    return {"outcome": Outcome(f"{name}_v1", "create", went_live=True, **outcome)}


def alias(fleet, member):
    return AliasState(Routing(name="chat", fleet=fleet, weights={f"{member}_v1": 1}), member.upper())


def site(variants, members=(), chat=None, **more):
    """`chat` is the member that has the alias."""
    submissions = {seen.submission.id: seen.submission for seen in variants.values() if seen.submission}
    submissions = {
        f"{name}_v1": SubmissionState(f"{name}_v1", fleets=frozenset({"prod"})) for name in members
    } | submissions
    aliases = {"chat": alias("prod", chat)} if chat else {}
    return Observed(
        variants, more.pop("aliases", aliases), {f"{name}_v1": name for name in members}, submissions, **more
    )


def changes(wish, observed, steps=False):
    """A question mark ends each that depends on a measurement."""
    listed = []
    try:
        decided = [change for step in decide(wish, observed) for change in step]
    except InputError as error:
        return error.cause
    for change in decided:
        listed += [change, *(change.steps if steps and isinstance(change, Try) else ())]
    return [f"{one.kind} {one.subject}{'?' * bool(one.depends_on)}{'!' * one.at_once}" for one in listed if one.kind]


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (new("a"), ["create a", "store a-weights", "start a-engine?", *ALL_TESTS]),
        (known("a"), []),
        (known("a", engine="asleep"), []),
        (known("a", engine="unknown", weights="unknown"), []),
        (known("a", seen={"has_other_settings": True}), ["update a"]),
        (known("a", engine="gone"), ["resume a", "start a-engine"]),
        (known("a", engine="hung"), ["resume a", "restart a-engine"]),
        (known("a", engine="failing"), ["resume a", "restart a-engine"]),
        (known("a", health="failing"), ["resume a"]),
        (known("a", engine="starting"), ["resume a?"]),
        (known("a", engine="starting", findings={"stress": STALE}), ["resume a", "run_stage stress"]),
        (known("a", weights="missing"), ["resume a", "store a-weights"]),
        (known("a", weights="damaged"), ["resume a", "store a-weights", "restart a-engine?"]),
        (known("a", findings={"stress": STALE}), ["resume a", "run_stage stress"]),
        (known("a", engine="asleep", findings={"stress": STALE}), ["resume a", "start a-engine", "run_stage stress"]),
        (known("a", findings={"safety": STALE | {"depends_on": "a job"}}), ["resume a?", "run_stage safety?"]),
        (known("a", findings={"stress": FAILS, "safety": STALE}), ["fail a"]),
        (known("a", services=("old-engine",), engine="gone"), ["resume a", "start a-engine"]),
        (known("a", status="failed"), ["resume a", "run_stage evaluation", *ALL_TESTS[1:]]),
        (known("a", status="failed", findings={"artifact": FAILS}), ["resume a"]),
        (
            known("a", status="torndown", engine="gone"),
            ["create a", "start a-engine", "run_stage evaluation", *ALL_TESTS[1:]],
        ),
        (retired("a", "admin"), ["resume a", "run_stage evaluation", "run_stage stress?"]),
        (retired("a", "admin", seen={"served_in": {"chat"}}), ["reinstate a!"]),
        (retired("a", "stopped", seen={"served_in": {"chat"}}), []),
        (known("a", seen=passed("a"), findings={"stress": FAILS}), ["withdraw a"]),
        (known("a", status="failed", seen=passed("a", error=ModelyardError("No.", ""))), []),
    ],
)
def test_one_submission(seen, expected):
    assert changes(wanted("one", "a"), site({"a": seen}), steps=True) == expected


TO_B = {"aliases": {"chat": {"b": 1}}, "prune": True}


@pytest.mark.parametrize(
    ("b", "expected"),
    [
        (new("b"), ["create b", "move_alias chat?", "retire a_v1?"]),
        (known("b"), ["move_alias chat!", "retire a_v1"]),
        (known("b", engine="asleep"), ["move_alias chat!", "retire a_v1"]),
        (known("b", findings={"safety": STALE}), ["move_alias chat!", "resume b", "retire a_v1?"]),
        (retired("b", "pruned"), ["reinstate b!", "move_alias chat!", "retire a_v1"]),
        (retired("b", "pruned", engine="gone"), ["resume b", "move_alias chat?", "retire a_v1?"]),
        (known("b", engine="hung"), ["resume b", "move_alias chat?", "retire a_v1?"]),
        (known("b", findings={"stress": STALE}), ["resume b", "move_alias chat?", "retire a_v1?"]),
        (known("b", findings={"stress": FAILS}), ["fail b"]),
        (retired("b", "lost"), []),
        (retired("b", "stopped"), []),
        (known("b", seen=passed("b")), ["move_alias chat", "retire a_v1"]),
        (known("b", seen=passed("b", error=ModelyardError("No.", ""))), []),
    ],
)
def test_an_alias_moves_as_soon_as_its_members_are_fit_and_only_then(b, expected):
    assert changes(wanted("fleet", "b", **TO_B), site({"b": b}, members="a", chat="a")) == expected


def test_a_member_that_is_inactive_already_is_not_retired_again_but_lets_go_of_its_engine():
    observed = site({"b": known("b")}, members="a", chat="b", holders={"a-engine": ["a_v1"]})
    inactive = replace(observed.submissions["a_v1"], status="inactive")
    observed = replace(observed, submissions={**observed.submissions, "a_v1": inactive})
    assert changes(wanted("fleet", "b", **TO_B), observed) == []
    assert LetGo("a_v1") in [change for step in decide(wanted("fleet", "b", **TO_B), observed) for change in step]


def test_a_member_that_could_not_be_reinstated_is_tested():
    observed = site({"b": retired("b", "pruned")}, members="a", chat="a", done={Reinstate("b", at_once=True): False})
    assert changes(wanted("fleet", "b", **TO_B), observed) == ["resume b", "move_alias chat?", "retire a_v1?"]


def test_an_alias_waits_for_what_its_member_is_held_against():
    wish = wanted("fleet", "b", "whole", **TO_B)
    wish = replace(wish, variants={**wish.variants, "b": variant("b", references=frozenset({"whole"}))})
    observed = site({"b": known("b"), "whole": new("whole")}, chat="a")
    assert changes(wish, observed) == ["create whole", "move_alias chat?"]


@pytest.mark.parametrize(
    ("seen", "baseline", "expected"),
    [
        ({"compared_with": "A"}, Baseline("A", True), ["move_alias chat!"]),
        ({"compared_with": "OLDER"}, Baseline("A", True), ["resume b", "move_alias chat?"]),
        ({"compared_with": "OLDER", "served_in": {"chat"}}, Baseline("A", True), ["resume b", "move_alias chat?"]),
        ({"served_in": {"chat"}, "succeeded_in": {"chat"}}, Baseline("B", False), ["move_alias chat!"]),
    ],
)
def test_a_challenger_meets_the_member_that_has_the_traffic_and_a_predecessor_does_not(seen, baseline, expected):
    wish = replace(wanted("fleet", **TO_B), variants={"b": variant("b", baseline="chat")})
    observed = site({"b": known("b", seen=seen)}, chat="a")
    assert (baseline_of(wish, observed, "b"), changes(wish, observed)) == (baseline, expected)


@pytest.mark.parametrize(
    ("b", "removal"), [(known("b"), ["remove_alias old"]), (known("b", findings={"stress": FAILS}), [])]
)
def test_an_alias_is_removed_only_once_the_listed_ones_are_set(b, removal):
    observed = site({"b": b}, aliases={"old": alias("prod", "b")})
    assert changes(wanted("fleet", "b", **TO_B), observed)[1:] == removal


def test_services_are_upgraded_in_turn_and_go_back_together():
    upgraded = {name: known(name, services=(f"old-{name}",), engine="gone") for name in "abc"}
    assert changes(wanted("fleet", *"abc", max_rolling=2), site(upgraded)) == [
        *("resume a", "resume b", "resume c?", "undo_upgrade prod?")
    ]
    upgraded["a"] = replace(known("a", seen=passed("a")), services_before=("old-a",))
    upgraded["b"] = replace(upgraded["b"], **passed("b", error=ModelyardError("No.", "")))
    (undo,) = next(decide(wanted("fleet", *"abc", max_rolling=2), site(upgraded)))
    assert (undo.failed, undo.moved, undo.stopped) == ("b_v1", ("a",), ("a", "c"))


@pytest.mark.parametrize(
    ("variants", "more", "expected"),
    [
        ({"a": new("a"), "b": new("b")}, {}, ["create a", "retire a?", "create b", "choose the best?"]),
        ({"a": known("a"), "b": new("b")}, {}, ["create b"]),
        ({"a": known("a"), "b": new("b")}, {"members": "a"}, ["retire a", "create b", "choose the best?"]),
        ({"a": known("a"), "b": new("b")}, {"members": "a", "in_fleets": {"a_v1"}}, ["create b", "choose the best?"]),
        ({"a": retired("a", "measured"), "b": known("b")}, {"members": "ab", "best": "b"}, []),
        ({"a": retired("a", "measured"), "b": known("b")}, {"members": "ab", "best": "a"}, ["retire b", "resume a"]),
        ({"a": retired("a", "measured", findings={"stress": FAILS}), "b": known("b")}, {"best": "a"}, ["fail a"]),
    ],
)
def test_a_sweep_keeps_to_its_budget_and_ends_with_its_best(variants, more, expected):
    assert changes(wanted("sweep", "a", "b", budget=1), site(variants, **more)) == expected


@pytest.mark.parametrize(("others", "sizes"), [(0, [3, 1]), (1, [2, 2]), (3, [1, 1, 1, 1])])
def test_waves_leave_room_for_what_others_hold(others, sizes):
    observed = site({name: new(name) for name in "abcd"}, gpus_in_use=[("theirs", others, {"other_v1"})])
    waves = [sum(isinstance(one, Try) for one in step) for step in decide(wanted("sweep", *"abcd", cap=3), observed)]
    assert list(filter(None, waves)) == sizes


HAS_ONE = {"members": ["old"], "gpus_in_use": [("old-engine", 1, {"old_v1"})]}
NO_SUCH = {"unknown_ids": {"chta": InputError("No such baseline.", "")}}


@pytest.mark.parametrize(
    ("wish", "more", "cause"),
    [
        (wanted("fleet", "a", "b", budget=1), {}, "The fleet needs 2 GPUs, and the budget is 1."),
        (wanted("fleet", "a", cap=1), HAS_ONE, "The fleet needs 2 GPUs until its new members have been checked"),
        (wanted("one", "a", cap=0.5), {}, "It needs 1 GPUs, and cluster.max_gpus is 0.5."),
        (wanted("sweep", "a", "b", budget=0.5), {}, "a needs 1 GPUs with its reward model"),
        (wanted("race", "a", "b", budget=1, no_room=InputError("No room.", "")), {}, "No room."),
        (wanted("one", "a"), NO_SUCH, "No such baseline."),
        (
            wanted("fleet", "b", **TO_B),
            {"aliases": {"chat": alias("theirs", "x")}},
            "The alias chat belongs to",
        ),
    ],
)
def test_what_cannot_run_is_refused_before_anything_changes(wish, more, cause):
    with pytest.raises(InputError) as refusal:
        next(decide(wish, site({name: new(name) for name in wish.variants}, **more)))
    assert refusal.value.cause.startswith(cause)


def test_a_policy_is_a_change_only_if_it_replaces_another():
    wish = wanted("one", policies={"local": POLICY}, chosen_keys={"local": {"manager.grace"}})
    recorded = [{}, {"local": POLICY}, {"local": Policy.of(POLICY.arena, "2h")}]
    assert [changes(wish, Observed(policies=policies)) for policies in recorded] == [[], [], ["set_policy local"]]


IDLE = {"last_used": NOW - timedelta(minutes=2)}


@pytest.mark.parametrize(
    ("tenant", "engine", "expected"),
    [
        ({}, {}, []),
        ({}, {"state": "gone"}, ["recreate e"]),
        ({}, {"state": "hung"}, ["restart e"]),
        ({}, {"state": "failing"}, ["sideline a"]),
        ({"health": "failing"}, {}, ["restore a"]),
        ({"health": "failing"}, {"state": "unknown", "problem": "It is away."}, ["skip e"]),
        ({"idle_timeout": "1m"}, IDLE, ["sleep e"]),
        ({"idle_timeout": "5m"}, IDLE, []),
        ({"idle_timeout": "1m"}, IDLE | {"is_needed_by_a_job": True}, []),
        ({}, {"state": "asleep", "power": "asleep"}, ["wake e"]),
        ({"ttl": "1h"}, {}, ["deactivate a"]),
        ({"ttl": "1h", "pinned": True}, {}, []),
        ({"status": "inactive"}, {}, ["teardown a"]),
        ({"status": "inactive", "since": NOW}, {"state": "gone"}, []),
        ({}, {"has_the_wrong_size": True}, ["resize e"]),
        ({"services": (), "answering": ()}, {"is_held": False}, ["remove_service e"]),
    ],
)
def test_the_manager(tenant, engine, expected):
    assert changes(*tended(tenant, engine)) == expected


def test_a_service_that_could_not_be_recreated_sidelines_its_users():
    assert changes(*tended({}, {"state": "gone"}, {Recreate("e"): False})) == ["sideline a"]


def tended(tenant, engine, done=()):
    tenant = replace(Tenant("a", "group", NOW - timedelta(hours=2), services=("e",), answering=("e",)), **tenant)
    state = SiteState(
        NOW, [tenant], {"e": replace(EngineState("ready"), **engine)}, {}, {"a": tenant.health}, {None: {}}
    )
    return Wanted("site", policies={"": POLICY}), Observed(site=state, done=dict(done))
