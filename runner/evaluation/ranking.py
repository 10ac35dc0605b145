"""Which of several variants is the best, and which others cannot be told from it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from runner.evaluation.items import Item, loss_increase
from runner.results.stages import EvaluationResult


@dataclass(frozen=True)
class Entrant:
    name: str
    result: EvaluationResult
    items: Sequence[Item]

    @property
    def flawed(self) -> float:
        """The share of its replies that have a flaw which the reference has not."""
        replies = [item for item in self.items if item.reply is not None]
        return fmean([bool(set(item.flags) - set(item.reference_flags)) for item in replies] or [0])


@dataclass(frozen=True)
class Ranking:
    ordered: list[Entrant]
    """The best comes first."""
    by_win_rate: bool
    figures: dict[str, float]
    """Each one's win rate, or its loss on the text that all have scored, for each of the best's tokens."""
    conversations: int
    within_the_noise: list[Entrant]
    mostly_flawed: list[Entrant]
    """These come last, whatever their figure."""


def rank(entrants: Sequence[Entrant]) -> Ranking | None:
    """Only results of one measure on the same conversations can be compared, so it ranks the largest such group."""
    sets = Counter(entrant.result.set for entrant in entrants if entrant.result.counts_the_end)
    if not sets:
        return None
    alike = [entrant for entrant in entrants if entrant.result.set == sets.most_common(1)[0][0]]
    soundest = min(entrant.flawed for entrant in alike)
    flawed = [entrant for entrant in alike if entrant.flawed > max(0.5, 2 * soundest)]
    return _by_win_rate(alike, flawed) or by_loss(alike, flawed)


def _by_win_rate(entrants: Sequence[Entrant], flawed: list[Entrant]) -> Ranking | None:
    """If the baseline is among them, its rate is a half."""
    judged = [entrant for entrant in entrants if entrant.result.win_interval]
    contests = {(entrant.result.baseline, entrant.result.judge) for entrant in judged}
    if len(contests) != 1:
        return None
    ((baseline, _),) = contests
    rates = {entrant.name: 0.5 for entrant in entrants if entrant.name == baseline}
    reach = dict.fromkeys(rates, 0.0)
    for entrant in judged:
        low, high = entrant.result.win_interval or (0, 1)
        rates[entrant.name] = rate = entrant.result.win_rate or 0
        reach[entrant.name] = max(rate - low, high - rate)
    if len(rates) < len(entrants) or len(rates) < 2:
        return None
    best, *others = sorted(entrants, key=lambda entrant: (entrant in flawed, -rates[entrant.name], entrant.flawed))
    near = [
        other
        for other in others
        if other not in flawed
        and rates[best.name] - rates[other.name] <= math.hypot(reach[best.name], reach[other.name])
    ]
    return Ranking([best, *others], True, rates, best.result.replies, near, flawed)


def by_loss(entrants: Sequence[Entrant], flawed: Sequence[Entrant] = ()) -> Ranking | None:
    """The total loss on the same text compares models with different tokenizers fairly."""
    scored = [entrant for entrant in entrants if entrant.result.loss is not None]
    rows = [row for row in zip(*(entrant.items for entrant in scored), strict=True) if _is_the_same_text(row)]
    if len(scored) < 2 or not rows:
        return None
    shared = {entrant.name: items for entrant, items in zip(scored, zip(*rows, strict=True), strict=True)}
    nats = {name: sum(item.nats for item in items) for name, items in shared.items()}
    size = sum(row[0].bytes for row in rows)
    best, *others = sorted(scored, key=lambda one: (one in flawed, round(nats[one.name] / size, 4), one.flawed))
    tokens = sum(len(item.logprobs) for item in shared[best.name])
    near = [one for one in others if one not in flawed and not _is_surely_worse(shared[one.name], shared[best.name])]
    figures = {name: total / tokens for name, total in nats.items()}
    return Ranking([best, *others], False, figures, len(rows), near, [one for one in flawed if one in scored])


def _is_the_same_text(items: Sequence[Item]) -> bool:
    """A model with a short context may have scored only the start of a reference."""
    return all(0 < item.bytes == items[0].bytes for item in items)


def _is_surely_worse(items: Sequence[Item], best: Sequence[Item]) -> bool:
    increase = loss_increase(items, best)
    return increase is not None and increase.is_sure
