"""What happened to a submission: its log, stages and stress rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.tables import ActionRow, Json, LogRow, RoundRow, StageRow, StatusChangeRow
from runner.runtime.clock import now

Entry = TypeVar("Entry", StageRow, StatusChangeRow, RoundRow)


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
    def end_stage(self, session: Session, number: int, status: str, seconds: float, reason: str | None) -> None:
        stage = update(StageRow).where(StageRow.number == number)
        session.execute(stage.values(status=status, seconds=seconds, reason=reason))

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
