"""Simulated races through the product's own matching and deciding, beside even pairing with the same stopping rule."""

import os
import random
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.measure import Target
from testbed.races import Simulated, pair_evenly, race, race_with_voters

RUNS, VARIANTS, SPREAD, MARGIN, EQUALS = 200, 16, 30, 10, 4


def run(folder: Path) -> Iterator[Target]:
    spread = [[random.Random(f"{seed} {n}").gauss(0, SPREAD) for n in range(VARIANTS)] for seed in range(RUNS)]
    hardest = [[MARGIN + 0.5] + [0] * (VARIANTS - 1)] * RUNS
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        ours = list(pool.map(partial(race, margin=MARGIN), spread, range(RUNS)))
        even = list(pool.map(partial(pair_evenly, margin=MARGIN, votes_a_look=25), spread, range(RUNS)))
        close = list(pool.map(partial(race, margin=MARGIN, votes_a_look=25), hardest, range(RUNS)))
        eager, once = (
            list(pool.map(partial(race_with_voters, EQUALS, margin=2 * MARGIN, eager_share=share), range(2 * RUNS)))
            for share in (0.5, 0.0)
        )
    del os.environ["OPENBLAS_NUM_THREADS"]
    for label, races in (("a race", ours), ("even pairing", even), ("a race in which 15 just miss the margin", close)):
        print(f"{label:<44}{_votes(races):8,.0f} votes on average, and right in {_right(races):.1%}")
    ratios = np.percentile([ratio for one in ours for ratio in one.guesses_over_truth], [10, 50, 90])
    print("the guess of the votes to go, over the truth: {:.2f} at p10, {:.2f} at p50, {:.2f} at p90".format(*ratios))
    for label, winners in (("casts half of all votes", eager), ("votes once", once)):
        print(f"of {EQUALS} equals, the favourite of a voter who {label} wins {winners.count(0) / len(winners):.1%}")
    yield Target(
        "what those votes add to its share of wins", (eager.count(0) - once.count(0)) / len(once), at_most=0.04
    )
    yield Target("share of races that end within 10 Elo of the best", _right(ours), at_least=0.95)
    yield Target("votes on average", _votes(ours), at_most=6000)
    yield Target("even pairing needs so many times the votes", _votes(even) / _votes(ours), at_least=1)


def _votes(races: list[Simulated]) -> float:
    return fmean(one.votes for one in races)


def _right(races: list[Simulated]) -> float:
    return fmean(one.short_of_the_best <= MARGIN for one in races)
