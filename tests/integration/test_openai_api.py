"""What the gateway does with each field of OpenAI's chat request."""

import json
from contextlib import ExitStack

import httpx2
import openai
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from testbed.entered import enter
from testbed.slots import serving_slots
from tests.command import eventually

A, B = "org-a_v1", "org-b_v1"
HI = [{"role": "user", "content": "Hi"}]
REPLY = "Hello there, my old friend."
TOOL = {"type": "function", "function": {"name": "get_time", "description": "Now.", "parameters": {"type": "object"}}}


@pytest.fixture
def registry(tiny_model, server):
    registry = Registry.open()
    enter(registry, "a", tiny_model, server.url, "generation=chaiverse", "generation.top_k=7")
    enter(registry, "b", tiny_model, server.url, "generation=chaiverse", "generation.best_of=1", "formatter=pygmalion")
    return registry


@pytest.fixture
def gateway(registry):
    def gateway(*overrides):
        url = stack.enter_context(running_gateway(registry, compose(overrides).config))
        return stack.enter_context(httpx2.Client(base_url=f"{url}/v1", trust_env=False, timeout=60))

    with ExitStack() as stack:
        yield gateway


def ask(client, model=A, messages=HI, **fields):
    return client.post("/chat/completions", json={"model": model, "messages": messages, **fields})


def not_applied(response):
    assert response.status_code == 200, response.text
    return set(filter(None, response.headers.get("Modelyard-Not-Applied", "").split(", ")))


def texts(response):
    """Returns each choice's text, from a whole reply or a stream."""
    if "json" in response.headers["content-type"]:
        return [choice["message"]["content"] for choice in response.json()["choices"]]
    *chunks, done = (line.removeprefix("data: ") for line in response.text.strip().split("\n\n"))
    assert done == "[DONE]"
    by_index = {}
    for choice in (choice for chunk in chunks for choice in json.loads(chunk)["choices"]):
        by_index[choice["index"]] = by_index.get(choice["index"], "") + choice["delta"].get("content", "")
    return list(by_index.values())


def sent_text(server, tiny_model):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(tiny_model).decode(server.bodies[-1]["prompt"])


@pytest.mark.parametrize("stream", [False, True])
def test_stop_seed_and_n_are_honoured(gateway, server, stream):
    client = gateway()
    for model in (A, B):
        for stop in (" old", ["1", "2", "3", "4", "", " old"]):
            response = ask(client, model, stop=stop, seed=5, stream=stream)
            assert (texts(response), not_applied(response)) == (["Hello there, my"], set())
            assert server.bodies[-1]["seed"] == 5
    assert texts(ask(client, B, stream=stream)) == [REPLY]
    server.reply = lambda body: f"Seed {body['seed']}."
    assert texts(ask(client, B, n=3, seed=0, stream=stream)) == ["Seed 0.", "Seed 64.", "Seed 128."]
    assert ask(client, B, n=3, seed=0).json()["usage"]["completion_tokens"] == 6


@pytest.mark.parametrize("stream", [False, True])
def test_the_submissions_sampling_wins_and_the_header_says_so(gateway, server, stream):
    response = ask(gateway(), temperature=3, top_k=7, top_p=0.5, stream=stream)
    assert not_applied(response) == {"temperature", "top_p"}
    assert [server.bodies[-1][key] for key in ("temperature", "top_p", "n")] == [1, 1, 8]


def test_a_site_can_let_the_requests_sampling_win(gateway, server):
    client = gateway("gateway.request_sampling=true")
    response = ask(client, temperature=0, top_p=0.5, min_p=0.1, frequency_penalty=1, stream=True)
    assert not_applied(response) == set()
    keys = ("temperature", "top_p", "min_p", "frequency_penalty", "top_k", "n", "stream")
    assert [server.bodies[-1][key] for key in keys] == [0, 0.5, 0.1, 1, 7, 1, True]
    ask(client)
    assert server.bodies[-1]["temperature"] == 1
    refused = ask(client, temperature=5)
    assert (refused.status_code, refused.json()["error"]["param"]) == (422, "temperature")


