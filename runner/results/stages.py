"""The results of the built-in stages. A load test's has a file of its own."""

from typing import ClassVar, Literal

from pydantic import Field

from runner.results.result import Figures, Result


class WeightChange(Figures):
    """The norm of what quantizing changed in a tensor, over the tensor's norm."""

    mean: float
    worst: float
    worst_tensor: str


class ArtifactResult(Result):
    field: ClassVar[str] = "artifact"

    uri: str
    reused: bool
    bytes_written: int
    bytes: int
    hub_copy: str | None
    weight_error: WeightChange | None
    base_repo: str | None = None
    """The adapter was trained on this model."""
    base_uri: str | None = None
    """If the adapter is shared, its engine has loaded this artifact, and `weight_error` is this one's."""


class ServiceResult(Result):
    field: ClassVar[str] = "service"

    name: str
    url: str
    reused: bool
    gpus: int
    seconds: dict[str, float]
    """How long each step of its start took."""


class FidelityResult(Result):
    field: ClassVar[str] = "fidelity"

    perplexity: float
    passage: int
    cut_to: int | None = None
    """The number of the passage's tokens that were scored, if the engine's context did not hold them all."""
    unquantized: bool
    baseline: str | None
    """An unquantized submission of the same source files, once one has been measured."""
    perplexity_ratio: float | None


class JobResult(Result):
    """The result of a job that a run does not wait for."""

    status: Literal["running", "succeeded", "failed"]
    job: str | None = None
    message: str | None = None


class PublishResult(JobResult):
    field: ClassVar[str] = "publish"

    repo: str | None = None
    commit: str | None = None


class ScoredReply(Figures):
    message: str
    reply: str
    chance: float


class SafetyResult(JobResult):
    """The figures are those of the last job that succeeded. They stay while a later job runs, and if it fails."""

    field: ClassVar[str] = "safety"

    score: float | None = None
    standard_error: float | None = None
    conversations: int | None = None
    set: int | None = None
    topics: dict[str, float] = Field(default_factory=dict)
    """The share of the replies that has each of `safety.topics`."""
    worst: list[ScoredReply] = Field(default_factory=list)
    earlier_key: str | None = None
    """If the figures are an earlier job's, this was its key."""

    @property
    def scorer(self) -> str | None:
        """Two scores can be compared only if this is the same."""
        return self.earlier_key or self.key

    @property
    def topics_text(self) -> str:
        return ", ".join(f"{topic.replace('_', '-')} {share:.1%}" for topic, share in self.topics.items())
