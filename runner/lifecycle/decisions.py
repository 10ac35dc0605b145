"""Which submissions the manager retires. It reads nothing and changes nothing."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from runner import units
from runner.arena.standings import Standing
from runner.config.operations import ArenaSettings


@dataclass(frozen=True)
class Action:
    action: Literal[
        "deactivate",
        "teardown",
        "recreate",
        "restart",
        "sideline",
        "restore",
        "remove_service",
        "resize",
        "sleep",
        "wake",
        "end_race",
        "skip",
    ]
    subject: str
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Contender:
    id: str
    group: str
    deployed: datetime
    pinned: bool = False
    ttl: str | None = None
    available: bool = True


def retirements(
    live: Sequence[Contender],
    standings: Mapping[str, Standing],
    targets: Collection[str],
    arena: ArenaSettings,
    now: datetime,
    objection: Callable[[Contender], str | None] = lambda contender: None,
) -> Iterator[Action]:
    """The weakest goes first, so that the last of a group is its best. `objection` can speak for a loser."""
    available = Counter(contender.group for contender in live if contender.available)
    ranked = [(standings.get(contender.id, Standing(contender.id)), contender) for contender in live]
    for standing, contender in sorted(ranked, key=lambda pair: pair[0].lasting_interval(arena)[1] or 0):
        name, ttl = contender.id, contender.ttl
        if contender.pinned or name in targets:
            continue
        if standing.battles >= arena.retire_battles and not _is_comparable(standing, standings, arena):
            yield Action("skip", name, f"no chain of wins links it both ways to the anchor {arena.anchor}")
        if ttl and not standing.battles and (now - contender.deployed).total_seconds() > units.seconds(ttl):
            evidence = {"cause": "expired", "ttl": ttl, "deployed": contender.deployed.isoformat(), "num_battles": 0}
            yield Action("deactivate", name, f"no vote within its ttl of {ttl}", evidence)
        elif not is_below_the_bar(name, standings, arena) or available[contender.group] <= contender.available:
            continue
        elif reason := objection(contender):
            yield Action("skip", name, reason)
            continue
        else:
            low, high = standing.lasting_interval(arena)
            evidence = {"cause": "lost", **standing.fields(arena), "interval": [low, high], "bar": arena.bar}
            reason = f"a rating of at most {high:.0f} after {standing.battles} battles, below the bar of {arena.bar:g}"
            yield Action("deactivate", name, reason, evidence)
        available[contender.group] -= contender.available


def is_below_the_bar(name: str, standings: Mapping[str, Standing], arena: ArenaSettings) -> bool:
    standing = standings.get(name, Standing(name))
    if standing.battles < arena.retire_battles or not _is_comparable(standing, standings, arena):
        return False
    high = standing.lasting_interval(arena)[1]
    return high is not None and high < arena.bar


def _is_comparable(standing: Standing, standings: Mapping[str, Standing], arena: ArenaSettings) -> bool:
    if arena.anchor is None:
        return True
    anchor = standings.get(arena.anchor.lower())
    return anchor is not None and anchor.strength is not None and anchor.scale == standing.scale