def test_no_field_of_the_official_client_is_dropped_in_silence(gateway):
    fields = set(openai.types.chat.completion_create_params.CompletionCreateParamsStreaming.__annotations__)
    honoured = {"model", "messages", "stream", "stream_options", "user", "n", "stop", "seed"}
    honoured |= {"safety_identifier", "prompt_cache_key", "logprobs", "parallel_tool_calls", "response_format"}
    values = {"tools": [TOOL], "max_tokens": 5000, "max_completion_tokens": 5000, "top_logprobs": 2}
    client, refused = gateway(), set()
    for field in sorted(fields - honoured):
        response = ask(client, **{field: values.get(field, 0.25)})
        if response.status_code == 422:
            refused.add(response.json()["error"]["param"])
        else:
            assert not_applied(response) == {field}
    assert refused == {"tools", "tool_choice", "functions", "function_call", "modalities"}


def test_the_header_is_bounded_and_holds_only_plain_characters(gateway):
    client = gateway()
    assert not_applied(ask(client, **{"a\r\nb: é": 1})) == {"a%0D%0Ab%3A%20%C3%A9"}
    assert "and 950 more" in not_applied(ask(client, **{f"field{n}": 1 for n in range(1000)}))


@pytest.mark.parametrize("stream", [False, True])
def test_the_header_says_when_the_conversation_did_not_fit(gateway, stream):
    long = [{"role": "user", "content": "Tell me more. " * 2000}]
    assert not_applied(ask(gateway(), B, long, stream=stream)) == {"messages.beyond_window"}


def test_the_header_is_about_the_member_that_answered(gateway, registry, tiny_model):
    with serving_slots(status=500) as broken:
        other = enter(registry, "c", tiny_model, broken.url, "generation.temperature=0.5")
        registry.fleets.set_aliases("prod", {"chat": {other: 10**6, A: 1}})
        response = ask(gateway(), "chat", temperature=1)
        assert (len(broken.bodies), response.json()["model"], not_applied(response)) == (1, A, set())


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_the_requests_stop_empties_is_no_failure(gateway, registry, tiny_model, server, stream):
    with serving_slots(reply=lambda _: "Indeed.") as spare:
        other = enter(registry, "c", tiny_model, spare.url)
        registry.fleets.set_aliases("prod", {"chat": {B: 10**6, other: 1}})
        client = gateway()
        assert texts(ask(client, "chat", stop="Hello", stream=stream)) == [""]
        server.reply = lambda _: ""
        assert texts(ask(client, "chat", stop="Hello", stream=stream)) == ["Indeed."]


def test_the_parts_of_a_message_do_not_run_together(gateway, server, tiny_model):
    ask(gateway(), A, [{"role": "user", "content": [{"type": "text", "text": text} for text in ("12", "34")]}])
    assert "12\n34" in sent_text(server, tiny_model)


def test_a_request_shaped_as_open_webuis(gateway, server, tiny_model):
    call = {"id": "call_1", "type": "function", "function": {"name": "get_time", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "What time is it?", "cache_control": {}}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "12:30"},
        {"role": "assistant", "content": "Half past twelve."},
        {"role": "user", "content": "Thanks"},
    ]
    fields = {"stream": True, "stream_options": {"include_usage": True}, "tools": [TOOL], "tool_choice": "none"}
    response = ask(gateway(), A, messages, **fields)
    assert texts(response) == [REPLY]
    assert not_applied(response) == {"messages.tool_calls", "messages.content.cache_control"}
    sent = sent_text(server, tiny_model)
    assert sent.index("What time") < sent.index("12:30") < sent.index("Half past") < sent.index("Thanks")


