"""The statistics of a race: who leads, who can no longer win, and who should meet next. They change nothing.

A variant is beaten when the votes refute "it is better than the leader by the margin". The test is a mixture of
sequential probability ratio tests. By Ville's inequality it errs with a chance of at most RISK for any one pair,
however often it is looked at, as far as the ratings' errors are normal.
"""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from runner.arena.bradley_terry import Array
from runner.arena.standings import ELO

RISK = 0.05
_SHORTFALLS = np.array([1.5, 3, 6, 12, 24])
"""Each of the mixed tests is for a variant that falls short of the claim by so many margins."""
_SHARE_OF_THE_EXACT_TESTS = 0.1
"""Ratings have huge errors when one side wins every battle, so the mixture also tests a pair's own battles exactly."""
_PRIOR_BATTLES = 0.1
"""Every pair starts with this much of a tie, so that an unbeaten variant has a finite rating."""
_EXPLORATION = 2.0
_USUAL_GAP, _USUAL_Z = 40.0, 2.9
"""Two variants of a sweep are usually about so many Elo apart, and the test ends near this z."""


@dataclass(frozen=True)
class Gap:
    """How far a variant is behind the leader, in Elo."""

    behind: float
    standard_error: float
    evidence: float
    """The likelihood ratio against its being ahead by the margin."""

    @property
    def is_beaten(self) -> bool:
        return self.evidence >= 1 / RISK


@dataclass(frozen=True)
class Fit:
    """The Bradley-Terry strengths of a race's entrants, from their votes against each other."""

    wins: Array
    strengths: Array
    covariance: Array

    @classmethod
    def of(cls, wins: Array) -> "Fit":
        """`wins[i, j]` counts how often entrant i beat entrant j. A tie is half a win for each."""
        count, with_the_prior = len(wins), wins + _PRIOR_BATTLES / 2 * (1 - np.eye(len(wins)))
        battles = with_the_prior + with_the_prior.T
        strengths = np.zeros(count)
        for _ in range(100):
            chances = 1 / (1 + np.exp(strengths[None, :] - strengths[:, None]))
            weights = battles * chances * (1 - chances)
            covariance = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / count)
            step = covariance @ (with_the_prior - battles * chances).sum(axis=1)
            longest = np.abs(step).max()
            strengths += step / max(1, longest)
            if longest < 1e-3:
                break
        return cls(wins, ELO * strengths, ELO**2 * covariance)

    def leader(self, racing: Sequence[int]) -> int:
        return max(racing, key=self.strengths.__getitem__)

    def gaps(self, racing: Sequence[int], margin: float) -> dict[int, Gap]:
        """Returns the gap of each but the leader."""
        leader, covariance = self.leader(racing), self.covariance
        others = np.array([entrant for entrant in racing if entrant != leader], int)
        behind = self.strengths[leader] - self.strengths[others]
        variances = covariance[others, others] + covariance[leader, leader] - 2 * covariance[others, leader]
        shortfalls = _SHORTFALLS * margin
        by_ratings = (np.outer(behind + margin, shortfalls) - shortfalls**2 / 2) / variances[:, None]
        claimed, instead = _chance(margin), _chance(margin - shortfalls)
        exactly = np.outer(self.wins[others, leader], np.log(instead / claimed))
        exactly += np.outer(self.wins[leader, others], np.log((1 - instead) / (1 - claimed)))
        evidence = (1 - _SHARE_OF_THE_EXACT_TESTS) * _mixed(by_ratings) + _SHARE_OF_THE_EXACT_TESTS * _mixed(exactly)
        columns = (column.tolist() for column in (others, behind, np.sqrt(variances), evidence))
        return {entrant: Gap(*figures) for entrant, *figures in zip(*columns, strict=True)}

    def next_pair(self, racing: Sequence[int], chance: random.Random) -> tuple[int, int]:
        """Draws strengths that the votes allow, and pairs the two that come out on top. The sides are shuffled.

        So a variant gets battles as long as it may be the best, and mostly against the one that it has to beat.
        """
        noise = np.linalg.cholesky(self.covariance) @ [chance.gauss() for _ in self.strengths]
        drawn = self.strengths + _EXPLORATION * noise
        first, second = chance.sample(sorted(racing, key=drawn.__getitem__)[-2:], 2)
        return first, second


def _chance(ahead: float | Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-ahead / ELO)))


def _mixed(log_ratios: Array) -> Array:
    return np.asarray(np.exp(np.minimum(log_ratios, 100)).mean(axis=1))


def votes_to_go(gaps: Iterable[Gap], margin: float) -> int:
    """Guesses how many more votes the race needs, to two digits."""
    total = 0.0
    for gap in gaps:
        variance = gap.standard_error**2
        trust = _USUAL_GAP**2 / (_USUAL_GAP**2 + variance)
        likely_gap = math.sqrt((trust * gap.behind) ** 2 + trust * variance)
        needed = (_USUAL_Z / (margin + likely_gap)) ** 2
        total += 4 * ELO**2 * max(needed - 1 / variance, 0.25 / variance)
    return max(1, int(float(f"{total:.2g}")))
