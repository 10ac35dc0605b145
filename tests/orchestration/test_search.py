"""Searches from their first trial to their winner. The judge prefers the reply of the higher top_k."""

import json
import re

import pytest

from runner import api
from runner.config.compose import compose
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import case_set

SEARCH = ["search=tpe", "search.trials=7", "search.keep=2", "generation.top_k=interval(10,99)"]


@pytest.fixture
def judged(server):
    """Of the conversations, a variant wins a share that grows with its top_k. At the baseline's 40 it is a half."""

    def prefer(body):
        asked = json.loads(body["messages"][-1]["content"])
        sides = {side: int(re.search(r"Reply (\d+)", str(asked.pop(side)))[1]) for side in "AB"}
        own, other = sorted(sides, key=lambda side: sides[side] == 40)
        return own if sum(map(ord, str(asked))) % 80 < sides[own] else other

    server.reply = prefer
    return ["evaluation=default", f"evaluation.judge={server.url}"]


def deployed(world):
    return {row.id for row in world.registry.submissions.all("deployed")}


def test_trials_share_an_engine_and_the_winner_is_checked_and_printed(world, judged, server):
    result = world.sweep(*judged, *SEARCH, "generation.temperature=0.7,0.9", "quantization=none")
    search = result.search
    assert (len(search.trials), len(world.cluster.starts), result.failure) == (7, 1, None)
    assert search.ranked[0].measure.value == max(trial.measure.value for trial in search.trials) > 0.5
    assert deployed(world) == {trial.submission_id for trial in search.ranked[:2]}
    assert (search.ranked[0].measure.conversations, search.held_out.conversations) == (11, 5)
    asked = [json.loads(body["messages"][-1]["content"]) for body in server.bodies]
    prompts = [str(one["conversation"]) for one in asked if "conversation" in one]
    openings = [one["A"][0]["message"] for one in asked if "conversation" not in one]
    assert set(openings[-8:]).isdisjoint(openings[:-8])
    assert set(prompts[-10:]).isdisjoint(prompts[:-10])

    (world.workshop.conf / "submission").mkdir(exist_ok=True)
    (world.workshop.conf / "submission/winner.yaml").write_text(search.submission_file)
    (again,) = world.call(api.run, ["submission=winner"], config_dirs=world.workshop.conf)
    assert (again.submission_id, again.evaluation.conversations) == (search.winner, 16)


@pytest.mark.long
def test_an_interrupted_search_resumes_to_the_same_trials(world, judged):
    def trials(result):
        return [(trial.overrides, trial.measure) for trial in result.search.trials]

    first = world.start_run(*judged, *SEARCH, multirun=True)
    world.until_it_says("trial 4 of 7")
    world.until_it_says("StressChecker started")
    first.kill()
    resumed = world.sweep(*judged, *SEARCH)
    assert (len(world.statuses()), len(deployed(world)), len(world.load.tests) <= 9) == (8, 2, True)
    before = world.dump()[0], len(world.cluster.repliers)
    assert trials(world.sweep(*judged, *SEARCH)) == trials(resumed)
    assert (len(world.cluster.repliers), len(deployed(world))) == (before[1], 2)
    longer = world.sweep(*judged, *SEARCH, "search.trials=9")
    assert (trials(longer)[:7], len(world.statuses())) == (trials(resumed), 10)
    assert trials(world.sweep(*judged, *SEARCH, "fidelity.max_perplexity=999")) == trials(resumed), "a search afresh"


def test_the_best_loss_within_the_gates_wins_and_a_small_space_ends_early(world):
    search = [
        "evaluation=default",
        "search=tpe",
        "search.objective=loss",
        "quantization=none,fp8,w4a16",
        "search.keep=1",
    ]
    unlimited = world.sweep(*search).search
    assert [trial.overrides for trial in unlimited.ranked] == [
        [f"quantization={mode}"] for mode in ("none", "fp8", "w4a16")
    ]
    assert (deployed(world), len(world.cluster.engines)) == ({unlimited.winner}, 1)
    with pytest.raises(ModelyardError, match="None of the search's 3 trials passed"):
        world.sweep(*search, "stress.objectives.p50=0.01", "stress.rounds=1")


def test_a_trial_that_fails_a_gate_cannot_win(world, judged):
    world.run()
    gated = [*judged, "evaluation.baseline=tiny-chat_v1", "evaluation.min_win_rate=0.5"]
    result = world.sweep(*gated, "search=tpe", "generation.top_k=10,90")
    assert {trial.overrides[0]: trial.state for trial in result.search.trials} == {
        "generation.top_k=10": "rejected",
        "generation.top_k=90": "measured",
    }
    assert (result.failure, deployed(world)) == (None, {"tiny-chat_v1", result.search.winner})


