"""Tells the user and the registry what a run is doing."""

from collections.abc import Callable
from dataclasses import dataclass

from runner.registry.journal import Journal
from runner.results.progress import Display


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
