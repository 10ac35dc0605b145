"""The schema, apart from the reply log's in live/tables.py. A change here needs a migration in migrations/versions."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Double, ForeignKey, MetaData, String, TypeDecorator, true
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from runner.runtime.clock import now

Json = dict[str, Any]
"""A JSON cell as it is stored. `stored.py` reads these into types."""


class SafeText(TypeDecorator[str]):
    """PostgreSQL refuses a NUL, and both databases half of a surrogate pair. A model can write either."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if not isinstance(value, str) or (value.isascii() and "\0" not in value):
            return value
        return value.replace("\0", "").encode(errors="replace").decode()


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(naming_convention={"ix": "ix_%(column_0_label)s"})
    type_annotation_map = {Json: JSON(none_as_null=True), datetime: UtcTime, str: SafeText}  # noqa: RUF012


class RegistryRow(Base):
    __tablename__ = "registry"
    id: Mapped[str] = mapped_column(primary_key=True)


class SubmissionRow(Base):
    __tablename__ = "submissions"
    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    slug: Mapped[str] = mapped_column(index=True)
    version: Mapped[int]
    fingerprint: Mapped[str] = mapped_column(index=True)
    status: Mapped[str] = mapped_column(index=True)
    retired_because: Mapped[str | None]
    created: Mapped[datetime]
    changed: Mapped[datetime]
    """When its status last changed."""
    config: Mapped[Json]
    repo: Mapped[str]
    owner: Mapped[str | None]
    ranking_group: Mapped[str]
    """These three repeat the config, for filters."""
    commit: Mapped[str | None]
    base_commit: Mapped[str | None]
    source_digest: Mapped[str] = mapped_column(index=True)
    artifacts: Mapped[list[str]] = mapped_column(JSON)
    """The URIs of the artifacts that `gc` has to spare while it is live."""
    architecture: Mapped[str]
    parameters: Mapped[int] = mapped_column(BigInteger)
    command: Mapped[str | None]
    health: Mapped[str] = mapped_column(default="ready")
    """As the manager last saw it: ready, starting or failing."""
    deployment: Mapped[Json | None]
    trial: Mapped[Json | None]
    """The services that are being checked, before they become the deployment."""
    passed_stress: Mapped[str | None]
    """Written in format 1 only. The stress result holds it now."""
    results: Mapped[Json]
    """What the stages found, by the record's name for it."""
    trial_results: Mapped[Json | None]
    """What a run has found so far. They join the results when it ends, unless they would spoil a live submission's."""
    gates: Mapped[Json | None]
    """The latest verdict of each gate, by its name."""
    format: Mapped[int] = mapped_column(default=2, server_default="1")
    """The version of what this row's JSON cells hold."""


class _OfSubmission(Base):
    __abstract__ = True
    number: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), index=True)


class StatusChangeRow(_OfSubmission):
    __tablename__ = "status_changes"
    time: Mapped[datetime]
    status: Mapped[str]
    reason: Mapped[str]


class StageRow(_OfSubmission):
    __tablename__ = "stages"
    name: Mapped[str]
    status: Mapped[str]
    started: Mapped[datetime]
    seconds: Mapped[float | None]
    reason: Mapped[str | None]
    fix: Mapped[str | None]


class LogRow(_OfSubmission):
    __tablename__ = "logs"
    time: Mapped[datetime]
    text: Mapped[str]


class RoundRow(_OfSubmission):
    __tablename__ = "rounds"
    time: Mapped[datetime]
    samples: Mapped[list[Json]] = mapped_column(JSON)


class MeasurementRow(_OfSubmission):
    """A submission's replies and log-probabilities on one set of conversations."""

    __tablename__ = "measurements"
    time: Mapped[datetime]
    set: Mapped[str]
    service: Mapped[str]
    items: Mapped[list[Json]] = mapped_column(JSON)


class FolderRow(Base):
    """The path and digest that a folder's artifact was first named after. The same bytes keep that name anywhere."""

    __tablename__ = "folders"
    number: Mapped[int] = mapped_column(primary_key=True)
    repo: Mapped[str]
    content_key: Mapped[str] = mapped_column(index=True)
    """The key of the folder's content and the recipe."""
    content_digest: Mapped[str] = mapped_column(index=True)
    former_digest: Mapped[str] = mapped_column(index=True)
    """What release 0.1 would have made of the folder's sizes and times, when this row was written."""
    naming_digest: Mapped[str] = mapped_column(index=True)
    """This is the content's digest, unless release 0.1 made the artifact."""


