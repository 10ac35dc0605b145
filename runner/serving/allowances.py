"""Holds each app to its key's aliases and rate, and counts what it uses."""

import asyncio
import math
from collections import defaultdict
from contextlib import suppress

from fastapi import HTTPException

from runner import units
from runner.errors import ModelyardError
from runner.registry.apps import Use
from runner.registry.registry import Registry
from runner.registry.tables import AppKeyRow
from runner.runtime.clock import now

_SECONDS_BETWEEN_REPORTS = 0.5


class Rates:
    """A token bucket for each caller: a whole period's requests may come at once, and then come back evenly."""

    def __init__(self) -> None:
        self._spent_until = defaultdict[str, float](float)

    def take(self, caller: str, rate: str, known_until: float = 0, untold: int = 0) -> None:
        """The registry may know of requests to other gateways, and has yet to be told of so many to this one."""
        (count, seconds), time = units.rate(rate), now().timestamp()
        step = seconds / count
        until = max(self._spent_until[caller], known_until + untold * step, time) + step
        if (wait := until - time - seconds) > step / 100:  # the sum of the steps is not exact
            raise HTTPException(429, f"This app is limited to {rate}.", {"Retry-After": str(math.ceil(wait))})
        self._spent_until[caller] = until


class Allowances:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._rates, self._uses = registry, Rates(), dict[str, Use]()
        self._reporting: asyncio.Task[None] | None = None

    def admit(self, key: AppKeyRow | None, model: str | None) -> None:
        if key is None:
            return
        use = self._use(key)
        try:
            if not may_ask(key, model):
                raise HTTPException(403, f"This app's key is only for {', '.join(key.aliases)}. Name one as the model.")
            if key.rate:
                self._rates.take(key.digest, key.rate, key.spent_until, use.requests)
        except HTTPException:
            use.refused += 1
            raise
        use.requests += 1

    def count_tokens(self, key: AppKeyRow | None, read: int, written: int) -> None:
        if key:
            use = self._use(key)
            use.input_tokens += read
            use.output_tokens += written

    async def close(self, seconds: float) -> None:
        if self._reporting:
            await asyncio.wait([self._reporting], timeout=seconds)

    def _use(self, key: AppKeyRow) -> Use:
        time = now()
        use = self._uses.setdefault(key.digest, Use(time, time))
        use.last = time
        if self._reporting is None or self._reporting.done():
            self._reporting = asyncio.create_task(self._report())
        return use

    async def _report(self) -> None:
        """What the registry does not take is offered again."""
        told: dict[str, Use] = {}
        while told or self._uses:
            await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)
            if not told:
                told, self._uses = self._uses, {}
            with suppress(ModelyardError):
                await asyncio.to_thread(self._registry.apps.add_uses, told)
                told = {}


def may_ask(key: AppKeyRow | None, model: str | None) -> bool:
    return key is None or not key.aliases or model in key.aliases
