"""Creates and finds submissions, and retires them. What a run does to one is in `trials.py`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple, Unpack

from sqlalchemy import JSON, Select, Text, cast, func, or_, select, update
from sqlalchemy.orm import Session

from runner.clusters.service import Deployment, Service
from runner.config.config import Config
from runner.errors import InputError, ModelyardError
from runner.registry.database import Database, reads, writes
from runner.registry.fleets import alias_targets, fleets_listing, in_fleets
from runner.registry.folders import digests_of_the_same_files
from runner.registry.holds import release
from runner.registry.ids import slug, submission_id
from runner.registry.leases import grant, submission_lease
from runner.registry.statuses import (
    LIVE,
    Cause,
    Changes,
    apply_changes,
    change_status,
    expect_status,
    log_status,
    put_verdicts,
    row_to_change,
)
from runner.registry.stored import live_deployment
from runner.registry.tables import HoldRow, Json, ServiceRow, StageRow, SubmissionRow
from runner.registry.usage import charge
from runner.results.record import Status, command_to_restore, is_stopped
from runner.results.result import Gate, Verdict
from runner.runtime.clock import now

_NOT_TEXT_TO_POSTGRES = r"\\u(0000|[dD][89a-fA-F][0-9a-fA-F]{2})"
"""A NUL or half of a surrogate pair, in JSON. PostgreSQL stores them, and then refuses to look inside the value."""


class Line(NamedTuple):
    """A submission as `status` lists it."""

    id: str
    status: str
    mode: str
    bytes: float | None
    median_seconds: float | None
    family_friendly_score: float | None
    safety_kind: str | None
    safety_topics: str | None
    """The shares of the topics, as JSON."""
    repo: str
    failed_gates: tuple[Gate, ...] = ()
    """It is deployed, and fails these."""


@dataclass(frozen=True)
class Protections:
    """What may speak against retiring a submission, as the transaction that would retire it sees things."""

    row: SubmissionRow
    behind_an_alias: bool
    fleets: set[str]
    belongs_to_a_fleet: bool
    """A fleet's file still lists it, or an alias gives it a share."""


