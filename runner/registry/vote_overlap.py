"""Finds which of a file's votes have been counted before. It reads nothing and changes nothing.

Ids settle that. Without ids, two votes can be alike by chance, so only a whole run of them is taken as known. A file
that is more like an earlier one than chance explains, but has no such run, is in doubt, and its user has to decide.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

import numpy as np

from runner.registry.vote_lists import Vote, VoteList

SHORTEST_RUN = 20
_SHORTEST_SHARED_RUN, _SURE_BITS, _MOST_RUNS_KEPT = 8, 24, 100_000
_MOST_CORRECTED = 0.2
"""If more of two files' row numbers name different votes, the files have nothing to do with each other."""
_SHUFFLES, _KINDS_SHUFFLED = 1000, 2000

Kind = TypeVar("Kind", bound=Hashable)
Totals = Mapping[tuple[str, str], tuple[float, int]]
"""The first's wins and the battles of each pair, whose names are in lower case and in order."""


@dataclass
class Overlap:
    known: set[int] = field(default_factory=set)
    """The places in the file of the votes that have been counted."""
    builds_on: set[int] = field(default_factory=set)
    """The numbers of the imports that hold those."""
    doubts: dict[int, str] = field(default_factory=dict)
    """Why the file may repeat an import, by that import's number."""
    lookalikes: list[int] = field(default_factory=list)
    """Each of these imports holds the file's new votes, or is held by them, which with few models is often chance."""

    def repeated_imports(self, file: VoteList) -> set[int]:
        """Returns the imports that the file is another version of, as opposed to those that it only continues."""
        return set(self.doubts) or (set(self.builds_on) if len(self.known) == len(file.votes) else set())


def compare(file: VoteList, imports: Mapping[int, VoteList], known: Iterable[int] = ()) -> Overlap:
    overlap, without_ids = Overlap(set(known)), {}
    for number, earlier in imports.items():
        if not _compare_ids(file, earlier, number, overlap):
            without_ids[number] = earlier
    for number, earlier in without_ids.items():
        if places := _known_run(file, earlier):
            overlap.known.update(places)
            overlap.builds_on.add(number)
    rest = [place for place in range(len(file.votes)) if place not in overlap.known]
    if not rest:
        overlap.doubts.clear()
        return overlap
    rest_of_the_votes = [file.keys[place] for place in rest]
    unexplained = {number: earlier for number, earlier in without_ids.items() if number not in overlap.builds_on}
    for number, earlier in unexplained.items():
        if reason := _likeness(file, rest, earlier):
            overlap.doubts[number] = reason
        elif _one_holds_the_other(rest_of_the_votes, earlier.keys) and not _differ_in_other_columns(file, earlier):
            overlap.lookalikes.append(number)
    for number in overlap.builds_on & without_ids.keys():
        if _share_a_run(rest_of_the_votes, without_ids[number].keys):
            overlap.doubts[number] = "It holds votes of that import more than once."
    if len(unexplained) > 1 and not overlap.doubts:  # it may be several of them, put together and sorted
        together = VoteList([vote for earlier in unexplained.values() for vote in earlier.keys])
        if _are_too_alike(Counter(rest_of_the_votes), Counter(together.votes)):
            overlap.doubts = dict.fromkeys(unexplained, "Together they hold nearly the same votes.")
    return overlap


def totals_of(votes: Iterable[Vote]) -> dict[tuple[str, str], tuple[float, int]]:
    totals: dict[tuple[str, str], tuple[float, int]] = {}
    for (left, right, score), count in Counter(votes).items():
        (first, share), (second, _) = sorted([(left.lower(), score), (right.lower(), 1 - score)])
        wins, battles = totals.get((first, second), (0, 0))
        totals[first, second] = wins + share * count, battles + count
    return totals


def resembles_totals(votes: Sequence[Vote], totals: Totals) -> bool:
    """Of what release 0.1 imported, only the totals were kept."""

    def outcomes(of: Totals) -> Counter[Hashable]:
        won = Counter[Hashable]({(pair, "won"): int(wins) for pair, (wins, _) in of.items()})
        return won + Counter[Hashable]({(pair, "lost"): int(battles - wins) for pair, (wins, battles) in of.items()})

    own = totals_of(votes)
    shared = {pair: totals[pair] for pair in own if pair in totals}
    return _are_too_alike(outcomes(own), outcomes(totals)) or _are_too_alike(outcomes(own), outcomes(shared))


def _compare_ids(file: VoteList, earlier: VoteList, number: int, overlap: Overlap) -> bool:
    """Returns whether ids could settle it."""
    if file.ids is None or earlier.ids is None:
        return False
    theirs = dict(zip(earlier.ids, earlier.keys, strict=True))
    shared = [place for place, name in enumerate(file.ids) if name in theirs]
    changed = [place for place in shared if theirs[file.ids[place]] != file.keys[place]]
    if file.has_row_numbers and earlier.has_row_numbers and len(changed) > _MOST_CORRECTED * len(shared):
        return False
    if changed:
        overlap.doubts[number] = f"The id {file.ids[changed[0]]!r} names another vote there."
        if len(changed) > 1:
            overlap.doubts[number] += f" So do {len(changed) - 1:,} more."
    elif shared:
        overlap.known.update(shared)
        overlap.builds_on.add(number)
    return bool(shared) or file.has_row_numbers == earlier.has_row_numbers


