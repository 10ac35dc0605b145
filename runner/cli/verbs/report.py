from argparse import Namespace

from runner.cli.output import Output
from runner.pipeline.background import advance_jobs
from runner.registry.registry import Registry
from runner.reports.files import as_csv, document, path_for, subjects
from runner.reports.pages import measured_of
from runner.reports.verdict import verdict_on
from runner.textfile import save

_FORMATS = {".md": "markdown", ".csv": "csv"}


def main(arguments: Namespace, output: Output) -> None:
    registry, target = Registry.open(create=False), arguments.output
    registry.trials.close_abandoned()
    advance_jobs(registry)
    reported = subjects(registry, arguments.ids)
    format = arguments.format or _FORMATS.get(target.suffix if target else "", "html")
    if format == "csv":
        text = as_csv(reported)
    else:
        text = document(reported).markdown() if format == "markdown" else document(reported).html()
    records = [subject.record.as_json() for subject in reported]
    best = verdict_on([subject.record for subject in reported], measured_of(reported)).best
    if target or format == "html":
        path = save(target or path_for([record["submission_id"] for record in records]), text)
        output.result({"path": str(path), "submissions": records, "best": best}, str(path))
    else:
        output.result({"text": text, "submissions": records, "best": best}, text.rstrip("\n"))
