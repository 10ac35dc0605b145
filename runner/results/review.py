"""What a run would do, as `plan --json` shows it and as `runner.api.plan` returns it."""

from typing import Any

from pydantic import Field

from runner.config.formatter import Formatter
from runner.config.served import Generation
from runner.results.record import Action, Problem
from runner.results.result import Figures
from runner.results.traffic import AliasChange


class PlannedArtifact(Figures):
    uri: str
    bytes: int | None
    reused: bool | None
    """None if the store could not be asked."""
    hub_copy: str | None


class PlannedService(Figures):
    name: str
    reused: bool | None
    """None if the cluster could not be asked."""
    gpus: int
    cost_per_hour: float | None
    gpu_type: str | None = None


class PlannedGpus(Figures):
    type: str | None
    count: int
    fits: bool | None
    kv_cache_tokens: int | None


class PlannedSharing(Figures):
    base: PlannedArtifact
    rank: int
    max_adapters: int
    adapters_per_batch: int
    gpu_bytes: int
    """Each of the engine's GPUs keeps this much for adapters."""


class Forecast(Figures):
    """What would become of one variant. One that would be retired has only the first four fields."""

    name: str = ""
    submission_id: str | None
    action: Action
    warnings: list[str]
    model_repo: str | None = None
    model_revision: str | None = None
    model_architecture: str | None = None
    model_num_parameters: int | None = None
    quantization: str | None = None
    cluster: str | None = None
    generation_params: Generation | None = None
    formatter: Formatter | None = None
    artifact: PlannedArtifact | None = None
    sharing: PlannedSharing | None = None
    """If this is set, `artifact` is the adapter alone."""
    service: PlannedService | None = None
    reward_service: PlannedService | None = None
    guard_service: PlannedService | None = None
    gpu: PlannedGpus | None = None
    refusal: Problem | None = None
    """If this is set, a run would fail: the model does not fit its GPUs, fails a gate, or has been stopped."""
    notes: list[str] = Field(default_factory=list)
    changes: dict[str, list[Any]] | None = None
    """Each setting that differs from the base commit's, with its values before and after."""


class PlannedStep(Figures):
    kind: str
    subject: str
    reason: str
    depends_on: str | None
    """If this is set, the run makes the change only if it turns out so."""


class PlannedChange(PlannedStep):
    variant: str | None
    steps: list[PlannedStep]
    """What `create` and `resume` come to."""


class Totals(Figures):
    services: int
    gpus: int
    cost_per_hour: float | None


class Savings(Figures):
    """What the shared adapters would take besides if each were merged, and had an engine like its base's."""

    adapters: int
    engines: int
    gpus: int
    cost_per_hour: float | None
    bytes: int


class Review(Figures):
    submissions: list[Forecast]
    changes: list[PlannedChange] = Field(default_factory=list)
    """All that a run would change, in order."""
    before: Totals | None
    after: Totals
    saved_by_sharing: Savings | None = None
    aliases: list[AliasChange] = Field(default_factory=list)
    """What would become of each of a fleet's aliases."""
