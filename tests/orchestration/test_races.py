"""Races from their sweep to their end. Variant N has top_k=N and the id tiny-chat_vN."""

import pytest
import yaml

from runner import api
from runner.errors import InputError
from runner.experiments import races
from runner.registry.vote_lists import VoteList

RACE = ["generation.top_k=1,2,3", "race=true", "race.margin=30"]
V1, V2, V3, V4 = (f"tiny-chat_v{number}" for number in (1, 2, 3, 4))


def beats(world, winner, loser, wins=150, losses=50):
    world.registry.imports.add(VoteList([(winner, loser, 1)] * wins + [(winner, loser, 0)] * losses), when_alike="add")


def race(world):
    return api.races(registry=world.registry)[0]


def test_the_beaten_go_one_by_one_and_the_winner_is_announced_once(world, server, monkeypatch):
    monkeypatch.setenv("MODELYARD_WEBHOOK_URL", f"{server.url}/v1/completions")
    server.reply = str
    started = world.sweep(*RACE).race
    assert (started.racing, started.leader, started.votes_to_go > 100) == ([V1, V2, V3], None, True)
    beats(world, V2, V1, 12, 8)
    beats(world, "somebody-else", V3, 500, 1)
    assert (world.reconcile(), race(world).votes) == ([], 20)
    beats(world, V2, V1)
    assert (world.reconcile(), race(world).racing) == ([("deactivate", V1)], [V2, V3])
    (action,) = world.status(V1).actions
    assert (action.evidence["leader"], action.evidence["num_battles"], action.evidence["num_wins"]) == (V2, 220, 58)
    beats(world, V2, V3)
    assert (world.reconcile(), world.reconcile()) == ([("deactivate", V3), ("end_race", V2)], [])
    (told,) = server.bodies
    assert (told["action"], told["winner"], world.statuses()) == (
        "race_ended",
        V2,
        ["inactive", "deployed", "inactive"],
    )

    again = world.sweep(*RACE)
    assert (again.race.winner, again.race.number, world.statuses().count("deployed")) == (V2, 1, 1)
    (world.workshop.conf / "fleet/winner.yaml").write_text(told["fleet_change"])
    world.workshop.composer.folders._options.clear()
    (member,) = world.call(api.run, ["fleet=winner"], config_dirs=world.workshop.conf)
    assert (member.action, world.alias()) == ("keep", {V2: 100})


def test_a_webhook_that_missed_the_end_is_told_by_the_next_pass(world, server, monkeypatch):
    world.sweep(*RACE)
    for loser in (V2, V3):
        beats(world, V1, loser)
    world.reconcile()
    monkeypatch.setenv("MODELYARD_WEBHOOK_URL", f"{server.url}/v1/completions")
    server.reply = str
    assert (world.reconcile(), world.reconcile(), [body["winner"] for body in server.bodies]) == ([], [], [V1])


def test_the_pinned_and_the_aliased_lose_but_stay(world):
    world.run("generation.top_k=1", "pinned=true")
    world.fleet({"stable": ["generation.top_k=2"]}, {"live": "stable"})
    world.sweep(*RACE)
    for loser in (V1, V2):
        beats(world, V3, loser)
    assert (world.reconcile(), world.statuses()) == ([("end_race", V3)], ["deployed"] * 3)
    assert [one.fate for one in race(world).entrants[:2]] == [
        "it stays, being pinned",
        "it stays, being behind an alias",
    ]
    assert "conf/fleet/prod.yaml" in race(world).fleet_change
    change = yaml.safe_load(race(world).fleet_change)
    assert (change["rollouts"], "aliases" in change) == ({"live": {"to": "race-1-winner"}}, False)


def test_a_loser_that_a_run_is_holding_is_retired_afterwards(world):
    world.sweep(*RACE)
    beats(world, V2, V1)
    redeploying = world.start_run("generation.top_k=1", "stress.requests=3")
    world.until_it_says("StressChecker started")
    assert (world.reconcile(), race(world).racing) == ([], [V2, V3])
    world.finish(redeploying)
    assert world.reconcile() == [("deactivate", V1)]


