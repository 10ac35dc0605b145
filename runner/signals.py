"""Long waits of the main thread that never miss Ctrl-C or TERM.

The system may hand a signal to any thread, but Python runs the handler only on the main one, and does not wake it
to do so. A main thread that waits with no timeout would learn of such a signal only when the wait was over.
"""

import queue
import time
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from typing import NoReturn, TypeVar

T = TypeVar("T")
_SECONDS_BETWEEN_WAKES = 0.1


def as_they_end(futures: Collection[Future[T]]) -> Iterator[Future[T]]:
    """Works like `as_completed`. It waits on a queue, so an interruption leaves no future's lock held."""
    ended: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    remaining = len(futures)
    while remaining:
        try:
            future = ended.get(timeout=_SECONDS_BETWEEN_WAKES)
        except queue.Empty:
            continue
        remaining -= 1
        yield future


def wait_until_interrupted() -> NoReturn:
    while True:
        time.sleep(_SECONDS_BETWEEN_WAKES)