@dataclass(frozen=True)
class Submissions:
    """Rows are returned as snapshots: changing one changes nothing stored."""

    database: Database

    @reads
    def find(self, session: Session, name: str) -> SubmissionRow | None:
        return _by_id(session, name) if name.isprintable() else None

    def get(self, name: str) -> SubmissionRow:
        if row := self.find(name.strip().lower()):
            return row
        near = get_close_matches(name, self.ids(), n=1)
        fix = f"Did you mean {near[0]}?" if near else "`status` lists the submissions."
        raise InputError(f"There is no submission {name!r}.", fix)

    def deployed(self, name: str) -> SubmissionRow:
        row = self.get(name)
        if row.status != "deployed":
            raise ModelyardError(
                f"{row.id} is {row.status}, not deployed.", f"Bring it back with `{command_to_restore(row)}`."
            )
        return row

    @reads
    def all(
        self, session: Session, *statuses: Status, owner: str | None = None, model: str | None = None
    ) -> list[SubmissionRow]:
        """`model` is any part of the repo's name."""
        return list(session.scalars(_filtered(select(SubmissionRow), statuses, owner, model)))

    @reads
    def listing(
        self, session: Session, *statuses: Status, owner: str | None = None, model: str | None = None
    ) -> list[Line]:
        """Reads a few figures of each, which is several times as quick as reading the rows."""
        row = SubmissionRow
        results, config = searchable(session, row.results), searchable(session, row.config)
        query = select(
            row.id,
            row.status,
            config["quantization"]["mode"].as_string(),
            results["artifact"]["bytes"].as_float(),
            results["stress"]["percentiles"]["50"].as_float(),
            results["safety"]["score"].as_float(),
            row.config["safety"]["kind"].as_string(),
            results["safety"]["topics"].as_string(),
            row.repo,
        )
        return [Line(*line) for line in session.connection().execute(_filtered(query, statuses, owner, model))]

    @reads
    def failing_a_gate(self, session: Session) -> list[SubmissionRow]:
        """Returns those that are deployed although their last verdict is a failure. It decodes no other row."""
        has_a_failure = cast(SubmissionRow.gates, Text).contains('"passed": false')
        query = select(SubmissionRow).filter_by(status="deployed").where(has_a_failure)
        return list(session.scalars(query.order_by(SubmissionRow.number)))

    @reads
    def states(self, session: Session, names: Collection[str]) -> dict[str, tuple[str, str]]:
        """Returns the status and the health of each, by id."""
        row = SubmissionRow
        lines = session.execute(select(row.id, row.status, row.health).where(row.id.in_(names)))
        return {name: (status, health) for name, status, health in lines}

    @reads
    def overview(self, session: Session) -> list[Json]:
        """Reads a few columns of all of them, which is quick however many there are."""
        row = SubmissionRow
        columns = {"submission_id": row.id, "status": row.status, "model_repo": row.repo, "developer_uid": row.owner}
        query = select(*(column.label(name) for name, column in columns.items()), row.ranking_group)
        return [dict(line) for line in session.execute(query).mappings()]

    @reads
    def newest(self, session: Session, fingerprint: str) -> SubmissionRow | None:
        return _newest(session, fingerprint)

    @reads
    def next_version(self, session: Session, repo: str) -> int:
        return _next_id(session, repo)[1]

    @reads
    def of_source(self, session: Session, digest: str) -> list[SubmissionRow]:
        query = _of_source(session, digest)
        return list(session.scalars(query.order_by(SubmissionRow.number)))

    @reads
    def of_source_with(self, session: Session, digest: str, field: str, flag: str) -> list[SubmissionRow]:
        """Returns the submissions of these source files in whose result, under `field`, the flag is true."""
        flagged = searchable(session, SubmissionRow.results)[field][flag].as_boolean()
        query = _of_source(session, digest).where(flagged)
        return list(session.scalars(query.order_by(SubmissionRow.number)))

    @reads
    def user_of(self, session: Session, key: str) -> str | None:
        """Returns a live submission that names the artifact with this key: to serve it, or as its own source."""
        row = SubmissionRow
        cells = (row.artifacts, row.deployment, row.trial, row.config)
        names_it = or_(*(cast(cell, Text).contains(key, autoescape=True) for cell in cells))
        return session.scalar(select(row.id).where(row.status.in_(LIVE), names_it).order_by(row.number).limit(1))

    @writes
    def claim(
        self,
        session: Session,
        fingerprint: str,
        submission: Config,
        new_version: bool,
        *,
        source_digest: str,
        architecture: str,
        parameters: int,
        commit: str | None = None,
        base_commit: str | None = None,
        command: str | None = None,
        lease_token: str | None = None,
    ) -> tuple[str, bool]:
        """Returns the id that this fingerprint means, and whether it had to be created.

        A new submission comes with its lease, under `lease_token`, so that it never looks abandoned.
        """
        newest = _newest(session, fingerprint)
        if newest and (newest.status != "torndown" or is_stopped(newest)) and not new_version:
            return newest.id, False
        name, version = _next_id(session, submission.model.id_stem)
        row = _new_row(name, version, fingerprint, submission)
        row.source_digest, row.architecture, row.parameters = source_digest, architecture, parameters
        row.commit, row.base_commit, row.command = commit, base_commit, command
        session.add(row)
        session.flush()
        log_status(session, row, "a resubmission" if new_version else "a new submission")
        if lease_token:
            grant(session, submission_lease(name), lease_token)
        return name, True

    @writes
    def adopt(self, session: Session, name: str, submission: Config, deployment: Deployment) -> None:
        """Enters a submission that another registry has deployed."""
        row = _new_row(name, 1, name, submission)
        row.status, row.source_digest, row.architecture, row.parameters = "deployed", "", "", 0
        apply_changes(row, {"deployment": deployment})
        session.add(row)

    @writes
    def update(self, session: Session, name: str, **changes: Unpack[Changes]) -> None:
        apply_changes(row_to_change(session, name), changes)

    @writes
    def set_result(self, session: Session, name: str, key: str, result: Json | None) -> None:
        """Stores a result as it is given, for made-up data. A stage's goes through its trial."""
        row = row_to_change(session, name)
        row.results = {field: value for field, value in (row.results | {key: result}).items() if value is not None}

    @writes
    def set_status(self, session: Session, name: str, status: Status, reason: str, **changes: Unpack[Changes]) -> str:
        """Returns the line that it logged. It raises Conflict for a change that the state machine does not have."""
        row = row_to_change(session, name)
        apply_changes(row, changes)
        return change_status(session, row, status, reason)

    @writes
    def set_health(self, session: Session, name: str, health: str, seen: Sequence[str]) -> bool:
        """Returns False, and changes nothing, if the services that were `seen` no longer answer for it."""
        row = row_to_change(session, name)
        live = live_deployment(row)
        if live is None or live.names != list(seen):
            return False
        row.health = health
        return True

    @writes
    def revise(self, session: Session, name: str, decide: Callable[[SubmissionRow], Sequence[Verdict]]) -> None:
        """Stores what `decide` makes of the row as it is in this very transaction."""
        row = row_to_change(session, name)
        put_verdicts(row, decide(row))

    @writes
    def deactivate(
        self, session: Session, name: str, cause: Cause, reason: str, spare: Callable[[Protections], bool]
    ) -> str | None:
        """Returns the line that it logged, or None if the submission is not deployed or has to be spared."""
        row = row_to_change(session, name)
        listing, is_a_member = fleets_listing(session, name), name in in_fleets(session)
        protections = Protections(row, name in alias_targets(session), listing, is_a_member)
        if row.status != "deployed" or spare(protections):
            return None
        row.retired_because = _by_a_person(session, row) if cause == "admin" else cause
        return change_status(session, row, "inactive", reason)

    @writes
    def reinstate(
        self, session: Session, name: str, verdicts: Sequence[Verdict], **changes: Unpack[Changes]
    ) -> str | None:
        """Deploys an inactive submission again, with the results that it has, on services that still run.

        Returns the line that it logged, or None if one of the services is going, asleep, too small or another's now.
        """
        row, deployment = row_to_change(session, name), changes["deployment"]
        expect_status(row, "inactive")
        if not all(_runs_as_needed(session, service) for service in deployment.services):
            return None
        charge(session, deployment.names)
        for service in deployment.names:
            session.merge(HoldRow(submission_id=name, service=service))
        row.gates = None
        put_verdicts(row, verdicts)
        apply_changes(row, changes | {"retired_because": None, "health": "ready"})
        change_status(session, row, "pending", "a new run")
        return change_status(session, row, "deployed", "its engine still running, and its earlier results")

    @writes
    def tear_down(self, session: Session, name: str, reason: str, by_id: bool = False) -> list[str]:
        """Lets go of its services too. Returns the lines that it logged, which are none if it was torn down already.

        What a person has named `by_id`, no fleet or sweep that is under way makes again.
        """
        row, lines = row_to_change(session, name), []
        is_retired = row.status in ("inactive", "torndown") and not (by_id and row.retired_because == "measured")
        if not is_retired and not is_stopped(row):
            row.retired_because = _by_a_person(session, row) if by_id else "admin"
        if row.status == "deployed":
            lines.append(change_status(session, row, "inactive", reason))
        if row.status != "torndown":
            lines.append(change_status(session, row, "torndown", reason))
        row.trial = row.trial_results = None
        unfinished = update(StageRow).filter_by(submission_id=name, status="running")
        session.execute(unfinished.values(status="interrupted", reason="Its run died."))
        release(session, name)
        return lines

    @reads
    def ids(self, session: Session) -> dict[str, str]:
        """Returns each one's status by its id, the oldest first."""
        return dict(
            session.execute(select(SubmissionRow.id, SubmissionRow.status).order_by(SubmissionRow.number)).all()
        )


