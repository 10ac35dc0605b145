"""Reports from the registry, and their place under MODELYARD_HOME."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from runner.config.site import ArenaSettings
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.reports.comparison import QUALITY, comparison
from runner.reports.dialogues import read_dialogues
from runner.reports.document import Document
from runner.reports.pages import Subject, single
from runner.reports.records import read_records
from runner.reports.side_by_side import side_by_side
from runner.reports.text import csv_table
from runner.reports.verdict import Verdict, read_measured, read_verdict
from runner.runtime.home import home
from runner.runtime.textfile import save
from runner.stress.statistics import Sample


def subjects(registry: Registry, names: Sequence[str], arena: ArenaSettings | None = None) -> list[Subject]:
    """Without `arena`, each is rated by the settings that it was submitted with."""
    rows, reported = [registry.submissions.get(name) for name in dict.fromkeys(names)], []
    for row, record in zip(rows, read_records(registry, rows, arena), strict=True):
        stress = record.stress
        samples = registry.journal.samples(stress.round_numbers[stress.shown_round]) if stress else []
        config, evaluated = (
            stored_config(row).model_dump(mode="json"),
            read_measured(registry, [record]).get(row.id, ()),
        )
        said = read_dialogues(registry, record) if rows[1:] else ()
        reported.append(Subject(record, config, [Sample(**sample) for sample in samples], evaluated, said))
    return reported


def verdict_on(registry: Registry, compared: Sequence[Subject]) -> Verdict:
    measured = {subject.record.submission_id: subject.evaluated for subject in compared if subject.evaluated}
    return read_verdict(registry, [subject.record for subject in compared], measured)


def document(registry: Registry, reported: Sequence[Subject]) -> tuple[Document, str | None]:
    """Also returns the id of the best."""
    if len(reported) == 1:
        return single(reported[0]), None
    verdict = verdict_on(registry, reported)
    return side_by_side(reported, verdict), verdict.best


def as_csv(reported: Sequence[Subject]) -> str:
    rows = comparison(
        [subject.record for subject in reported], [subject.config for subject in reported], for_people=False
    )
    replies = [next((sample.reply for sample in subject.samples if sample.reply), None) for subject in reported]
    place = rows[0].index(next(iter(QUALITY)))  # its column keeps the place that it had before there were these
    return csv_table(
        [[*row[:place], reply, *row[place:]] for row, reply in zip(rows, ["sample_reply", *replies], strict=True)]
    )


def path_for(names: Sequence[str]) -> Path:
    digest = hashlib.sha256(" ".join(names).encode()).hexdigest()[:10]
    return home() / "reports" / f"{names[0] if len(names) == 1 else f'comparison-{digest}'}.html"


def write_report(registry: Registry, names: Sequence[str], unless_current: bool = False) -> Path:
    """A comparison gets its CSV beside it. Drawing is slow, so a report that would say the same can be left alone."""
    reported, path = subjects(registry, names), path_for(names)
    report, _ = document(registry, reported)
    signature = f"<!-- {hashlib.sha256(report.markdown().encode(errors='replace')).hexdigest()[:16]} -->\n"
    with suppress(OSError):
        if unless_current and path.read_bytes().endswith(signature.encode()):
            return path
    if len(reported) > 1:
        save(path.with_suffix(".csv"), as_csv(reported))
    return save(path, report.html() + signature)
