"""What the evaluation's ranking says, in words: of loss, of a judge's verdicts and of dialogues."""

from collections.abc import Iterator, Sequence
from typing import Literal

from runner.evaluation.dialogues import more_faults
from runner.evaluation.ranking import Entrant, Ranking
from runner.evaluation.summary import win_text
from runner.reports.document import Block

Outcome = Literal["winner", "tie", "worse"]
"""`worse` means that the first is worse than its baseline."""

MOST_NAMED = 6
_BETTER = {"win_rate": ("a higher win rate", -1), "loss": ("a lower loss", 1), "faults": ("fewer faults", 1)}


def headline(ranking: Ranking) -> tuple[Outcome, list[Block]]:
    best = ranking.ordered[0]
    rivals = [entrant for entrant in ranking.ordered[1:] if entrant.tier == best.tier]
    near, why = [entrant.name for entrant in ranking.within_the_noise], _reason(ranking, best, rivals)
    if _is_worse_than_its_baseline(ranking, best):
        return "worse", [Block("bad", f"All are worse than the baseline. {best.name} comes nearest, as {why}.")]
    if against := _worse_than_its_baseline_in_dialogue(ranking, best):
        return "worse", [Block("bad", f"No winner: {best.name} leads, as {why}. But {against}.")]
    if len(equal := equals(ranking)) > 1:
        return "tie", [cannot_tell(f"{listed(equal)} do equally well in the evaluation")]
    if near and len(near) == sum(not entrant.is_mostly_flawed for entrant in ranking.ordered[1:]):
        return "tie", [cannot_tell(f"all are within the noise. {_figures(ranking, rivals)}")]
    noise = f"Cannot tell it from {listed(near)}." if near else "No other is within the noise of it."
    return "winner", [Block("good", f"Best: {best.name}, as {why}."), *([Block("text", noise)] if rivals else [])]


def cannot_tell(why: str) -> Block:
    return Block("warning", f"Cannot tell which is best: {why}.")


def equals(ranking: Ranking) -> list[str]:
    """Returns the first, and all whose figure reads the same."""
    best = ranking.ordered[0]
    alike = [best, *ranking.within_the_noise]
    return [one.name for one in alike if abs(ranking.figures[one.name] - ranking.figures[best.name]) < 5e-4]


def _figures(ranking: Ranking, rivals: Sequence[Entrant]) -> str:
    figures = [ranking.figures[entrant.name] for entrant in (ranking.ordered[0], *rivals)]
    low, high, count = min(figures), max(figures), ranking.conversations
    if ranking.by == "loss":
        return f"Their losses on {count} conversations are {low:.3f} to {high:.3f} nats a token"
    return f"Their {ranking.by.replace('win_rate', 'win rates')} on {count} conversations are {low:.0%} to {high:.0%}"


def _reason(ranking: Ranking, best: Entrant, rivals: Sequence[Entrant]) -> str:
    if not rivals and (how := ranking.ordered[1].worse_in_dialogue) and not ranking.ordered[1].is_mostly_flawed:
        return f"the others do clearly worse in dialogue: {how}"
    if not rivals:
        return f"{best.flawed:.0%} of its replies have a flaw, and most of the others' do"
    if ranking.by == "faults":
        return f"{ranking.figures[best.name]:.0%} of its replies in dialogue have a fault, and no other has fewer"
    if ranking.by == "loss":
        ours, theirs = (ranking.figures[entrant.name] for entrant in (best, rivals[0]))
        count = ranking.conversations
        return f"its loss on {count} conversations is {ours:.3f} nats a token, and the next is {theirs:.3f}"
    if wins := win_text(best.result):
        return f"its win rate against {best.result.baseline} is {wins}, over {ranking.conversations} conversations"
    return f"it is the baseline, and the next wins {win_text(rivals[0].result)} against it"


def _is_worse_than_its_baseline(ranking: Ranking, best: Entrant) -> bool:
    """A baseline that is among the variants has been ranked with them."""
    result = best.result
    if any(entrant.name == result.baseline for entrant in ranking.ordered):
        return False
    if ranking.by == "win_rate":
        return bool(result.win_interval and result.win_interval[1] < 0.5)
    return bool(result.baseline_figures and result.baseline_figures.has_a_lower_loss)


def _worse_than_its_baseline_in_dialogue(ranking: Ranking, best: Entrant) -> str | None:
    own, baseline = best.result.dialogue, best.result.baseline
    if own is None or own.baseline_figures is None or any(entrant.name == baseline for entrant in ranking.ordered):
        return None
    if how := more_faults("it", own, f"the baseline, {baseline}", own.baseline_figures):
        return how
    is_beaten = own.win_interval and own.win_interval[1] < 0.5
    return f"it wins only {win_text(own)} of its dialogues against the baseline, {baseline}" if is_beaten else None


def caveats(ranking: Ranking) -> Iterator[Block]:
    best, *others = ranking.ordered
    figure, sign = _BETTER[ranking.by]
    outdone = [entrant for entrant in others if entrant.worse_in_dialogue and not entrant.is_mostly_flawed]
    ahead = [one for one in outdone if sign * ranking.figures[one.name] < sign * ranking.figures[best.name]]
    for one in ahead[:MOST_NAMED]:
        yield Block("warning", f"{one.name} has {figure}, and is ranked lower: {one.worse_in_dialogue}.")
    if rest := [one.name for one in outdone if one not in ahead[:MOST_NAMED]]:
        yield Block("text", f"Clearly worse in dialogue: {listed(rest)}.")
    if len({one.result.dialogue and one.result.dialogue.set for one in ranking.ordered}) > 1:
        yield Block("warning", "Not all have met the same users, and only those that have are compared in dialogue.")
    if flawed := [f"{entrant.name} ({entrant.flawed:.0%})" for entrant in others if entrant.is_mostly_flawed]:
        yield Block("warning", f"Ranked last, as most of their replies have a flaw: {listed(flawed)}.")
    won = best.result.dialogue.verdicts_won if best.result.dialogue else None
    if won is not None and won <= 0.25:
        said = f"{best.name} won only {won:.0%} of the verdicts on whole dialogues against {best.result.baseline}."
        yield Block("warning", f"{said} Read them in the report.")
    keenest = max(ranking.ordered, key=lambda entrant: entrant.result.prefers_chosen or 0)
    if (theirs := keenest.result.prefers_chosen or 0) > (ours := best.result.prefers_chosen or 0):
        yield Block(
            "warning", f"{keenest.name} prefers the chosen answer more often: {theirs:.0%}, against {ours:.0%}."
        )
    if ranking.by == "loss":
        if any(abs(ranking.figures[one.name] - (one.result.loss or 0)) > 1e-6 for one in ranking.ordered):
            yield Block(
                "text",
                "Their tokenizers or windows differ. So these losses are on the text that all have scored, for each "
                f"of {best.name}'s tokens, and the table has each model's own.",
            )
        if any(other.result.loss == best.result.loss for other in others):
            yield Block("text", "Sampling and rewards do not change a loss. Set evaluation.baseline to compare those.")
    if best.result.built_in:
        advice = "The built-in conversations are general. Set evaluation.conversations to rank by your own task."
        yield Block("text", advice)


def listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
