"""One worker's share of a step."""

import hashlib
import json
import random
import time
from collections.abc import Callable, Iterator
from typing import Any

import gevent
from gevent.pool import Group
from pydantic import BaseModel

from load_tests.client import Client
from load_tests.supply import nth_conversation, repeat_mark, users_messages
from runner.config.testing import Conversations
from runner.stress.profiles import Step
from runner.stress.protocol import LoadTest
from runner.stress.statistics import Sample


class Share(BaseModel):
    test: LoadTest
    host: str
    step: Step
    sent_before: int
    """By all workers, in earlier steps."""
    worker: int
    workers: int


def play(share: Share, on_sample: Callable[[Sample], None]) -> None:
    test, running = share.test, Group()
    is_a_mock = test.stress.allow_identical_replies and not test.target.submission
    client = Client(share.host, test.target, test.timeout, allow_loops=is_a_mock)
    if isinstance(test.stress, Conversations):
        return _converse(share, test.stress, client, on_sample)

    def prepare(number: int) -> tuple[bytes, str]:
        asked = nth_conversation(test, share.sent_before + number)
        persona = asked["memory"].removeprefix(repeat_mark(test, share.sent_before + number))
        return client.body(asked), _digest(persona, asked["chat_history"])

    def send(body: bytes, digest: str, due: float) -> None:
        on_sample(client.send(body, due)[0].model_copy(update={"start": due - began, "conversation": digest}))

    lead_seconds = 0.05 if share.step.rate else 0.0
    began = time.perf_counter() + lead_seconds
    try:
        for number, offset in enumerate(schedule(share.step, f"{test.seed} {share.sent_before}")):
            if offset is None and share.worker == 0:
                body, digest = prepare(number)
                send(body, digest, time.perf_counter())
            elif offset is not None and number % share.workers == share.worker:
                body, digest = prepare(number)
                gevent.sleep(max(0, began + offset - time.perf_counter()))
                running.spawn(send, body, digest, began + offset)
                gevent.sleep(0)
        running.join()
    finally:
        running.kill()


def _converse(share: Share, settings: Conversations, client: Client, on_sample: Callable[[Sample], None]) -> None:
    """A user whose request fails goes on to the next message, since a repeat would be found in the cache."""
    test, users, began = share.test, Group(), time.perf_counter()

    def talk(number: int, asked: dict[str, Any], messages: list[str]) -> None:
        chance, history = random.Random(f"{test.seed} {number} thinks"), list[dict[str, str]]()
        pause = settings.think_seconds * chance.random()
        for turn, message in enumerate(messages, 1):
            due = time.perf_counter() + pause
            said = [*history, {"sender": asked["user_name"], "message": message}]
            body = client.body(asked | {"chat_history": said})
            gevent.sleep(max(0, due - time.perf_counter()))
            sample, reply = client.send(body, due)
            on_sample(sample.model_copy(update={"start": due - began, "turn": turn, "conversation": _digest(said)}))
            history = [*said, {"sender": asked["bot_name"], "message": reply}] if sample.ok else history
            pause = settings.think_seconds * chance.uniform(0.5, 1.5)

    numbers = [share.sent_before + user for user in range(share.worker, share.step.users or 0, share.workers)]
    scripts = [
        (number, nth_conversation(test, number), users_messages(test, number, settings.turns)) for number in numbers
    ]
    try:
        for script in scripts:
            users.spawn(talk, *script)
        users.join()
    finally:
        users.kill()


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:8]


def schedule(step: Step, seed: str) -> Iterator[float | None]:
    """Given their number, a Poisson process's arrivals are uniform. Drawing them so makes the rate exact."""
    chance, start = random.Random(seed), 0.0
    for rate, count in step.phases:
        if rate is None:
            yield from [None] * count
        else:
            yield from sorted(start + chance.random() * count / rate for _ in range(count))
            start += count / rate
