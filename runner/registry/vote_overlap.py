"""Finds which of a file's votes have been counted before. It reads nothing and changes nothing.

A vote is known by its id, by other columns that make its row unique, or as part of a file that has only grown.
Any other vote that an earlier import could hold has the file refused, and its user has to decide.
"""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from runner.registry.vote_lists import ONLY_A_VOTER, VoteList, in_order

Array = NDArray[Any]
_TELLING = 10  # so many votes in the same order are no accident
_ODD = np.uint64(0x9E3779B97F4A7C15)  # spreads a checksum over all 64 bits


@dataclass(frozen=True)
class Keys:
    """Four numbers for each row of a file, so that a million rows are compared without being unpacked."""

    table: Array
    """Its lines are the rows' votes, their ids, their other cells and their voters. What a file lacks is 0."""
    name: str
    columns: str | None
    builds_on: Collection[int] = ()

    @staticmethod
    def table_of(file: VoteList) -> Array:
        hashes = {vote: xxh3_64_intdigest(repr(in_order(vote)).encode()) for vote in set(file.votes)}
        ids = [xxh3_64_intdigest(_as_compared(name)) for name in file.ids or ()]
        lacking = [0] * len(file.votes)
        voters = [int(voter[-16:], 16) if voter else 0 for voter in file.voters or ()]
        lines = [hashes[vote] for vote in file.votes], ids, file.details, voters
        return np.array([line or lacking for line in lines], "<u8")

    @staticmethod
    def pack(table: Array) -> bytes:
        return zlib.compress(table.tobytes(), level=1)

    @staticmethod
    def unpack(packed: bytes) -> Array:
        return np.frombuffer(zlib.decompress(packed), "<u8").reshape(4, -1)

    def __len__(self) -> int:
        return len(self.votes)

    @property
    def votes(self) -> Array:
        return np.asarray(self.table[0])

    @property
    def ids(self) -> Array:
        return np.asarray(self.table[1])

    @property
    def details(self) -> Array:
        return np.asarray(self.table[2])

    @property
    def voters(self) -> Array:
        return np.asarray(self.table[3])

    @cached_property
    def rows(self) -> Array:
        return np.asarray(self.votes ^ (self.details * _ODD))

    @cached_property
    def has_unique_rows(self) -> bool:
        """A time makes rows unique. A column that is mostly the same does not, and nor does a voter's name."""
        is_unique = len(np.unique(self.rows)) == len(self) < 2 * len(np.unique(self.details))
        return is_unique and self.columns != ONLY_A_VOTER

    def has_the_columns_of(self, earlier: "Keys") -> bool:
        """Release 0.2 did not keep the columns' names."""
        return bool(self.details.any() and earlier.details.any()) and earlier.columns in (None, self.columns)


@dataclass
class Overlap:
    is_new: Array
    builds_on: set[int] = field(default_factory=set)
    """The numbers of the imports that have counted the other votes."""
    could_repeat: set[int] = field(default_factory=set)
    """These imports could hold some of the new votes."""
    changed_ids: dict[int, int] = field(default_factory=dict)
    """For each import that has another vote under one of the file's ids, the place of the first such id."""
    is_a_grown_log: bool = False
    """An import of the same name is all in it."""


def compare(file: Keys, imports: Mapping[int, Keys], known: Collection[int], is_all_new: bool) -> Overlap:
    """`known` has the places of votes that were counted elsewhere. With `is_all_new` only ids and growth count."""
    overlap = Overlap(np.ones(len(file), bool))
    held = _take_off_whole_imports(file, imports, overlap)
    if is_all_new and not overlap.is_new.any() and not file.ids.any():
        overlap = Overlap(np.ones(len(file), bool))
    overlap.is_new[list(known)] = False
    _take_off_known_ids(file, imports, overlap)
    others = _without_ids(file, imports)
    contradicted = set() if is_all_new else _take_off_known_rows(file, others, overlap)
    if not overlap.is_new.any():
        return overlap
    overlap.could_repeat = {*overlap.changed_ids, *contradicted}
    for number, earlier in others.items():
        is_another_log = overlap.is_a_grown_log and earlier.name != file.name and held.isdisjoint(earlier.builds_on)
        own, theirs = (file.rows, earlier.rows) if file.has_the_columns_of(earlier) else (file.votes, earlier.votes)
        is_alike = np.isin(own[overlap.is_new], theirs).any() or _is_saved_again(file, earlier, overlap)
        if is_alike and number not in held and not is_another_log:
            overlap.could_repeat.add(number)
    return overlap


