"""Files of votes that have been imported. Each is kept, so that it is known again and can be taken back."""

import secrets
from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from runner.clock import now
from runner.errors import InputError
from runner.registry.database import Database, reads, writes
from runner.registry.statuses import Conflict
from runner.registry.tables import BattleRow, ImportRow, PairRow, VoteFileRow
from runner.registry.tallies import count_votes, take_back_votes
from runner.registry.vote_lists import StoredVotes, Vote, VoteList

WhenAlike = Literal["ask", "add", "replace"]
_ADD = "Give --add if its votes are all new."


class _ImportsChanged(Conflict):
    def __init__(self) -> None:
        super().__init__("Another command has just changed the imports.", "Run this one again.")


@dataclass(frozen=True)
class Imported:
    added: int
    number: int | None = None
    """A file with nothing new makes no import."""
    replaced: Sequence[VoteFileRow] = ()
    lookalikes: Sequence[int] = ()
    """The file may repeat these imports, although nothing shows that it does."""


@dataclass(frozen=True)
class Imports:
    database: Database

    def add(self, file: VoteList, name: str = "", when_alike: WhenAlike = "ask") -> Imported:
        """Counts the votes that are new. Comparing is slow, so it is done outside the database's lock."""
        while True:
            with suppress(_ImportsChanged):
                return self._add(file, name, when_alike)

    def _add(self, file: VoteList, name: str, when_alike: WhenAlike) -> Imported:
        from runner.registry.vote_overlap import compare  # numpy is slow to import

        rows = {row.number: row for row in self.listing()}
        stored = {number: self._stored(number) for number in rows}
        earlier = {number: _with_ids(rows[number], votes, file) for number, votes in stored.items()}
        known = set(self._known_battles(file))
        if when_alike != "add":
            known.update(self._known_to_release_0_1(file, stored.values()))
        overlap, replaced = compare(file, {} if when_alike == "add" else earlier, known), set[int]()
        while when_alike == "replace" and (repeated := overlap.repeated_imports(file)):
            replaced |= repeated
            overlap = compare(file, {number: earlier[number] for number in earlier if number not in replaced}, known)
        if overlap.doubts:
            raise _in_doubt(name, file, overlap.doubts, rows)
        _require_the_dependents(rows.values(), replaced)
        counted = [place for place in range(len(file.votes)) if place not in overlap.known]
        new = StoredVotes(file, counted, was_forced=when_alike == "add")
        if not new.counted and not replaced:
            return Imported(0)
        if when_alike != "add":
            self._require_unlike_release_0_1(new.added, name, stored.values())
        taken_back = {number: stored[number].added for number in replaced}
        number = self._store(rows.keys(), name, new, new.packed(), sorted(overlap.builds_on), taken_back)
        return Imported(len(new.counted), number, [rows[number] for number in sorted(replaced)], overlap.lookalikes)

    def remove(self, numbers: Collection[int]) -> list[VoteFileRow]:
        rows = {row.number: row for row in self.listing()}
        for unknown in sorted(set(numbers) - rows.keys()):
            raise InputError(f"There is no import {unknown}.", "`votes list` shows the imports.")
        _require_the_dependents(rows.values(), set(numbers))
        self._remove(rows.keys(), {number: self._stored(number).added for number in numbers})
        return [rows[number] for number in sorted(set(numbers))]

    @reads
    def listing(self, session: Session) -> list[VoteFileRow]:
        query = select(VoteFileRow).filter_by(removed=None).options(defer(VoteFileRow.content))
        return list(session.scalars(query.order_by(VoteFileRow.number)))

    @reads
    def of_release_0_1(self, session: Session) -> list[ImportRow]:
        """Of these, only the totals were kept."""
        return list(session.scalars(select(ImportRow).order_by(ImportRow.time)))

    def counted(self) -> Iterator[tuple[VoteFileRow, str, Vote]]:
        """Yields each vote that an import added, with the id by which an export knows it."""
        for row in self.listing():
            stored = self._stored(row.number)
            yield from ((row, _id(row, stored, place), stored.file.votes[place]) for place in stored.counted)

    def _stored(self, number: int) -> StoredVotes:
        return StoredVotes.unpack(self._content(number))

    @reads
    def _content(self, session: Session, number: int) -> bytes:
        content = session.get_one(VoteFileRow, number).content
        if content is None:
            raise _ImportsChanged
        return content

    def _known_battles(self, file: VoteList) -> list[int]:
        """Returns the places of the votes that were cast in this registry's own arena, and then exported."""
        battles = dict(self._battles()) if file.ids else {}
        known = {place: name for place, name in enumerate(file.ids or ()) if name in battles}
        for place, name in known.items():
            if file.keys[place] != battles[name]:
                raise InputError(
                    f"The id {name} is a battle of this arena, which had another vote, so nothing was imported.",
                    "A battle's vote cannot be changed. Take that row out of the file.",
                )
        return list(known)

    def _known_to_release_0_1(self, file: VoteList, imports: Collection[StoredVotes]) -> range:
        from runner.registry.vote_overlap import SHORTEST_RUN, totals_of

        old = {row.digest: row.votes for row in self.of_release_0_1()}
        if not old:
            return range(0)
        prefixes = file.prefix_digests({length for length in old.values() if length >= SHORTEST_RUN})
        is_no_accident = len(file.votes) >= SHORTEST_RUN or len(file.votes) in old.values()
        if is_no_accident and totals_of(file.votes).items() <= self._old_totals(imports).items():
            return range(len(file.votes))
        return range(max((length for digest, length in prefixes.items() if digest in old), default=0))

    def _require_unlike_release_0_1(self, votes: list[Vote], name: str, imports: Collection[StoredVotes]) -> None:
        from runner.registry.vote_overlap import resembles_totals

        if self.of_release_0_1() and resembles_totals(votes, self._old_totals(imports)):
            raise InputError(
                f"{name or 'The file'} looks like votes that release 0.1 imported, so nothing was imported.",
                f"Those cannot be replaced, so import only the rows that have come since. {_ADD}",
            )

    def _old_totals(self, imports: Collection[StoredVotes]) -> dict[tuple[str, str], tuple[float, int]]:
        """Returns what is left of each pair's total without the battles and the later imports."""
        from runner.registry.vote_overlap import totals_of

        totals, battles = self._totals_and_battles()
        for pair, (wins, count) in totals_of(chain(battles, *(stored.added for stored in imports))).items():
            totals[pair] = totals[pair][0] - wins, totals[pair][1] - count
        return {pair: total for pair, total in totals.items() if total[1] > 0}

    @writes  # so that no vote comes between the two queries
    def _totals_and_battles(self, session: Session) -> tuple[dict[tuple[str, str], tuple[float, int]], list[Vote]]:
        pairs = session.execute(select(PairRow.first, PairRow.second, PairRow.wins, PairRow.battles))
        totals = {(first, second): (wins, battles) for first, second, wins, battles in pairs}
        return totals, [vote for _, vote in _voted_battles(session)]

    @reads
    def _battles(self, session: Session) -> list[tuple[str, Vote]]:
        return _voted_battles(session)

    @writes
    def _store(
        self,
        session: Session,
        seen: Set[int],
        name: str,
        new: StoredVotes,
        content: bytes,
        builds_on: list[int],
        replaced: dict[int, list[Vote]],
    ) -> int:
        _require_unchanged(session, seen)
        _take_back(session, replaced)
        row = VoteFileRow(time=now(), file=name, tag=secrets.token_hex(6), builds_on=builds_on, content=content)
        row.votes, row.added = len(new.file.votes), len(new.counted)
        session.add(row)
        count_votes(session, new.added)
        session.flush()
        return row.number

    @writes
    def _remove(self, session: Session, seen: Set[int], imports: dict[int, list[Vote]]) -> None:
        _require_unchanged(session, seen)
        _take_back(session, imports)


