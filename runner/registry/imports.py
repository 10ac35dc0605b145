"""Files of votes that have been imported. Each is kept, so that it is known again and can be taken back."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from runner.errors import InputError
from runner.registry.database import Database, reads, writes
from runner.registry.statuses import Conflict
from runner.registry.tables import BattleRow, ImportRow, PairRow, VoteFileRow
from runner.registry.tallies import count_votes, take_back_votes, voter_hash
from runner.registry.vote_lists import Cast, StoredVotes, Vote, VoteList, in_order
from runner.runtime.clock import now

if TYPE_CHECKING:
    from runner.registry.vote_overlap import Keys, Overlap

WhenAlike = Literal["ask", "add", "replace"]
_ADD = "Give --add if those votes are all new."
_MOST_NAMED = 3
_IDS_A_QUERY = 10_000


class _ImportsChanged(Conflict):
    def __init__(self) -> None:
        super().__init__("Another command has just changed the imports.", "Run this one again.")


@dataclass(frozen=True)
class Imported:
    added: int
    number: int | None = None
    """A file with nothing new makes no import."""
    replaced: Sequence[VoteFileRow] = ()


@dataclass(frozen=True)
class Imports:
    database: Database

    def add(self, file: VoteList, name: str = "", when_alike: WhenAlike = "ask") -> Imported:
        """Counts the votes that are new. Comparing is slow, so it is done outside the database's lock."""
        if file.voters:
            hashes = {voter: voter_hash(self.database.id, voter) for voter in set(file.voters)}
            file = replace(file, voters=[hashes[voter] for voter in file.voters])
        while True:
            with suppress(_ImportsChanged):
                return self._add(file, name, when_alike)

    def _add(self, file: VoteList, name: str, when_alike: WhenAlike) -> Imported:
        from runner.registry.vote_overlap import Keys, compare

        rows = {row.number: row for row in self.listing()}
        keys, earlier = Keys(Keys.table_of(file), name, file.columns), {n: self._keys(row) for n, row in rows.items()}
        exported, from_0_1 = self._exported(file, rows.values()), self._start_known_to_release_0_1(file)

        def compared(without: Collection[int]) -> "Overlap":
            kept = {number: earlier[number] for number in earlier if number not in without}
            known = {place: number for place, number in exported.items() if number not in without}
            overlap = compare(keys, kept, [*known, *range(from_0_1)], is_all_new=when_alike == "add")
            overlap.builds_on.update(filter(None, known.values()))
            return overlap

        overlap, replaced = compared(()), set[int]()
        if when_alike == "replace":
            replaced = self._to_replace(file, name, overlap, rows)
            overlap = compared(replaced)
        if overlap.could_repeat and (when_alike == "ask" or (when_alike == "replace" and overlap.changed_ids)):
            raise _refusal(name, file, overlap, rows)
        _require_the_dependents(rows.values(), replaced)
        new = StoredVotes(file, overlap.is_new.nonzero()[0].tolist(), was_forced=bool(overlap.changed_ids))
        if not new.counted and not replaced:
            return Imported(0)
        if when_alike != "add" and not (from_0_1 or overlap.is_a_grown_log or replaced):
            self._require_unlike_release_0_1(new.added, name, rows)
        row = VoteFileRow(time=now(), file=name, tag=secrets.token_hex(6), builds_on=sorted(overlap.builds_on))
        row.columns = file.columns or ""
        row.content, row.keys, row.votes, row.added = new.packed(), Keys.pack(keys.table), len(keys), len(new.counted)
        number = self._store(_state(rows.values()), row, new.added, {n: self._stored(n).added for n in replaced})
        return Imported(len(new.counted), number, [rows[number] for number in sorted(replaced)])

    def remove(self, numbers: Collection[int]) -> list[VoteFileRow]:
        rows = {row.number: row for row in self.listing()}
        for unknown in sorted(set(numbers) - rows.keys()):
            raise InputError(f"There is no import {unknown}.", "`votes list` shows the imports.")
        _require_the_dependents(rows.values(), set(numbers))
        self._remove(_state(rows.values()), {number: self._stored(number).added for number in numbers})
        return [rows[number] for number in sorted(set(numbers))]

    @reads
    def listing(self, session: Session) -> list[VoteFileRow]:
        return _listing(session)

    @reads
    def of_release_0_1(self, session: Session) -> list[ImportRow]:
        """Of these, only the totals were kept."""
        return list(session.scalars(select(ImportRow).order_by(ImportRow.time)))

    def counted(self) -> Iterator[tuple[VoteFileRow, str, Cast]]:
        """Yields each vote that an import added, with the id by which an export knows it."""
        for row in self.listing():
            stored = self._stored(row.number)
            ids = None if stored.was_forced else stored.file.ids
            for place in stored.counted:
                yield row, ids[place] if ids else f"{row.tag}-{place + 1}", stored.cast(place)

    def _stored(self, number: int) -> StoredVotes:
        return StoredVotes.unpack(self._cell(number, "content") or b"")

    def _keys(self, row: VoteFileRow) -> "Keys":
        """An import of release 0.2 gets its keys when they are first needed."""
        from runner.registry.vote_overlap import Keys

        if (packed := self._cell(row.number, "keys")) is None:
            self._keep_keys(row.number, packed := Keys.pack(Keys.table_of(self._stored(row.number).file)))
        return Keys(Keys.unpack(packed), row.file, row.columns, row.builds_on)

    @reads
    def _cell(self, session: Session, number: int, column: str) -> bytes | None:
        found = session.execute(select(getattr(VoteFileRow, column)).filter_by(number=number, removed=None)).first()
        if found is None:
            raise _ImportsChanged
        cell: bytes | None = found[0]
        return cell

    @writes
    def _keep_keys(self, session: Session, number: int, packed: bytes) -> None:
        session.get_one(VoteFileRow, number).keys = packed

    def _exported(self, file: VoteList, rows: Collection[VoteFileRow]) -> dict[int, int | None]:
        """Finds the votes that have an id from this registry's own export. Each is an import's, or a battle's."""
        ids, tags = file.ids or (), {row.tag: row.number for row in rows}
        battles = self._battles([name for name in ids if len(name) == 32])
        exported: dict[int, int | None] = {}
        votes_of: dict[int, Sequence[Vote]] = {}
        for place, name in enumerate(ids):
            tag, _, row = name.partition("-")
            if (number := tags.get(tag)) and row.isdecimal():
                votes_of[number] = votes_of.get(number) or self._stored(number).file.votes
                counted = next(iter(votes_of[number][int(row) - 1 : int(row)]), None)
            else:
                counted = battles.get(name)
            if counted and in_order(counted) != in_order(file.votes[place]):
                raise InputError(
                    f"The id {name} is {f'a vote of import {number}' if number else 'a battle of this arena'}, "
                    "which had another vote, so nothing was imported.",
                    "A vote cannot be changed in an export. Take that row out of the file.",
                )
            if counted:
                exported[place] = number
        return exported

    @reads
    def _battles(self, session: Session, ids: Sequence[str]) -> dict[str, Vote]:
        query = select(BattleRow.id, BattleRow.left, BattleRow.right, BattleRow.score)
        return {
            name: (left, right, score)
            for at in range(0, len(ids), _IDS_A_QUERY)
            for name, left, right, score in session.execute(query.where(BattleRow.id.in_(ids[at : at + _IDS_A_QUERY])))
            if score is not None
        }

    def _to_replace(self, file: VoteList, name: str, overlap: "Overlap", rows: Mapping[int, VoteFileRow]) -> set[int]:
        """Returns the imports that the file is another version of. Unrelated ones go only if it holds all of them."""
        alike = overlap.could_repeat or (set() if overlap.is_new.any() else overlap.builds_on)
        if not alike and not overlap.builds_on:
            return set([number for number, row in rows.items() if row.file == name][-1:])
        theirs = Counter(in_order(vote) for number in alike for vote, _ in self._stored(number).added)
        if theirs <= Counter(map(in_order, file.votes)):
            return set(alike)
        chosen = {number for number in alike if rows[number].file == name} or set(overlap.changed_ids) or alike
        if sum(chosen.isdisjoint(rows[number].builds_on) for number in chosen) > 1:
            raise InputError(
                f"{name or 'The file'} could take the place of any of {_named(chosen, rows)}, so nothing was imported.",
                "Take back those that it replaces with `votes remove`, and then import it with --add.",
            )
        return chosen

    def _start_known_to_release_0_1(self, file: VoteList) -> int:
        """Returns the length of the longest file that release 0.1 imported, and that this one starts with."""
        old = {row.digest: row.votes for row in self.of_release_0_1()}
        prefixes = file.prefix_digests(set(old.values())) if old else {}
        return max((length for digest, length in prefixes.items() if digest in old), default=0)

    def _require_unlike_release_0_1(self, new: Sequence[Cast], name: str, imports: Collection[int]) -> None:
        """What that release imported is each pair's total without the battles and the later imports."""
        if not self.of_release_0_1():
            return
        old = self._imported_totals() - Counter(
            in_order(vote)[:2] for number in imports for vote, _ in self._stored(number).added
        )
        if any(in_order(vote)[:2] in old for vote, _ in new):
            raise InputError(
                f"{name or 'The file'} could repeat votes that release 0.1 imported, so nothing was imported.",
                f"Those cannot be replaced, so keep only the rows that have come since. {_ADD}",
            )

    @writes  # so that no vote comes between the two queries
    def _imported_totals(self, session: Session) -> Counter[tuple[str, str]]:
        pairs = session.execute(select(PairRow.first, PairRow.second, PairRow.battles))
        battles = session.execute(select(BattleRow.left, BattleRow.right).where(BattleRow.score.is_not(None)))
        totals = Counter({(first, second): count for first, second, count in pairs})
        return totals - Counter(in_order((left, right, 0))[:2] for left, right in battles)

    @writes
    def _store(
        self, session: Session, seen: Set[object], row: VoteFileRow, added: list[Cast], replaced: dict[int, list[Cast]]
    ) -> int:
        _take_back(session, seen, replaced)
        row = session.merge(row)  # a copy, since the transaction may be run again
        session.flush()
        count_votes(session, added)
        return row.number

    @writes
    def _remove(self, session: Session, seen: Set[object], imports: dict[int, list[Cast]]) -> None:
        _take_back(session, seen, imports)


