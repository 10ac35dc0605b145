"""What a call says of itself while it works."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from runner.errors import ModelyardError
from runner.results.progress import Display, StageStatus, Unit
from runner.runtime.clock import monotonic

Kind = Literal["planned", "started", "claimed", "stages", "stage_started", "stage_ended", "line", "count", "ended"]
_log = logging.getLogger("runner.api")


@dataclass(frozen=True)
class Progress:
    """One event. `str` gives a line for a person; the fields that do not apply to its kind are empty."""

    kind: Kind
    text: str = ""
    """A line of the log, or for `stage_ended` the stage's summary."""
    variant: str | None = None
    """The variant's name. It is "" in a run of one submission, and None for an event of the whole call."""
    submission_id: str | None = None
    names: tuple[str, ...] = ()
    """The variants, for `planned`, or the stages that are about to run, for `stages`."""
    stage: str = ""
    status: StageStatus | None = None
    seconds: float = 0
    done: int = 0
    total: int = 0
    unit: Unit | None = None
    important: bool = False
    error: ModelyardError | None = None
    """Why a variant failed, for `ended`."""

    def __str__(self) -> str:
        words = {
            "planned": f"planned {len(self.names)} to run",
            "stages": f"stages: {', '.join(self.names)}",
            "stage_started": f"{self.stage} started",
            "stage_ended": f"{self.stage} {self.status} after {self.seconds:.1f} s: {self.text}".removesuffix(": "),
            "line": self.text,
            "count": f"{self.done} of {self.total} {self.unit}",
            "ended": f"failed: {self.error.cause}" if self.error else "passed",
        }.get(self.kind, self.kind)
        subject = self.submission_id or self.variant
        return f"{subject}: {words}" if subject and not words.startswith(subject) else words


OnProgress = Callable[[Progress], object]


class Announcer:
    """Passes events on one at a time, whichever thread they come from. It is the display of a whole batch too."""

    def __init__(self, on_progress: OnProgress | None) -> None:
        self._on_progress, self._lock = on_progress or _log_event, threading.RLock()
        self._ids: dict[str | None, str] = {}
        self._has_failed = False

    @property
    def submission_ids(self) -> list[str]:
        return list(self._ids.values())

    def send(self, event: Progress) -> None:
        with self._lock:
            try:
                self._on_progress(replace(event, submission_id=self._ids.get(event.variant)))
            except Exception as error:  # a deployment must not fail because nobody can be told of it
                level = logging.DEBUG if self._has_failed or isinstance(error, BrokenPipeError) else logging.WARNING
                _log.log(level, "The progress callback failed, and the work goes on.", exc_info=True)
                self._has_failed = True

    def line(self, text: str) -> None:
        self.send(Progress("line", text, important=True))

    def variant(self, name: str) -> "_VariantDisplay":
        self.send(Progress("started", variant=name))
        return _VariantDisplay(self, name)

    def named(self, name: str, submission_id: str) -> None:
        self._ids[name] = submission_id
        self.send(Progress("claimed", variant=name))

    def ended(self, name: str, submission_id: str, error: ModelyardError | None = None) -> None:
        self._ids[name] = submission_id
        self.send(Progress("ended", variant=name, error=error))

    @contextmanager
    def stage(self, name: str, has_passed: Callable[[], bool] = lambda: True) -> Iterator[tuple[Display, list[str]]]:
        """Shows one stage alone. What the caller puts in the list becomes the stage's summary."""
        display, summary, started = _VariantDisplay(self, ""), list[str](), monotonic()
        status: StageStatus = "failed"
        display.stage_started(name)
        try:
            yield display, summary
            status = "succeeded" if has_passed() else "failed"
        except KeyboardInterrupt:
            status = "interrupted"
            raise
        finally:
            display.stage_ended(name, status, monotonic() - started, "".join(summary))


@dataclass(frozen=True)
class _VariantDisplay:
    announcer: Announcer
    name: str

    def stages(self, names: Sequence[str]) -> None:
        self.announcer.send(Progress("stages", variant=self.name, names=tuple(names)))

    def stage_started(self, name: str) -> None:
        self.announcer.send(Progress("stage_started", variant=self.name, stage=name))

    def stage_ended(self, name: str, status: StageStatus, seconds: float, summary: str) -> None:
        self.announcer.send(Progress("stage_ended", summary, self.name, stage=name, status=status, seconds=seconds))

    def line(self, text: str, important: bool = False) -> None:
        self.announcer.send(Progress("line", text, self.name, important=important))

    def progress(self, done: int, total: int, unit: Unit) -> None:
        self.announcer.send(Progress("count", variant=self.name, done=done, total=total, unit=unit))


def _log_event(event: Progress) -> None:
    _log.log(logging.DEBUG if event.kind == "count" else logging.INFO, "%s", event)
