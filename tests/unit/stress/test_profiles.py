"""The profiles against a reckoned queue, with no clock."""

import heapq
import json

import numpy as np
import pytest

from load_tests.arrivals import schedule
from load_tests.supply import nth_conversation
from runner.config.compose import compose
from runner.errors import InputError
from runner.stress.analysis import analyse
from runner.stress.profiles import Step, next_step, require_few_enough_requests
from runner.stress.protocol import LoadTest, Target
from runner.stress.statistics import Sample, interval, median_difference, samples_needed


def settings(*overrides):
    return compose(overrides).config.stress


def queue(step, slots, service, seed, lag=0):
    free, samples = [0.0] * slots, []
    for due in schedule(step, seed):
        end = max(due, heapq.heappop(free)) + service(due)
        heapq.heappush(free, end)
        samples.append(Sample(seconds=end - due, ok=True, start=due, lag=lag))
    return samples


def played(stress, slots, service, seed=0, **costs):
    history = []
    while step := next_step(stress, history):
        history.append((step, queue(step, slots, service, f"{seed} {len(history)}")))
    return analyse(stress, history, **costs)


@pytest.mark.parametrize(("slots", "seconds", "start"), [(4, 0.2, 1), (2, 0.1, 60), (16, 1.0, 1)])
def test_capacity_finds_the_limit_within_a_tenth(slots, seconds, start):
    stress = settings("stress=capacity", f"stress.rate={start}")
    for seed in range(10):
        found = played(stress, slots, lambda due: seconds, seed, gpus=2, cost_per_hour=7.2)["capacity"]
        assert found["rate"] == pytest.approx(slots / seconds, rel=0.1)
    assert (found["rate_per_gpu"], found["cost_per_million"]) == pytest.approx(
        (found["rate"] / 2, 2000 / found["rate"])
    )


def test_a_tight_objective_lowers_the_capacity_and_an_impossible_one_ends_the_search():
    tight = played(settings("stress=capacity", "stress.objectives.p95=0.3"), 4, lambda due: 0.2)["capacity"]
    assert (tight["rate"] < 16, tight["limited_by"]) == (True, ["p95"])
    hopeless = played(settings("stress=capacity", "stress.objectives.p95=0.1"), 4, lambda due: 0.2)
    assert (hopeless["passed"], len(hopeless["rounds"])) == (False, 1)


def test_a_spike_recovers_when_its_backlog_has_drained():
    stress = settings("stress=spike", "stress.rate=10", "stress.peak_rate=40", "stress.peak_seconds=10")
    assert played(stress, 4, lambda due: 0.2)["spike"]["recovery_seconds"] == pytest.approx(200 / (20 - 10), rel=0.2)
    assert played(stress, 400, lambda due: 0.2)["spike"]["recovery_seconds"] == 0
    assert not played(stress, 4, lambda due: 0.2 if due < 70 else 0.5)["passed"]


def test_a_soak_sees_drift_and_not_noise():
    stress, noise = settings("stress=soak"), np.random.default_rng(0)
    drifting = played(stress, 50, lambda due: 1 + due / 3600)
    assert (drifting["soak"]["drift"], drifting["passed"]) == (pytest.approx(0.8 / 1.1, abs=0.03), False)
    assert played(stress, 50, lambda due: noise.uniform(0.5, 1.5))["passed"]


def test_arrivals_are_poisson_at_the_exact_rate():
    gaps = np.diff(list(schedule(Step(phases=[(50, 20_000)]), "seed")))
    assert (gaps.mean(), gaps.std()) == pytest.approx((0.02, 0.02), rel=0.03)


def test_a_late_generator_and_too_few_samples_are_warned_of():
    stress, step = settings("stress=steady", "stress.objectives.p99.9=9"), Step(phases=[(5, 50)])
    warnings = analyse(stress, [(step, queue(step, 9, lambda due: 0.1, "", lag=0.2))])["warnings"]
    assert "load generator was the bottleneck" in warnings[0]
    assert "too few to trust the p99_9" in warnings[1]
    with pytest.raises(InputError, match="has no objective median"):
        settings("stress.objectives.median=1")


@pytest.mark.parametrize("rank", [50, 95])
def test_an_interval_holds_the_true_percentile(rank):
    chance = np.random.default_rng(0)
    held = [low <= rank / 100 <= high for low, high in (interval(chance.random(200), rank) for _ in range(1000))]
    assert 0.94 <= np.mean(held) <= 0.99
    needed = samples_needed(rank)
    assert (None in interval(range(needed - 1), rank), None in interval(range(needed), rank)) == (True, False)


def test_a_difference_is_told_from_noise():
    chance = np.random.default_rng(0)
    assert sum(median_difference(*chance.normal(2, 0.2, (2, 30)))[1] for _ in range(200)) <= 14
    assert median_difference(chance.normal(2, 0.2, 30), chance.normal(2.4, 0.2, 30))[1]


def test_a_users_conversations_are_never_sent_twice(write):
    lines = [json.dumps({"messages": [{"role": "user", "content": f"Question {n}"}]}) for n in range(5)]
    path = write("mine.jsonl", "\r\n".join(lines).encode("utf-8-sig"))
    test = LoadTest(stress=settings(f"stress.conversations={path}"), target=Target(), seed="1")
    sent = [nth_conversation(test, number) for number in range(12)]
    assert len({each["chat_history"][0]["message"] for each in sent[:5]}) == 5
    assert len({json.dumps(each) for each in sent}) == 12


def test_a_soak_is_refused_rather_than_cut_short():
    with pytest.raises(InputError, match="stress=soak would send 4,320,000 requests, and the limit is 1,000,000"):
        require_few_enough_requests(settings("stress=soak", "stress.rate=50", "stress.seconds=86400"))
    longest = settings("stress=soak", "stress.rate=50", "stress.seconds=20000")
    require_few_enough_requests(longest)
    assert next_step(longest, []).phases[0] == (50, 1_000_000)


@pytest.mark.parametrize(
    ("start", "most", "expected"), [(4, 23, (20, 24)), (4, 1, (1, 2)), (4, 0, (None, 1)), (999, 5000, (1000, None))]
)
def test_conversations_find_the_most_users_and_give_each_turns_figures(start, most, expected):
    stress, history = settings("stress=conversations", f"stress.users={start}", "stress.turns=3"), []
    while step := next_step(stress, history):
        slower = 1 if step.users <= most else 10
        turns = [
            Sample(
                seconds=30, ok=True, turn=turn, first_token=slower / turn, input_tokens=100 * turn, cached_tokens=cached
            )
            for turn, cached in ((1, None), (2, 100), (3, 200))
        ]
        history.append((step, turns * step.users))
    figures = analyse(stress, history).conversations
    assert ((figures.users, figures.fails_at), figures.cached_share) == (expected, 0.5)
    assert figures.limited_by == ["first_token_p95"] * bool(figures.fails_at)
    assert figures.first_token_by_turn == [(1 if most else 10) / turn for turn in (1, 2, 3)]


def test_a_first_tokens_objective_is_refused_where_none_is_timed():
    with pytest.raises(InputError, match="times no first token"):
        settings("stress=steady", "stress.objectives.first_token_p50=1")
