import random

import numpy as np
import pytest

from runner.evaluation.items import t_95
from runner.evaluation.win_rate import Match, match_score, win_rate

RUNS = 400


def lengths(chance, count, longer_by):
    return [
        (int(80 * np.exp(chance.gauss(longer_by, 0.4))), int(80 * np.exp(chance.gauss(0, 0.4)))) for _ in range(count)
    ]


@pytest.mark.parametrize("count", [16, 60, 200])
@pytest.mark.parametrize(
    ("truth", "love_of_length", "longer_by"), [(0.5, 0, 0), (0.9, 0, 0.3), (0.5, 2, 0.4), (0.7, 1, -0.3)]
)
def test_the_interval_covers_the_rate_at_equal_length(count, truth, love_of_length, longer_by):
    chance, covered = random.Random(0), []
    for _ in range(RUNS):
        matches = []
        for own, other in lengths(chance, count, longer_by):
            odds = truth / (1 - truth) * (own / other) ** love_of_length
            matches.append(Match(float(chance.random() < odds / (1 + odds)), own, other))
        if found := win_rate(matches):
            covered.append(found[1][0] <= truth <= found[1][1])
    assert len(covered) > 0.6 * RUNS
    assert np.mean(covered) >= 0.93


class Judge:
    def __init__(self, prefers):
        self.prefers = lambda conversation, first, second: prefers(first, second)


@pytest.mark.parametrize("longer_by", [0, 0.5, 3])
@pytest.mark.parametrize(
    "judge",
    [Judge(lambda first, second: float(len(first) > len(second))), Judge(lambda first, second: 1.0)],
    ids=["length", "first place"],
)
def test_a_judge_that_ignores_quality_finds_no_winner(judge, longer_by):
    chance = random.Random(0)
    for _ in range(50):
        pairs = lengths(chance, 60, longer_by)
        found = win_rate([Match(match_score(judge, None, "a" * a, "b" * b), a, b) for a, b in pairs])
        assert found is None or (found[0] == pytest.approx(0.5, abs=0.01) and found[1][0] < 0.5 < found[1][1])
        assert found or longer_by


def test_a_real_lead_is_found():
    rate, (low, high) = win_rate([Match(1, *pair) for pair in lengths(random.Random(0), 16, 0)])
    assert (rate, high) == (pytest.approx(1), 1)
    assert low > 0.6


def test_an_empty_reply_loses_whatever_the_judge_says():
    assert match_score(Judge(lambda first, second: float(not first)), None, "", "Hi") == 0


@pytest.mark.parametrize(("freedom", "quantile"), [(2, 4.303), (4, 2.776), (15, 2.131), (200, 1.972)])
def test_students_quantile(freedom, quantile):
    assert t_95(freedom) == pytest.approx(quantile, rel=0.01)


@pytest.mark.parametrize("odd_one", [Match(1, 50, 0, True), Match(0.5, 50, 50, True), Match(1, 200, 100)])
def test_one_pair_cannot_overturn_the_rest(odd_one):
    matches = [*[Match(0, 50, 100)] * 199, odd_one]
    assert win_rate(matches) is None
    assert win_rate(matches, control_length=False)[0] < 0.01


def test_empty_replies_count_by_their_share():
    won = [Match(1, *pair) for pair in lengths(random.Random(0), 60, 0)]
    rate, (low, high) = win_rate([*won, *[Match(0, 0, 80, True)] * 20])
    assert (rate, low, high) == (pytest.approx(0.75), pytest.approx(0.63, abs=0.03), pytest.approx(0.85, abs=0.03))