def _require_unchanged(session: Session, seen: Set[int]) -> None:
    if set(session.scalars(select(VoteFileRow.number).filter_by(removed=None))) != seen:
        raise _ImportsChanged


def _voted_battles(session: Session) -> list[tuple[str, Vote]]:
    query = select(BattleRow.id, BattleRow.left, BattleRow.right, BattleRow.score).where(BattleRow.score.is_not(None))
    return [(name, (left, right, score or 0)) for name, left, right, score in session.execute(query)]


def _take_back(session: Session, imports: dict[int, list[Vote]]) -> None:
    """The row stays, so that its number is never given to another import."""
    for number, votes in imports.items():
        row = session.get_one(VoteFileRow, number)
        row.removed, row.content = now(), None
        take_back_votes(session, votes)


def _id(row: VoteFileRow, stored: StoredVotes, place: int) -> str:
    ids = None if stored.file.has_row_numbers or stored.was_forced else stored.file.ids
    return f"{row.tag}-{place + 1}" if ids is None else ids[place]


def _with_ids(row: VoteFileRow, stored: StoredVotes, new: VoteList) -> VoteList:
    """An export gives ids to an import that had none. If the new file is such an export, they are compared."""
    file = stored.file
    if not any(name.startswith(f"{row.tag}-") for name in new.ids or ()):
        return file
    return VoteList(file.votes, [_id(row, stored, place) for place in range(len(file.votes))])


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


def _in_doubt(name: str, file: VoteList, doubts: dict[int, str], rows: dict[int, VoteFileRow]) -> InputError:
    alike = ", ".join(f"import {number} ({rows[number].file or 'no file'})" for number in doubts)
    dropped = sum(rows[number].added for number in doubts)
    advice = (
        "To import only its new votes, take the rows that changed out of it."
        if file.ids and not file.has_row_numbers
        else "With a lasting id for each vote, in a column `id`, Modelyard can tell what is new."
    )
    return InputError(
        f"{name or 'The file'} may repeat {alike}, so nothing was imported. {next(iter(doubts.values()))}",
        f"Give --replace to take back all {dropped:,} votes of that, and count these {len(file.votes):,} instead. "
        f"{_ADD} {advice}",
    )
