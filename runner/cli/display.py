"""Shows a run: a live table of stages in a terminal, timestamped lines in a pipe."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from runner import api
from runner.cli.meter import Meter
from runner.cli.output import Output, timestamped
from runner.results.progress import Display, StageStatus, Unit, stage_line

_SECONDS_BETWEEN_PROGRESS_LINES = 15


@contextmanager
def showing(output: Output) -> Iterator[Display]:
    if not output.is_terminal:
        yield PipeDisplay(output)
        return
    from runner.cli.terminal import TerminalDisplay

    with TerminalDisplay(output.stream) as display:
        yield display


@contextmanager
def showing_events(output: Output) -> Iterator[api.OnProgress]:
    with showing(output) as display:
        yield partial(show_event, display)


def show_event(display: Display, event: api.Progress) -> None:
    if event.kind == "stages":
        display.stages(event.names)
    elif event.kind == "stage_started":
        display.stage_started(event.stage)
    elif event.kind == "stage_ended" and event.status:
        display.stage_ended(event.stage, event.status, event.seconds, event.text)
    elif event.kind == "line":
        display.line(event.text, event.important)
    elif event.kind == "count" and event.unit:
        display.progress(event.done, event.total, event.unit)


class PipeDisplay:
    def __init__(self, output: Output) -> None:
        self._output, self._last_line, self._meter = output, 0.0, Meter()

    def stages(self, names: Sequence[str]) -> None:
        pass

    def stage_started(self, name: str) -> None:
        self.line(f"{name} started")

    def stage_ended(self, name: str, status: StageStatus, seconds: float, summary: str) -> None:
        self.line(stage_line(name, status, seconds, summary))

    def line(self, text: str, important: bool = False) -> None:
        self._last_line = time.monotonic()
        self._output.say(timestamped(datetime.now(), text))

    def progress(self, done: int, total: int, unit: Unit) -> None:
        text = self._meter.describe(done, total, unit)
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_PROGRESS_LINES:
            self.line(text)
