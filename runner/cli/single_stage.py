"""What `stress ID` and `safety ID` share: one stage, on a deployed submission, with that section's overrides."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.cli.configured import composer_for
from runner.cli.display import showing_stage
from runner.cli.output import Output
from runner.cli.short_ids import full_ids
from runner.config.amend import amend
from runner.errors import InputError
from runner.fencing import all_or_nothing
from runner.gateway.chat_gateway import gateway_for
from runner.pipeline.background import advance_jobs
from runner.pipeline.context import Trial
from runner.pipeline.reporter import Reporter
from runner.registry.registry import Registry
from runner.registry.stored import stored_config, stored_deployment
from runner.reports.files import write_report
from runner.reports.records import records


def take_ids(arguments: Namespace) -> list[str]:
    """Takes the ids, which are the arguments that are no overrides, out of the overrides."""
    names = [word for word in arguments.overrides if "=" not in word and not word.startswith("~")]
    arguments.overrides = [word for word in arguments.overrides if word not in names]
    return full_ids(names)


def split_id(arguments: Namespace, alternative: str | None, flag: str) -> str | None:
    names = take_ids(arguments)
    targets = len(names) + (1 if alternative else 0)
    if targets != 1:
        raise InputError(f"`{arguments.verb}` needs one thing to work on.", f"Give either a submission's id or {flag}.")
    return names[0] if names else None


@contextmanager
def stage_again(
    name: str, stage: str, arguments: Namespace, output: Output, has_passed: Callable[[], bool] = lambda: True
) -> Iterator[Trial]:
    registry = Registry.open(create=False)
    registry.trials.close_abandoned()
    row = registry.submissions.deployed(name)
    config = amend(stored_config(row), arguments.verb, arguments.overrides, composer_for(arguments))
    deployment = stored_deployment(row)
    assert deployment is not None
    with all_or_nothing():
        try:
            with showing_stage(output, stage, has_passed) as (display, _), gateway_for(registry, [config]) as url:
                yield Trial(row.id, config, deployment, registry, Reporter(display, registry.journal, row.id), url)
        finally:
            advance_jobs(registry)  # a load test pauses the jobs that use its services
    (record,) = records(registry, [registry.submissions.get(row.id)])
    path = write_report(registry, [row.id])
    output.result({"submissions": [record | {"report": str(path)}]})
    output.say(f"Report: {path}")
