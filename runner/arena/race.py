"""The statistics of a race, and what its votes make of it. It reads nothing and changes nothing.

A variant is beaten when the votes refute "it is better than the leader by the margin". The test is a mixture of
sequential probability ratio tests. By Ville's inequality it errs with a chance of at most RISK for any one pair,
however often it is looked at, as far as the ratings' errors are normal.
"""

import math
import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from runner.arena.bradley_terry import Array
from runner.arena.people import Pair, by_people
from runner.arena.standings import ELO
from runner.registry.experiments import RaceField
from runner.results.race import Entrant, Race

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


def with_standings(race: Race, field: RaceField) -> Race:
    """Says how it stands, and decides nothing. A race that has ended keeps the figures that it ended with."""
    if race.ended:
        return race
    wins, racing = _wins(race, field.pairs), _places(race, race.racing)
    fit, entrants = _fit(race, field), list(race.entrants)
    gaps = fit.gaps(racing, race.margin) if racing else {}
    for place in racing:
        entrants[place] = _with_record(entrants[place], wins, place, gaps.get(place))
    figures = {
        "entrants": entrants,
        "votes": round(wins.sum()),
        "voters": len({voter for voter, *_ in field.of_voters}),
        "votes_to_go": votes_to_go(gaps.values(), race.margin) if gaps else None,
        "leader": race.entrants[fit.leader(racing)].submission_id if racing and wins.any() else None,
    }
    return race.model_copy(update=figures)


def decided(race: Race, field: RaceField, time: str) -> Race | None:
    """Returns the race without those that are beaten or no longer deployed, or None if there is none such."""
    gone = [name for name in race.racing if field.statuses[name] != "deployed"]
    racing, wins = _places(race, set(race.racing) - set(gone)), _wins(race, field.pairs)
    fit, entrants = _fit(race, field), list(race.entrants)
    beaten = {place: gap for place, gap in (fit.gaps(racing, race.margin) if racing else {}).items() if gap.is_beaten}
    if race.ended or not (gone or beaten):
        return None
    for place in _places(race, gone):
        reason = f"it is {field.statuses[entrants[place].submission_id]}"
        counted = _with_record(entrants[place], wins, place, None)
        entrants[place] = counted.model_copy(update={"state": "withdrawn", "reason": reason})
    for place, gap in beaten.items():
        leader = entrants[fit.leader(racing)].submission_id
        entrants[place] = _beaten(_with_record(entrants[place], wins, place, gap), gap, leader, race)
    race = with_standings(race.model_copy(update={"entrants": entrants}), field)
    if len(race.racing) > 1:
        return race
    if beaten:
        (winner,) = race.racing
        outcome = f"{winner} has won race {race.number}, after {race.votes:,} votes."
        return race.model_copy(update={"ended": time, "winner": winner, "outcome": outcome})
    outcome = f"Race {race.number} has ended with no winner, as {', '.join(gone)} left it before the votes had decided."
    return race.model_copy(update={"ended": time, "outcome": outcome})


def next_pair(race: Race, field: RaceField, ready: Collection[str], chance: random.Random) -> tuple[str, str]:
    """`ready` names two or more of those that are racing."""
    left, right = _fit(race, field).next_pair(_places(race, ready), chance)
    return race.entrants[left].submission_id, race.entrants[right].submission_id


def _places(race: Race, names: Collection[str]) -> list[int]:
    return [place for place, entrant in enumerate(race.entrants) if entrant.submission_id in names]


def _fit(race: Race, field: RaceField) -> Fit:
    return Fit.of(_wins(race, by_people(field.pairs, field.of_voters)))


def _wins(race: Race, pairs: Iterable[Pair]) -> Array:
    """Votes against those that have left still tell of those that remain."""
    places = {entrant.submission_id: place for place, entrant in enumerate(race.entrants)}
    wins = np.zeros((len(places), len(places)))
    for first, second, won, battles in pairs:
        wins[places[first], places[second]], wins[places[second], places[first]] = won, battles - won
    return wins


def _with_record(entrant: Entrant, wins: Array, place: int, gap: Gap | None) -> Entrant:
    won, battles = float(wins[place].sum()), round(wins[place].sum() + wins[:, place].sum())
    behind, error = (gap.behind, gap.standard_error) if gap and battles else (None, None)
    return entrant.model_copy(update={"wins": won, "battles": battles, "behind": behind, "standard_error": error})


def _beaten(entrant: Entrant, gap: Gap, leader: str, race: Race) -> Entrant:
    reason = (
        f"race {race.number}, in which it can no longer beat {leader} by {race.margin:g} Elo: "
        f"it is {gap.behind:.0f} ± {gap.standard_error:.0f} behind after {entrant.battles:,} battles"
    )
    evidence = {
        "cause": "lost",
        "race": race.number,
        "leader": leader,
        "margin": race.margin,
        "behind": gap.behind,
        "standard_error": gap.standard_error,
        "num_battles": entrant.battles,
        "num_wins": entrant.wins,
        "likelihood_ratio": gap.evidence,
        "likelihood_ratio_needed": 1 / RISK,
    }
    return entrant.model_copy(update={"state": "beaten", "reason": reason, "evidence": evidence})