def _known_run(file: VoteList, earlier: VoteList) -> range:
    """Returns the places of the votes that are surely the earlier file's: one file holds the other whole."""
    own, theirs = file.keys, earlier.keys
    if len(own) == len(theirs) and Counter(own) == Counter(theirs) and not _differ_in_other_columns(file, earlier):
        return range(len(own))
    if min(len(own), len(theirs)) < SHORTEST_RUN or set(own).isdisjoint(theirs):
        return range(0)
    ours, others = _spelled(own, theirs)
    if ours.startswith(others):
        return range(len(theirs))
    if _is_sorted(own) or _is_sorted(theirs):  # two sorted files share long runs by chance
        return range(0)
    for spelled in (others, _spelled(own, theirs[::-1])[1]):
        if (start := ours.find(spelled)) >= 0:
            return range(start // 2, start // 2 + len(theirs))
        if ours in spelled:
            return range(len(own))
    return range(0)


def _likeness(file: VoteList, places: Sequence[int], earlier: VoteList) -> str | None:
    own = [file.keys[place] for place in places]
    ours, theirs = Counter(own), Counter(earlier.keys)
    in_common = (ours & theirs).total()
    if file.details and earlier.details:
        rows = Counter((file.keys[place], file.details[place]) for place in places)
        if _are_too_alike(rows, Counter(zip(earlier.keys, earlier.details, strict=True)), fewest=1):
            return "Rows of it are there too, cell for cell."
    if own == earlier.keys:
        return "The two have the same votes in the same order, and differ in other columns."
    if in_common and _share_a_run(own, earlier.keys):
        return "The two have a long run of votes in the same order."
    if _are_too_alike(ours, theirs):
        return "The two hold more votes in common than chance explains."
    is_sorted = in_common >= SHORTEST_RUN and (_is_sorted(own) or _is_sorted(earlier.keys))
    return "One holds every vote of the other." if is_sorted and _one_holds_the_other(own, earlier.keys) else None


def _one_holds_the_other(own: Sequence[Vote], theirs: Sequence[Vote]) -> bool:
    return (Counter(own) & Counter(theirs)).total() == min(len(own), len(theirs))


def _differ_in_other_columns(file: VoteList, earlier: VoteList) -> bool:
    return bool(file.details and earlier.details) and set(file.details or ()).isdisjoint(earlier.details or ())


def _spelled(own: Sequence[Vote], theirs: Sequence[Vote]) -> tuple[str, str]:
    """Writes each vote as two characters of separate ranges, so that a run of votes is found as a text is."""
    kinds = {vote: divmod(number, 4096) for number, vote in enumerate(sorted({*own, *theirs}))}
    letters = {vote: chr(4096 + high) + chr(low) for vote, (high, low) in kinds.items()}
    return "".join(map(letters.__getitem__, own)), "".join(map(letters.__getitem__, theirs))


def _share_a_run(own: Sequence[Vote], theirs: Sequence[Vote]) -> bool:
    """Looks, forwards and backwards, for a run so long that two unrelated files would hardly ever both have it."""
    pooled = Counter([*own, *theirs])
    bits_a_vote = -math.log2(sum(count**2 for count in pooled.values()) / pooled.total() ** 2)
    if not bits_a_vote or _is_sorted(own) or _is_sorted(theirs):
        return False
    length = 2 * max(_SHORTEST_SHARED_RUN, math.ceil((math.log2(len(own) * len(theirs)) + _SURE_BITS) / bits_a_vote))
    step = 2 if len(theirs) <= _MOST_RUNS_KEPT else length
    ours, forwards = _spelled(own, theirs)
    runs = {
        others[start : start + length]
        for others in (forwards, _spelled(own, theirs[::-1])[1])
        for start in range(0, len(others) - length + 1, step)
    }
    return any(ours[start : start + length] in runs for start in range(0, len(ours) - length + 1, 2))


def _is_sorted(votes: Sequence[Vote]) -> bool:
    """It is, if one of its three columns has each value in one piece. One value alone says nothing."""
    for column in zip(*votes, strict=True):
        changes = sum(before != after for before, after in pairwise(column))
        if changes and changes == len(set(column)) - 1:
            return True
    return len(set(votes)) == 1


def _are_too_alike(one: Counter[Kind], other: Counter[Kind], fewest: int = SHORTEST_RUN) -> bool:
    """A permutation test: it deals the votes of both out again, and sees whether they ever have as much in common."""
    if (one & other).total() < fewest:
        return False
    pooled = one + other
    repeated = [kind for kind, count in pooled.items() if count > 1]
    sample = repeated[:: len(repeated) // _KINDS_SHUFFLED + 1]
    counts = np.array([pooled[kind] for kind in sample])
    piles = [*counts, pooled.total() - counts.sum()]
    dealt = np.random.default_rng(0).multivariate_hypergeometric(piles, one.total(), _SHUFFLES)[:, :-1]
    in_common = sum(min(one[kind], other[kind]) for kind in sample)
    return bool(in_common > np.minimum(dealt, counts - dealt).sum(axis=1).max())
