"""A run's trial of a submission, from its beginning to the one transaction that accepts or rejects it.

What a trial finds is kept apart. A live submission keeps its services, config and results unless the trial passes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Unpack

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from runner.clusters.service import Service
from runner.config.config import Config
from runner.registry.database import Database, reads, writes
from runner.registry.holds import hand_over, release, require_held
from runner.registry.leases import (
    holder,
    holder_or_revoke,
    is_held_by_a_stopped_process,
    require_own_or_free,
    submission_lease,
)
from runner.registry.site_settings import follow_the_site
from runner.registry.statuses import (
    Changes,
    apply_changes,
    change_status,
    expect_status,
    put_result,
    put_verdicts,
    row_to_change,
)
from runner.registry.stored import live_deployment
from runner.registry.tables import LogRow, StageRow, SubmissionRow
from runner.results.result import Result, Verdict
from runner.runtime.clock import now


@dataclass(frozen=True)
class Ending:
    status_line: str | None
    """The line that was logged, if the status changed."""
    released: list[str]
    """The services that the submission no longer holds."""
    moved: dict[str, str] = field(default_factory=dict)
    """The other submissions that were moved, each with the service that now answers for it."""


@dataclass(frozen=True)
class Trials:
    database: Database

    @writes
    def begin(self, session: Session, name: str, config: Config, artifacts: Sequence[str]) -> str | None:
        """Returns the line that it logged, if the status changed."""
        row = _own_row(session, name, "pending", "deployed", "failed", "inactive")
        row.trial, row.trial_results = None, {}
        session.execute(delete(StageRow).filter_by(submission_id=name))  # the log keeps those of earlier runs
        if row.status == "deployed":
            row.artifacts = sorted({*row.artifacts, *artifacts})
            return None
        apply_changes(row, {"config": config, "artifacts": list(artifacts)})
        row.gates = None
        if not row.retired_because:  # a retired submission keeps its figures until a stage measures them again
            row.results = {}
        return None if row.status == "pending" else change_status(session, row, "pending", "a new run")

    @writes
    def record(self, session: Session, name: str, result: Result) -> None:
        put_result(_own_row(session, name, "pending", "deployed"), result, on_trial=True)

    @writes
    def accept(
        self,
        session: Session,
        name: str,
        verdicts: Sequence[Verdict],
        displaced: Sequence[tuple[Service, Service]] = (),
        **changes: Unpack[Changes],
    ) -> Ending:
        """Makes the trial's results, the changes and the status live together.

        `displaced` has each service that was stopped to make room, with the one that now answers for its users.
        """
        row, deployment = _own_row(session, name, "pending", "deployed"), changes["deployment"]
        require_held(session, name, deployment.names)
        follow_the_site(session, deployment)
        _take_results(row)
        row.gates = None
        put_verdicts(row, verdicts)
        apply_changes(row, changes | {"retired_because": None})
        line = change_status(session, row, "deployed", "a passed stress check") if row.status == "pending" else None
        moved = {user: new.name for old, new in displaced for user in hand_over(session, old.name, new)}
        return Ending(line, release(session, name, keep=deployment.names), moved)

    @writes
    def reject(self, session: Session, name: str, reason: str, verdicts: Sequence[Verdict] = ()) -> Ending:
        """A new submission fails, and keeps what was measured as the evidence. A live one stays as it was."""
        return _reject(session, _own_row(session, name, "pending", "deployed"), reason, verdicts)

    @writes
    def withdraw(self, session: Session, name: str, reason: str, verdicts: Sequence[Verdict]) -> Ending:
        """Fails a submission that its own run had accepted before a gate could be judged."""
        row = _own_row(session, name, "deployed", "inactive")
        put_verdicts(row, verdicts)
        row.retired_because = None
        return Ending(change_status(session, row, "failed", reason), release(session, name))

    @writes
    def discard_earlier(self, session: Session, name: str) -> None:
        """Whoever has just taken the submission's lease knows that a trial which is still open has lost its run."""
        row = row_to_change(session, name)
        if row.status == "deployed" and _is_on_trial(row):
            _close_trial(session, row)

    def close_abandoned(self) -> None:
        """Ends the trials whose runs have died, so that no record says `pending` or `running` for ever."""
        for name in self._abandoned():
            self._close(name)

    @reads
    def _abandoned(self, session: Session) -> list[str]:
        row = SubmissionRow
        on_trial = or_(row.status == "pending", row.trial.is_not(None), row.trial_results.is_not(None))
        names = session.scalars(select(row.id).where(row.status.in_(("pending", "deployed")), on_trial)).all()
        return [name for name in names if _has_no_run(session, name)]

    @writes
    def _close(self, session: Session, name: str) -> None:
        row = row_to_change(session, name)
        if _is_on_trial(row) and _has_no_run(session, name):
            holder_or_revoke(session, submission_lease(name))
            _close_trial(session, row)


def _is_on_trial(row: SubmissionRow) -> bool:
    has_traces = row.trial is not None or row.trial_results is not None
    return row.status == "pending" or (row.status == "deployed" and has_traces)


def _close_trial(session: Session, row: SubmissionRow) -> None:
    resume = "The same command resumes it" + ("" if row.status == "deployed" else f", as does `redeploy {row.id}`")
    running = update(StageRow).filter_by(submission_id=row.id, status="running")
    session.execute(running.values(status="interrupted", reason=f"Its run died. {resume}."))
    if row.status == "deployed":
        text = f"a run of {row.id} died, and it stays deployed as it was. {resume}."
        session.add(LogRow(submission_id=row.id, time=now(), text=text))
        row.trial = row.trial_results = None  # its holds have lapsed, and show the next run what to remove
    else:
        _reject(session, row, f"its run having died. {resume}", ())


def _own_row(session: Session, name: str, *expected: str) -> SubmissionRow:
    require_own_or_free(session, submission_lease(name))
    row = row_to_change(session, name)
    expect_status(row, *expected)
    return row


def _has_no_run(session: Session, name: str) -> bool:
    """A run that is only stopped, on this machine, may yet carry on."""
    lease = submission_lease(name)
    return holder(session, lease) is None and not is_held_by_a_stopped_process(session, lease)


def _reject(session: Session, row: SubmissionRow, reason: str, verdicts: Sequence[Verdict]) -> Ending:
    # An interruption or an outage may have kept a stage from recording its own end.
    unfinished = update(StageRow).filter_by(submission_id=row.id, status="running")
    session.execute(unfinished.values(status="interrupted", reason=reason))
    if live := live_deployment(row):
        row.trial = row.trial_results = None
        return Ending(None, release(session, row.id, keep=live.names))
    _take_results(row)
    put_verdicts(row, verdicts)
    return Ending(change_status(session, row, "failed", reason), release(session, row.id))


def _take_results(row: SubmissionRow) -> None:
    row.results = row.results | (row.trial_results or {})
    row.trial = row.trial_results = None
