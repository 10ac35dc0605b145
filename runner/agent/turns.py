"""Lets adapters take turns. vLLM passes over one that has no slot, for as long as the others are busy."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple


class _Queue(NamedTuple):
    since: float
    requests: list["asyncio.Future[None]"]


class Turns:
    """For each adapter that waits for a slot, the one that has had its slot longest takes no new request.

    So does one more for each second of waiting, since that one may be in the middle of a long reply.
    """

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._running: dict[str, int] = {}
        """The open requests of each adapter that has a slot. The one that has had it longest comes first."""
        self._waiting: dict[str, _Queue] = {}

    @asynccontextmanager
    async def taken_by(self, adapter: str) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(adapter, _Queue(time.monotonic(), [])).requests.append(turn)
        try:
            self._admit()
            await asyncio.shield(turn)
            yield
        finally:
            if turn.done():
                self._running[adapter] -= 1
            else:
                self._waiting[adapter].requests.remove(turn)
            self._admit()

    def _admit(self) -> None:
        self._running = {adapter: count for adapter, count in self._running.items() if count}
        self._waiting = {adapter: queue for adapter, queue in self._waiting.items() if queue.requests}
        without_a_slot = [adapter for adapter in self._waiting if adapter not in self._running]
        while without_a_slot and len(self._running) < self._slots:
            self._let_in(without_a_slot.pop(0))
        waited = time.monotonic() - self._waiting[without_a_slot[0]].since if without_a_slot else 0
        for adapter in list(self._running)[len(without_a_slot) + int(waited) :]:
            if adapter in self._waiting:
                self._let_in(adapter)

    def _let_in(self, adapter: str) -> None:
        requests = self._waiting.pop(adapter).requests
        self._running[adapter] = self._running.get(adapter, 0) + len(requests)
        for turn in requests:
            turn.set_result(None)