def _take_off_known_rows(file: Keys, imports: Mapping[int, Keys], overlap: Overlap) -> set[int]:
    """Returns the imports that have another vote beside the same cells. Such cells, as a prompt, name no vote."""
    contradicted = set()
    for number, earlier in imports.items():
        if file.has_the_columns_of(earlier) and file.has_unique_rows and earlier.has_unique_rows:
            same = overlap.is_new & np.isin(file.rows, earlier.rows)
            if (overlap.is_new & ~same & np.isin(file.details, earlier.details)).any():
                contradicted.add(number)
            elif same.any():
                overlap.is_new &= ~same
                overlap.builds_on.add(number)
    return contradicted


def _is_saved_again(file: Keys, earlier: Keys, overlap: Overlap) -> bool:
    """It starts with the same votes in the same order, but a spreadsheet has changed their other cells."""
    size = len(earlier)
    is_telling = size >= _TELLING or file.name == earlier.name
    return is_telling and np.array_equal(file.votes[:size], earlier.votes) and bool(overlap.is_new[:size].any())


def _take_off_whole_imports(file: Keys, imports: Mapping[int, Keys], overlap: Overlap) -> set[int]:
    """Finds the imports with which the file starts or ends, and returns them with those that they had grown from."""
    start, end, held = 0, len(file), set[int]()
    longest_first = sorted(imports.items(), key=lambda pair: (-len(pair[1]), -pair[0]))
    while found := next(
        (
            (number, at)
            for number, earlier in longest_first
            if number not in held and len(earlier) <= end - start
            for at in (start, end - len(earlier))
            if np.array_equal(file.table[:3, at : at + len(earlier)], earlier.table[:3])
        ),
        None,
    ):
        number, at = found
        overlap.is_new[at : at + len(imports[number])] = False
        overlap.builds_on.add(number)
        overlap.is_a_grown_log |= imports[number].name == file.name
        start, end = (start + len(imports[number]), end) if at == start else (start, at)
        held.add(number)
        for later in sorted(imports, reverse=True):
            held.update(imports[later].builds_on if later in held else ())
    return held


def _take_off_known_ids(file: Keys, imports: Mapping[int, Keys], overlap: Overlap) -> None:
    """Where some ids name other votes, as row numbers do, the rest agree only by chance."""
    agreeing = {}
    for number, earlier in imports.items() if file.ids.any() else ():
        shared = overlap.is_new & np.isin(file.ids, earlier.ids)
        if shared.any():
            changed = shared & ~np.isin(file.ids ^ file.votes, earlier.ids ^ earlier.votes)
            if file.voters.any() and earlier.voters.any():
                changed |= shared & ~np.isin(file.ids ^ file.voters, earlier.ids ^ earlier.voters)
            if changed.any():
                overlap.changed_ids[number] = int(changed.argmax())
            else:
                agreeing[number] = shared
    for number, shared in agreeing.items():
        if not overlap.changed_ids or shared.sum() == overlap.is_new.sum():
            overlap.is_new &= ~shared
            overlap.builds_on.add(number)


def _without_ids(file: Keys, imports: Mapping[int, Keys]) -> dict[int, Keys]:
    """Returns the imports with which ids cannot settle it, since one of the two has none."""
    return {number: earlier for number, earlier in imports.items() if not (file.ids.any() and earlier.ids.any())}


def _as_compared(name: str) -> bytes:
    """A spreadsheet drops a number's leading zeros."""
    return (name.lstrip("0") if name.isdecimal() else name).encode(errors="replace")
