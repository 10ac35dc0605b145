"""What the Evaluator found. A figure that was not measured is None."""

from typing import ClassVar

from runner.results.result import Figures, Result

MEASURE = "ended"
"""A set's name starts with this, since a loss that left out the end of the turn cannot be compared with today's."""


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
