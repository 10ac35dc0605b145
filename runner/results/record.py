"""A submission as `--json` shows it, and as `runner.api` returns it. A figure that has not been measured is None."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, get_args

from pydantic import ConfigDict

from runner.config.formatter import Formatter
from runner.config.served import Generation
from runner.results.result import Figures, Gate, Result
from runner.results.stages import (
    ArtifactResult,
    EvaluationResult,
    FidelityResult,
    PublishResult,
    SafetyResult,
    ServiceResult,
)
from runner.results.stress import StressResult

Status = Literal["pending", "deployed", "failed", "inactive", "torndown"]
Action = Literal["create", "resume", "keep", "retire"]


class StatusChange(Figures):
    time: str
    status: str
    reason: str


class StageRun(Figures):
    name: str
    status: str
    seconds: float | None
    reason: str | None
    fix: str | None = None


class StoredRound(Figures):
    time: str
    samples: list[dict[str, Any]]


class ManagerAction(Figures):
    time: str
    action: str
    reason: str
    evidence: dict[str, Any]


@dataclass(frozen=True)
class TakenAction:
    """What a pass of the manager, or a race, has done or would do."""

    action: str
    subject: str
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)


class Problem(Figures):
    cause: str
    fix: str


class Record(Figures):
    """A stage's result shows even if it has no field here. A field makes it typed, and None until it is measured."""

    model_config = ConfigDict(extra="allow")

    submission_id: str
    status: Status
    developer_uid: str | None
    model_name: str
    display_name: str
    timestamp: str
    us_pacific_date: str
    submission_type: str
    is_internal_developer: bool | None
    model_repo: str
    language_model: str
    model_revision: str | None
    base_repo: str | None = None
    base_revision: str | None = None
    """These two name an adapter's base, and its commit on the Hub."""
    model_group: str
    model_architecture: str
    model_num_parameters: int
    model_size: str
    quantization: str
    cluster: str
    best_of: int
    max_input_tokens: int | None
    max_output_tokens: int | None
    reward_model: str
    generation_params: Generation
    formatter: Formatter
    ranking_group: str
    pinned: bool
    ttl: str | None
    family_friendly_score: float | None
    family_friendly_standard_error: float | None
    health: str | None
    asleep: bool = False
    """Whether a request to it would first have to wake an engine."""
    gpu_hours: float = 0
    """Its share of the time of the GPUs that it has held."""
    cost: float | None = 0
    unpriced_hours: float = 0
    """The cost leaves out these hours, whose GPU had no price. It is None if they are all."""
    command: str | None
    retired_because: str | None
    status_history: list[StatusChange]
    stages: list[StageRun]
    gates: list[Gate]
    """The latest verdict of each gate. A deployed submission stays so when it fails a limit that was set later."""

    artifact: ArtifactResult | None = None
    service: ServiceResult | None = None
    fidelity: FidelityResult | None = None
    evaluation: EvaluationResult | None = None
    stress: StressResult | None = None
    safety: SafetyResult | None = None
    publish: PublishResult | None = None

    num_battles: int
    num_wins: int | float
    win_ratio: float | None
    celo_rating: float | None
    celo_interval: list[float] | None
    celo_scale: int | None
    celo_note: str | None

    # Only the status of submissions that are named by id has these.
    stress_rounds: list[StoredRound] | None = None
    actions: list[ManagerAction] | None = None

    # Only what a run returns has these.
    action: Action | None = None
    report: str | None = None
    error: Problem | None = None
    name: str | None = None
    """The variant's name in its sweep or fleet."""


RESULT_FIELDS = [
    name
    for name, info in Record.model_fields.items()
    if any(isinstance(kind, type) and issubclass(kind, Result) for kind in get_args(info.annotation))
]


class Retirable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def retired_because(self) -> str | None: ...


def is_stopped(row: Retirable) -> bool:
    """Only `redeploy` or `resubmit` brings such a submission back. It stays stopped if that fails."""
    return row.retired_because == "stopped"


def stays_retired(row: Retirable) -> bool:
    """Says whether a fleet, a race or a search has to leave the submission out."""
    return is_stopped(row) or (row.status in ("inactive", "torndown") and row.retired_because in ("lost", "expired"))


def command_to_restore(row: Retirable) -> str:
    """Returns the command that brings a retired submission back."""
    return f"{'resubmit' if row.status == 'torndown' else 'redeploy'} {row.id}"
