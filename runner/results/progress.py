"""How a run says what it is doing."""

from collections.abc import Sequence
from typing import Literal, Protocol

StageStatus = Literal["succeeded", "skipped", "failed", "interrupted"]
Unit = Literal["bytes", "requests"]


class Display(Protocol):
    def stages(self, names: Sequence[str]) -> None:
        """These stages are about to run."""

    def stage_started(self, name: str) -> None: ...

    def stage_ended(self, name: str, status: StageStatus, seconds: float, summary: str) -> None: ...

    def line(self, text: str, important: bool = False) -> None:
        """A terminal keeps an important line on the screen, and shows others only while they are current."""

    def progress(self, done: int, total: int, unit: Unit) -> None: ...


def stage_line(name: str, status: StageStatus, seconds: float, summary: str) -> str:
    return f"{name} {status} after {seconds:.1f} s" + (f": {summary}" if summary else "")
