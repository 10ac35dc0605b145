"""The statuses of a submission, and the typed ways to change its row inside a transaction."""

from collections.abc import Iterable
from typing import Literal, TypedDict

from pydantic_core import to_jsonable_python
from sqlalchemy import select
from sqlalchemy.orm import Session

from runner.clusters.service import Deployment
from runner.config.config import Config
from runner.errors import ModelyardError
from runner.registry.leases import require_own_or_free, submission_lease
from runner.registry.stored import FORMAT, Health, upgraded_results
from runner.registry.tables import LogRow, StatusChangeRow, SubmissionRow
from runner.results.record import Status
from runner.results.result import Result, Verdict
from runner.runtime.clock import now

LIVE: tuple[Status, ...] = ("pending", "deployed", "inactive")
NEXT: dict[str, tuple[Status, ...]] = {
    "pending": ("deployed", "failed", "torndown"),
    "failed": ("pending", "torndown"),
    "deployed": ("inactive", "failed"),
    "inactive": ("pending", "failed", "torndown"),
    "torndown": (),
}
"""A deployed or inactive submission fails only in the sweep that deployed it, when its baseline is measured later."""
Cause = Literal["admin", "stopped", "pruned", "expired", "lost", "measured"]
"""Why a submission was retired. What a person retires is `stopped` if it is a fleet's, and `admin` otherwise."""


class Conflict(ModelyardError):
    """Somebody else has changed what this write was about."""


def expect_status(row: SubmissionRow, *expected: str) -> None:
    if row.status not in expected:
        raise Conflict(f"{row.id} is {row.status} now, not {' or '.join(expected)}.", f"See `status {row.id}`.")


def change_status(session: Session, row: SubmissionRow, status: Status, reason: str) -> str:
    """Returns the line that it logged. While a run holds the submission's lease, only that run may do this."""
    require_own_or_free(session, submission_lease(row.id))
    if status not in NEXT[row.status]:
        raise Conflict(f"{row.id} is {row.status}, and cannot become {status}.", f"See `status {row.id}`.")
    row.status, row.changed = status, now()
    return log_status(session, row, reason)


def log_status(session: Session, row: SubmissionRow, reason: str) -> str:
    line = f"{row.id} status is now {row.status} due to {reason}"
    session.add(StatusChangeRow(submission_id=row.id, time=now(), status=row.status, reason=reason))
    session.add(LogRow(submission_id=row.id, time=now(), text=line))
    return line


class Changes(TypedDict, total=False):
    config: Config
    deployment: Deployment
    trial: Deployment | None
    artifacts: list[str]
    health: Health
    command: str | None
    retired_because: Cause | None


def row_to_change(session: Session, name: str) -> SubmissionRow:
    """Brings the row to this release's format first, while its results still go with its config."""
    row = session.scalars(select(SubmissionRow).filter_by(id=name)).one()
    if row.format != FORMAT:
        row.results, row.passed_stress, row.format = upgraded_results(row), None, FORMAT
    return row


def apply_changes(row: SubmissionRow, changes: Changes) -> None:
    for column, value in changes.items():
        setattr(row, column, to_jsonable_python(value))
    if config := changes.get("config"):
        row.repo, row.owner, row.ranking_group = config.model.repo, config.developer_uid, config.ranking_group


def put_result(row: SubmissionRow, result: Result, on_trial: bool = False) -> None:
    if on_trial:
        row.trial_results = (row.trial_results or {}) | {result.field: result.as_json()}
    else:
        row.results = row.results | {result.field: result.as_json()}


def put_verdicts(row: SubmissionRow, verdicts: Iterable[Verdict]) -> None:
    for verdict in verdicts:
        if verdict.revised:
            put_result(row, verdict.revised)
        if verdict.gate:
            row.gates = (row.gates or {}) | {verdict.gate.name: verdict.gate.as_json()}
