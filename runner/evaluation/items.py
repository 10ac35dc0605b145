"""What is stored of one conversation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from pydantic import Field

from runner.artifacts.manifest import Stored
from runner.registry.tables import MeasurementRow

_Z = 1.959964
_SMALLEST = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571}
Cut = Literal["conversation", "answer"]
_SAME = 4e-4  # nats a token; an engine's own rounding moves a loss by less


def t_95(degrees_of_freedom: int) -> float:
    """Returns Student's quantile. Past the smallest samples, a series gives it to within 1%."""
    freedom = max(degrees_of_freedom, 1)
    series = _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
    return _SMALLEST.get(freedom, series)


class Item(Stored):
    message: str = ""
    reply: str | None = None
    flags: list[str] = Field(default_factory=list)
    reference_flags: list[str] = Field(default_factory=list)
    """The reference would have these flaws, if the model gave it."""
    was_stopped: bool = False
    """The evaluation stopped the reply, which a user would have got more of."""
    tokens: list[int] = Field(default_factory=list)
    """The reference reply's tokens, as far as it was scored. Their log-probabilities and their size follow."""
    logprobs: list[float] = Field(default_factory=list)
    bytes: int = 0
    ending: int = 0
    """So many of the tokens end the turn. A reference that was cut has none."""
    cut: Cut | None = None
    rejected_loss: float | None = None
    """The loss on a preference row's worse answer."""
    context: str | None = None
    """A digest of the tokens before it."""
    likeliest: list[dict[int, float]] = Field(default_factory=list)
    """For the built-in set, the likeliest tokens at each place with their log-probabilities."""

    @property
    def nats(self) -> float:
        return -sum(self.logprobs)


def items_of(row: MeasurementRow) -> list[Item]:
    return [Item.model_validate(item) for item in row.items]


def loss(items: Sequence[Item]) -> float | None:
    tokens = sum(len(item.logprobs) for item in items)
    return sum(item.nats for item in items) / tokens if tokens else None


def bits_per_byte(items: Sequence[Item]) -> float | None:
    """This is a figure of the text alone, so it leaves out the end of the turn."""
    size = sum(item.bytes for item in items)
    nats = -sum(sum(item.logprobs[: len(item.logprobs) - item.ending]) for item in items)
    return nats / math.log(2) / size if size else None


def preference(items: Sequence[Item]) -> tuple[float | None, int]:
    """Returns how often the chosen answer has the lower loss, and in how many pairs. A total would favour the short."""
    pairs = [(loss([item]) or 0, item.rejected_loss) for item in items if item.rejected_loss is not None]
    return fmean((own < other) + (own == other) / 2 for own, other in pairs) if pairs else None, len(pairs)


@dataclass(frozen=True)
class Increase:
    nats: float
    """For each token."""
    is_sure: bool
    """Its whole 95% interval is above zero."""


def loss_increase(items: Sequence[Item], baseline: Sequence[Item]) -> Increase | None:
    """Goes by each reply's total, so it holds between tokenizers too. Each conversation is a paired observation.

    Only those count in which both models scored the same text. A short context may have cut it for one of them.
    """
    pairs = [(own, other) for own, other in zip(items, baseline, strict=True) if 0 < own.bytes == other.bytes]
    if not (tokens := sum(len(own.logprobs) for own, _ in pairs)):
        return None
    gap = sum(own.nats - other.nats for own, other in pairs) / tokens
    if len(pairs) < 2:
        return Increase(gap, is_sure=False)
    squares = sum((own.nats - other.nats - gap * len(own.logprobs)) ** 2 for own, other in pairs)
    error = math.sqrt(squares * len(pairs) / (len(pairs) - 1)) / tokens
    return Increase(gap, is_sure=gap > max(_SAME, t_95(len(pairs) - 1) * error))