def uncount_a_voter(session: Session, voter: str) -> list[Cast]:
    """Returns their imported votes. The rows stay known, so that the same file does not bring them back."""
    taken: list[Cast] = []
    for row in _listing(session):
        stored = StoredVotes.unpack(row.content or b"")
        if theirs := [cast for cast in stored.added if cast[1] == voter]:
            kept = [place for place in stored.counted if stored.cast(place)[1] != voter]
            row.content, row.added = replace(stored, counted=kept).packed(), len(kept)
            taken += theirs
    return taken


def _listing(session: Session) -> list[VoteFileRow]:
    query = select(VoteFileRow).filter_by(removed=None).options(defer(VoteFileRow.content), defer(VoteFileRow.keys))
    return list(session.scalars(query.order_by(VoteFileRow.number)))


def _state(rows: Collection[VoteFileRow]) -> set[object]:
    return {(row.number, row.added) for row in rows}


def _take_back(session: Session, seen: Set[object], imports: dict[int, list[Cast]]) -> None:
    """The row stays, so that its number is never given to another import."""
    if _state(_listing(session)) != seen:
        raise _ImportsChanged
    for number, votes in imports.items():
        row = session.get_one(VoteFileRow, number)
        row.removed, row.content, row.keys = now(), None, None
        take_back_votes(session, votes)


