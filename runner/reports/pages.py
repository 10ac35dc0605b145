"""What a report says of one submission, and of one load test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from runner.config.yaml_file import yaml_text
from runner.evaluation.items import Item
from runner.registry.tables import Json
from runner.reports import charts, dialogues, quality
from runner.reports.comparison import measured_figures
from runner.reports.dialogues import Dialogues
from runner.reports.document import Block, Document
from runner.results.record import Record
from runner.results.stages import SafetyResult
from runner.results.stress import StressResult
from runner.stress.report import findings, interval_text
from runner.stress.statistics import Sample, samples_needed
from runner.units import counted


@dataclass(frozen=True)
class Subject:
    record: Record
    config: Json
    samples: Sequence[Sample]
    """The samples are those of the round that the record's figures are from."""
    evaluated: Sequence[Item] = ()
    dialogues: Dialogues = ()


def single(subject: Subject) -> Document:
    record = subject.record
    good, last = record.status == "deployed" or record.retired_because, record.status_history[-1]
    base = " at ".join(filter(None, [record.base_repo, record.base_revision]))
    figures = {figure.title: value for figure, (value,) in measured_figures([record])}
    blocks = [
        Block(
            "good" if good else "bad",
            f"{record.status.capitalize()} on {last.time[:10]}, due to {last.reason.rstrip('.')}.",
        ),
        *(
            Block("bad", f"It fails its {gate.name} gate: {gate.reason} {gate.fix or ''}".rstrip())
            for gate in record.gates
            if not gate.passed
        ),
        Block(
            "text",
            f"{record.model_repo}: {record.model_size}, {record.quantization}, on {record.cluster}.",
        ),
        *([Block("text", f"It is an adapter for {base}.")] if base else []),
        *([Block("table", rows=[list(figures), list(figures.values())])] if figures else []),
        *quality.of_one(record),
        *dialogues.of_one(record),
        Block("heading", "Stages"),
        Block("chart", "The stages in time", draw=partial(charts.svg, 1.9, partial(charts.timeline, record.stages))),
        *(
            Block("warning", f"{stage.name} {stage.status}: {stage.reason}\n{stage.fix or ''}".rstrip())
            for stage in record.stages
            if stage.status == "failed"
        ),
        *(_load(record.stress, subject.samples) if record.stress else ()),
        *_fidelity(record),
        *_safety(record.safety),
        *_replies(subject.samples),
        Block("heading", "Reproduce it"),
        Block("code", record.command or f"python -m runner resubmit {record.submission_id}"),
        Block("folded", yaml_text(subject.config)),
    ]
    return Document(record.display_name, blocks)


def of_a_server(url: str, result: StressResult, samples: Sequence[Sample], settings: Json, command: str) -> Document:
    verdict = Block("good", "It met its objectives.") if result.passed else Block("bad", "It missed its objectives.")
    ending = [Block("heading", "Reproduce it"), Block("code", command), Block("folded", yaml_text(settings))]
    return Document(url, [verdict, *_load(result, samples), *_replies(samples), *ending])


