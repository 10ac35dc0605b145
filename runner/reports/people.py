"""What people have shown of some submissions, two at a time: as an alias's users, and as voters."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from statistics import NormalDist
from typing import Literal, NamedTuple

from runner.arena.people import by_people
from runner.arena.standings import ELO, Standing, standings_by_people, wilson_interval
from runner.config.metrics import TIMES, figure
from runner.live.reading import splits_of
from runner.live.sums import Split
from runner.live.tables import open_the_log
from runner.live.verdicts import compare_members
from runner.registry.registry import Registry

_OF_SPEED = {*TIMES, "hang_up_rate"}
_RISK_OF_THE_VOTES = 0.01
"""All the pairs share it. It is lower than the usual 5%, since a comparison is looked at again as votes come in."""


class Finding(NamedTuple):
    source: Literal["live traffic", "votes"]
    pair: frozenset[str]
    text: str
    loser: str | None = None
    is_mixed: bool = False
    """Each of the two is better at something."""

    @property
    def tells_them_apart(self) -> bool:
        return bool(self.loser or self.is_mixed)


def read_findings(registry: Registry, names: Sequence[str]) -> list[Finding]:
    """Those that weigh the most come first."""
    return [*_of_live_traffic(registry, names), *_of_votes(registry, names)] if len(names) > 1 else []


def _of_live_traffic(registry: Registry, names: Sequence[str]) -> Iterator[Finding]:
    """Only two that shared an alias had users who were divided at random."""
    log = open_the_log(registry.database)
    splits = [split for split in (splits_of(log) if log else ()) if len(split.shares.keys() & names) > 1]
    for one, other in combinations([name for name in names if any(split.users(name) for split in splits)], 2):
        if shared := [split for split in splits if split.users(one) and split.users(other)]:
            yield _on_shared_users(shared, one, other)


def _on_shared_users(splits: Sequence[Split], one: str, other: str) -> Finding:
    """A slower model may be the one that users like, so speed is told and decides nothing."""
    metrics = compare_members(splits, {member for split in splits for member in split.shares}, control=other)[one]
    leads, losers = {one: list[str](), other: list[str]()}, set[str]()
    for name, metric in metrics.items():
        if metric.verdict != "undecided" and metric.difference:
            ahead, behind, sign = (one, other, 1) if metric.verdict == "better" else (other, one, -1)
            leads[ahead].append(f"{name} ({figure(name, sign * metric.difference, '+')})")
            if name not in _OF_SPEED:
                losers.add(behind)
    told = [
        f"{name} beats {rival} at {', '.join(leads[name])}"
        for name, rival in ((one, other), (other, one))
        if leads[name]
    ]
    text = f"On live traffic, {', and '.join(told)}." if told else f"Live traffic cannot tell {one} from {other}."
    loser = min(losers) if len(losers) == 1 else None
    return Finding("live traffic", frozenset({one, other}), text, loser, is_mixed=len(losers) == 2)


def _of_votes(registry: Registry, names: Sequence[str]) -> Iterator[Finding]:
    """A pair goes by their own battles, or else by their ratings, or else by a race, which later votes may outdate."""
    voted_on = registry.votes.tallies(*names)
    names = [name for name in names if name in voted_on]
    if len(names) < 2:
        return
    z = NormalDist().inv_cdf(1 - _RISK_OF_THE_VOTES / (len(names) * (len(names) - 1)))
    found: dict[frozenset[str], Finding] = {}
    told = [*_by_battles(registry, names, z), *_by_ratings(registry, names, z), *_by_races(registry)]
    for winner, loser, why in told:
        pair = frozenset({winner, loser})
        found.setdefault(pair, Finding("votes", pair, f"Votes favour {winner} over {loser}: {why}.", loser))
    for one, other in combinations(names, 2):
        pair = frozenset({one, other})
        yield found.get(pair) or Finding("votes", pair, f"Votes cannot tell {one} from {other}.")


def _by_races(registry: Registry) -> Iterator[tuple[str, str, str]]:
    """A race also drops one that is as good as the leader, since it has to end. That one has not been found worse."""
    for race in reversed(registry.races.all()):
        for entrant in race.entrants:
            if entrant.evidence and (entrant.behind or 0) > (entrant.standard_error or 0):
                how = f"it {'won' if race.winner else 'has beaten it in'} race {race.number}"
                yield race.winner or entrant.evidence["leader"], entrant.submission_id, how


def _by_battles(registry: Registry, names: Sequence[str], z: float) -> Iterator[tuple[str, str, str]]:
    for first, second, wins, people in by_people(*registry.votes.pairs_and_voters(names)):
        firsts = min(max(wins / people, 0), 1)
        for one, other, share in ((first, second, firsts), (second, first, 1 - firsts)):
            if wilson_interval(share, people, z)[0] > 0.5:
                yield one, other, f"it wins {share:.0%} of their battles, which count as {people:,.0f} people's"


def _by_ratings(registry: Registry, names: Sequence[str], z: float) -> Iterator[tuple[str, str, str]]:
    def end(standing: Standing, side: int) -> float:
        return ELO * ((standing.strength or 0) + side * z * math.sqrt(standing.variance or 0))

    standings = standings_by_people(registry, None)
    rated = [(name, standings[name]) for name in names if standings[name].strength is not None]
    for (one, ours), (other, theirs) in permutations(rated, 2):
        if ours.scale == theirs.scale and end(ours, -1) > end(theirs, 1):
            yield one, other, f"it is {end(ours, 0) - end(theirs, 0):.0f} Elo stronger"
