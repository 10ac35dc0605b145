"""The live table of stages."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, TextIO

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from runner.cli.meter import Meter
from runner.cli.output import printable
from runner.results.progress import StageStatus, Unit

_MARKS = {
    "waiting": Text("·", "dim"),
    "succeeded": Text("✓", "green"),
    "skipped": Text("-", "dim"),
    "failed": Text("✗", "red"),
    "interrupted": Text("✗", "yellow"),
}


@dataclass
class _Row:
    status: str = "waiting"
    started: float = field(default_factory=time.monotonic)
    seconds: float | None = None
    detail: str = ""
    progress: tuple[int, int, str] | None = None
    meter: Meter = field(default_factory=Meter)


class TerminalDisplay:
    def __init__(self, stream: TextIO) -> None:
        self._rows: dict[str, _Row] = {}
        self._running: _Row | None = None
        self._activity = ""
        self._spinner = Spinner("dots", style="cyan")
        console = Console(file=stream, markup=False, highlight=False, emoji=False)
        self._live = Live(console=console, get_renderable=self._render, refresh_per_second=4)

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._activity = ""
        self._live.stop()

    def stages(self, names: Sequence[str]) -> None:
        self._rows, self._activity = {name: _Row() for name in names}, ""

    def stage_started(self, name: str) -> None:
        self._rows[name] = self._running = _Row("running")

    def stage_ended(self, name: str, status: StageStatus, seconds: float, summary: str) -> None:
        self._rows[name] = _Row(status, seconds=seconds, detail="" if status == "failed" else summary)
        self._running = None

    def line(self, text: str, important: bool = False) -> None:
        if important:
            self._live.console.print(printable(text))
        elif self._running:
            self._running.detail, self._running.progress = text.partition("\n")[0], None
        else:
            self._activity = text

    def progress(self, done: int, total: int, unit: Unit) -> None:
        if self._running:
            self._running.progress = (done, total, self._running.meter.describe(done, total, unit))

    def _render(self) -> RenderableType:
        table = Table.grid(padding=(0, 1), expand=True)
        for justify in ("left", "left", "right"):
            table.add_column(justify=justify, no_wrap=True)
        table.add_column(no_wrap=True, overflow="ellipsis", ratio=1)
        for name, row in list(self._rows.items()):
            seconds = time.monotonic() - row.started if row.status == "running" else row.seconds
            took = "" if seconds is None else f"{seconds:.1f} s"
            table.add_row(_MARKS.get(row.status, self._spinner), name, f"{took:>8} ", _detail(row))
        if self._activity:
            table.add_row(self._spinner, "", "", Text(printable(self._activity), "dim"))
        return table


def _detail(row: _Row) -> RenderableType:
    progress = row.progress  # read once, since another thread can clear it
    if progress is None:
        return Text(printable(row.detail), "dim")
    done, total, description = progress
    bar = Table.grid(padding=(0, 1))
    bar.add_row(ProgressBar(total=total, completed=done, width=16), description)
    return bar
