"""Gives one verdict on several submissions, from all the evidence that there is.

Live traffic outweighs votes, and votes outweigh the evaluation. That ranks those whom people have not found worse.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from runner.evaluation.items import Item, items_of
from runner.evaluation.ranking import Entrant, Ranking, rank
from runner.registry.registry import Registry
from runner.reports.document import Block
from runner.reports.evaluation_verdict import MOST_NAMED, cannot_tell, caveats, equals, headline, listed
from runner.reports.people import Finding, read_findings
from runner.results.record import Record

Measured = Mapping[str, Sequence[Item]]
"""What the Evaluator stored, by submission id."""


@dataclass(frozen=True)
class Verdict:
    best: str | None
    blocks: list[Block]
    ranked: list[str]
    """The ids of those that could be ranked, the best first."""
    favourite: str | None
    """This is the best, or else the first of some equals that have beaten the rest. A sweep leaves it deployed."""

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


def read_verdict(registry: Registry, records: Sequence[Record], measured: Measured | None = None) -> Verdict:
    measured = read_measured(registry, records) if measured is None else measured
    out = {record.submission_id: why for record in records if (why := _why_it_is_out(record))}
    fit = [record for record in records if record.submission_id not in out]
    findings = read_findings(registry, [record.submission_id for record in records])
    deciding = {one.pair: one for one in reversed(findings) if one.tells_them_apart and one.pair.isdisjoint(out)}
    beaten = {finding.loser for finding in deciding.values()}
    left = [record for record in fit if record.submission_id not in beaten]
    of_all = _ranking_of(fit, measured)
    ranking = _ranking_of(left, measured) if len(left) < len(fit) else of_all
    best, leaders, said = _leaders([record.submission_id for record in left], ranking, list(deciding.values()))
    if any(record.submission_id == best and record.status == "torndown" for record in records):
        why = f"None is named the best: {best} did better than the rest, but it is torn down."
        best, said = None, [Block("warning", f"{why} Run `resubmit {best}`, or compare without it.")]
    blocks = [*(said if records[1:] else ()), *_evidence(findings, leaders)]
    if of_all and (first := of_all.ordered[0].name) in beaten and headline(of_all)[0] == "winner":
        blocks.append(Block("warning", f"The evaluation alone would have chosen {first}. People count for more."))
    blocks += caveats(ranking) if ranking else ()
    blocks += _unranked(left, ranking) if ranking or not best else ()
    for why in dict.fromkeys(out.values()) if records[1:] else ():
        blocks.append(Block("bad", f"{why}, and so not ranked: {listed([name for name in out if out[name] == why])}."))
    notes = dict.fromkeys(note for record in records if record.evaluation for note in record.evaluation.notes)
    blocks += (Block("warning", note) for note in notes)
    ranked = dict.fromkeys([*leaders, *(one.name for of in (ranking, of_all) if of for one in of.ordered)])
    return Verdict(best, blocks, list(ranked), next(iter(leaders), None))


def _leaders(
    left: list[str], ranking: Ranking | None, deciding: Sequence[Finding]
) -> tuple[str | None, list[str], list[Block]]:
    """Returns the best, those that have done better than some other and worse than none, and the headline."""
    wins = [finding for finding in deciding if finding.loser]
    winners = [name for name in left if any(name in finding.pair for finding in wins)]
    ranked = [entrant.name for entrant in ranking.ordered] if ranking else []
    if wins and not winners:
        return None, [], [cannot_tell("each that people have told apart has lost to another")]
    if len(left) == 1 and winners:
        sources = sorted({finding.source for finding in wins if left[0] in finding.pair})
        return left[0], left, [Block("good", f"Best: {left[0]}, by {' and '.join(sources)}.")]
    if any(one.is_mixed and one.pair <= set(left) and one.pair >= set(ranked[:1]) for one in deciding):
        return None, [], [cannot_tell("live traffic points both ways")]
    if len(left) < 2:
        return None, [], [cannot_tell("fewer than two can be ranked")]
    if ranking is None or 2 * len(ranked) <= len(left) or not set(winners) <= set(ranked):
        return None, winners, [cannot_tell(f"no evaluation on the same conversations compares {listed(left)}")]
    outcome, blocks = headline(ranking)
    if outcome == "winner":
        return ranked[0], ranked[:1], blocks
    has_beaten_some = wins or len(ranking.within_the_noise) + 1 < len(ranked)
    return None, equals(ranking) if outcome == "tie" and has_beaten_some else [], blocks


def _evidence(findings: Sequence[Finding], leaders: Sequence[str]) -> Iterator[Block]:
    told = sorted(findings, key=lambda finding: (finding.pair.isdisjoint(leaders), not finding.tells_them_apart))
    yield from (Block("text", finding.text) for finding in told[:MOST_NAMED])
    if len(told) > MOST_NAMED:
        yield Block("text", "Compare fewer to see what people have shown of the other pairs.")


def _unranked(records: Sequence[Record], ranking: Ranking | None) -> Iterator[Block]:
    ranked = {entrant.name for entrant in ranking.ordered} if ranking else set()
    results = {record.submission_id: record.evaluation for record in records if record.submission_id not in ranked}
    if outdated := [name for name, result in results.items() if result and not result.counts_the_end]:
        why = "Measured by an earlier release, which left out the end of the turn, and so not ranked"
        yield Block("warning", f"{why}: {listed(outdated)}. `evaluate` measures them again.")
    if ranking and (others := [name for name in results if name not in outdated]):
        yield Block("warning", f"Not measured in the same way, and so not ranked: {listed(others)}.")


def _ranking_of(records: Sequence[Record], measured: Measured) -> Ranking | None:
    return rank(
        [
            Entrant(record.submission_id, record.evaluation, measured[record.submission_id])
            for record in records
            if record.evaluation and record.submission_id in measured
        ]
    )


def _why_it_is_out(record: Record) -> str | None:
    """Retiring a submission changes nothing of what it has shown."""
    statuses = (change.status for change in reversed(record.status_history))
    if next((status for status in statuses if status not in ("inactive", "torndown")), None) == "failed":
        return "Failed"
    return None if all(gate.passed for gate in record.gates) else "Failing a gate"