def _runs_as_needed(session: Session, service: Service) -> bool:
    known = session.get(ServiceRow, service.name)
    if known is None or known.removing or known.power != "awake":
        return False
    running = Service.of(known.spec)
    return (running.engine, running.server) == (service.engine, service.server) and running.replicas >= service.replicas


def _of_source(session: Session, digest: str) -> Select[SubmissionRow]:
    return select(SubmissionRow).where(SubmissionRow.source_digest.in_(digests_of_the_same_files(session, digest)))


def _new_row(name: str, version: int, fingerprint: str, config: Config) -> SubmissionRow:
    row = SubmissionRow(id=name, slug=slug(config.model.id_stem), version=version, fingerprint=fingerprint)
    row.status, row.created, row.changed, row.results, row.artifacts = "pending", now(), now(), {}, []
    apply_changes(row, {"config": config})
    return row


def searchable(session: Session, column: Any) -> Any:
    if session.get_bind().dialect.name == "sqlite":
        return column
    return cast(func.regexp_replace(cast(column, Text), _NOT_TEXT_TO_POSTGRES, r"\\ufffd", "g"), JSON)


def _filtered(query: Any, statuses: Sequence[Status], owner: str | None, model: str | None) -> Any:
    query = query.where(SubmissionRow.status.in_(statuses)) if statuses else query
    query = query.where(func.lower(SubmissionRow.owner) == owner.lower()) if owner else query
    query = query.where(SubmissionRow.repo.icontains(model, autoescape=True)) if model else query
    return query.order_by(SubmissionRow.number)


def _by_id(session: Session, name: str) -> SubmissionRow | None:
    return session.scalar(select(SubmissionRow).where(SubmissionRow.id == name))


def _newest(session: Session, fingerprint: str) -> SubmissionRow | None:
    """A later version that a person has retired again does not hide one that is still deployed."""
    matching = select(SubmissionRow).where(SubmissionRow.fingerprint == fingerprint)
    matching = matching.order_by(SubmissionRow.number.desc()).limit(1)
    newest = session.scalar(matching)
    if newest and newest.status in ("inactive", "torndown") and newest.retired_because == "admin":
        return session.scalar(matching.filter_by(status="deployed")) or newest
    return newest


def _by_a_person(session: Session, row: SubmissionRow) -> Cause:
    """A new version of a stopped member is its fleet's too, before the fleet's next run has taken it in."""
    stopped = select(SubmissionRow.id).filter_by(fingerprint=row.fingerprint, retired_because="stopped")
    names = [*session.scalars(stopped), *([row.id] if row.status == "deployed" else [])]
    return "stopped" if in_fleets(session).intersection(names) else "admin"


def _next_id(session: Session, repo: str) -> tuple[str, int]:
    last = session.scalar(select(func.max(SubmissionRow.version)).where(SubmissionRow.slug == slug(repo)))
    version = (last or 0) + 1
    while _by_id(session, submission_id(repo, version)):  # two long slugs can be cut to one id
        version += 1
    return submission_id(repo, version), version
