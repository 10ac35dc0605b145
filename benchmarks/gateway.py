"""What the gateway adds to a request of 1,024 tokens, and whether it holds 500 at once."""

import asyncio
import random
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import aiohttp

from benchmarks.measure import Target, modelyard
from load_tests.conversations import conversation
from runner.registry.registry import Registry
from runner.runtime.processes import allow_many_files
from testbed import smollm
from testbed.entered import enter
from testbed.slots import Slots, serving_slots


def run(folder: Path) -> Iterator[Target]:
    allow_many_files()
    tokenizer = smollm.download(weights=False)
    with serving_slots() as engine:
        name = enter(Registry.open(), "bench", tokenizer, engine.url, "generation=chaiverse")
        with subprocess.Popen(
            modelyard("serve", "--port=0", "--no-manager"), stdout=subprocess.PIPE, text=True
        ) as serve:
            try:
                url = re.findall(r"http://[\d.:]+", serve.stdout.readline() if serve.stdout else "")[0]
                yield from asyncio.run(_measure(f"{url}/models/{name}/chat", engine))
            finally:
                serve.terminate()


async def _measure(url: str, engine: Slots) -> list[Target]:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def timed(address: str, body: Any) -> tuple[float, int]:
            started = time.perf_counter()
            async with session.post(address, json=body) as response:
                await response.read()
            return 1000 * (time.perf_counter() - started), response.status

        chance, through, direct = random.Random(0), [], []
        for _ in range(300):  # each overfills the window, so each is also cut to fit
            through.append((await timed(url, conversation(chance, 1024)))[0])
            direct.append((await timed(f"{engine.url}/v1/completions", engine.bodies[-1]))[0])
        assert len(engine.bodies[-1]["prompt"]) > 1010
        print(f"median: {median(through):.2f} ms through the gateway, {median(direct):.2f} ms to the engine")
        engine.seconds = 10
        results = await asyncio.gather(*[timed(url, conversation(chance, 1024)) for _ in range(500)])
    return [
        Target("milliseconds added at the median", median(through) - median(direct), at_most=10),
        Target("requests open at the engine at once", engine.most_open, at_least=500),
        Target("errors among them", sum(status != 200 for _, status in results), at_most=0),
    ]
