"""The statuses of a submission, and the changes between them that can happen."""

from typing import Literal

from sqlalchemy.orm import Session

from runner.errors import ModelyardError
from runner.registry.leases import require_own_or_free, submission_lease
from runner.registry.tables import LogRow, StatusChangeRow, SubmissionRow
from runner.results.record import Status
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
