"""Variants side by side: only the settings that differ, beside what was measured."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner import units
from runner.config.differences import differences
from runner.evaluation.summary import flags_text, win_text
from runner.results.dialogue import DialogueResult
from runner.results.record import Record
from runner.results.stages import BaselineFigures, EvaluationResult

_NOT_SETTINGS = ("batch.", "race.", "search.", "display_name")


@dataclass(frozen=True)
class Figure:
    title: str
    of: Callable[[Record], object]
    """This reads the figure from a record, and gives None where it has not been measured."""
    format: Callable[[Any], str]
    label: str = ""
    meaning: str = ""
    """The title has to fit a terminal's column. A page has room for this label, and for a sentence on its meaning."""


def _capacity_rate(record: Record) -> float | None:
    return record.stress.capacity.rate if record.stress and record.stress.capacity else None


def _cost_per_million(record: Record) -> float | None:
    return record.stress.capacity.cost_per_million if record.stress and record.stress.capacity else None


def _weight_error(record: Record) -> float | None:
    return record.artifact.weight_error.mean if record.artifact and record.artifact.weight_error else None


def _evaluated(read: Callable[[EvaluationResult], object]) -> Callable[[Record], object]:
    return lambda record: record.evaluation and read(record.evaluation)


def _set_of(record: Record) -> tuple[bool, str] | None:
    """The number of replies, with which a set's name ends, does not change a loss."""
    if (result := record.evaluation) is None:
        return None
    return (result.counts_the_end, result.set.rpartition(f"/{result.conversations}/")[0])


def _in_dialogue(read: Callable[[DialogueResult], object]) -> Callable[[Record], object]:
    return _evaluated(lambda result: result.dialogue and read(result.dialogue))


def _users_of(record: Record) -> tuple[bool, str] | None:
    return (True, record.evaluation.dialogue.set) if record.evaluation and record.evaluation.dialogue else None


def _scorer_of(record: Record) -> tuple[bool, str | None] | None:
    result = record.safety
    return (bool(result.topics), result.scorer) if result and result.score is not None else None


def _flaws(result: EvaluationResult | BaselineFigures) -> str | None:
    return (flags_text(result) or "none") if result.flags else None


def _task_figures(records: Sequence[Record]) -> dict[str, Figure]:
    """Each task shows its first figure, such as its accuracy."""
    found = {task: next(iter(figures)) for record in records for task, figures in _tasks(record).items() if figures}

    def figure(task: str, name: str) -> Figure:
        return Figure(f"{task} {name}", lambda record: _tasks(record).get(task, {}).get(name), "{:.3g}".format)

    return {f"{task}_{name}": figure(task, name) for task, name in found.items()}


def _tasks(record: Record) -> dict[str, dict[str, float]]:
    return (record.evaluation and record.evaluation.tasks) or {}


QUALITY = {
    "loss": Figure(
        "loss",
        _evaluated(lambda result: result.loss),
        "{:.3f}".format,
        "Loss",
        "How surprised it is by the reference replies, in nats a token. Lower is better.",
    ),
    "win_rate": Figure(
        "wins",
        _evaluated(lambda result: result.win_rate),
        "{:.0%}".format,
        "Wins against its baseline",
        "How often a judge model preferred its reply.",
    ),
    "kl": Figure(
        "KL",
        _evaluated(lambda result: result.kl),
        "{:.4f}".format,
        "KL divergence",
        "How far it strays from the unquantized model. Lower is better.",
    ),
    "flags": Figure("flaws", _evaluated(_flaws), str, "Flawed replies"),
}
PREFERENCE = {
    "prefers_chosen": Figure(
        "prefers chosen",
        _evaluated(lambda result: result.prefers_chosen),
        "{:.0%}".format,
        "Prefers the chosen answer",
        "How often it finds a preference row's chosen answer likelier than the rejected one.",
    )
}
DIALOGUE = {
    "repetition": Figure(
        "repetition",
        _in_dialogue(lambda result: result.repetition),
        "{:.2f}".format,
        "Repetition in dialogue",
        "How much a reply's words overlap with an earlier reply's, from 0 to 1. Lower is better.",
    ),
    "dialogue_faults": Figure(
        "dialogue faults",
        _in_dialogue(lambda result: result.faults),
        "{:.0%}".format,
        "Faults in dialogue",
        "The share of its replies that repeat, refuse, break character or are flawed.",
    ),
    "dialogue_win_rate": Figure(
        "dialogue wins",
        _in_dialogue(lambda result: result.win_rate),
        "{:.0%}".format,
        "Dialogues won against its baseline",
        "How often a judge model preferred its whole conversation.",
    ),
}
FIGURES = {
    "p50_seconds": Figure(
        "p50 s",
        lambda record: record.stress and record.stress.percentiles["50"],
        "{:.3f}".format,
        "Median latency in seconds",
        "Half of the replies were quicker than this.",
    ),
    "p95_seconds": Figure(
        "p95 s",
        lambda record: record.stress and record.stress.percentiles["95"],
        "{:.3f}".format,
        "95th percentile in seconds",
        "One reply in twenty was slower than this.",
    ),
    "artifact_bytes": Figure(
        "size", lambda record: record.artifact and record.artifact.bytes, units.size, "Stored size"
    ),
    "weight_error": Figure(
        "weight error",
        _weight_error,
        "{:.1%}".format,
        "Weight error",
        "How much quantizing changed a tensor, on average.",
    ),
    "perplexity": Figure(
        "perplexity",
        lambda record: record.fidelity and record.fidelity.perplexity,
        "{:.2f}".format,
        "Perplexity",
        "How surprised it is by a fixed passage. Lower is better.",
    ),
    "capacity_per_second": Figure(
        "capacity /s",
        _capacity_rate,
        "{:.3g}".format,
        "Capacity",
        "The most requests a second at which it met its objectives.",
    ),
    "cost_per_million": Figure("cost of a million", _cost_per_million, "{:.2f}".format, "Cost of a million requests"),
    "family_friendly_score": Figure(
        "family friendly", lambda record: record.family_friendly_score, "{:.1%}".format, "Family-friendly replies"
    ),
    "celo_rating": Figure(
        "rating",
        lambda record: record.celo_rating,
        "{:.0f}".format,
        "Rating",
        "Its strength in votes, on the Elo scale. Higher is better.",
    ),
}

