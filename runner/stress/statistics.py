"""Exact percentiles over raw samples, and how far they can be trusted.

numpy is slow to import, and a run with nothing to do needs none of it.
"""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel, Field

from runner.results.stress import Summary, Times

PERCENTILES = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99)
_TAIL = 0.025


class Sample(BaseModel):
    seconds: float
    """From when it was due, not from when it was sent."""
    ok: bool
    error: str | None = None
    reply: str | None = None
    conversation: str | None = None
    """A digest that tells the conversations of a test apart."""
    start: float = 0
    """When it was due, from the start of its step."""
    lag: float = 0
    """How late the load generator sent it."""
    first_token: float | None = None
    between_tokens: float | None = None
    turn: int | None = None
    """Its place in a growing conversation, from 1."""
    input_tokens: int | None = None
    cached_tokens: int | None = None
    split: dict[str, float] = Field(default_factory=dict)
    """The gateway's own account of its time."""


def summarise(samples: Sequence[Sample]) -> Summary:
    """Fast failures would flatter the figures, so the successes also have figures of their own."""
    succeeded = [sample for sample in samples if sample.ok]
    seconds = [sample.seconds for sample in samples]
    parts = dict.fromkeys(part for sample in succeeded for part in sample.split)
    return Summary(
        requests=len(samples),
        failed=len(samples) - len(succeeded),
        percentiles=_percentiles(seconds),
        mean=fmean(seconds),
        intervals={str(rank): interval(seconds, rank) for rank in PERCENTILES},
        successes=_times([sample.seconds for sample in succeeded]),
        causes=dict(Counter(str(sample.error) for sample in samples if not sample.ok).most_common()),
        split={part: fmean(sample.split.get(part, 0) for sample in succeeded) for part in parts},
        first_token=_times([sample.first_token for sample in succeeded if sample.first_token is not None]),
        between_tokens=_times([sample.between_tokens for sample in succeeded if sample.between_tokens is not None]),
    )


def percentile(values: Sequence[float], rank: float) -> float:
    import numpy as np

    return float(np.percentile(values, rank))


def interval(values: Sequence[float], rank: float) -> list[float | None]:
    """Returns the order statistics that hold the true percentile 95% of the time. Too few samples make an end None."""
    import numpy as np

    count, share, ordered = len(values), rank / 100, np.sort(values)
    k = np.arange(1, count + 1)
    steps = np.log((count - k + 1) / k) + math.log(share / (1 - share))
    below = np.cumsum(np.exp(count * math.log1p(-share) + np.concatenate([[0], np.cumsum(steps)])))  # binomial
    low, high = int(np.searchsorted(below, _TAIL, "right")), int(np.searchsorted(below, 1 - _TAIL)) + 1
    return [float(ordered[low - 1]) if low >= 1 else None, float(ordered[high - 1]) if high <= count else None]


def samples_needed(rank: float) -> int:
    return math.ceil(math.log(_TAIL) / math.log(max(rank, 100 - rank) / 100))


def median_difference(first: Sequence[float], second: Sequence[float]) -> tuple[float, bool]:
    """Returns the second's median less the first's, and whether that is beyond noise, by a seeded bootstrap."""
    import numpy as np

    chance = np.random.default_rng(0)
    sides = [chance.choice(side, 2000, replace=False) if len(side) > 2000 else side for side in (first, second)]
    one, other = (np.median(chance.choice(side, (1000, len(side))), axis=1) for side in sides)
    low, high = np.quantile(other - one, [_TAIL, 1 - _TAIL])
    enough = min(len(first), len(second)) >= samples_needed(50)
    return float(np.median(second) - np.median(first)), bool(enough and (low > 0 or high < 0))


def _times(seconds: Sequence[float]) -> Times | None:
    return Times(percentiles=_percentiles(seconds), mean=fmean(seconds)) if seconds else None


def _percentiles(seconds: Sequence[float]) -> dict[str, float]:
    return {str(rank): percentile(seconds, rank) for rank in PERCENTILES}
