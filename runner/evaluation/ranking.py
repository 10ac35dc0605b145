"""Which of several variants is the best, and which others cannot be told from it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from runner.evaluation.dialogues import has_more_faults, more_faults
from runner.evaluation.items import Item, loss_increase
from runner.evaluation.summary import win_text
from runner.results.stages import EvaluationResult


@dataclass(frozen=True)
class Entrant:
    name: str
    result: EvaluationResult
    items: Sequence[Item]
    is_mostly_flawed: bool = False
    worse_in_dialogue: str | None = None
    """How its dialogues are clearly worse than another's."""

    @property
    def tier(self) -> tuple[bool, bool]:
        """A lower tier comes first, whatever the figures."""
        return self.is_mostly_flawed, bool(self.worse_in_dialogue)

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
    """Each one's win rate, loss or faults. A loss is on the text that all have scored, in the best's tokens."""
    conversations: int
    within_the_noise: list[Entrant]


def rank(entrants: Sequence[Entrant]) -> Ranking | None:
    """Only results of one measure on the same conversations can be compared, so it ranks the largest such group."""
    sets = Counter(entrant.result.set for entrant in entrants if entrant.result.counts_the_end)
    if not sets:
        return None
    largest = max(sorted(sets), key=sets.__getitem__)
    alike = [entrant for entrant in entrants if entrant.result.set == largest]
    soundest = min(entrant.flawed for entrant in alike)
    alike = [replace(entrant, is_mostly_flawed=entrant.flawed > max(0.5, 2 * soundest)) for entrant in alike]
    for by_a_figure in (_by_win_rate, by_loss, _by_faults):
        if plain := by_a_figure(alike):
            return by_a_figure([replace(one, worse_in_dialogue=_outdone(one, plain.ordered)) for one in plain.ordered])
    return None


def _outdone(entrant: Entrant, rivals: Sequence[Entrant]) -> str | None:
    """Says how its dialogues are clearly worse than a rival's, if they are."""
    own = entrant.result.dialogue
    for rival in rivals:
        theirs = rival.result.dialogue
        if own and theirs and own.set == theirs.set and not rival.is_mostly_flawed:
            if reason := more_faults(entrant.name, own, rival.name, theirs):
                return reason
            ours, other = _dialogue_wins(entrant, rival), _dialogue_wins(rival, entrant)
            if ours and other and ours[1] < other[0] and not has_more_faults(theirs, own):
                wins = [win_text(side) or "half, as the baseline" for side in (own, theirs)]
                return f"of whole dialogues {entrant.name} wins {wins[0]}, and {rival.name} {wins[1]}"
    return None


def _dialogue_wins(entrant: Entrant, rival: Entrant) -> list[float] | None:
    """Returns its interval, if the rival was in the same contest. A baseline has a half."""
    own, theirs = entrant.result, rival.result
    if entrant.name == theirs.baseline:
        return [0.5, 0.5]
    contests = {(result.baseline, result.dialogue and result.dialogue.judge) for result in (own, theirs)}
    return own.dialogue.win_interval if own.dialogue and (own.baseline == rival.name or len(contests) == 1) else None


def _by_faults(entrants: Sequence[Entrant]) -> Ranking | None:
    """Models with no loss and no judge, as on other servers, are ranked if their dialogues tell them apart."""
    played = [(one, one.result.dialogue) for one in entrants if one.result.dialogue]
    faults = {one.name: dialogue.faults for one, dialogue in played if dialogue.set == played[0][1].set}
    ranked = sorted((one for one in entrants if one.name in faults), key=lambda one: (one.tier, faults[one.name]))
    if not any(_outdone(one, ranked) for one in ranked):
        return None
    near = [other for other in ranked[1:] if other.tier == ranked[0].tier]
    return Ranking(ranked, "faults", faults, played[0][1].conversations, near)


def _by_win_rate(entrants: Sequence[Entrant]) -> Ranking | None:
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
    best, *others = sorted(entrants, key=lambda entrant: (entrant.tier, -rates[entrant.name], entrant.flawed))
    near = [
        other
        for other in others
        if other.tier == best.tier
        and rates[best.name] - rates[other.name] <= math.hypot(reach[best.name], reach[other.name])
    ]
    return Ranking([best, *others], "win_rate", rates, best.result.replies, near)


def by_loss(entrants: Sequence[Entrant]) -> Ranking | None:
    """The total loss on the same text compares models with different tokenizers fairly."""
    scored = [entrant for entrant in entrants if entrant.result.loss is not None]
    rows = [row for row in zip(*(entrant.items for entrant in scored), strict=True) if _is_the_same_text(row)]
    if len(scored) < 2 or not rows:
        return None
    shared = {entrant.name: items for entrant, items in zip(scored, zip(*rows, strict=True), strict=True)}
    nats = {name: sum(item.nats for item in items) for name, items in shared.items()}
    size = sum(row[0].bytes for row in rows)
    best, *others = sorted(scored, key=lambda one: (one.tier, round(nats[one.name] / size, 4), one.flawed))
    tokens = sum(len(item.logprobs) for item in shared[best.name])
    near = [
        one for one in others if one.tier == best.tier and not _is_surely_worse(shared[one.name], shared[best.name])
    ]
    figures = {name: total / tokens for name, total in nats.items()}
    return Ranking([best, *others], "loss", figures, len(rows), near)


def _is_the_same_text(items: Sequence[Item]) -> bool:
    """A model with a short context may have scored only the start of a reference."""
    return all(0 < item.bytes == items[0].bytes for item in items)


def _is_surely_worse(items: Sequence[Item], best: Sequence[Item]) -> bool:
    increase = loss_increase(items, best)
    return increase is not None and increase.is_sure
