"""Describes the progress of a stage in words."""

import time
from typing import NamedTuple

from runner import units
from runner.results.progress import Unit


class _Reading(NamedTuple):
    time: float
    done: int
    total: int


class Meter:
    """Says how much is done, how fast it goes, and how long the rest will take."""

    def __init__(self) -> None:
        self._first: _Reading | None = None

    def describe(self, done: int, total: int, unit: Unit) -> str:
        if self._first is None or self._first.total != total or done < self._first.done:
            self._first = _Reading(time.monotonic(), done, total)
        seconds, gained = time.monotonic() - self._first.time, done - self._first.done
        text = f"{units.size(done)} of {units.size(total)}" if unit == "bytes" else f"{done} of {total} {unit}"
        if seconds < 0.2 or not gained:
            return text
        rate = f", {units.size(gained / seconds)}/s" if unit == "bytes" else ""
        return f"{text}{rate}, {units.duration((total - done) * seconds / gained)} left"
