"""A run, as `run`, `resubmit` and `redeploy` show it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner import api
from runner.api import Progress
from runner.cli.display import PipeDisplay, show_event, showing
from runner.cli.output import Output, program
from runner.errors import InputError
from runner.reports.comparison import comparison
from runner.reports.races import race_text
from runner.reports.text import csv_table, plain_table, wrapped
from runner.results.progress import Display
from runner.results.search import measure_text
from runner.runtime.textfile import save
from runner.stress.report import full_report, percentile_report

if TYPE_CHECKING:
    from runner.cli.batch_display import Board
Work = Callable[..., api.RunResult]
"""This is a call of the API that returns its failures, and that still lacks its callback."""


class BatchScreen(ExitStack):
    """Opens the board of a sweep or a fleet once its variants are known, and closes it with the block."""

    def __init__(self, output: Output) -> None:
        super().__init__()
        self._output = output
        self._board: Board | None = None
        self._displays: dict[str, Display] = {}

    def show(self, event: Progress) -> None:
        from runner.cli.batch_display import showing_batch

        board, name = self._board, event.variant
        if event.kind == "planned":
            self._board = self.enter_context(showing_batch(self._output, event.names))
        elif board is None:
            self._output.say(event.text)
        elif name is None:
            board.line(event.text)
        elif event.kind == "started":
            self._displays[name] = board.variant(name)
        elif event.kind == "claimed":
            board.named(name, str(event.submission_id))
        elif event.kind == "ended":
            board.ended(name, str(event.submission_id), event.error)
        else:
            show_event(self._displays[name], event)


def show_one(run: Work, output: Output) -> None:
    with showing(output) as display:
        if output.is_terminal:
            display.line("reading the model")
        result = run(on_progress=partial(show_event, display))
    (record,) = result
    output.result({"submissions": [record.as_json()]})
    say = output.say if output.is_terminal else PipeDisplay(output).line
    if output.is_terminal and record.stress and not record.error:
        report = percentile_report if record.stress.profile == "smoke" else full_report
        say(f"\n{report(record.stress)}\n")
    say(f"Report: {record.report}")
    result.raise_for_failure()
    say(_next_steps(record.submission_id))


def show_batch(run: Work, output: Output, csv: Path | None) -> None:
    if csv:
        _check_writable(csv)
    with BatchScreen(output) as screen:
        result = run(on_progress=screen.show)
    configs = [config.model_dump(mode="json") for config in result.configs]
    if result.search:
        output.say(f"\n{_trials_text(result.search, result, output.width)}")
    elif configs:
        output.say(f"\n{comparison_text(result.verdict, result[: len(configs)], configs, output.width)}")
    else:
        output.say("The fleet lists nothing.")
    if csv:
        save(csv, csv_table(comparison(result[: len(configs)], configs, for_people=False)))
    output.say(f"\nReport: {result.report}" if result.report else "")
    document: dict[str, Any] = {
        "submissions": [record.as_json() for record in result],
        "best": result.best,
        "report": result.report and str(result.report),
        "fleet_change": result.fleet_change,
    }
    if result.race:
        output.say(f"\n{race_text(result.race, output.width)}")
        if not result.race.ended:
            output.say(
                f"\nPeople vote on the Vote page of `{program()} serve`. `{program()} status` shows who is left."
            )
        document["race"] = result.race.as_json()
    if result.search:
        output.say(
            f"\n{result.search.verdict}\nSave this in conf/submission/:\n\n{result.search.submission_file}".rstrip()
        )
        document["search"] = result.search.as_json()
    output.say(f"\n{result.fleet_change}".rstrip() if result.fleet_change else "")
    output.result(document)
    result.raise_for_failure()


def comparison_text(
    said: Sequence[str], records: Sequence[api.Record], configs: Sequence[Mapping[str, Any]], width: int | None
) -> str:
    """Leads with which is the best."""
    table = plain_table(comparison(records, configs, for_people=True), width)
    return "\n".join([*(wrapped(sentence, width) for sentence in said), *[""] * bool(said), table])


def _trials_text(search: api.Search, records: Sequence[api.Record], width: int | None) -> str:
    statuses = {record.submission_id: record.status for record in records}
    rows = [
        [
            trial.number,
            trial.submission_id,
            *(override.partition("=")[2] for override in trial.overrides),
            statuses.get(str(trial.submission_id)),
            measure_text(search, trial.measure) if trial.measure else " ".join(str(trial.reason).split()),
        ]
        for trial in [*search.ranked, *(trial for trial in search.trials if trial not in search.ranked)]
    ]
    keys = [override.partition("=")[0].removeprefix("generation.") for override in search.trials[0].overrides]
    return plain_table([["trial", "submission_id", *keys, "status", search.objective], *rows], width)


def _check_writable(csv: Path) -> None:
    folder = csv.absolute().parent
    if not folder.is_dir():
        raise InputError(f"There is no folder {csv.parent} for the CSV.", "Create it, or name another file.")
    if csv.is_dir() or not os.access(csv if csv.exists() else folder, os.W_OK):
        raise InputError(f"Cannot write the CSV to {csv}.", "Name a file that you may write.")


def _next_steps(name: str) -> str:
    steps = (f'chat {name} "Hello! Who are you?"', f"status {name}", "serve", f"teardown {name}")
    return "\n".join([f"{name} is deployed. Try next:", *(f"  {program()} {step}" for step in steps)])
