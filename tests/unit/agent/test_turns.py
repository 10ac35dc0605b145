"""Adapters take turns in an engine's slots."""

import asyncio
import random
from collections import Counter
from types import SimpleNamespace

from runner.agent import turns
from runner.agent.turns import Turns


class Engine:
    """Its requests end when the test says so."""

    def __init__(self, slots):
        self.turns, self.running, self.tasks = Turns(slots), [], []

    async def ask(self, *adapters):
        async def request(adapter):
            async with self.turns.taken_by(adapter):
                self.running.append(entry := (adapter, asyncio.current_task()))
                try:
                    await asyncio.Future()
                finally:
                    self.running.remove(entry)

        self.tasks += [asyncio.create_task(request(adapter)) for adapter in adapters]
        return await self.settled()

    async def end(self, task):
        task.cancel()
        return await self.settled()

    async def settled(self):
        for _ in range(6):
            await asyncio.sleep(0)
        return "".join(sorted(adapter for adapter, _ in self.running))


def at_a_fixed_time(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_the_adapter_that_has_run_longest_makes_room_and_the_others_go_on(monkeypatch):
    async def play(engine):
        assert await engine.ask(*"abc") == "ab"
        assert await engine.ask(*"abc") == "abb"
        assert await engine.end(engine.tasks[0]) == "bbcc"
        assert await engine.ask(*"bc") == "bbccc", "now a waits, and b has run longest"

    at_a_fixed_time(monkeypatch)
    asyncio.run(play(Engine(2)))


def test_a_long_reply_does_not_hold_up_the_turn_and_one_that_stops_waiting_frees_the_others(monkeypatch):
    async def play(engine):
        assert await engine.ask(*"abc") == "ab"
        clock.now = 1
        assert await engine.ask(*"ab") == "ab"
        assert await engine.end(engine.tasks[2]) == "aabb"

    clock = at_a_fixed_time(monkeypatch)
    asyncio.run(play(Engine(2)))


def test_a_ninth_adapter_gets_its_share_beside_eight_that_are_always_busy(monkeypatch):
    async def play(engine):
        chance, answered = random.Random(0), Counter()
        await engine.ask(*"abcdefgh" * 4, "i")
        for _ in range(1500):
            clock.now += 0.05
            adapter, task = chance.choice(engine.running)
            answered[adapter] += 1
            await engine.ask(adapter)
            assert len(set(await engine.end(task))) <= 8
        assert answered["i"] > 1500 / 33 / 3

    clock = at_a_fixed_time(monkeypatch)
    asyncio.run(play(Engine(8)))
