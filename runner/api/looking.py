"""Looks at submissions, their logs and their reports."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from runner.api.arguments import Ids, as_list, one_id
from runner.clusters.connect import cluster_of
from runner.errors import InputError, suggest
from runner.operations.reporter import last_kept_log
from runner.registry.registry import Registry
from runner.registry.stored import stored_config, stored_deployment, stored_gates, trial_deployment
from runner.registry.submissions import Line
from runner.reports.races import read_races
from runner.reports.records import read_records
from runner.reports.traffic import read_aliases
from runner.reports.usage import read_usage
from runner.results.engines import SiteUsage
from runner.results.race import Race
from runner.results.record import Record, Status
from runner.results.traffic import Alias
from runner.runtime.textfile import save

_FORMATS: dict[str, Literal["markdown", "csv"]] = {".md": "markdown", ".csv": "csv"}


class LogLine(NamedTuple):
    number: int
    time: datetime
    text: str


@dataclass(frozen=True)
class Report:
    records: list[Record]
    best: str | None
    text: str
    path: Path | None


def open_registry(create: bool = False) -> Registry:
    """Every function takes this as `registry`, so that a program which makes many calls connects only once."""
    return Registry.open(create)


def status(
    ids: Ids | None = None,
    *,
    statuses: Status | Iterable[Status] = (),
    owner: str | None = None,
    model: str | PathLike[str] | None = None,
    registry: Registry | None = None,
) -> list[Record]:
    """Returns the whole records of these ids, or with no ids the records of all that match the filters.

    It first brings in the results of background jobs, and closes the trials of runs that have died.
    """
    if ids is not None and (statuses or owner or model):
        raise InputError("Filters do not apply to ids.", "Give either some ids, or statuses, owner and model.")
    registry = _caught_up(registry)
    if ids is None:
        return read_records(registry, registry.submissions.all(*_known(statuses), owner=owner, model=_text(model)))
    return read_records(registry, [registry.submissions.get(name) for name in as_list(ids)], in_full=True)


def listing(
    *,
    statuses: Status | Iterable[Status] = (),
    owner: str | None = None,
    model: str | PathLike[str] | None = None,
    registry: Registry | None = None,
) -> list[Line]:
    """Returns a few figures of each submission, several times as quickly as `status`."""
    submissions = _caught_up(registry).submissions
    failed = {
        row.id: tuple(gate for gate in stored_gates(row) if not gate.passed) for row in submissions.failing_a_gate()
    }
    lines = submissions.listing(*_known(statuses), owner=owner, model=_text(model))
    return [line._replace(failed_gates=failed[line.id]) if line.id in failed else line for line in lines]


def ids(*, registry: Registry | None = None) -> dict[str, str]:
    """Returns the status of every submission by its id, the oldest first."""
    return (registry or open_registry()).submissions.ids()


def settings(submission_id: str, *, registry: Registry | None = None) -> dict[str, Any]:
    """Returns the config that a submission has, as JSON data."""
    return stored_config((registry or open_registry()).submissions.get(one_id(submission_id))).model_dump(mode="json")


def usage(*, registry: Registry | None = None) -> SiteUsage:
    """Returns what each engine holds, and the GPU hours and their cost so far, by submission and by owner."""
    return read_usage(registry or open_registry())


def races(*, registry: Registry | None = None) -> list[Race]:
    """Returns the races that are under way or have ended in the last two weeks, the newest first."""
    return read_races(registry or open_registry())


def aliases(*, rollouts: bool = True, registry: Registry | None = None) -> list[Alias]:
    """Returns each alias with its members, the shares that were set for them, and the shares that they get now.

    With `rollouts=False` it leaves those out, and need not read the reply log.
    """
    return read_aliases(registry or open_registry(), rollouts=rollouts)


def logs(
    submission_id: str, *, after: int = 0, follow: bool = False, registry: Registry | None = None
) -> Iterator[LogLine]:
    """Yields the lines of a submission's log whose number is above `after`. `follow` goes on while it is pending."""
    registry = registry or open_registry()
    while True:
        registry.trials.close_abandoned()
        row = registry.submissions.get(one_id(submission_id))
        for line in registry.journal.lines(row.id, after):
            after = line.number
            yield LogLine(line.number, line.time, line.text)
        if not follow or row.status != "pending":
            return
        time.sleep(0.5)


def engine_logs(
    submission_id: str, *, reward: bool = False, follow: bool = False, registry: Registry | None = None
) -> Iterable[str]:
    """Returns the lines of the log of its engine, or of its reward model's. That of a failed start is kept."""
    registry = registry or open_registry()
    registry.trials.close_abandoned()
    row = registry.submissions.get(one_id(submission_id))
    services = trial_deployment(row) or stored_deployment(row)
    if services and reward and services.reward is None:
        raise InputError(f"{row.id} has no reward model.", "Leave out --reward.")
    service = services and (services.reward if reward else services.model)
    if service and service.engine and service.name not in registry.holds.services():
        service = None  # its engine has gone, or writes another model's log now
    if service and cluster_of(service).state(service) != "gone":
        return cluster_of(service).logs(service, follow)
    left_behind = list(cluster_of(service).logs(service, False)) if service else []
    if lines := left_behind or last_kept_log(registry.journal, row.id, "classify" if reward else "generate"):
        return lines
    raise InputError(f"{row.id} is {row.status} and has no engine.", f"`logs {row.id}` has its history.")


def report(
    ids: Ids,
    *,
    format: Literal["html", "markdown", "csv"] | None = None,
    output: str | PathLike[str] | None = None,
    registry: Registry | None = None,
) -> Report:
    """Returns the report of one submission, or compares several. It is saved if it is HTML or has an `output`."""
    from runner.reports.files import as_csv, document, path_for, subjects  # these take long to import

    names, target = as_list(ids), Path(output) if output else None
    chosen = format or _FORMATS.get(target.suffix if target else "", "html")
    if not names or chosen not in ("html", *_FORMATS.values()):
        raise InputError("A report needs a submission and a known format.", "Give an id, and html, markdown or csv.")
    registry = _caught_up(registry)
    reported = subjects(registry, names)
    made, best = document(registry, reported)
    text = as_csv(reported) if chosen == "csv" else getattr(made, chosen)()
    records = [subject.record for subject in reported]
    if chosen == "html":
        target = target or path_for([record.submission_id for record in records])
    return Report(records, best, text, target and save(target, text))


def _caught_up(registry: Registry | None) -> Registry:
    registry = registry or open_registry()
    registry.trials.close_abandoned()
    if registry.jobs.all():
        from runner.operations.jobs import advance_jobs  # it takes long to import

        advance_jobs(registry)
    return registry


def _known(statuses: Status | Iterable[Status]) -> list[Status]:
    wanted = [statuses] if isinstance(statuses, str) else list(statuses)
    for unknown in set(wanted) - set(get_args(Status)):
        raise InputError(f"There is no status {unknown!r}.", suggest(str(unknown), get_args(Status)))
    return wanted


def _text(model: str | PathLike[str] | None) -> str | None:
    return None if model is None else fspath(model)
