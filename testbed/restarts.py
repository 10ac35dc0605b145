"""Keeps two real gateways busy while each in turn is stopped in order and started again."""

import asyncio
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import aiohttp

from runner import api
from runner.registry.registry import Registry
from testbed.entered import enter
from testbed.slots import serving_slots

CLIENTS = 32


def load_through_restarts(tokenizer: Path, seconds: float) -> list[str]:
    """Returns the id of each reply that a client got. The load goes on for so long before and after each restart."""
    registry = Registry.open(create=True)
    with serving_slots(seconds=0.02) as engine, ExitStack() as first, ExitStack() as second:
        members = {enter(registry, name, tokenizer, engine.url): 1 for name in ("stable", "canary")}
        registry.fleets.set_aliases("prod", {"chat": members})
        return asyncio.run(_load([first, second], seconds))


async def _load(gateways: list[ExitStack], seconds: float) -> list[str]:
    urls = [gateway.enter_context(api.serve(manager=False)) for gateway in gateways]
    answered, numbers, is_over = list[str](), count(), False

    async def keep_asking(session: aiohttp.ClientSession) -> None:
        while not is_over:
            number = next(numbers)
            said = [{"role": "user", "content": f"Message {number // 1500}"}]
            with suppress(aiohttp.ClientConnectionError):  # that gateway has stopped listening
                body = {"model": "chat", "user": f"user {number % 499}", "messages": said}
                async with session.post(f"{urls[number % 2]}/v1/chat/completions", json=body) as response:
                    answered.append((await response.json())["id"])

    async with aiohttp.ClientSession() as session:
        clients = asyncio.gather(*(keep_asking(session) for _ in range(CLIENTS)))
        for place, gateway in enumerate(gateways):
            await asyncio.sleep(seconds)
            await asyncio.to_thread(gateway.close)
            urls[place] = await asyncio.to_thread(gateway.enter_context, api.serve(manager=False))
        await asyncio.sleep(seconds)
        is_over = True
        await clients
    return answered
