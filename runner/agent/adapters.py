"""Loads an adapter when it is first asked for. So a replica that has restarted, or is new, needs no telling."""

import asyncio
import shutil
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from .engine import Engine, Refusal
from .fetching import fetch_adapter
from .settings import ASKS_AGAIN, STILL_LOADING, Settings, names_an_artifact
from .turns import Turns

_SECONDS_FOR_AN_ANSWER = 0.5


class Adapters:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, Path(settings.folder).absolute()
        self._loads: OrderedDict[str, asyncio.Task[None]] = OrderedDict()
        """Each adapter that is loaded or loading. The one that was asked for longest ago comes first."""
        self._open = Counter[str]()
        self._unloading, self._turns = asyncio.Lock(), Turns(settings.per_batch)
        for left_by_an_earlier_start in self._folder.glob("*"):
            shutil.rmtree(left_by_an_earlier_start)

    @asynccontextmanager
    async def serving(self, name: str, engine: Engine) -> AsyncIterator[str]:
        """Yields the name to ask the engine for. The adapter's files stay until the block ends."""
        if name == self._settings.name:  # a probe asks for the base
            yield name
            return
        if not names_an_artifact(name):
            raise Refusal(404, f"The model `{name[:100]}` does not exist.")
        self._open[name] += 1
        try:
            if name not in self._loads:
                self._loads[name] = asyncio.create_task(self._load(name, engine))
            self._loads.move_to_end(name)
            loading, asks_again = self._loads[name], ASKS_AGAIN.encode() in dict(engine.scope["headers"])
            await asyncio.wait([loading], timeout=_SECONDS_FOR_AN_ANSWER if asks_again else None)
            if not loading.done():
                raise Refusal(STILL_LOADING, f"The adapter {name} is still being loaded. Ask again.")
            loading.result()
            async with self._turns.taken_by(name):
                yield name
        finally:
            self._open -= Counter([name])

    async def _load(self, name: str, engine: Engine) -> None:
        folder = self._folder / name
        try:
            async with self._unloading:  # this very adapter may be on its way out
                pass
            await asyncio.to_thread(fetch_adapter, f"{self._settings.store}{name}/", folder)
            await self._make_room(engine)
            await engine.call("POST", "/v1/load_lora_adapter", {"lora_name": name, "lora_path": str(folder)})
        except Exception as error:
            shutil.rmtree(folder, ignore_errors=True)
            del self._loads[name]  # the next request tries again
            if isinstance(error, Refusal):
                raise
            raise Refusal(500, f"The adapter {name} could not be loaded: {error}") from error

    async def _make_room(self, engine: Engine) -> None:
        """Spares an adapter that has a request: vLLM may read its files again, and stops if they have gone."""
        async with self._unloading:
            while len(self._loads) > self._settings.adapters:
                unused = next((name for name, load in self._loads.items() if load.done() and not self._open[name]), "")
                if not unused:
                    return
                del self._loads[unused]
                await engine.call("POST", "/v1/unload_lora_adapter", {"lora_name": unused})
                await asyncio.to_thread(shutil.rmtree, self._folder / unused)
