"""What the gateway adds to a conversation of 1,024 tokens beside LiteLLM's proxy, and whether it holds 500 at once."""

import asyncio
import json
import os
import random
import secrets
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import aiohttp
import httpx2

from benchmarks.measure import Lacking, Target
from load_tests.role_play import conversation
from runner import api
from runner.registry.registry import Registry
from runner.runtime.processes import allow_many_files, listen
from testbed import smollm
from testbed.entered import enter
from testbed.slots import Slots, serving_slots

CLIENTS, ROUNDS, REQUESTS, SECONDS, TURNS = 32, 5, 60, 3, 10
OURS, PEER = "the gateway", "LiteLLM's proxy"
_KEY = f"sk-{secrets.token_hex(32)}"
"""Both check it on every request."""


@dataclass(frozen=True)
class Way:
    url: str
    model: str
    turns: int = TURNS
    """Each conversation is sent so many times, one exchange longer each time."""


def run(folder: Path) -> Iterator[Target]:
    if not (program := os.environ.get("MODELYARD_TEST_LITELLM")):
        raise Lacking("MODELYARD_TEST_LITELLM")
    allow_many_files()
    tokenizer, registry = smollm.download(weights=False), Registry.open(create=True)
    with ExitStack() as stack:
        engine = stack.enter_context(serving_slots())
        name = enter(registry, "bench", tokenizer, engine.url, "generation.max_input_tokens=1024")
        preset = enter(registry, "preset", tokenizer, engine.url, "generation=chaiverse")
        stack.enter_context(patch.dict(os.environ, MODELYARD_CHAT_TOKEN=_KEY, MODELYARD_ADMIN_TOKEN=f"admin-{_KEY}"))
        gateway = stack.enter_context(api.serve(manager=False))
        ways = {
            "the test server": Way(engine.url, "slots"),
            PEER: Way(stack.enter_context(_litellm(program, engine, folder)), "slots"),
            OURS: Way(gateway, name),
            "  every conversation new to it": Way(gateway, name, turns=1),
            "  with generation=chaiverse": Way(gateway, preset),
        }
        yield from asyncio.run(_compare(ways, engine))
        yield from asyncio.run(_hold_many(Way(gateway, preset), engine))


@contextmanager
def _litellm(program: str, engine: Slots, folder: Path) -> Iterator[str]:
    behind = {"model": "openai/slots", "api_base": f"{engine.url}/v1", "api_key": "none"}
    (folder / "litellm.yaml").write_text(
        json.dumps({"model_list": [{"model_name": "slots", "litellm_params": behind}]})
    )
    with listen(0) as free:
        port = free.getsockname()[1]
    command = [program, f"--config={folder}/litellm.yaml", "--host=127.0.0.1", f"--port={port}", "--telemetry=False"]
    environment = os.environ | {
        "LITELLM_MASTER_KEY": _KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOG": "ERROR",
    }
    with (
        (folder / "litellm.log").open("w") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 180
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx2.HTTPError):
                    httpx2.get(f"{url}/health/liveliness", trust_env=False)
                    break
                time.sleep(0.5)
            else:
                raise RuntimeError(f"LiteLLM did not start:\n{(folder / 'litellm.log').read_text()[-2000:]}")
            yield url
        finally:
            process.terminate()


def _bodies(way: Way) -> Iterator[bytes]:
    """Each overfills the window, with about 80 messages. Their numbers make every message a new text."""
    made = conversation(random.Random(0), 1024)
    said = [turn["message"] for turn in made["chat_history"][1:]]
    for number in count():
        messages = [{"role": "system", "content": f"{number} {way.model} {way.turns} {made['memory']}"}]
        for place, text in enumerate([*said, *said[1 : 2 * way.turns - 1]]):
            messages.append({"role": ("user", "assistant")[place % 2], "content": f"{text} {number}{way.turns}"})
        for turn in reversed(range(way.turns)):
            yield json.dumps({"model": way.model, "messages": messages[: len(messages) - 2 * turn]}).encode()


@asynccontextmanager
async def _client() -> AsyncIterator[Any]:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {_KEY}"}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers) as session:

        async def ask(way: Way, body: bytes) -> float:
            started = time.perf_counter()
            async with session.post(f"{way.url}/v1/chat/completions", data=body, raise_for_status=True) as response:
                await response.read()
            return 1000 * (time.perf_counter() - started)

        yield ask


async def time_in_turns(
    ways: dict[str, Way], engine: Slots, rounds: int = ROUNDS, seconds: float = SECONDS
) -> tuple[dict[str, float], dict[str, float]]:
    """Returns each one's median milliseconds and requests a second. They take turns, as a machine's speed drifts."""
    bodies = {label: _bodies(way) for label, way in ways.items()}
    times: dict[str, list[float]] = {label: [] for label in ways}
    rates: dict[str, list[float]] = {label: [] for label in ways}
    async with _client() as ask:

        async def keep_asking(label: str, until: float) -> int:
            answered = 0
            while time.perf_counter() < until:
                await ask(ways[label], next(bodies[label]))
                answered += 1
            return answered

        for _ in range(rounds):
            for label, way in ways.items():
                times[label] += [await ask(way, next(bodies[label])) for _ in range(REQUESTS)]
                started = time.perf_counter()
                answered = await asyncio.gather(*[keep_asking(label, started + seconds) for _ in range(CLIENTS)])
                rates[label].append(sum(answered) / (time.perf_counter() - started))
                engine.bodies.clear()
    return {label: median(times[label]) for label in ways}, {label: median(rates[label]) for label in ways}


async def _compare(ways: dict[str, Way], engine: Slots) -> list[Target]:
    times, rate = await time_in_turns(ways, engine)
    added = {label: times[label] - times["the test server"] for label in ways}
    for label in ways:
        print(f"{label:<34} adds {added[label]:6.2f} ms {rate[label]:7.0f} requests a second", flush=True)
    return [
        Target("time added, as a share of the proxy's", added[OURS] / added[PEER], at_most=0.25),
        Target("requests a second, times the proxy's", rate[OURS] / rate[PEER], at_least=4),
    ]


async def _hold_many(way: Way, engine: Slots) -> list[Target]:
    engine.seconds, bodies = 10, _bodies(way)
    async with _client() as ask:
        results = await asyncio.gather(*[ask(way, next(bodies)) for _ in range(500)], return_exceptions=True)
    return [
        Target("requests open at the engine at once", engine.most_open, at_least=500),
        Target("errors among them", sum(isinstance(result, Exception) for result in results), at_most=0),
    ]
