"""Shows a batch: a live table in a terminal; in a pipe, each variant's lines, and a monitor line a minute."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from runner.cli.meter import Meter
from runner.cli.output import Output, printable, timestamped
from runner.errors import ModelyardError
from runner.results.progress import StageStatus, Unit, stage_line

MONITOR_SECONDS = 60.0
_MOST_ROWS = 16
_STYLES = {"running": "cyan", "failed": "red", "waiting": "dim", "done": "green"}


@dataclass
class _Variant:
    board: "Board"
    name: str
    id: str = ""
    state: str = "waiting"
    stage: str = ""
    detail: str = ""
    meter: Meter = field(default_factory=Meter)

    def stages(self, names: Sequence[str]) -> None:
        pass

    def stage_started(self, name: str) -> None:
        self.stage, self.detail = name, ""

    def stage_ended(self, name: str, status: StageStatus, seconds: float, summary: str) -> None:
        self.line(stage_line(name, status, seconds, summary).partition("\n")[0])

    def line(self, text: str, important: bool = False) -> None:
        self.detail = text.partition("\n")[0]
        if not self.board.output.is_terminal:
            if important or "\n" not in text:  # a table, such as a load test's percentiles, is left to the log
                self.board.line("\n".join(map(self._labelled, text.splitlines())))
        elif important and not self._starts_with_id(text) and " status is now " not in text:
            self.board.once(text)

    def progress(self, done: int, total: int, unit: Unit) -> None:
        self.detail = self.meter.describe(done, total, unit)

    def _starts_with_id(self, text: str) -> bool:
        return bool(self.id) and text.startswith(self.id)

    def _labelled(self, line: str) -> str:
        return line if self._starts_with_id(line) else f"{self.id or self.name}: {line}"


class Board:
    def __init__(self, output: Output, names: Iterable[str]) -> None:
        self.output, self._lock, self._said = output, threading.Lock(), set[str]()
        self._variants = {name: _Variant(self, name) for name in names}
        self.console = Console(file=output.stream, markup=False, highlight=False, emoji=False)

    def variant(self, name: str) -> _Variant:
        self._variants[name].state = "running"
        return self._variants[name]

    def named(self, name: str, submission_id: str) -> None:
        self._variants[name].id = submission_id

    def ended(self, name: str, submission_id: str, error: ModelyardError | None) -> None:
        variant = self._variants[name]
        variant.id, variant.stage = submission_id, ""
        variant.state = "failed" if error else "done"
        variant.detail = error.cause.partition("\n")[0] if error else ""
        if error:
            self.line(f"{variant.id} ({name}) failed: {error.cause} {error.fix}")

    def line(self, text: str) -> None:
        with self._lock:
            if self.output.is_terminal:
                self.console.print(printable(text))
            else:
                self.output.say(timestamped(datetime.now(), text))

    def once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.line(text)

    def counts(self) -> str:
        counts = Counter(variant.state for variant in self._variants.values())
        return ", ".join(f"{counts[state]} {state}" for state in _STYLES)

    def monitor_line(self) -> str:
        running = [
            f"{variant.id} {variant.stage} {variant.detail}".strip()
            for variant in self._variants.values()
            if variant.state == "running"
        ]
        return "; ".join([f"monitor: {self.counts()}", *running])

    def table(self) -> RenderableType:
        table = Table.grid(padding=(0, 2), expand=True)
        for ratio in (None, None, None, 1):
            table.add_column(no_wrap=True, overflow="ellipsis", ratio=ratio, max_width=None if ratio else 44)
        variants = list(self._variants.values())
        if len(variants) > _MOST_ROWS:
            variants = sorted(variants, key=lambda variant: list(_STYLES).index(variant.state))[:_MOST_ROWS]
        for variant in variants:
            state = Text(variant.stage or variant.state, _STYLES[variant.state])
            table.add_row(
                Text(printable(variant.name[-44:])), variant.id, state, Text(printable(variant.detail), "dim")
            )
        return Group(table, Text(self.counts()))


@contextmanager
def showing_batch(output: Output, names: Iterable[str]) -> Iterator[Board]:
    board, done = Board(output, names), threading.Event()

    def monitor() -> None:
        while not done.wait(MONITOR_SECONDS):
            board.line(board.monitor_line())

    if output.is_terminal:
        with Live(console=board.console, get_renderable=board.table, refresh_per_second=4, transient=True):
            yield board
        return
    threading.Thread(target=monitor, daemon=True).start()
    try:
        yield board
    finally:
        done.set()
