"""The jobs that have been started and not yet removed, so that none is lost when a run dies."""

from dataclasses import dataclass
from typing import TypedDict, Unpack

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.statuses import put_result, row_to_change
from runner.registry.stored import latest_result
from runner.registry.tables import JobRow, LogRow, SubmissionRow
from runner.results.stages import JobResult
from runner.runtime.clock import now


class JobFilter(TypedDict, total=False):
    name: str
    purpose: str
    lease: str
    submission_id: str


@dataclass(frozen=True)
class Jobs:
    database: Database

    @writes
    def add(self, session: Session, row: JobRow, result: JobResult | None = None, on_trial: bool = False) -> None:
        """`result` is what the job's submission shows until the job ends."""
        session.merge(row)
        if result and row.submission_id:
            put_result(row_to_change(session, row.submission_id), result, on_trial)

    @reads
    def all(self, session: Session, **which: Unpack[JobFilter]) -> list[JobRow]:
        return list(session.scalars(select(JobRow).filter_by(**which).order_by(JobRow.name)))

    @writes
    def conclude(self, session: Session, job: JobRow, kind: type[JobResult], outcome: JobResult) -> None:
        """Lays the job's outcome over the result that waits for it. A second outcome of one job changes nothing."""
        if job.submission_id is None:
            return
        row = row_to_change(session, job.submission_id)
        if waiting := result_waiting_for(job, kind, row):
            concluded = kind.model_validate(waiting.as_json() | outcome.as_json())
            put_result(row, concluded, on_trial=kind.field in (row.trial_results or {}))
            text = f"{job.name} {outcome.status}: {outcome.message}"
            session.add_all(LogRow(submission_id=row.id, time=now(), text=line) for line in text.splitlines())

    @writes
    def forget(self, session: Session, name: str) -> None:
        session.execute(delete(JobRow).where(JobRow.name == name))


def result_waiting_for(job: JobRow, kind: type[JobResult], row: SubmissionRow) -> JobResult | None:
    result = latest_result(row, kind)
    return result if result and result.status == "running" and result.job == job.name else None
