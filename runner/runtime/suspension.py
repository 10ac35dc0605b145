"""What to do about a process that is stopped for a while, by Ctrl-Z or by a laptop's sleep."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_DELAY = 2.0
_SHORTEST_STOP = 1.5
_changed = threading.Condition()
_of_this_thread = threading.local()
_open_blocks = 0
_stopping = False


@contextmanager
def not_stopped() -> Iterator[None]:
    """Marks a short block that holds a lock which other processes need. Such blocks may be nested."""
    global _open_blocks
    depth = getattr(_of_this_thread, "depth", 0)
    with _changed:
        _changed.wait_for(lambda: depth or not _stopping)
        _open_blocks += 1
    _of_this_thread.depth = depth + 1
    try:
        yield
    finally:
        _of_this_thread.depth = depth
        with _changed:
            _open_blocks -= 1
            _changed.notify_all()


def delay_ctrl_z() -> None:
    """From now on, Ctrl-Z stops this process only once no `not_stopped` block is open."""
    signal.signal(signal.SIGTSTP, lambda *_: threading.Thread(target=_stop_between_blocks, daemon=True).start())


def _stop_between_blocks() -> None:
    global _stopping
    with _changed:
        _stopping = True
        _changed.wait_for(lambda: not _open_blocks, _LONGEST_DELAY)
        signal.raise_signal(signal.SIGSTOP)
        _stopping = False
        _changed.notify_all()


class StopWatcher:
    """Notices that this process has been stopped. Somebody has to call `look` several times a second."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_look = time.time(), time.process_time()
        self._longest_stop = 0.0

    def look(self) -> float:
        """Returns the seconds of the longest stop so far, or 0. A process that was only busy has used the processor."""
        with self._lock:
            (then, used_then), self._last_look = self._last_look, (time.time(), time.process_time())
            gap, used = self._last_look[0] - then, self._last_look[1] - used_then
            if gap > _SHORTEST_STOP and used < gap / 4:
                self._longest_stop = max(self._longest_stop, gap)
            return self._longest_stop
