"""The results of the built-in stages. A figure that was not measured is None. A load test's has a file of its own."""

from typing import ClassVar, Literal

from pydantic import Field

from runner.results.dialogue import DialogueResult
from runner.results.result import Figures, Result

MEASURE = "ended"
"""A set's name starts with this, since a loss that left out the end of the turn cannot be compared with today's."""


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


class Example(Figures):
    message: str
    reply: str
    flags: list[str]
    baseline_reply: str | None = None


class Rows(Figures):
    """Each row of the held-out data is used whole, cut or skipped."""

    total: int
    used: int
    cut: int
    skipped: dict[str, int]
    """The number for each reason."""


class BaselineFigures(Figures):
    """What the baseline gave on the same conversations."""

    loss: float | None
    prefers_chosen: float | None
    flags: dict[str, float] | None
    has_a_lower_loss: bool
    """It has, by more than the noise."""


class EvaluationResult(Result):
    field: ClassVar[str] = "evaluation"

    set: str
    """Names the conversations. Results with the same name can be compared."""
    built_in: bool
    conversations: int
    replies: int
    measurement: int
    """The number under which the registry keeps the replies and the log-probabilities."""
    loss: float | None
    """The mean, in nats, over the tokens of the reference replies and of their ends."""
    rows: Rows | None = None
    prefers_chosen: float | None = None
    """The share of the preference rows in which the chosen answer has a lower loss than the rejected one."""
    preference_rows: int = 0
    bits_per_byte: float | None
    """How well it predicts built-in English text, in a unit that does not depend on the tokenizer."""
    flags: dict[str, float] | None
    """The share of the replies that has each flaw."""
    examples: list[Example]
    tasks: dict[str, dict[str, float]] | None
    dialogue: DialogueResult | None = None

    baseline: str | None
    """The submission that `evaluation.baseline` named. It may be this one itself."""
    baseline_figures: BaselineFigures | None = None
    loss_increase: float | None
    win_rate: float | None
    win_interval: list[float] | None
    judge: str | None

    kl: float | None
    top_token_agreement: float | None
    unquantized: str | None
    """The submission that those two were measured against."""

    base_repo: str | None
    base: str | None
    """A submission of the adapter's base, once one has been measured."""
    ratio_to_base: float | None
    notes: list[str]

    @property
    def counts_the_end(self) -> bool:
        return self.set.startswith(MEASURE)
