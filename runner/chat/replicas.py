"""Chooses the replica for a conversation, so that its next turn finds the last one in that replica's cache."""

import asyncio
import hashlib
import logging
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from runner.chat.reply import Deadline
from runner.chat.reply_errors import BadEngineRequest, CutShort
from runner.clusters.cluster import Unreachable
from runner.clusters.connect import replicas_of
from runner.clusters.service import Service
from runner.errors import ModelyardError
from runner.runtime.threads import in_daemon_thread

_MOST_OVER_THE_MEAN = 1.25
_WORTH_WAITING_FOR = 4
"""So many requests more. Another replica has to read the whole history, which takes longer than a short queue."""
_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_TRUSTED = 5
"""A pod that is told to stop goes on answering for so long. Later its address may be another pod's."""
_SECONDS_TO_LOOK = 1
_SECONDS_AVOIDED = 30
_log = logging.getLogger(__name__)


def choose(routing_key: str, names: Collection[str], load: Mapping[str, int]) -> str:
    """Consistent hashing with bounded loads: the first in this conversation's own order that is not overloaded."""

    def draw(name: str) -> bytes:
        return hashlib.blake2b(f"{name}\n{routing_key}".encode(errors="replace"), digest_size=8).digest()

    mean = (1 + sum(load.get(name, 0) for name in names)) / len(names)
    most = _MOST_OVER_THE_MEAN * mean + _WORTH_WAITING_FOR
    return next(name for name in sorted(names, key=draw) if load.get(name, 0) < most)


class Replicas:
    """All the submissions on one service share this, since they share its load."""

    def __init__(self, service: Service) -> None:
        self._service, self._open = service, Counter[str]()
        self._urls: dict[str, str] = {}
        self._seen_at = self._looked_at = -math.inf
        self._looking: asyncio.Task[None] | None = None
        self._avoided_until: dict[tuple[str, int | None], float] = {}
        """By URL and conversation, with None for all of them. The first to end comes first."""

    @classmethod
    def of(cls, service: Service, its_url: str) -> "Replicas":
        key = (asyncio.get_running_loop(), its_url)
        return _shared.get(key) or _shared.setdefault(key, cls(service))

    @property
    def are_known(self) -> bool:
        return bool(self._urls)

    @asynccontextmanager
    async def serving(self, routing_key: str, deadline: Deadline) -> AsyncIterator[str | None]:
        """Yields the replica's URL, or None if none is known to answer. The service's own is then the one to ask.

        All conversations avoid one that has gone. Any other failure may be the request's, so only its own does.
        """
        await self._keep_up()
        if (url := self._choose(routing_key)) is None:
            yield None
            return
        self._open[url] += 1
        try:
            yield url
        except (Unreachable, CutShort):
            self._avoid(url, None)
            raise
        except (ModelyardError, asyncio.CancelledError) as error:
            if deadline.has_passed or not isinstance(error, BadEngineRequest | asyncio.CancelledError):
                self._avoid(url, hash(routing_key))
            raise
        finally:
            self._open -= Counter([url])

    def _choose(self, routing_key: str) -> str | None:
        now = time.monotonic()
        urls = self._urls if now - self._seen_at <= _SECONDS_TRUSTED else {}
        avoided = self._avoided_until
        while avoided and avoided[oldest := next(iter(avoided))] < now:
            del avoided[oldest]
        load = {
            name: self._open[url]
            for name, url in urls.items()
            if (url, None) not in avoided and (url, hash(routing_key)) not in avoided
        }
        return urls[choose(routing_key, load, load)] if load else None

    def _avoid(self, url: str, conversation: int | None) -> None:
        """The cluster takes a moment to notice that a replica has failed."""
        self._avoided_until.setdefault((url, conversation), time.monotonic() + _SECONDS_AVOIDED)

    async def _keep_up(self) -> None:
        """Under steady traffic no request waits for the cluster, and an idle service costs it nothing."""
        now = time.monotonic()
        if self._looking is None or (self._looking.done() and now - self._looked_at > _SECONDS_BETWEEN_LOOKS):
            self._looking, self._looked_at = asyncio.create_task(self._look()), now
        patience = self._looked_at + _SECONDS_TO_LOOK - now
        if now - self._seen_at > _SECONDS_TRUSTED and patience > 0 and not self._looking.done():
            await asyncio.wait([self._looking], timeout=patience)

    async def _look(self) -> None:
        try:
            self._urls = await in_daemon_thread(lambda: replicas_of(self._service))
            self._seen_at = self._looked_at
        except ModelyardError as error:
            _log.debug("Cannot list the replicas of %s: %s", self._service.name, error.cause)


_shared: WeakValueDictionary[object, Replicas] = WeakValueDictionary()
