from argparse import Namespace
from collections.abc import Sequence

from runner import api, units
from runner.cli.output import Output, program
from runner.evaluation.summary import summary
from runner.registry.registry import Registry
from runner.registry.stored import stored_gates
from runner.registry.submissions import Line
from runner.reports.races import race_text
from runner.reports.text import plain_table
from runner.reports.usage import hours, money, usage_text
from runner.stress.report import full_report

_SECTIONS = ("status_history", "stages", "gates", "evaluation", "stress", "stress_rounds", "actions", "safety")


def main(arguments: Namespace, output: Output) -> None:
    filters = {"statuses": arguments.status or (), "owner": arguments.owner, "model": arguments.model}
    if arguments.id:
        (record,) = api.status(arguments.id)
        entered = [
            race for race in api.races() if any(one.submission_id == record.submission_id for one in race.entrants)
        ]
        output.result({"submissions": [record.as_json()]}, "\n\n".join([_whole(record), *map(race_text, entered)]))
    elif output.json:
        records = [record.as_json() for record in api.status(**filters)]
        of_the_site = {"usage": api.usage().as_json(), "races": [race.as_json() for race in api.races()]}
        output.result({"submissions": records} | (of_the_site if records else {}))
    else:
        registry = Registry.open(create=False)
        lines = api.listing(**filters, registry=registry)
        usage = api.usage(registry=registry)
        output.say("\n".join([_listing(lines, usage), *_failed_gates(registry, lines)]))
        if lines and (text := usage_text(usage, {line.id for line in lines})):
            output.say(f"\n{text}")
        for race in api.races(registry=registry):
            output.say(f"\n{race_text(race)}")


def _listing(lines: Sequence[Line], usage: api.SiteUsage) -> str:
    if not lines:
        return f"No submissions match. `{program()}` runs the demo."
    spent = {one.name: [hours(one.gpu_hours), money(one)] for one in usage.by_submission}
    spending = ["GPU HOURS", "COST"] if spent else []
    table = [
        [
            line.id,
            line.status,
            line.mode,
            line.bytes and units.size(line.bytes),
            line.median_seconds and f"{line.median_seconds:.3f} s",
            None if line.family_friendly_score is None else f"{line.family_friendly_score:.1%}",
            *spent.get(line.id, [None] * len(spending)),
            line.repo,
        ]
        for line in lines
    ]
    return plain_table([["ID", "STATUS", "MODE", "SIZE", "MEDIAN", "FRIENDLY", *spending, "MODEL"], *table])


def _failed_gates(registry: Registry, lines: Sequence[Line]) -> list[str]:
    listed = {line.id for line in lines}
    return [
        f"{row.id} is deployed, but fails its {gate.name} gate: {gate.reason}"
        for row in registry.submissions.failing_a_gate()
        for gate in stored_gates(row)
        if row.id in listed and not gate.passed
    ]


def _whole(record: api.Record) -> str:
    lines = [f"{key}: {value}" for key, value in record.as_json().items() if key not in _SECTIONS and value is not None]
    lines += ["", *(f"{change.time}  {change.status:<9} {change.reason}" for change in record.status_history), ""]
    for stage in record.stages:
        took = "" if stage.seconds is None else f"{stage.seconds:.1f} s"
        lines.append(f"{stage.name:<37} {stage.status:<11} {took:>8}  {stage.reason or ''}".rstrip())
    lines += [f"\nIt fails its {gate.name} gate: {gate.reason}" for gate in record.gates if not gate.passed]
    if record.evaluation:
        lines += ["", f"evaluation: {summary(record.evaluation)}"]
    if record.stress:
        lines += ["", full_report(record.stress)]
    if record.safety:
        lines += ["", f"safety: {record.safety.status}. {record.safety.message or ''}".rstrip(" .")]
    lines += [f"{taken.time}  the manager: {taken.action}, due to {taken.reason}" for taken in record.actions or ()]
    return "\n".join(lines)
