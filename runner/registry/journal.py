"""What happened to a submission and what was measured of it, and the dropping of what is old and bulky."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Text, cast, delete, select, update
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.tables import (
    ActionRow,
    Json,
    LogRow,
    MeasurementRow,
    RoundRow,
    StageRow,
    StatusChangeRow,
    SubmissionRow,
)
from runner.runtime.clock import now

Entry = TypeVar("Entry", StageRow, StatusChangeRow, RoundRow)
_LINES_AT_ONCE = 5000
_ROWS_AT_ONCE = 50


@dataclass(frozen=True)
class Journal:
    database: Database

    @writes
    def log(self, session: Session, submission_id: str, text: str) -> None:
        lines = [LogRow(submission_id=submission_id, time=now(), text=line) for line in text.splitlines()]
        session.add_all(lines)

    @reads
    def lines(self, session: Session, submission_id: str, after: int = 0) -> list[LogRow]:
        query = select(LogRow).where(LogRow.submission_id == submission_id, LogRow.number > after)
        return list(session.scalars(query.order_by(LogRow.number)))

    @writes
    def start_stage(self, session: Session, submission_id: str, name: str) -> int:
        row = StageRow(submission_id=submission_id, name=name, status="running", started=now())
        session.add(row)
        session.flush()
        return row.number

    @writes
    def end_stage(
        self, session: Session, number: int, status: str, seconds: float, reason: str | None, fix: str | None = None
    ) -> None:
        stage = update(StageRow).where(StageRow.number == number)
        session.execute(stage.values(status=status, seconds=seconds, reason=reason, fix=fix))

    @writes
    def add_round(self, session: Session, submission_id: str, samples: list[Json]) -> int:
        row = RoundRow(submission_id=submission_id, time=now(), samples=samples)
        session.add(row)
        session.flush()
        return row.number

    @reads
    def samples(self, session: Session, round_number: int) -> list[Json]:
        return session.get_one(RoundRow, round_number).samples

    @reads
    def history(self, session: Session, table: type[Entry], submission_ids: Sequence[str]) -> dict[str, list[Entry]]:
        """Returns the entries of many submissions at once, oldest first, by their ids."""
        grouped: dict[str, list[Entry]] = {name: [] for name in submission_ids}
        for start in range(0, len(submission_ids), 500):
            query = select(table).where(table.submission_id.in_(submission_ids[start : start + 500]))
            for entry in session.scalars(query.order_by(table.number)):
                grouped[entry.submission_id].append(entry)
        return grouped

    @writes
    def add_action(self, session: Session, subject: str, action: str, reason: str, evidence: Json) -> None:
        session.add(ActionRow(time=now(), subject=subject, action=action, reason=reason, evidence=evidence))

    @reads
    def actions(self, session: Session, subject: str) -> list[ActionRow]:
        return list(session.scalars(select(ActionRow).filter_by(subject=subject).order_by(ActionRow.number)))


@dataclass(frozen=True)
class Measurements:
    database: Database

    @writes
    def add(self, session: Session, submission_id: str, set: str, service: str, items: list[Json]) -> MeasurementRow:
        row = MeasurementRow(submission_id=submission_id, time=now(), set=set, service=service, items=items)
        session.add(row)
        session.flush()
        return row

    @writes
    def revise(self, session: Session, number: int, items: list[Json]) -> None:
        session.execute(update(MeasurementRow).filter_by(number=number).values(items=items, time=now()))

    @reads
    def get(self, session: Session, number: int) -> MeasurementRow:
        return session.get_one(MeasurementRow, number)

    @reads
    def newest(
        self, session: Session, submission_id: str, set: str, service: str, skip: int = 0
    ) -> MeasurementRow | None:
        query = select(MeasurementRow).filter_by(submission_id=submission_id, set=set, service=service)
        return session.scalar(query.order_by(MeasurementRow.number.desc()).offset(skip).limit(1))


@dataclass(frozen=True)
class Retention:
    """A round and a measurement are emptied and not deleted, since records refer to their numbers."""

    database: Database

    def drop_log_lines(self, before: datetime) -> int:
        dropped = 0
        while count := self._drop_the_oldest_lines(before):
            dropped += count
        return dropped

    def drop_samples(self, before: datetime, spared_rounds: Collection[int]) -> int:
        """Returns the number of load-test rounds that lost their samples."""
        old = self._old(RoundRow, cast(RoundRow.samples, Text) != "[]", before)
        numbers = [number for number, _ in old if number not in spared_rounds]
        return self._empty(RoundRow, numbers, samples=[])

    def drop_measurements(self, before: datetime, spared_submissions: Collection[str]) -> int:
        """With no set, a measurement is not found again, so whoever needs it makes it anew."""
        old = self._old(MeasurementRow, MeasurementRow.set != "", before)
        numbers = [number for number, owner in old if owner not in spared_submissions]
        return self._empty(MeasurementRow, numbers, items=[], set="")

    @writes
    def _drop_the_oldest_lines(self, session: Session, before: datetime) -> int:
        oldest = select(LogRow.number).order_by(LogRow.number).limit(_LINES_AT_ONCE)
        return (
            session.connection().execute(delete(LogRow).where(LogRow.number.in_(oldest), LogRow.time < before)).rowcount
        )

    @reads
    def _old(
        self, session: Session, table: type[RoundRow | MeasurementRow], is_full: Any, before: datetime
    ) -> list[tuple[int, str]]:
        """A run that is under way may rely on anything of its submission."""
        query = select(table.number, table.submission_id).join(SubmissionRow).where(table.time < before, is_full)
        query = query.where(SubmissionRow.status != "pending", SubmissionRow.trial.is_(None))
        return [(number, owner) for number, owner in session.execute(query)]

    def _empty(self, table: type[RoundRow | MeasurementRow], numbers: list[int], **values: object) -> int:
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            self._set(table, numbers[start : start + _ROWS_AT_ONCE], values)
        return len(numbers)

    @writes
    def _set(
        self, session: Session, table: type[RoundRow | MeasurementRow], numbers: list[int], values: dict[str, object]
    ) -> None:
        session.execute(update(table).where(table.number.in_(numbers)).values(values))
