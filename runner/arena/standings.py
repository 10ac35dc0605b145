"""Each model's battles, wins and rating. A rating that the votes cannot give is null, with the reason."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import timedelta
from typing import Any

from runner.arena.people import by_people
from runner.config.site import ArenaSettings
from runner.registry.registry import Registry
from runner.runtime.clock import now

BoardRow = dict[str, Any]
ELO = 400 / math.log(10)
_FRESH_UP_TO = 100_000
_STALE_FOR = timedelta(minutes=5)
"""Past that many votes, a fit takes seconds, and is kept this long unless the votes grow by a hundredth."""
_RISK = 0.002


@dataclass(frozen=True)
class Standing:
    name: str
    battles: int = 0
    wins: float = 0
    scale: int | None = None
    strength: float | None = None
    variance: float | None = None
    odds: float | None = None
    people: float | None = None
    """Its battles come to so many, if each voter has been weighed as one person."""

    def fields(self, settings: ArenaSettings) -> dict[str, Any]:
        shown = self.battles > 0 and self.battles >= settings.min_battles
        rated = shown and self.strength is not None
        return {
            "num_battles": self.battles,
            "num_wins": int(self.wins) if self.wins == int(self.wins) else self.wins,
            "win_ratio": self.wins / self.battles if self.battles else None,
            "celo_rating": settings.anchor_rating + ELO * (self.strength or 0) if rated else None,
            "celo_interval": self.interval(settings, 1.96, 0.05) if rated else None,
            "celo_scale": self.scale if shown else None,
            "celo_note": self._note(settings, shown),
        }

    def interval(self, settings: ArenaSettings, z: float, risk: float) -> list[float | None]:
        if self.strength is not None:
            return [
                settings.anchor_rating + ELO * (self.strength + side * z * math.sqrt(self.variance or 0))
                for side in (-1, 1)
            ]
        if not self.odds:
            return [None, None]
        # Past this strength, no upset in so many battles would have a chance below `risk`.
        edge = ELO * math.log(abs(self.odds) / math.log(1 / risk))
        return [settings.anchor_rating + edge, None] if self.odds > 0 else [None, settings.anchor_rating - edge]

    def lasting_interval(self, settings: ArenaSettings) -> list[float | None]:
        """This interval holds however often the manager looks: it is a normal-mixture confidence sequence."""
        maturity = 10 * (self.people or self.battles) / max(settings.retire_battles, 100) or 1
        return self.interval(settings, math.sqrt((1 + 1 / maturity) * math.log((1 + maturity) / _RISK**2)), _RISK)

    def _note(self, settings: ArenaSettings, shown: bool) -> str | None:
        if not shown:
            return f"needs {max(settings.min_battles, 1)} battles"
        if self.strength is not None:
            if self.scale:
                return f"on scale {self.scale}: no chain of wins links it both ways to the main group"
            return None
        if self.wins == self.battles:
            note = "unbeaten"
        elif not self.wins:
            note = "winless"
        else:
            note = "one-sided results"
        low, high = self.interval(settings, 1.96, 0.05)
        if low is not None:
            note += f": above {low:.0f}"
        if high is not None:
            note += f": below {high:.0f}"
        return note


def standings(registry: Registry, anchor: str | None) -> dict[str, Standing]:
    """Returns each model's standing, by its name in lower case."""
    anchor = (anchor or "").lower()
    return _standings(registry, anchor, lambda: estimate(registry.votes.pairs(), anchor))


def standings_by_people(registry: Registry, anchor: str | None) -> dict[str, Standing]:
    """Retirement goes by these. Each voter weighs as one person, and no outside model is part of the mean."""
    anchor = (anchor or "").lower()

    def estimates() -> dict[str, Any]:
        pairs, people = by_people(*registry.votes.pairs_and_voters()), defaultdict[str, float](float)
        for first, second, _, battles in pairs:
            people[first] += battles
            people[second] += battles
        submissions = {row["submission_id"] for row in registry.submissions.overview()}
        return {name: (*figures, people[name]) for name, figures in estimate(pairs, anchor, submissions).items()}

    return _standings(registry, f"{anchor}\nby people", estimates)


def _standings(registry: Registry, name: str, work_out: Callable[[], dict[str, Any]]) -> dict[str, Standing]:
    """The fit is kept under this name."""
    tallies = registry.votes.tallies()
    total = sum(battles for _, battles, _ in tallies.values()) // 2
    if not total:
        return {}
    kept = registry.votes.fit(name)
    fresh_enough = kept and total > _FRESH_UP_TO and total < 1.01 * kept.votes and now() - kept.time < _STALE_FOR
    if kept and (kept.votes == total or fresh_enough):
        estimates = kept.estimates
    else:
        removals = registry.votes.removals()
        estimates = work_out()
        registry.votes.keep_fit(name, total, estimates, removals)
    return {key: Standing(*tally, *estimates.get(key, ())) for key, tally in tallies.items()}


