"""Brings a race up to date with its votes. It reads nothing and changes nothing."""

import random
from collections.abc import Collection, Iterable

import numpy as np

from runner.arena.bradley_terry import Array
from runner.arena.people import Pair, by_people
from runner.arena.race import RISK, Fit, Gap, votes_to_go
from runner.registry.races import RaceField
from runner.results.race import Entrant, Race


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