def test_a_request_shaped_as_sillytaverns(gateway, server, tiny_model):
    messages = [
        {"role": "system", "content": "Write Wren's next reply."},
        {"role": "system", "content": "Wren bakes bread. " * 900},
        {"role": "system", "content": "[Start a new Chat]"},
        {"role": "assistant", "name": "Wren", "content": "Welcome."},
        {"role": "user", "name": "Ann", "content": "Rye, please."},
        {"role": "user", "name": "Bo", "content": "And rolls."},
        {"role": "system", "content": "Answer in French."},
    ]
    fields = {"temperature": 1, "max_tokens": 300, "stream": True, "presence_penalty": 0, "frequency_penalty": 0}
    fields |= {"top_p": 1, "stop": ["\nAnn:", "\nBo:"], "logit_bias": {}, "seed": -1, "n": 2}
    client = gateway()
    response = ask(client, B, messages, **fields)
    assert [text[:26] for text in texts(response)] == [REPLY[:26]] * 2
    assert not_applied(response) == {"max_tokens", "messages.beyond_window"}
    assert sent_text(server, tiny_model).endswith("Ann: Rye, please.\nBo: And rolls.\nSystem: Answer in French.\nWren:")
    assert min(body["seed"] for body in server.bodies) > 1000
    assert "messages.name" in not_applied(ask(client, A, messages, **fields))


def test_a_retired_model_is_not_found_and_not_asked_for_again(gateway, registry):
    registry.fleets.set_aliases("prod", {"chat": {B: 1}})
    client, sent = gateway(), []
    transport = httpx2.Client(trust_env=False, event_hooks={"request": [sent.append]})
    official = openai.OpenAI(base_url=str(client.base_url), api_key="any", http_client=transport)
    assert [model.id for model in official.models.list()] == ["chat", A, B]
    registry.submissions.set_status(B, "inactive", "a test")
    eventually(lambda: [model.id for model in official.models.list()] == [A])
    playground, examples = (client.get(client.base_url.join(path)).text for path in ("/ui/chat?model=chat", "/docs"))
    assert "chat has no deployed member" in playground
    assert f"/models/{A}/chat" in examples
    for model in (B, "chat", "nobody"):
        sent.clear()
        with pytest.raises(openai.NotFoundError) as raised:
            official.chat.completions.create(model=model, messages=HI)
        assert (raised.value.code, raised.value.param, len(sent)) == ("model_not_found", "model", 1)


def test_each_refusal_has_openais_form(gateway):
    client = gateway("gateway.max_body_bytes=2000")
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    for fields, expected, words in [
        ({"messages": image}, (422, "invalid_value", "messages"), "only text"),
        ({"messages": [{"role": "user"}]}, (422, "invalid_value", "messages.0.content"), "no content"),
        ({"messages": [{"role": "assistant"}]}, (422, "invalid_value", "messages"), "any content"),
        ({"n": 9}, (422, "invalid_value", "n"), "8"),
        ({"tools": [TOOL]}, (422, "unsupported_parameter", "tools"), "cannot call tools"),
        ({"tools": [TOOL, TOOL]}, (422, "invalid_value", "tools"), "same name"),
        ({"tools": [TOOL["function"]]}, (422, "invalid_value", "tools"), '"type": "function"'),
        ({"tool_choice": "required"}, (422, "invalid_value", "tool_choice"), "no `tools`"),
        ({"functions": [TOOL["function"]]}, (422, "unsupported_parameter", "functions"), "as `tools`"),
        ({"response_format": {"type": "json_schema"}}, (422, "invalid_value", "response_format"), "`schema`"),
        ({"user": "x" * 2000}, (413, "request_too_large", None), "larger"),
    ]:
        response = ask(client, **fields)
        error = response.json()["error"]
        assert (response.status_code, error["code"], error["param"]) == expected
        assert words in error["message"]
    unknown = client.post("/responses", json={})
    assert (unknown.status_code, "/v1/chat/completions" in unknown.json()["error"]["message"]) == (404, True)
