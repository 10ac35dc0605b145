import threading
import time
from concurrent.futures import CancelledError

from runner.runtime.jobs import Event, Report


class Progress:
    """Counts bytes from many threads, and reports a few times a second. It also stops those threads."""

    def __init__(self, report: Report, total: int) -> None:
        self._report, self._total = report, total
        self._done, self._reported_at = 0, 0.0
        self._lock = threading.Lock()
        self.stopped = False

    def advance(self, count: int) -> None:
        if self.stopped:
            raise CancelledError
        with self._lock:
            self._done += count
            if self._done == self._total or time.monotonic() - self._reported_at > 0.25:
                self._reported_at = time.monotonic()
                self._report(Event(done=self._done, total=self._total))
