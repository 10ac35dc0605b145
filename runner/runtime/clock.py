"""The time, and waiting. Tests of orchestration hand in a clock that they move themselves."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Protocol

from runner.runtime import signals

interruption: ContextVar[threading.Event | None] = ContextVar("interruption", default=None)
"""Setting a thread's event interrupts it once, so that its clean-up can still wait for things."""


class Clock(Protocol):
    def now(self) -> datetime: ...

    def monotonic(self) -> float:
        """Returns seconds, for measuring how long something took."""

    def sleep(self, seconds: float) -> None:
        """Raises KeyboardInterrupt if the caller is interrupted meanwhile."""

    def every(self, seconds: float, work: Callable[[], object]) -> AbstractContextManager[None]:
        """Repeats some work in the background until the block ends."""


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        event = interruption.get()
        if event is None:
            signals.sleep(seconds)
        elif event.wait(seconds):
            event.clear()
            raise KeyboardInterrupt

    @contextmanager
    def every(self, seconds: float, work: Callable[[], object]) -> Iterator[None]:
        done = threading.Event()

        def repeat() -> None:
            while not done.wait(seconds):
                work()

        threading.Thread(target=repeat, daemon=True).start()
        try:
            yield
        finally:
            done.set()


_SYSTEM_CLOCK = SystemClock()
clock: ContextVar[Clock] = ContextVar("clock", default=_SYSTEM_CLOCK)


def now() -> datetime:
    return clock.get().now()


def monotonic() -> float:
    return clock.get().monotonic()