def test_a_baseline_that_no_trial_beats_stays_and_the_verdict_says_so(world, judged):
    search = world.sweep(*judged, "search=tpe", "search.keep=1", "generation.top_k=10,11").search
    assert (deployed(world), search.verdict[:37]) == (
        {search.baseline, search.winner},
        "No trial did better than the baseline",
    )


def test_what_is_live_is_neither_changed_nor_retired(world, judged):
    live = {world.run(f"generation.top_k={top_k}").submission_id for top_k in (10, 40)}
    configs = [world.registry.submissions.get(name).config for name in live]
    search = [*judged, "search=tpe", "search.keep=1", "generation.top_k=10,40,60,90"]
    result = world.sweep(*search).search
    assert (deployed(world), len(result.ranked)) == ({*live, result.winner}, 4)
    assert [world.registry.submissions.get(name).config for name in live] == configs
    (again,) = world.call(api.redeploy, world.registry.submissions.all("inactive")[0].id)
    world.sweep(*search)
    assert deployed(world) == {*live, result.winner, again.submission_id}
    with pytest.raises(ModelyardError, match="None of the search's 2 trials passed"):
        world.sweep(*judged, "search=tpe", "generation.top_k=10,40", "stress.timeout=0.01", "stress.rounds=1")


def test_an_outage_of_the_judge_stops_the_search_and_costs_no_trial(world, judged, server):
    prefer, server.reply = server.reply, lambda body: "I cannot say."
    with pytest.raises(ModelyardError, match="3 trials in a row"):
        world.sweep(*judged, *SEARCH)
    server.reply = prefer
    assert [trial.state for trial in world.sweep(*judged, *SEARCH).search.trials] == ["measured"] * 7


@pytest.mark.long
def test_the_best_few_go_on_to_race_and_its_votes_overrule_the_search(world, judged):
    result = world.sweep(*judged, *SEARCH, "race=true")
    first, second = (trial.submission_id for trial in result.search.ranked[:2])
    assert set(result.race.racing) == deployed(world) == {first, second}
    world.registry.votes.add_file([(second, first, 1)] * 50)
    world.reconcile()
    for overrides in (["race=true"], ["search.keep=1"]):
        again = world.sweep(*judged, *SEARCH, *overrides).search
        assert (again.winner, deployed(world), f"Votes have beaten {first}" in again.verdict) == (
            second,
            {second},
            True,
        )
    world.sweep(*judged, *SEARCH, "search.trials=12")
    assert (second in deployed(world), first in deployed(world)) == (True, False)
    change = api.races(registry=world.registry)[0].fleet_change
    assert ("evaluation.part" in change, "evaluation.baseline" in change) == (False, False)


def test_the_held_out_part_shares_no_prompt_with_the_search(write):
    rows = [
        {
            "messages": [
                {"role": "user", "content": f"Question {number // 2}"},
                {"role": "assistant", "content": str(number)},
            ]
        }
        for number in range(60)
    ]
    path = write("held.jsonl", "\n".join(map(json.dumps, rows)))
    searched, held_out = (
        case_set(compose([f"evaluation.conversations={path}", f"evaluation.part={part}"]).config.evaluation).cases
        for part in ("search", "held_out")
    )
    assert (len(searched), len(held_out)) == (40, 20)
    assert {case.message for case in searched}.isdisjoint(case.message for case in held_out)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["search=tpe"], "1 to 16 keys to vary"),
        (["search.trials=3", "generation.top_k=1,2"], "there is no search"),
        ([*SEARCH, "generation.temperature=interval(0.5,3)"], "temperature cannot be 3"),
        ([*SEARCH, "generation.temperature=interval(1,0.5)"], "is no interval"),
        ([*SEARCH, "stress.requests=2,3"], "cannot vary stress.requests"),
        ([*SEARCH, "search.objective=loss"], "do not change a loss"),
        ([*SEARCH, "evaluation.judge=reward"], "no judge"),
        ([*SEARCH, "evaluation=none"], "evaluation=none"),
        ([*SEARCH, "quantization=fp8,none", "batch.max_gpus=1"], "no room"),
    ],
)
def test_what_cannot_be_searched_is_refused_before_anything_starts(world, judged, overrides, message):
    with pytest.raises(InputError, match=message):
        world.sweep(*([] if "evaluation=none" in overrides else judged), *overrides)
    assert world.statuses() == []
