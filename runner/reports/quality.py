"""What a report shows of quality: one submission's, and several side by side."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import combinations
from pathlib import PurePosixPath
from statistics import fmean

from runner.checkpoint.runs import training_step
from runner.evaluation.items import Item
from runner.evaluation.summary import flags_text, win_text
from runner.reports import charts
from runner.reports.document import Block
from runner.reports.verdict import Measured
from runner.results.record import Record

_MOST_COLUMNS = 6
_MOST_PROMPTS = 20
_CHARACTERS_COMPARED = 400


def compared(records: Sequence[Record], measured: Measured, labels: Mapping[str, str]) -> Iterator[Block]:
    """Yields loss against the training step, and each variant's reply to the same prompts.

    The best record is first. The columns are in the order of the labels.
    """
    evaluated = [
        (record, record.evaluation) for record in records if record.evaluation and record.submission_id in measured
    ]
    alike = [record for record, result in evaluated if result.set == evaluated[0][1].set]
    if curves := _curves(alike):
        yield Block(
            "chart", "Loss against training step", draw=partial(charts.svg, 2.6, partial(charts.losses, curves))
        )
    best = [record.submission_id for record in alike[:_MOST_COLUMNS]]
    shown = {label: measured[name] for name, label in labels.items() if name in best}
    rows = [row for row in zip(*shown.values(), strict=True) if row[0].reply is not None]
    if len(shown) > 1 and rows:
        of_how_many = f" These are the best {len(shown)} of {len(alike)}." if len(alike) > len(shown) else ""
        yield Block("heading", "The same prompts, side by side")
        yield Block("text", f"The largest disagreements come first.{of_how_many}")
        rows = sorted(rows, key=_disagreement, reverse=True)[:_MOST_PROMPTS]
        cells = [[row[0].message, *(flagged(item.reply or "", item.flags) for item in row)] for row in rows]
        yield Block("replies", rows=[["prompt", *shown], *cells])


def of_one(record: Record) -> Iterator[Block]:
    result = record.evaluation
    if result is None:
        return
    yield Block("heading", "Quality")
    which = "built-in" if result.built_in else "held-out"
    said = [f"It was evaluated on {result.conversations} {which} conversations."]
    if result.loss is not None:
        said.append(f"Its loss on the reference replies is {result.loss:.3f} nats a token.")
    if result.prefers_chosen is not None:
        said.append(f"It prefers the chosen answer in {result.prefers_chosen:.0%} of {result.preference_rows} rows.")
    if result.bits_per_byte is not None:
        base = f", {result.ratio_to_base:.2f} times what its base {result.base} needs" if result.ratio_to_base else ""
        said.append(f"Plain English costs it {result.bits_per_byte:.2f} bits a byte{base}.")
    if result.flags is not None:
        said.append(f"Of its {result.replies} replies: {flags_text(result) or 'none is flawed'}.")
    if result.loss_increase is not None:
        said.append(f"Its loss is {result.loss_increase:+.3f} against {result.baseline}.")
    if wins := win_text(result):
        said.append(f"It wins {wins} against {result.baseline}, as judged by {result.judge}.")
    if result.kl is not None:
        said.append(
            f"Against the unquantized {result.unquantized}, its KL divergence is {result.kl:.4f}, and its top token "
            f"is the same in {result.top_token_agreement:.1%} of places."
        )
    yield Block("text", " ".join(said))
    yield from (Block("warning", note) for note in result.notes)
    if figures := [
        [task, name, f"{value:.4g}"] for task, of in (result.tasks or {}).items() for name, value in of.items()
    ]:
        yield Block("table", rows=[["task", "figure", "value"], *figures])
    if result.examples:
        columns = 2 if result.examples[0].baseline_reply is None else 3
        rows = [[each.message, flagged(each.reply, each.flags), each.baseline_reply] for each in result.examples]
        yield Block(
            "replies", rows=[row[:columns] for row in [["prompt", "its worst replies", result.baseline], *rows]]
        )


def _curves(records: Sequence[Record]) -> dict[str, list[tuple[int, float]]]:
    curves: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for record in records:
        step, loss = training_step(record.model_repo), record.evaluation and record.evaluation.loss
        if step and loss:
            curves[step[0], record.quantization][step[1]] = loss
    return {
        f"{'/'.join(PurePosixPath(run).parts[-2:])}, {mode}": sorted(points.items())
        for (run, mode), points in curves.items()
        if len(points) > 1
    }


def _disagreement(items: Sequence[Item]) -> float:
    """Replies disagree in their words, and more so if only some of them are flawed."""
    words = [(item.reply or "")[:_CHARACTERS_COMPARED].lower().split() for item in items]
    likeness = fmean(SequenceMatcher(None, one, other).ratio() for one, other in combinations(words, 2))
    return 1 - likeness + (len({tuple(item.flags) for item in items}) > 1) / 2


def flagged(reply: str, flags: Sequence[str]) -> str:
    return f"{reply} ⚑ {', '.join(flags).replace('_', ' ')}".strip() if flags else reply