def estimate(pairs: Sequence[Sequence[Any]], anchor: str, of_the_mean: Collection[str] = ()) -> dict[str, Any]:
    """Each pair is two names, the first's wins, and their battles."""
    import numpy as np

    from runner.arena.bradley_terry import Pairs, fit

    numbers: dict[str, int] = {}
    first, second = (np.array([numbers.setdefault(pair[side], len(numbers)) for pair in pairs]) for side in (0, 1))
    wins, battles = (np.array([pair[column] for pair in pairs], float) for column in (2, 3))
    estimates = fit(
        Pairs(first, second, wins, battles),
        len(numbers),
        numbers.get(anchor),
        np.array([name in of_the_mean for name in numbers]),
    )
    return {name: astuple(estimates[number]) for name, number in numbers.items() if number in estimates}


def leaderboard(registry: Registry, settings: ArenaSettings, **filters: str | None) -> list[BoardRow]:
    """Lists what is deployed, and whatever has had a battle. Each filter is a column, or `search`."""
    rows = board_rows(registry, settings, [filters.get("status") or "deployed"])
    return matching(rows, filters.pop("search", None) or "", filters)


def board_rows(registry: Registry, settings: ArenaSettings, statuses: Collection[str]) -> list[BoardRow]:
    """Lists whatever has had a battle or has one of these statuses. The rated come first, and then the busiest."""
    battled = standings(registry, settings.anchor)
    submissions: Mapping[str, BoardRow] = {row["submission_id"]: row for row in registry.submissions.overview()}
    outside = {"status": "outside", "model_repo": None, "developer_uid": None, "ranking_group": None}
    with_wanted_status = [name for name, row in submissions.items() if row["status"] in statuses]
    rows = []
    for name in dict.fromkeys([*battled, *with_wanted_status]):
        standing = battled.get(name) or Standing(name)
        description = submissions.get(name) or outside | {"submission_id": standing.name}
        rows.append(description | standing.fields(settings))
    _add_ranks(rows)
    return sorted(rows, key=lambda row: (*_by_rating(row), -row["num_battles"]))


def ratings_alone(rows: Iterable[BoardRow]) -> list[BoardRow]:
    """Returns the rows as a voter may see them."""
    return [row | {"model_repo": None, "developer_uid": None} for row in rows]


def matching(
    rows: Iterable[BoardRow], search: str, filters: Mapping[str, str | None], also_found: Collection[str] = ()
) -> list[BoardRow]:
    """`search` is any part of an id or a repo. The ids in `also_found` count as matching it."""
    wanted = {column: value.lower() for column, value in filters.items() if value}
    return [
        row
        for row in rows
        if all(str(row[column]).lower() == value for column, value in wanted.items())
        if search.lower() in f"{row['submission_id']} {row['model_repo'] or ''}".lower()
        or row["submission_id"] in also_found
    ]


def best_first(rows: Iterable[BoardRow]) -> list[BoardRow]:
    """Orders rows for people to read. Those with no rating follow, by the share of wins that they surely have."""
    return sorted(rows, key=lambda row: (*_by_rating(row), -_least_win_share(row)))


def _by_rating(row: BoardRow) -> tuple[bool, int, float]:
    return row["celo_rating"] is None, row["celo_scale"] or 0, -(row["celo_rating"] or 0)


def _least_win_share(row: BoardRow) -> float:
    """Returns the lower end of Wilson's 95% interval, so that one lucky battle does not lead the list."""
    return wilson_interval(row["win_ratio"], row["num_battles"])[0] if row["num_battles"] else -1


def wilson_interval(share: float, count: float, z: float = 1.96) -> list[float]:
    middle, reach = share + z**2 / (2 * count), z * math.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    return [min(max(end / (1 + z**2 / count), 0.0), 1.0) for end in (middle - reach, middle + reach)]


def _add_ranks(rows: Sequence[BoardRow]) -> None:
    """A rank is one more than the number of models on the same scale whose whole interval is higher.

    A model has none if it has no rating, or if no other model on its scale has one.
    """
    lower_ends = defaultdict(list)
    for row in rows:
        if row["celo_interval"]:
            lower_ends[row["celo_scale"]].append(row["celo_interval"][0])
    for ends in lower_ends.values():
        ends.sort()
    for row in rows:
        ends = lower_ends[row["celo_scale"]] if row["celo_interval"] else []
        row["rank"] = 1 + len(ends) - bisect_right(ends, row["celo_interval"][1]) if len(ends) > 1 else None
