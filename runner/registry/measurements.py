"""Keeps what the Evaluator measured, so that a baseline need not stay live and a comparison needs no generation."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.tables import Json, MeasurementRow
from runner.runtime.clock import now


@dataclass(frozen=True)
class Measurements:
    database: Database

    @writes
    def add(self, session: Session, submission_id: str, set: str, service: str, items: list[Json]) -> MeasurementRow:
        row = MeasurementRow(submission_id=submission_id, time=now(), set=set, service=service, items=items)
        session.add(row)
        session.flush()
        return row

    @reads
    def get(self, session: Session, number: int) -> MeasurementRow:
        return session.get_one(MeasurementRow, number)

    @reads
    def newest(self, session: Session, submission_id: str, set: str, service: str) -> MeasurementRow | None:
        query = select(MeasurementRow).filter_by(submission_id=submission_id, set=set, service=service)
        return session.scalar(query.order_by(MeasurementRow.number.desc()).limit(1))
