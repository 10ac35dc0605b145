"""Simulated users through the product's own routing, sums and verdicts, beside the test that is usually run."""

import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median

from benchmarks.measure import Target
from runner.live.sums import Sum
from testbed.traffic import EVEN, Alias, looks, looks_at_a_ramp

RUNS, USERS, RETURNING_USERS = 400, 20_000, 1000
FINDINGS = ("a verdict on any metric", "on the retry rate", "by a fixed-sample interval on it", "an alarm")


def run(folder: Path) -> Iterator[Target]:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = {rate: list(pool.map(partial(_users_to_find, rate), range(RUNS))) for rate in (0.24, 0.15, 0.10)}
        for rate, runs in found.items():
            guesses = [guess / users for users, guess in runs if guess]
            print(
                f"{rate:.0%} against 12% is found with a median of {median(users for users, _ in runs):,.0f} users"
                + (f", and the guess at 1,000 users is {median(guesses):.2f} times the truth" if guesses else ""),
                flush=True,
            )
        equal, ramps = (list(pool.map(partial(_false_findings, is_a_ramp), range(RUNS))) for is_a_ramp in (False, True))
    for label, findings in (("equal members", equal), ("equal members whose shares change", ramps)):
        shares = (fmean(column) for column in zip(*findings, strict=True))
        print(f"{label}: " + "; ".join(f"{name} {share:.2%}" for name, share in zip(FINDINGS, shares, strict=True)))
        yield Target(f"runs of {label} with any verdict", fmean(one[0] for one in findings), at_most=0.05)
    yield Target("median users to find 15% against 12%", median(users for users, _ in found[0.15]), at_most=2400)


def _users_to_find(rate: float, seed: int) -> tuple[float, float | None]:
    """Also returns how many it expected to need when it had 1,000."""
    right, guess = "worse" if rate > 0.12 else "better", None
    for users, alias in looks(seed, rate, USERS):
        metric = alias.look()["retry_rate"]
        if metric.verdict == right:
            return users, guess
        if users == 1000 and metric.more_users:
            guess = users + 2 * metric.more_users
    return math.inf, guess


def _false_findings(is_a_ramp: bool, seed: int) -> list[bool]:
    ever = [False] * len(FINDINGS)
    for _, alias in looks_at_a_ramp(seed, RETURNING_USERS) if is_a_ramp else looks(seed, 0.12, USERS):
        decided = [name for name, metric in alias.look().items() if metric.verdict != "undecided"]
        now = (bool(decided), "retry_rate" in decided, _differ_by_the_usual_test(alias), alias.has_an_alarm)
        ever = [before or found for before, found in zip(ever, now, strict=True)]
    return ever


def _differ_by_the_usual_test(alias: Alias) -> bool:
    """It pools each member's users, and takes 1.96 standard errors."""
    one, other = (Sum.of(split.of(member, "retry_rate") for split in alias.splits.values()) for member in EVEN)
    if min(one.users, other.users) < 30:
        return False
    return abs(one.mean - other.mean) > 1.96 * math.sqrt(one.variance / one.users + other.variance / other.users)
