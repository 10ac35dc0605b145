"""Tells the user and the registry what a run is doing, and keeps the log of an engine that failed to start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from runner.registry.journal import Journal
from runner.results.progress import Display

_HEADINGS = {
    "generate": "the log of the engine that failed:",
    "classify": "the log of the reward model that failed:",
    "guard": "the log of the guard that failed:",
}
_MARGIN = "  | "


@dataclass(frozen=True)
class Reporter:
    display: Display
    journal: Journal
    submission_id: str | None
    """None for work that records no submission."""

    def log(self, text: str, important: bool = False) -> None:
        self.store(text)
        self.display.line(text, important)

    def store(self, text: str) -> None:
        if self.submission_id:
            self.journal.log(self.submission_id, text)

    def waiting_for(self, what: str) -> Callable[[str], None]:
        return lambda holder: self.log(f"waiting for {what} by {holder}")


def keep_log(reporter: Reporter, task: str, lines: Sequence[str]) -> None:
    if lines:
        parts = (part for line in lines for part in line[:2000].splitlines())
        reporter.store("\n".join([_HEADINGS[task], *(_MARGIN + part for part in parts)]))


def last_kept_log(journal: Journal, submission_id: str, task: str) -> list[str]:
    """Returns nothing if the last deployment did not fail in that engine."""
    kept, heading = list[str](), None
    for line in journal.lines(submission_id):
        if line.text == "VLLMDeployer started":
            kept, heading = [], None
        elif line.text in _HEADINGS.values():
            heading = line.text
        elif heading == _HEADINGS[task] and line.text.startswith(_MARGIN):
            kept.append(line.text.removeprefix(_MARGIN))
    return kept