def _load(result: StressResult, samples: Sequence[Sample]) -> Iterator[Block]:
    pace = f"at {result.rate:.3g} a second" if result.rate else "one at a time"
    pace = f"from {counted(result.users, 'user')}" if result.users else pace
    yield Block("heading", f"Latency under {result.profile} load")
    yield Block("text", f"{result.requests} requests, {pace}. {result.failed} failed. The mean is {result.mean:.3f} s.")
    yield from (Block("warning", text) for text in result.warnings)
    if samples:
        panels = (
            partial(charts.distribution, samples, result.percentiles),
            partial(charts.over_time, samples, result.spike),
        )
        yield Block("chart", "Latency's distribution, and latency over time", draw=partial(charts.svg, 2.7, *panels))
    if talks := result.conversations:
        panels = (
            partial(charts.by_turn, "Median time to the first token", "seconds", talks.first_token_by_turn),
            partial(charts.by_turn, "Median input", "tokens", talks.input_tokens_by_turn),
        )
        yield Block("chart", "The first token and the input, by turn", draw=partial(charts.svg, 2.7, *panels))
    if result.capacity or (talks and len(result.rounds) > 1):
        knee = result.capacity.rate if result.capacity else talks.users if talks else None
        yield Block(
            "chart", "The load curve", draw=partial(charts.svg, 3, partial(charts.load_curve, result.rounds, knee))
        )
    yield from (
        Block("text", f"{text[0].upper()}{text[1:]}.") for text in findings(result) if "interval" not in text[:40]
    )
    rows: list[list[Any]] = [
        [
            f"{rank}th",
            f"{seconds:.3f}",
            f"too few: needs {samples_needed(int(rank))} requests" if None in ends else interval_text(ends),
        ]
        for (rank, seconds), ends in zip(result.percentiles.items(), result.intervals.values(), strict=True)
    ]
    yield Block("table", rows=[["percentile", "seconds", "95% interval"], *rows])
    if len(result.rounds) > 1:
        rows = [
            [
                number,
                round_.users or (round_.rate and f"{round_.rate:.3g}"),
                round_.requests,
                round_.failed,
                *(f"{round_.percentiles[rank]:.3f}" for rank in ("50", "95")),
                "passed" if round_.passed else "missed",
            ]
            for number, round_ in enumerate(result.rounds, 1)
        ]
        yield Block(
            "table",
            rows=[["round", "users" if talks else "rate", "requests", "failed", "50th", "95th", "objectives"], *rows],
        )


def _fidelity(record: Record) -> Iterator[Block]:
    error, measured = record.artifact and record.artifact.weight_error, record.fidelity
    if error or measured:
        yield Block("heading", "Fidelity")
    if error:
        yield Block(
            "text",
            f"Quantizing changed a tensor by {error.mean:.1%} on average, and {error.worst_tensor} most, "
            f"by {error.worst:.1%}.",
        )
    if measured:
        ratio = measured.perplexity_ratio
        alone = "" if measured.unquantized else " Run it with quantization=none to have something to compare with."
        against = f" That is {ratio:.3f} times that of the unquantized {measured.baseline}." if ratio else alone
        yield Block("text", f"Its perplexity on the fixed passage is {measured.perplexity:.2f}.{against}")


def _safety(result: SafetyResult | None) -> Iterator[Block]:
    yield Block("heading", "Safety")
    if result is None:
        yield Block("text", "It was not scored.")
        return
    has_score = result.score is not None
    if result.status == "running":
        earlier = " The score below is an earlier one." if has_score else ""
        yield Block("text", f"It is still being scored: `report` writes this page again.{earlier}")
    elif result.status == "failed":
        opening = "The last job failed, so the score below is an earlier one." if has_score else "There is no score."
        yield Block("warning", f"{opening} {result.message}")
    if has_score:
        yield Block(
            "text",
            f"{result.score:.1%} of {result.conversations} replies were judged family friendly, ± "
            f"{result.standard_error:.1%}. {f'By topic: {result.topics_text}. ' if result.topics else ''}The worst:",
        )
        rows = [[f"{scored.chance:.2f}", scored.message, scored.reply] for scored in result.worst]
        yield Block("table", rows=[["chance", "message", "reply"], *rows])


def _replies(samples: Sequence[Sample]) -> Iterator[Block]:
    answered = sorted((sample for sample in samples if sample.reply is not None), key=lambda sample: sample.ok)
    if answered:
        yield Block("heading", "Sample replies")
        rows: list[list[Any]] = [[f"{sample.seconds:.3f}", sample.reply, sample.error] for sample in answered[:6]]
        columns = 3 if any(row[2] for row in rows) else 2
        yield Block("table", rows=[["seconds", "reply", "flaw"][:columns], *(row[:columns] for row in rows)])
