"""One worker's share of a step."""

import hashlib
import json
import random
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import gevent
from gevent.pool import Group
from pydantic import BaseModel

from load_tests.client import Client
from load_tests.conversations import conversation, shortened
from runner.chat.conversation_file import read_conversations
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

    def prepare(number: int) -> tuple[bytes, str]:
        asked = nth_conversation(test, share.sent_before + number)
        persona = asked["memory"].removeprefix(_repeat_mark(test, share.sent_before + number))
        return client.body(asked), hashlib.sha256(json.dumps([persona, asked["chat_history"]]).encode()).hexdigest()[:8]

    def send(body: bytes, digest: str, due: float) -> None:
        on_sample(client.send(body, due).model_copy(update={"start": due - began, "conversation": digest}))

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


def schedule(step: Step, seed: str) -> Iterator[float | None]:
    """Given their number, a Poisson process's arrivals are uniform. Drawing them so makes the rate exact."""
    chance, start = random.Random(seed), 0.0
    for rate, count in step.phases:
        if rate is None:
            yield from [None] * count
        else:
            yield from sorted(start + chance.random() * count / rate for _ in range(count))
            start += count / rate


def nth_conversation(test: LoadTest, number: int) -> dict[str, Any]:
    if test.stress.conversations is None:
        target = test.target
        made = conversation(random.Random(f"{test.seed} {number}"), target.input_tokens)
        return made if target.has_that_window else shortened(made, target.input_tokens)
    supplied = own_conversations(test.stress.conversations, test.seed)
    lap, index = divmod(number, len(supplied))
    # One that has to come round again starts differently, so that no cache has seen it.
    return supplied[index] | ({"memory": _repeat_mark(test, number) + supplied[index]["memory"]} if lap else {})


def _repeat_mark(test: LoadTest, number: int) -> str:
    return f"({test.seed}-{number}) "


@cache
def own_conversations(path: str, seed: str) -> list[dict[str, Any]]:
    conversations = [supplied.without_tools().model_dump(mode="json") for supplied in read_conversations(path)]
    random.Random(seed).shuffle(conversations)
    return conversations
