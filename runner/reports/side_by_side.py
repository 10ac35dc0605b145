"""What a report says of several submissions. Each of its tables has them in the order in which they were given."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from runner.reports import charts, dialogues, quality
from runner.reports.comparison import comparison
from runner.reports.document import Block, Document
from runner.reports.pages import Subject
from runner.reports.verdict import Verdict
from runner.results.record import Record
from runner.stress.statistics import median_difference

_MOST_BOXES = 40


def side_by_side(subjects: Sequence[Subject], verdict: Verdict) -> Document:
    records, configs = [subject.record for subject in subjects], [subject.config for subject in subjects]
    table = Block("table", rows=comparison(records, configs, for_people=True))
    blocks = [*verdict.blocks, table, *details(subjects, verdict, {})]
    return Document(f"{len(subjects)} submissions, side by side", blocks)


def details(subjects: Sequence[Subject], verdict: Verdict, names: Mapping[str, str]) -> Iterator[Block]:
    """One that is not in `names` goes by its id."""
    by_id = {subject.record.submission_id: subject for subject in subjects}
    labels = {name: names.get(name, name) for name in by_id}
    best_first = [by_id[name].record for name in dict.fromkeys([*verdict.ranked, *by_id])]
    measured = {name: one.evaluated for name, one in by_id.items() if one.evaluated}
    yield from quality.compared(best_first, measured, labels)
    yield from dialogues.compared(best_first, {name: one.dialogues for name, one in by_id.items()}, labels)
    if timed := {
        labels[name]: [sample.seconds for sample in one.samples]
        for name, one in list(by_id.items())[:_MOST_BOXES]
        if one.samples
    }:
        yield Block("heading", "Latency")
        draw = partial(charts.svg, 1 + 0.32 * len(timed), partial(charts.boxes, timed))
        yield Block("chart", "Latency by variant", draw=draw)
    first = next((subject for subject in subjects if subject.samples), subjects[0])
    rows = [
        [labels[name], _latency_change(first, one), _safety_change(first.record, one.record)]
        for name, one in by_id.items()
        if one is not first
    ]
    yield Block("heading", f"Against {labels[first.record.submission_id]}")
    yield Block("table", rows=[["submission", "median latency", "family friendly"], *rows])
    yield Block(
        "text", "A difference is within the noise if its 95% interval holds zero. One in twenty is outside by chance."
    )


def _latency_change(first: Subject, other: Subject) -> str | None:
    one, two = first.record.stress, other.record.stress
    if not (one and two and first.samples and other.samples):
        return None
    if (one.profile, one.rate, one.users) != (two.profile, two.rate, two.users):
        return "measured under another load"
    change, is_real = median_difference(*([sample.seconds for sample in side.samples] for side in (first, other)))
    return _judged(f"{change:+.3f} s", is_real)


def _safety_change(first: Record, other: Record) -> str | None:
    one, two = first.safety, other.safety
    if not (one and two and one.conversations and two.conversations) or one.score is None or two.score is None:
        return None
    if one.scorer != two.scorer:
        return "judged by another scorer"
    pooled = (one.score * one.conversations + two.score * two.conversations) / (one.conversations + two.conversations)
    error = math.sqrt(pooled * (1 - pooled) * (1 / one.conversations + 1 / two.conversations))
    change = two.score - one.score
    return _judged(f"{change:+.3f}", abs(change) > 1.96 * error)


def _judged(change: str, is_real: bool) -> str:
    return f"{change}, {'beyond' if is_real else 'within'} the noise"
