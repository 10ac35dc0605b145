"""Long waits of the main thread that do not miss Ctrl-C or TERM.

The system may hand a signal to any thread, but Python runs the handler only on the main one, and does not wake it
to do so. A main thread in one long wait would learn of such a signal only when the wait was over.
"""

import math
import time
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
_SECONDS_BETWEEN_WAKES = 0.1
_SECONDS_BETWEEN_LOOKS_AT_FUTURES = 0.02  # shorter, since it also delays their results


def sleep(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while (remaining := deadline - time.monotonic()) > 0:
        time.sleep(min(remaining, _SECONDS_BETWEEN_WAKES))


def wait_until_interrupted() -> None:
    sleep(math.inf)


def as_they_end(futures: Collection[Future[T]]) -> Iterator[Future[T]]:
    """Works like `as_completed`. It takes no lock while it waits, since an interruption could leave one held."""
    ended: deque[Future[T]] = deque()
    for future in futures:
        future.add_done_callback(ended.append)
    for _ in futures:
        while not ended:
            time.sleep(_SECONDS_BETWEEN_LOOKS_AT_FUTURES)
        yield ended.popleft()
