"""The statistics of a race, against the textbook and against simulated voters."""

import math
import random
from collections import Counter
from statistics import fmean

import numpy as np
import pytest

from runner.arena.race import RISK, Fit
from runner.arena.standings import ELO
from testbed.races import race


def test_two_variants_have_the_textbook_gap():
    (gap,) = Fit.of(np.array([[0, 750], [250, 0]])).gaps([0, 1], margin=10).values()
    assert gap.behind == pytest.approx(400 * math.log10(3), abs=0.1)
    assert gap.standard_error == pytest.approx(ELO / math.sqrt(1000 * 0.75 * 0.25), abs=0.01)


@pytest.mark.parametrize(
    ("wins", "losses", "is_beaten"),
    [
        (0, 0, False),
        (3, 0, False),
        (60, 40, False),
        (150, 50, True),
        (20, 0, True),
        (1000, 1000, False),
        (9000, 9000, True),
    ],
)
def test_who_is_beaten(wins, losses, is_beaten):
    (gap,) = Fit.of(np.array([[0, wins], [losses, 0]])).gaps([0, 1], margin=10).values()
    assert gap.is_beaten is is_beaten


def test_unanimous_voters_end_a_race_quickly():
    ended = [race([0, 2000, 4000, 6000], seed, margin=10) for seed in range(10)]
    assert ({one.short_of_the_best for one in ended}, max(one.votes for one in ended) < 200) == ({0}, True)


def test_battles_go_to_those_that_may_still_win_on_either_side():
    wins = np.array([[0, 100, 130, 0], [100, 0, 130, 0], [70, 70, 0, 0], [0, 0, 0, 0]])
    fit, chance = Fit.of(wins), random.Random(0)
    pairs = Counter(fit.next_pair([0, 1, 2], chance) for _ in range(1000))
    assert (pairs[0, 1], pairs[1, 0]) == (pytest.approx(490, abs=60), pytest.approx(490, abs=60))
    assert sum(3 in fit.next_pair([0, 1, 2, 3], chance) for _ in range(1000)) > 400, "of this one nothing is known"


@pytest.mark.long
@pytest.mark.parametrize("margin", [50, 200])
def test_one_that_is_better_by_the_margin_seldom_loses_although_every_vote_is_looked_at(margin):
    assert fmean(race([0, margin], seed, margin).short_of_the_best > 0 for seed in range(300)) <= RISK