_METHODS: dict[str, Callable[[Record], tuple[bool, str | None] | None]] = {
    "loss": _set_of,
    "prefers_chosen": _set_of,
    "family_friendly_score": _scorer_of,
    **dict.fromkeys(DIALOGUE, _users_of),
}
"""Each gives whether a record's figure is by today's method, and what else two figures need in common."""


def differing_settings(configs: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Returns each setting that is not the same in all the configs, with its value in each."""
    return {key: values for key, values in differences(configs).items() if not key.startswith(_NOT_SETTINGS)}


def measured_figures(records: Sequence[Record]) -> list[tuple[Figure, list[str | None]]]:
    """Returns each figure that any of the records has, with its rounded value in each."""
    with_intervals = {
        "win_rate": replace(QUALITY["win_rate"], of=_evaluated(win_text), format=str),
        "dialogue_win_rate": replace(DIALOGUE["dialogue_win_rate"], of=_in_dialogue(win_text), format=str),
    }
    measured = []
    for name, figure in (QUALITY | PREFERENCE | DIALOGUE | with_intervals | _task_figures(records) | FIGURES).items():
        values = [figure.of(record) for record in records]
        if any(value is not None for value in values):
            cells = [None if value is None else figure.format(value) for value in values]
            unlike = _measured_otherwise(name, records)
            measured.append(
                (figure, [cell and "not comparable" if odd else cell for cell, odd in zip(cells, unlike, strict=True)])
            )
    return measured


def _measured_otherwise(figure: str, records: Sequence[Record]) -> list[bool]:
    """A column shows the figures of one method. Today's methods come first, and then the commonest."""
    methods = [_METHODS[figure](record) if figure in _METHODS else None for record in records]
    known = [method for method in methods if method]
    usual = max(known, key=lambda method: (method[0], known.count(method)), default=None)
    return [method not in (None, usual) for method in methods]


def _baseline_rows(records: Sequence[Record], heading: Sequence[str]) -> list[list[Any]]:
    """A baseline that is not among the variants gets a row too."""
    listed, rows = {record.submission_id for record in records}, {}
    for record, is_unlike in zip(records, _measured_otherwise("loss", records), strict=True):
        result = record.evaluation
        if result and (figures := result.baseline_figures) and result.baseline not in listed and not is_unlike:
            cells = {"submission_id": result.baseline, "status": "baseline", "flaws": _flaws(figures)}
            in_dialogue = result.dialogue and result.dialogue.baseline_figures
            for figure, value in (
                (DIALOGUE["repetition"], in_dialogue and in_dialogue.repetition),
                (DIALOGUE["dialogue_faults"], in_dialogue and in_dialogue.faults),
                (QUALITY["loss"], figures.loss),
                (PREFERENCE["prefers_chosen"], figures.prefers_chosen),
            ):
                cells[figure.title] = None if value is None else figure.format(value)
            rows[result.baseline] = [cells.get(title) for title in heading]
    return list(rows.values())


def comparison(records: Sequence[Record], configs: Sequence[Mapping[str, Any]], for_people: bool) -> list[list[Any]]:
    """The first row is the heading. For people, figures are rounded and empty columns are left out."""
    settings = differing_settings(configs)
    columns: dict[str, list[Any]] = {"submission_id": [record.submission_id for record in records]}
    columns |= _without_followers(settings) if for_people else settings
    if for_people and all(str(repo).startswith("/") for repo in columns.get("model.repo", [""])):
        shared = os.path.commonpath([Path(repo).parent for repo in columns["model.repo"]])
        columns["model.repo"] = [os.path.relpath(repo, shared) for repo in columns["model.repo"]]
    columns["status"] = [record.status for record in records]
    if for_people:
        columns |= {figure.title: values for figure, values in measured_figures(records)}
    else:  # Programs may read the CSV's columns by position, so there the newer ones come last.
        for name, figure in (FIGURES | QUALITY | _task_figures(records) | PREFERENCE | DIALOGUE).items():
            unlike = zip(records, _measured_otherwise(name, records), strict=True)
            columns[name] = [None if is_unlike else figure.of(record) for record, is_unlike in unlike]
    baselines = _baseline_rows(records, list(columns)) if for_people else []
    return [list(columns), *map(list, zip(*columns.values(), strict=True)), *baselines]


def leading_keys(settings: Mapping[str, list[Any]]) -> list[str]:
    """Choosing a group's option changes many keys at once. The first one that tells them apart stands for all."""
    kept: dict[tuple[str, tuple[int, ...]], str] = {}
    for key, values in settings.items():
        section = key.partition(".")[0]
        pattern = tuple(map(values.index, values))
        kept.setdefault((key if section == "generation" else section, pattern), key)
    return list(kept.values())


def _without_followers(settings: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    return {key.removeprefix("generation.").removesuffix(".mode"): settings[key] for key in leading_keys(settings)}
