"""How long a client waits for a server that is busy or down, and when it gives up."""

import threading
from contextvars import copy_context
from functools import partial

import httpx2
import pytest

from runner.checkpoint import ranges
from runner.config.testing import JudgeSafety
from runner.errors import ModelyardError
from runner.gateway import safety_job
from runner.runtime import retries
from runner.runtime.clock import interruption
from runner.safety.scorers import Judge

SAFE = httpx2.Response(200, json={"choices": [{"message": {"content": "safe"}}]})
DOWN = httpx2.ConnectError("refused")


def answering(*answers):
    """A client that gets these answers in order, and then the last for ever."""
    left = list(answers)

    def answer(request):
        if isinstance(next_one := left.pop(0) if len(left) > 1 else left[0], Exception):
            raise next_one
        return next_one

    return httpx2.Client(base_url="http://judge/v1", transport=httpx2.MockTransport(answer))


def refuse(headers):
    raise ranges.Refused(503, headers)


def judge(*answers):
    settings = {"kind": "judge", "url": "http://judge", "model": "guard", "instruction": None}
    found = Judge(JudgeSafety(conversations=1, min_score=None, **settings))
    found._client._client = answering(*answers)
    return found


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({}, 1.6, 3.2),
        ({"Retry-After": "0"}, 1.6, 3.2),
        ({"Retry-After": "1"}, 1.6, 3.2),
        ({"Retry-After": "soon"}, 1.6, 3.2),
        ({"Retry-After": "²"}, 1.6, 3.2),
        ({"Retry-After": "40"}, 40, 40),
        ({"Retry-After": "86400"}, 310, 310),
    ],
)
@pytest.mark.parametrize("at_least", [lambda headers: 0, ranges.rate_limit_wait])
def test_a_server_can_lengthen_a_wait_but_not_shorten_it(waits, at_least, headers, least, most):
    with pytest.raises(ranges.Refused):
        retries.with_retries(partial(refuse, headers), lambda error: 7, at_least)
    assert len(waits) == 6
    assert least <= waits[5] <= most


def test_ctrl_c_ends_a_wait_on_a_batchs_thread():
    context, interrupted = copy_context(), threading.Event()
    context.run(interruption.set, interrupted)
    interrupted.set()
    with pytest.raises(KeyboardInterrupt):
        context.run(retries.with_retries, partial(refuse, {}), lambda error: 2)


def test_the_judge_waits_as_long_as_its_rate_limit_says(waits):
    assert judge(httpx2.Response(429, headers={"Retry-After": "45"}), SAFE).score("Hello").chance == 1
    assert waits == [45]


@pytest.mark.parametrize("fault", [*map(httpx2.Response, (408, 429, 503, 529)), DOWN])
def test_a_judge_that_has_answered_is_waited_for_through_nine_failures(waits, fault):
    found = judge(SAFE, *[fault] * 9, SAFE)
    assert [found.score("Hello").chance, found.score("Hello").chance] == [1, 1]
    assert 25 < sum(waits) < 52


@pytest.mark.parametrize(
    ("fault", "cause", "count"),
    [(httpx2.Response(401), "HTTP 401", 0), (DOWN, "ConnectError", 5), (httpx2.Response(503), "HTTP 503", 9)],
)
def test_a_wrong_key_or_address_fails_sooner_than_a_busy_judge(waits, fault, cause, count):
    with pytest.raises(ModelyardError, match=rf"http://judge failed: {cause}\.$"):
        judge(fault).score("Hello")
    assert len(waits) == count


def test_the_safety_job_outlasts_an_engine_that_is_away_for_some_seconds(waits):
    client = answering(*[httpx2.Response(503)] * 2, httpx2.Response(200, json={"model_output": "Hello"}))
    assert safety_job._chat(client, "/chat", {}) == "Hello"
    assert 4 < sum(waits) < 10


def test_the_safety_job_gives_the_engines_last_words(waits):
    with pytest.raises(ModelyardError, match="did not answer: no pod"):
        safety_job._chat(answering(httpx2.Response(503, text="no pod")), "/chat", {})
    assert len(waits) == 2
