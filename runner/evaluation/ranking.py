"""Which of several variants is the best, and which others cannot be told from it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from statistics import fmean
from typing import Literal

from runner.evaluation.dialogues import has_more_faults
from runner.evaluation.items import Item, loss_increase
from runner.results.stages import EvaluationResult

Behind = Mapping[str, tuple[bool, ...]]
"""The reasons for which each may come after the others whatever its figure, the gravest first."""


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
    by: Literal["win_rate", "loss", "faults"]
    figures: dict[str, float]
    """Each one's. A loss is on the text that all have scored, for each of the best's tokens."""
    conversations: int
    within_the_noise: list[Entrant]
    mostly_flawed: list[Entrant] = field(default_factory=list)
    """These come last, whatever their figure."""
    outdone: dict[str, Entrant] = field(default_factory=dict)
    """The name of each whose dialogues are clearly worse than another's, with that other. They come next to last."""

    def tier(self, entrant: Entrant) -> tuple[bool, bool]:
        return entrant in self.mostly_flawed, entrant.name in self.outdone


def rank(entrants: Sequence[Entrant]) -> Ranking | None:
    """Only results of one measure on the same conversations can be compared, so it ranks the largest such group."""
    sets = Counter(entrant.result.set for entrant in entrants if entrant.result.counts_the_end)
    if not sets:
        return None
    alike = [entrant for entrant in entrants if entrant.result.set == sets.most_common(1)[0][0]]
    soundest = min(entrant.flawed for entrant in alike)
    flawed = [entrant for entrant in alike if entrant.flawed > max(0.5, 2 * soundest)]
    for by_a_figure in (_by_win_rate, by_loss, _by_faults):
        if plain := by_a_figure(alike, {}):
            outdone = _outdone_in_dialogue([one for one in plain.ordered if one not in flawed])
            ranking = by_a_figure(alike, {one.name: (one in flawed, one.name in outdone) for one in alike}) or plain
            return replace(ranking, mostly_flawed=[one for one in flawed if one in plain.ordered], outdone=outdone)
    return None


def _by_faults(entrants: Sequence[Entrant], behind: Behind) -> Ranking | None:
    """Models with no loss and no judge, as on other servers, are ranked if their dialogues tell them apart."""
    played = [(one, one.result.dialogue) for one in entrants if one.result.dialogue]
    faults = {one.name: dialogue.faults for one, dialogue in played if dialogue.set == played[0][1].set}
    ranked = [one for one in entrants if one.name in faults]
    if not _outdone_in_dialogue(ranked):
        return None
    best, *others = sorted(ranked, key=lambda one: (behind.get(one.name, ()), faults[one.name]))
    return Ranking([best, *others], "faults", faults, played[0][1].conversations, _level_with(best, others, behind))


def _level_with(best: Entrant, others: Sequence[Entrant], behind: Behind) -> list[Entrant]:
    return [other for other in others if behind.get(other.name) == behind.get(best.name)]


def _outdone_in_dialogue(entrants: Sequence[Entrant]) -> dict[str, Entrant]:
    """Faults count first. A judge then decides only among the rest, so that at least one is left."""
    outdone: dict[str, Entrant] = {}
    for is_worse in (_has_more_faults, _wins_less):
        left = [(one, one.result.dialogue) for one in entrants if one.result.dialogue and one.name not in outdone]
        left.sort(key=lambda pair: pair[1].faults, reverse=True)
        for (one, own), (other, theirs) in permutations(left, 2):
            if own.set == theirs.set and is_worse(one, other):
                outdone[one.name] = other
    return outdone


def _has_more_faults(one: Entrant, other: Entrant) -> bool:
    assert one.result.dialogue and other.result.dialogue
    return has_more_faults(one.result.dialogue, other.result.dialogue)


def _wins_less(one: Entrant, other: Entrant) -> bool:
    """Says whether its whole interval is below the other's, before one judge. Their baseline has a half."""
    judged = [entrant.result for entrant in (one, other) if entrant.result.dialogue and entrant.result.dialogue.judge]
    contests = {(result.baseline, result.dialogue and result.dialogue.judge) for result in judged}
    if len(contests) != 1:
        return False
    ((baseline, _),) = contests
    ours, theirs = (
        [0.5, 0.5] if entrant.name == baseline else entrant.result.dialogue and entrant.result.dialogue.win_interval
        for entrant in (one, other)
    )
    return bool(ours and theirs and ours[1] < theirs[0])


def _by_win_rate(entrants: Sequence[Entrant], behind: Behind) -> Ranking | None:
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
    best, *others = sorted(
        entrants, key=lambda entrant: (behind.get(entrant.name, ()), -rates[entrant.name], entrant.flawed)
    )
    near = [
        other
        for other in _level_with(best, others, behind)
        if rates[best.name] - rates[other.name] <= math.hypot(reach[best.name], reach[other.name])
    ]
    return Ranking([best, *others], "win_rate", rates, best.result.replies, near)


def by_loss(entrants: Sequence[Entrant], behind: Behind) -> Ranking | None:
    """The total loss on the same text compares models with different tokenizers fairly."""
    scored = [entrant for entrant in entrants if entrant.result.loss is not None]
    rows = [row for row in zip(*(entrant.items for entrant in scored), strict=True) if _is_the_same_text(row)]
    if len(scored) < 2 or not rows:
        return None
    shared = {entrant.name: items for entrant, items in zip(scored, zip(*rows, strict=True), strict=True)}
    nats = {name: sum(item.nats for item in items) for name, items in shared.items()}
    size = sum(row[0].bytes for row in rows)
    best, *others = sorted(
        scored, key=lambda one: (behind.get(one.name, ()), round(nats[one.name] / size, 4), one.flawed)
    )
    tokens = sum(len(item.logprobs) for item in shared[best.name])
    level = _level_with(best, others, behind)
    near = [one for one in level if not _is_surely_worse(shared[one.name], shared[best.name])]
    figures = {name: total / tokens for name, total in nats.items()}
    return Ranking([best, *others], "loss", figures, len(rows), near)


def _is_the_same_text(items: Sequence[Item]) -> bool:
    """A model with a short context may have scored only the start of a reference."""
    return all(0 < item.bytes == items[0].bytes for item in items)


def _is_surely_worse(items: Sequence[Item], best: Sequence[Item]) -> bool:
    increase = loss_increase(items, best)
    return increase is not None and increase.is_sure
