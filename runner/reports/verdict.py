"""Says which of several submissions is the best, which others are within the noise of it, and why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from runner.evaluation.dialogues import more_faults
from runner.evaluation.items import Item, items_of
from runner.evaluation.ranking import Entrant, Ranking, rank
from runner.evaluation.summary import win_text
from runner.registry.registry import Registry
from runner.reports.document import Block
from runner.results.record import Record

Measured = Mapping[str, Sequence[Item]]
"""What the Evaluator stored, by submission id."""
_MOST_NAMED = 6
_BETTER = {"win_rate": ("a higher win rate", -1), "loss": ("a lower loss", 1), "faults": ("fewer faults", 1)}


@dataclass(frozen=True)
class Verdict:
    best: str | None
    blocks: list[Block]
    ranked: list[str]
    """The ids of those that could be ranked, the best first."""

    @property
    def sentences(self) -> list[str]:
        return [block.text for block in self.blocks]


def read_measured(registry: Registry, records: Sequence[Record]) -> Measured:
    """Leaves out those whose measurement the manager has dropped."""
    measured = {
        record.submission_id: items_of(registry.measurements.get(record.evaluation.measurement))
        for record in records
        if record.evaluation
    }
    return {name: items for name, items in measured.items() if items}


def read_verdict(registry: Registry, records: Sequence[Record]) -> Verdict:
    return verdict_on(records, read_measured(registry, records))


def verdict_on(records: Sequence[Record], measured: Measured) -> Verdict:
    ranking = _ranking_of(records, measured)
    blocks = [*_headline(ranking), *_caveats(ranking)] if ranking else []
    best = ranking.ordered[0].name if ranking and blocks[0].kind == "good" else None
    ranked = [entrant.name for entrant in ranking.ordered] if ranking else []
    failed = [record.submission_id for record in records if _has_failed(record)]
    unranked = {
        record.submission_id: record.evaluation for record in records if record.submission_id not in {*ranked, *failed}
    }
    outdated = [name for name, result in unranked.items() if result and not result.counts_the_end]
    if outdated:
        why = "Measured by an earlier release, which left out the end of the turn, and so not ranked"
        blocks.append(Block("warning", f"{why}: {_listed(outdated)}. `evaluate` measures them again."))
    if ranking and (others := [name for name in unranked if name not in outdated]):
        blocks.append(Block("warning", f"Not measured in the same way, and so not ranked: {_listed(others)}."))
    if failed and measured:
        blocks.append(Block("bad", f"Failed, and so not ranked: {_listed(failed)}."))
    notes = dict.fromkeys(note for record in records if record.evaluation for note in record.evaluation.notes)
    return Verdict(best, [*blocks, *(Block("warning", note) for note in notes)], ranked)


def _ranking_of(records: Sequence[Record], measured: Measured) -> Ranking | None:
    return rank(
        [
            Entrant(record.submission_id, record.evaluation, measured[record.submission_id])
            for record in records
            if record.evaluation and record.submission_id in measured and not _has_failed(record)
        ]
    )


def _has_failed(record: Record) -> bool:
    return record.status == "failed" or not all(gate.passed for gate in record.gates)


def _headline(ranking: Ranking) -> list[Block]:
    """Only a winner gets a block of the kind `good`."""
    best = ranking.ordered[0]
    rivals = [entrant for entrant in ranking.ordered[1:] if entrant.tier == best.tier]
    near, why = [entrant.name for entrant in ranking.within_the_noise], _reason(ranking, best, rivals)
    if _is_worse_than_its_baseline(ranking, best):
        return [Block("bad", f"All are worse than the baseline. {best.name} comes nearest, as {why}.")]
    if against := _worse_than_its_baseline_in_dialogue(ranking, best):
        return [Block("bad", f"No winner: {best.name} leads, as {why}. But {against}.")]
    if near and len(near) == sum(not entrant.is_mostly_flawed for entrant in ranking.ordered[1:]):
        return [Block("warning", f"No winner: all are within the noise. {best.name} leads, as {why}.")]
    tied = [entrant.name for entrant in (best, *rivals) if ranking.figures[entrant.name] == ranking.figures[best.name]]
    if ranking.by != "loss" and len(tied) > 1:
        return [Block("warning", f"No winner: {_listed(tied)} do equally well. Make one of them the baseline.")]
    noise = f"Within the noise of it: {_listed(near)}." if near else "No other is within the noise of it."
    return [Block("good", f"Best: {best.name}, as {why}."), *([Block("text", noise)] if rivals else [])]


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


def _caveats(ranking: Ranking) -> Iterator[Block]:
    best, *others = ranking.ordered
    figure, sign = _BETTER[ranking.by]
    outdone = [entrant for entrant in others if entrant.worse_in_dialogue and not entrant.is_mostly_flawed]
    ahead = [one for one in outdone if sign * ranking.figures[one.name] < sign * ranking.figures[best.name]]
    for one in ahead[:_MOST_NAMED]:
        yield Block("warning", f"{one.name} has {figure}, and is ranked lower: {one.worse_in_dialogue}.")
    if rest := [one.name for one in outdone if one not in ahead[:_MOST_NAMED]]:
        yield Block("text", f"Clearly worse in dialogue: {_listed(rest)}.")
    if len({one.result.dialogue and one.result.dialogue.set for one in ranking.ordered}) > 1:
        yield Block("warning", "Not all have met the same users, and only those that have are compared in dialogue.")
    if flawed := [f"{entrant.name} ({entrant.flawed:.0%})" for entrant in others if entrant.is_mostly_flawed]:
        yield Block("warning", f"Ranked last, as most of their replies have a flaw: {_listed(flawed)}.")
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


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