def test_a_dry_run_changes_nothing(world):
    world.sweep(*RACE)
    beats(world, V2, V1)
    before = world.dump()
    assert ([action.subject for action in races.judge_races(world.registry, dry_run=True)], world.dump()) == (
        [V1],
        before,
    )


def test_nobody_wins_because_the_others_were_withdrawn_and_the_race_can_go_on(world):
    world.sweep(*RACE)
    world.call(api.deactivate, V2)
    assert race(world).racing == [V1, V3], "No manager has looked yet."
    world.call(api.deactivate, V3)
    assert (world.reconcile(), race(world).winner) == ([("end_race", "race 1")], None)
    resumed = world.sweep(*RACE).race
    assert (resumed.number, resumed.ended, resumed.racing) == (1, None, [V1, V2, V3])


def test_a_grown_sweep_takes_over_its_race_and_an_overlapping_one_keeps_its_entrant(world):
    world.sweep("generation.top_k=1,2", "race=true")
    world.sweep(*RACE)
    world.sweep("generation.top_k=3,4", "race=true")
    assert [(one.number, bool(one.ended)) for one in api.races(registry=world.registry)] == [
        (3, False),
        (2, False),
        (1, True),
    ]
    beats(world, V1, V3)
    assert world.reconcile() == []
    beats(world, V4, V3)
    assert world.reconcile() == [("deactivate", V3), ("end_race", V4)]


def test_the_evaluation_chooses_who_enters_and_decides_nothing(world):
    sweep = ["quantization=w4a16,fp8,none", "evaluation=default", "race=true", "race.entrants=2"]
    for _ in range(2):
        assert (world.sweep(*sweep).race.racing, world.reconcile()) == ([V2, V3], [])
        assert (world.statuses(), len(world.cluster.engines)) == (["inactive", "deployed", "deployed"], 2)


def test_a_sweep_that_ran_in_waves_races_its_best_or_all(world):
    sweep = ["quantization=none,fp8,w4a16", "evaluation=default"]
    assert world.sweep(*sweep, "batch.max_gpus=2", "race=true", "race.entrants=2").race.racing == [V1, V2]
    assert (world.statuses(), world.cluster.most_engines) == (["deployed", "deployed", "inactive"], 2)
    assert world.sweep(*sweep, "race=true").race.racing == [V1, V2, V3]


def test_the_fleet_change_overrules_the_fleets_own_sampling(world):
    world.fleet({"stable": ["generation.temperature=0.7"]}, {"live": "stable"})
    world.sweep("generation.top_k=2,3", "race=true", "evaluation=default", "evaluation.baseline=live")
    beats(world, V3, V2)
    world.reconcile()
    assert "generation.temperature=1.0" in yaml.safe_load(race(world).fleet_change)["submissions"][0]["overrides"]


def test_variants_that_the_evaluation_cannot_tell_apart_all_enter(world):
    assert world.sweep(*RACE, "evaluation=default", "race.entrants=2").race.racing == [V1, V2, V3]


def test_with_one_variant_left_by_the_gates_there_is_no_race(world):
    result = world.sweep("quantization=w4a16,none", "fidelity.max_perplexity_ratio=1.2", "race=true")
    assert (result.race, bool(result.failure)) == (None, True)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["race=true"], "two or more variants"),
        ([*RACE, "ranking_group=a,b"], "differ in"),
        (["generation.top_k=range(1,70)", "race=true"], "a race takes 64"),
        (["quantization=fp8,none", "batch.max_gpus=1", "race=true"], "live at once"),
        ([*RACE, "race.margin=0"], "race.margin cannot be"),
    ],
)
def test_what_cannot_be_raced_is_refused_before_anything_starts(world, overrides, message):
    with pytest.raises(InputError, match=message):
        world.sweep(*overrides)
    assert world.statuses() == []
