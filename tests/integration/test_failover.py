"""An alias in front of one engine that is well, and one that stops, hangs or dies."""

from contextlib import ExitStack

import httpx2
import openai
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from testbed.entered import enter
from testbed.slots import serving_slots

pytestmark = pytest.mark.long
REQUEST = {"bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}
MESSAGES = [{"role": "user", "content": "Hi"}]
WELL, SICK = "org-well_v1", "org-sick_v1"
FAULTS = {
    "aborts": {"finish_reason": "abort", "reply": lambda body: "Hel"},
    "has no choices": {"finish_reason": None},
    "is dead": {"status": 500},
    "hangs": {"seconds": 600},
}


@pytest.fixture
def gateway(tiny_model, server):
    def gateway(**fault):
        registry, sick = Registry.open(), stack.enter_context(serving_slots(**fault))
        enter(registry, "well", tiny_model, server.url, "generation.best_of=1")
        enter(registry, "sick", tiny_model, sick.url, "generation.best_of=1", "cluster.request_timeout=2")
        registry.fleets.set_aliases("prod", {"chat": {WELL: 1e-9, SICK: 1}})
        url = stack.enter_context(running_gateway(registry, compose([]).config, Tokens()))
        return stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=60)), sick

    with ExitStack() as stack:
        yield gateway


def streamed(client, model):
    official = openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="none", max_retries=0)
    chunks = list(official.chat.completions.create(model=model, messages=MESSAGES, stream=True))
    return chunks[0].model, "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_next_target_answers_and_no_cut_reply_is_served(gateway, fault):
    client, sick = gateway(**FAULTS[fault])
    assert streamed(client, "chat") == (WELL, "Hello there, my old friend.")
    answer = client.post("/models/chat/chat", json=REQUEST).json()
    assert (answer["model_name"], answer["model_output"]) == (WELL, "Hello there, my old friend.")
    assert len(sick.bodies) == (1 if fault == "hangs" else 2), "after a timeout it is passed over"
    failure = 504 if fault == "hangs" else 502
    assert client.post(f"/models/{SICK}/chat", json=REQUEST).status_code == failure
    assert client.post("/arena/battles", json=REQUEST).status_code == failure


def test_a_stream_that_is_aborted_half_way_ends_in_an_error(gateway):
    client, _ = gateway(finish_reason="abort")
    with pytest.raises(openai.APIError, match="stopped before the reply was finished"):
        streamed(client, "chat")


def test_a_blank_reply_is_served_only_when_there_is_nobody_else_to_ask(gateway):
    client, _ = gateway(reply=lambda body: "")
    assert streamed(client, "chat")[0] == client.post("/models/chat/chat", json=REQUEST).json()["model_name"] == WELL
    assert client.post(f"/models/{SICK}/chat", json=REQUEST).json()["model_output"] == ""