def _require_the_dependents(rows: Collection[VoteFileRow], going: set[int]) -> None:
    """A later import left out what an earlier one had counted, and would lose those votes with it."""
    needed = set(going)
    for row in rows:
        needed |= {row.number} if needed.intersection(row.builds_on) else set()
    if later := sorted(needed - going):
        raise InputError(
            f"Import {later[0]} holds the same votes, and counted only what it had in addition.",
            f"Take them back together, with `votes remove {' '.join(map(str, sorted(needed)))}`, "
            "and then import the files that should count.",
        )


def _named(numbers: Collection[int], rows: Mapping[int, VoteFileRow]) -> str:
    named = [f"import {number} ({rows[number].file or 'no file'})" for number in sorted(numbers)[-_MOST_NAMED:]]
    return ", ".join(named) + (f" and {len(numbers) - _MOST_NAMED} more" if len(numbers) > _MOST_NAMED else "")


def _refusal(name: str, file: VoteList, overlap: "Overlap", rows: Mapping[int, VoteFileRow]) -> InputError:
    if overlap.changed_ids and file.ids:
        why = f"The id {file.ids[min(overlap.changed_ids.values())][:80]!r} names another vote there."
        advice = "To import only its new votes, take the rows that changed out of it."
    else:
        why = "Votes like its own are there, and nothing tells whether they are the same ones."
        advice = "With a lasting id for each vote of every file, in a column `id`, Modelyard can tell what is new."
    count, earlier = int(overlap.is_new.sum()), _named(overlap.could_repeat, rows)
    return InputError(
        f"{count:,} votes of {name or 'the file'} could repeat {earlier}, so nothing was imported. {why}",
        f"{_ADD} Give --replace if the file is another version of what was imported, and takes its place. {advice}",
    )
