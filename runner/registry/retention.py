"""Drops the bulky parts of what is old. Each transaction is small, so that no run waits for it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Text, cast, delete, select, update
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.tables import LogRow, MeasurementRow, RoundRow, SubmissionRow

_LINES_AT_ONCE = 5000
_ROWS_AT_ONCE = 50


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