class ServiceRow(Base):
    __tablename__ = "services"
    name: Mapped[str] = mapped_column(primary_key=True)
    spec: Mapped[Json]
    removing: Mapped[bool]
    cluster: Mapped[str]
    gpus: Mapped[int]
    power: Mapped[str] = mapped_column(default="awake", server_default="awake")
    """It goes round: awake, stopping, asleep, waking. Only while it is asleep does it take nothing of the cap."""
    last_used: Mapped[datetime | None] = mapped_column(default=now)
    charged_until: Mapped[datetime | None] = mapped_column(default=now)
    """Its GPU hours up to this time are in its submissions' usage."""
    replicas_seen: Mapped[int | None]
    """If KEDA scales it, this is how many pods the manager last saw."""


class UsageRow(Base):
    __tablename__ = "usage"
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    gpu_hours: Mapped[float]
    priced_cost: Mapped[float]
    unpriced_hours: Mapped[float]
    """Of the hours, these were on a GPU with no price."""


class HoldRow(Base):
    __tablename__ = "holds"
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    service: Mapped[str] = mapped_column(ForeignKey("services.name"), primary_key=True, index=True)


class MemberRow(Base):
    __tablename__ = "fleet_members"
    fleet: Mapped[str] = mapped_column(primary_key=True)
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), primary_key=True, index=True)
    name: Mapped[str]
    is_listed: Mapped[bool] = mapped_column(default=True, server_default=true())
    entry: Mapped[str | None]
    """A digest of its entry in the fleet's file."""


class PolicyRow(Base):
    """The settings for the manager that a cluster's latest run had."""

    __tablename__ = "policies"
    cluster: Mapped[str] = mapped_column(primary_key=True)
    policy: Mapped[Json]


class FleetRow(Base):
    """The newest version of a fleet's file that a run has begun to apply."""

    __tablename__ = "fleets"
    name: Mapped[str] = mapped_column(primary_key=True)
    read: Mapped[datetime]
    digest: Mapped[str]


class FleetSourceRow(Base):
    """The config repo, or the folder, from which a fleet is applied."""

    __tablename__ = "fleet_sources"
    fleet: Mapped[str] = mapped_column(primary_key=True)
    source: Mapped[str]


class AliasRow(Base):
    __tablename__ = "aliases"
    name: Mapped[str] = mapped_column(primary_key=True)
    fleet: Mapped[str]
    weights: Mapped[Json]
    """The weight of each target, by its submission id."""
    steering: Mapped[Json | None]
    """The rest of its `Routing`. It is in this row so that a gateway reads both as they were at one moment."""


class RollbackRow(Base):
    """It stays until `rollout resume`, whatever becomes of the file or the submission."""

    __tablename__ = "rollbacks"
    alias: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    rollout: Mapped[Json]


class ShadowRow(Base):
    """How an alias and its rollout's member answered one request. It has no text and no user."""

    __tablename__ = "shadow_pairs"
    number: Mapped[int] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(index=True)
    pair: Mapped[Json]


class AliasMoveRow(Base):
    __tablename__ = "alias_moves"
    number: Mapped[int] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(index=True)
    time: Mapped[datetime]
    by: Mapped[str]
    commit: Mapped[str | None]
    weights: Mapped[Json]
    """With none, the alias was removed."""


class JobRow(Base):
    __tablename__ = "jobs"
    name: Mapped[str] = mapped_column(primary_key=True)
    purpose: Mapped[str]
    lease: Mapped[str]
    """Whoever starts, reads or stops the job holds this."""
    submission_id: Mapped[str | None]
    spec: Mapped[Json]
    waiting: Mapped[bool] = mapped_column(default=False)
    """Whether it has yet to be started, or started again."""
    progress: Mapped[list[Json]] = mapped_column(JSON, default=list)
    """The results that it gave before it was paused."""


class ActionRow(Base):
    __tablename__ = "actions"
    number: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    subject: Mapped[str] = mapped_column(index=True)
    action: Mapped[str]
    reason: Mapped[str]
    evidence: Mapped[Json]


class BattleRow(Base):
    __tablename__ = "battles"
    id: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    left: Mapped[str]
    right: Mapped[str]
    score: Mapped[float | None] = mapped_column(index=True)
    """The left's share of the win, once it has its vote."""
    voter: Mapped[str | None]
    """A hash of the user who asked for it."""


class BattleTextRow(Base):
    """What was said in a battle. It can be deleted, and the vote still counts."""

    __tablename__ = "battle_texts"
    battle_id: Mapped[str] = mapped_column(ForeignKey("battles.id"), primary_key=True)
    expires: Mapped[datetime] = mapped_column(index=True)
    """This was stated to the voter, so a later setting does not move it."""
    voter: Mapped[str | None] = mapped_column(index=True)
    user_name: Mapped[str] = mapped_column(index=True)
    """These two are in lower case."""
    conversation: Mapped[Json]
    left: Mapped[str]
    right: Mapped[str]
    size: Mapped[int | None]


