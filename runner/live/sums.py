"""Adds replies up for each user, and users' means for each member, so that a verdict need read no reply.

All are whole numbers. What is added can then be taken off exactly, when a reply expires or a score is replaced.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from runner.errors import HUNG_UP
from runner.live.entries import Reply

UNIT = 10**9
"""A value is counted in billionths."""
Counts = dict[str, list[int]]
"""One user's total and number of each metric. A name that starts with # is a plain count, and has no mean."""
Sums = dict[str, list[int]]
"""The figures of a `Sum`, for each metric of one member."""
REQUESTS, REPLIES, USERS, FLAW, ALSO_IN = "#requests", "#replies", "#users", "#flaw ", "#also in "


class Sum(NamedTuple):
    """Of users' own means, or of their plain counts."""

    users: int = 0
    total: int = 0
    squares: int = 0

    @classmethod
    def of(cls, parts: Iterable["Sum"]) -> "Sum":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def mean(self) -> float:
        return self.total / self.users / UNIT

    @property
    def variance(self) -> float:
        return (self.users * self.squares - self.total**2) / (self.users * max(self.users - 1, 1) * UNIT**2)


class Cell(NamedTuple):
    """One user with one member, under one set of shares."""

    user: str
    alias: str
    member: str
    split: str


@dataclass
class Split:
    """The time for which an alias has had one set of shares. Only within it are users divided at random."""

    id: str
    alias: str
    shares: Mapping[str, float]
    sums: dict[str, Sums] = field(default_factory=dict)

    def of(self, member: str, name: str) -> Sum:
        return Sum(*self.sums.get(member, {}).get(name, ()))

    def users(self, member: str) -> int:
        return self.of(member, REQUESTS).users

    def users_also_in(self, other: "Split", member: str) -> int:
        return self.of(member, ALSO_IN + other.id).users + other.of(member, ALSO_IN + self.id).users


def counts_of(reply: Reply) -> Counts:
    """A request that another member answered is an error of the user's own, and says nothing else of either."""
    counts = {REQUESTS: [1, 1]}
    if reply.is_message and not reply.repeats and reply.submission_id == reply.assigned:
        counts["conversation_length"] = [UNIT, int(reply.parent is None)]
    values: dict[str, float | None] = {"error_rate": reply.failed}
    if reply.failed is False:
        values["hang_up_rate"] = reply.status == HUNG_UP
    if reply.is_whole and reply.submission_id == reply.assigned:
        counts |= {name: [1, 1] for name in (REPLIES, *(FLAW + flaw for flaw in reply.flaws.split()))}
        values |= {"latency": reply.seconds, "first_token": reply.first_token_seconds}
        values["flaw_rate"] = None if reply.text_hash is None else bool(reply.flaws)
        values["retry_rate"] = reply.retried if reply.is_one_persons else None
    return counts | {name: [round(value * UNIT), 1] for name, value in values.items() if value is not None}


class Changes:
    """What some replies and scores add to their users' counts. With a `sign` of -1 they are taken off."""

    def __init__(self) -> None:
        self.by_cell = defaultdict[Cell, Counts](dict)

    def count_reply(self, reply: Reply, sign: int = 1) -> None:
        self._count(reply, counts_of(reply), sign)

    def count_score(self, reply: Reply, name: str, value: float, sign: int = 1) -> None:
        if reply.submission_id == reply.assigned:
            self._count(reply, {name: [round(value * UNIT), 1]}, sign)

    def _count(self, reply: Reply, counts: Counts, sign: int) -> None:
        if reply.user and reply.alias and reply.assigned and reply.split:
            _add(self.by_cell[Cell(reply.user, reply.alias, reply.assigned, reply.split)], counts, sign)


def apply(changes: Mapping[Cell, Counts], cells: dict[Cell, Counts], splits: Mapping[str, Split]) -> None:
    """`cells` holds all that these users have, and `splits` all that those name. A cell may be left empty."""

    def add(cell: Cell, sums: Sums, sign: int) -> None:
        by_member = splits[cell.split].sums
        _add(by_member.setdefault(cell.member, {}), sums, sign)
        if not by_member[cell.member]:
            del by_member[cell.member]

    before = {cell for cell, counts in cells.items() if counts}
    for cell, change in changes.items():
        counts = cells.setdefault(cell, {})
        add(cell, _sums_of(counts), -1)
        _add(counts, change, 1)
        add(cell, _sums_of(counts), 1)
    after = {cell for cell, counts in cells.items() if counts}
    moved = {cell.user for cell in before ^ after}
    for present, sign in ((before, -1), (after, 1)):
        for cell, name in _overlaps(present, moved):
            add(cell, {name: [1, 0, 0]}, sign)


def _overlaps(cells: Iterable[Cell], users: Collection[str]) -> Iterator[tuple[Cell, str]]:
    """A member's user is counted in one of their splits, and once for each two that they were in."""
    stays = defaultdict[tuple[str, ...], list[Cell]](list)
    for cell in sorted(cell for cell in cells if cell.user in users):
        stays[cell[:3]].append(cell)
    for theirs in stays.values():
        yield theirs[0], USERS
        yield from ((first, ALSO_IN + second.split) for first, second in combinations(theirs, 2))


def _sums_of(counts: Counts) -> Sums:
    """A user may have messages and no conversation, if theirs began under other shares."""
    return {
        name: [1, total, 0] if name[0] == "#" else [1, (mean := total // (number or 1)), mean * mean]
        for name, (total, number) in counts.items()
    }


def _add(into: dict[str, list[int]], more: Mapping[str, list[int]], sign: int) -> None:
    for name, figures in more.items():
        known = into.setdefault(name, [0] * len(figures))
        for place, figure in enumerate(figures):
            known[place] += sign * figure
        if not any(known):
            del into[name]
