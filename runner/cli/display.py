"""Shows a run: a live table of stages in a terminal, timestamped lines in a pipe."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from runner.cli.meter import Meter
from runner.cli.output import Output, timestamped
from runner.pipeline.reporter import Display, StageStatus, Unit, stage_line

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
def showing_stage(
    output: Output, name: str, has_passed: Callable[[], bool] = lambda: True
) -> Iterator[tuple[Display, list[str]]]:
    """Shows one stage alone. What the caller puts in the list becomes the stage's summary.

    `has_passed` is asked at the end, for a caller that still has a report to write after a failure.
    """
    summary, started = list[str](), time.monotonic()
    with showing(output) as display:
        display.stage_started(name)
        try:
            yield display, summary
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt)
            display.stage_ended(name, "interrupted" if stopped else "failed", time.monotonic() - started, "")
            raise
        display.stage_ended(
            name, "succeeded" if has_passed() else "failed", time.monotonic() - started, "".join(summary)
        )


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