class PairRow(Base):
    __tablename__ = "pairs"
    first: Mapped[str] = mapped_column(primary_key=True)
    second: Mapped[str] = mapped_column(primary_key=True)
    battles: Mapped[int]
    wins: Mapped[float]


class VoterPairRow(Base):
    """One voter's share of a pair's votes."""

    __tablename__ = "voter_pairs"
    first: Mapped[str] = mapped_column(primary_key=True)
    second: Mapped[str] = mapped_column(primary_key=True)
    voter: Mapped[str] = mapped_column(primary_key=True)
    battles: Mapped[int]
    wins: Mapped[float]


class TallyRow(Base):
    __tablename__ = "tallies"
    key: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    battles: Mapped[int]
    wins: Mapped[float]


class VoteFileRow(Base):
    """An import of a file of votes."""

    __tablename__ = "vote_files"
    number: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    file: Mapped[str]
    tag: Mapped[str]
    """An export makes ids from this for votes that have none."""
    votes: Mapped[int]
    added: Mapped[int]
    """Of the file's votes, so many were new."""
    builds_on: Mapped[list[int]] = mapped_column(JSON)
    """The numbers of the imports that had counted the others."""
    content: Mapped[bytes | None]
    removed: Mapped[datetime | None]
    columns: Mapped[str | None]
    keys: Mapped[bytes | None]
    """These two are what a later file is compared with."""


class ImportRow(Base):
    """An import by release 0.1, which kept only the totals."""

    __tablename__ = "imports"
    digest: Mapped[str] = mapped_column(primary_key=True)
    votes: Mapped[int]
    time: Mapped[datetime]


class RaceRow(Base):
    __tablename__ = "races"
    number: Mapped[int] = mapped_column(primary_key=True)
    sweep: Mapped[str] = mapped_column(index=True)
    """Names the sweep that started it, so that the same command finds it again."""
    is_open: Mapped[bool] = mapped_column(index=True)
    """Whether it is under way, or has a loser that is still to be retired."""
    changed: Mapped[datetime]
    state: Mapped[Json]


class SearchRow(Base):
    __tablename__ = "searches"
    name: Mapped[str] = mapped_column(primary_key=True)
    """It is made from what is searched and how it is judged, so that the same command finds it again."""
    state: Mapped[Json]


class FitRow(Base):
    """A cache of the last rating fit."""

    __tablename__ = "fits"
    anchor: Mapped[str] = mapped_column(primary_key=True)
    votes: Mapped[int]
    time: Mapped[datetime]
    estimates: Mapped[Json]


class SessionRow(Base):
    """A browser that has signed in to the dashboard."""

    __tablename__ = "sessions"
    digest: Mapped[str] = mapped_column(primary_key=True)
    """This is a keyed hash of the browser's cookie. Neither the cookie nor the token can be found from it."""
    expires: Mapped[datetime]
    role: Mapped[str | None]


class TokenMarkRow(Base):
    """A few bits of a hash of a role's token, as the last gateway to start had it. They show only that it changes."""

    __tablename__ = "token_marks"
    role: Mapped[str] = mapped_column(primary_key=True)
    mark: Mapped[str]


class AppKeyRow(Base):
    __tablename__ = "app_keys"
    digest: Mapped[str] = mapped_column(primary_key=True)
    app: Mapped[str]
    aliases: Mapped[list[str]] = mapped_column(JSON)
    """With none, it may ask any alias or submission."""
    rate: Mapped[str | None]
    created: Mapped[datetime] = mapped_column(default=now)
    revoked: Mapped[datetime | None]
    last_used: Mapped[datetime | None]
    requests: Mapped[int] = mapped_column(BigInteger, default=0)
    refused: Mapped[int] = mapped_column(BigInteger, default=0)
    input_tokens: Mapped[int] = mapped_column(BigInteger, default=0)
    output_tokens: Mapped[int] = mapped_column(BigInteger, default=0)
    spent_until: Mapped[float] = mapped_column(Double, default=0)
    """At its rate, its requests so far would have lasted until this Unix time."""


class ScoreNameRow(Base):
    __tablename__ = "score_names"
    app: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    expires: Mapped[datetime]


class HashKeyRow(Base):
    """The reply log's hashes and ids are made with this."""

    __tablename__ = "hash_keys"
    key: Mapped[str] = mapped_column(primary_key=True)


class LeaseRow(Base):
    __tablename__ = "leases"
    name: Mapped[str] = mapped_column(primary_key=True)
    token: Mapped[str]
    host: Mapped[str]
    pid: Mapped[int]
    process_started: Mapped[float]
    expires: Mapped[datetime]
