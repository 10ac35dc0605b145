"""Tells the gateway's log of failed requests, at a rate that a storm of them cannot raise."""

import asyncio
import logging

from runner.serving.refusals import status_of

_SECONDS_BETWEEN_LINES = 10
_log = logging.getLogger(__name__)


class FailureLog:
    """The first failure of a kind gets a line at once. Those that follow it are counted, and share one."""

    def __init__(self) -> None:
        self._counted: dict[tuple[str, int], int] = {}
        self.last: BaseException | None = None

    def note(self, submission: str, error: BaseException) -> None:
        """The reason for refusing a request may quote a conversation, so only a fault of the server's has its own."""
        self.last, status = error, status_of(error)
        kind = (submission, status)
        if kind in self._counted:
            self._counted[kind] += 1
            return
        reason = getattr(error, "detail", str(error)) if status >= 500 or status == 429 else ""
        _log.warning("%s", f"A request to {submission} failed with HTTP {status}. {reason}".strip())
        self._begin_counting(kind)

    def _begin_counting(self, kind: tuple[str, int]) -> None:
        self._counted[kind] = 0
        asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_LINES, self._tell_the_count, kind)

    def _tell_the_count(self, kind: tuple[str, int]) -> None:
        if count := self._counted.pop(kind):
            _log.warning("%d more to %s failed with HTTP %d in %d s.", count, *kind, _SECONDS_BETWEEN_LINES)
            self._begin_counting(kind)
