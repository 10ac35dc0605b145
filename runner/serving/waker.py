"""The gateway's part in sleep: it says which services are in use, and wakes those that a request needs."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from runner.clusters.service import Service
from runner.errors import ModelyardError
from runner.operations.services import StillWaking, wake
from runner.registry.registry import Registry
from runner.registry.stored import answering_names, stored_deployment
from runner.registry.tables import SubmissionRow
from runner.runtime.threads import in_daemon_thread
from runner.serving.metrics import Metrics

_SECONDS_BETWEEN_NOTES = 1


class Waker:
    def __init__(self, registry: Registry, seconds: float, metrics: Metrics) -> None:
        self._registry, self._seconds, self._metrics = registry, seconds, metrics
        self._waking: dict[tuple[str, ...], asyncio.Task[None]] = {}
        self._open, self._unnoted = Counter[str](), set[str]()
        self._noting: asyncio.Task[None] | None = None

    def begin(self, row: SubmissionRow) -> "asyncio.Task[None]":
        """Starts waking the submission's services, unless this gateway is at it already."""
        names = answering_names(row)
        if names not in self._waking:
            deployment = stored_deployment(row)
            services: list[Service] = deployment.answering if deployment else []
            task = asyncio.create_task(in_daemon_thread(lambda: self._wake(row.id, services)))
            task.add_done_callback(lambda _: self._forget(names))
            self._waking[names] = task
        return self._waking[names]

    async def until_awake(self, row: SubmissionRow) -> None:
        """A request that joins a wake late has its own time, so it begins another when that one gives up."""
        reason = f"{row.id} did not wake in {self._seconds:g} s."
        with suppress(TimeoutError):
            async with asyncio.timeout(self._seconds + 1):
                while True:
                    try:
                        return await asyncio.shield(self.begin(row))
                    except StillWaking as still:
                        reason = f"{row.id} is asleep. {still.cause}"
        raise StillWaking(reason, "Try again later.")

    @contextmanager
    def using(self, row: SubmissionRow | None) -> Iterator[None]:
        """Only a submission that may sleep costs the registry a write, and then one a second for all of them."""
        names = answering_names(row) if row and row.config["serving"].get("idle_timeout") else ()
        self._open.update(names)
        self._unnoted.update(names)
        if names and (self._noting is None or self._noting.done()):
            self._noting = asyncio.create_task(self._note_uses())
        try:
            yield
        finally:
            self._open -= Counter(names)
            self._unnoted.update(names)

    def _wake(self, name: str, services: list[Service]) -> None:
        """A wake that finds the services awake already is not counted."""
        started, not_awake = time.monotonic(), self._registry.powers.not_awake()
        try:
            wake(self._registry, services, self._seconds)
        except ModelyardError as error:
            self._metrics.wakes.labels(name, "timed_out" if isinstance(error, StillWaking) else "failed").inc()
            raise
        if any(service.name in not_awake for service in services):
            self._metrics.wakes.labels(name, "woke").inc()
            self._metrics.wake_seconds.labels(name).observe(time.monotonic() - started)

    async def _note_uses(self) -> None:
        while names := {*self._unnoted, *self._open}:
            self._unnoted.clear()
            with suppress(ModelyardError):  # while the registry is away, no manager can put anything to sleep
                await asyncio.to_thread(self._registry.powers.note_use, names)
            await asyncio.sleep(_SECONDS_BETWEEN_NOTES)

    def _forget(self, names: tuple[str, ...]) -> None:
        task = self._waking.pop(names)
        if not task.cancelled():
            task.exception()  # a wake that no request waited for has nobody to tell, and the manager meets its fault
