"""Whole replies, calls, JSON and text completions: the `openai` client, the gateway, and our engine in this process."""

import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pydantic
import pytest
import torch
import transformers
from openai.lib.streaming.chat import ChatCompletionStreamState

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.engine.completion import Completer
from runner.engine.lifetime import Activity
from runner.engine.loading import load
from runner.engine.server import create_app
from runner.registry.registry import Registry
from runner.serving.listening import listening
from testbed import scripted
from testbed.entered import enter
from testbed.slots import serving_slots
from tests.command import eventually
from tests.unit.chat.templates import CHATML, WITH_TOOLS, tokenizer_for

HI = [{"role": "user", "content": "Hi"}]
CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Rome"]}}, "required": ["city"]}
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": CITY}}
NOW = {"type": "function", "function": {"name": "now"}}
CALL = '<tool_call>\n{{"name": "weather", "arguments": {{"city": "{}"}}}}\n</tool_call>'.format
LINES = ["Tips:\n", *(f"{number}. Rest.\n" for number in range(90)), "Bye."]


@pytest.fixture
def client(stack):
    url = stack.enter_context(running_gateway(Registry.open(), compose([]).config))
    return stack.enter_context(openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0))


@pytest.fixture
def serve(stack):
    def serve(folder, *overrides, name="a"):
        app = create_app(Completer(*load(folder, False, False), 2048), name, Activity())
        return enter(Registry.open(), name, folder, stack.enter_context(listening(app)), *overrides)

    return serve


@pytest.fixture
def saying(tmp_path):
    """Makes a model that says these tokens, whatever it is asked."""

    def saying(*tokens, template=WITH_TOOLS):
        tokenizer = tokenizer_for(template, [token for token in tokens if len(token) > 1])
        return scripted.save(tmp_path / "model", tokenizer, [[None, *tokens, "<|im_end|>"]])

    return saying


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def ask(request, client):
    def ask(model, messages=HI, **fields):
        if not request.param:
            return client.chat.completions.create(model=model, messages=messages, **fields).choices[0]
        state = ChatCompletionStreamState()
        for chunk in client.chat.completions.create(model=model, messages=messages, stream=True, **fields):
            state.handle_chunk(chunk)
        return state.current_completion_snapshot.choices[0]

    return ask


def calls(choice):
    return [(call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls or ()]


def post(client, route, **body):
    return httpx2.post(str(client.base_url.join(route)), json=body, trust_env=False, timeout=60)


def test_a_reply_of_many_lines_arrives_whole(serve, saying, ask):
    model = serve(saying(*LINES))
    whole, short = ask(model), ask(model, max_tokens=3)
    assert (whole.message.content, whole.finish_reason) == ("".join(LINES), "stop")
    assert (short.message.content, short.finish_reason) == ("Tips:\n0. Rest.\n1. Rest.", "length")


def test_one_candidate_is_written_and_each_field_of_openais_schema_is_there(serve, saying, client):
    fields = {"model": serve(saying(*LINES)), "messages": HI, "max_tokens": 5}
    whole = post(client, "chat/completions", **fields).json()
    assert whole["usage"]["completion_tokens"] == 5
    assert (whole["choices"][0]["logprobs"], whole["choices"][0]["message"]["refusal"]) == (None, None)
    streamed = post(client, "chat/completions", **fields, stream=True, stream_options={"include_usage": True})
    *chunks, last = (json.loads(line[6:]) for line in streamed.text.split("\n\n") if line.startswith("data: {"))
    assert [(chunk["usage"], chunk["choices"][0]["logprobs"]) for chunk in chunks] == [(None, None)] * 7
    all_but_the_last_token = {"cached_tokens": whole["usage"]["prompt_tokens"] - 1}
    assert last["usage"] == whole["usage"] | {"prompt_tokens_details": all_but_the_last_token}


def test_sampling_is_the_submissions_then_the_requests_then_the_checkpoints(tiny_model, tmp_path, server, client):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    own = {"temperature": 0.6, "top_p": 0.9, "top_k": 20, "repetition_penalty": 1.1, "max_new_tokens": 700}
    (folder / "generation_config.json").write_text(json.dumps(own))
    model = enter(Registry.open(), "a", folder, server.url, "generation.top_p=0.5")
    keys = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty", "max_tokens", "n")
    post(client, "chat/completions", model=model, messages=HI)
    asked = post(client, "chat/completions", model=model, messages=HI, temperature=0, top_p=1, max_tokens=900)
    sent = [[body[key] for key in keys] for body in server.bodies]
    assert sent == [[0.6, 0.5, 20, 0, 1.1, 700, 1], [0, 0.5, 20, 0, 1.1, 900, 1]]
    assert asked.headers["Modelyard-Not-Applied"] == "top_p"
    assert server.bodies[0]["seed"] != server.bodies[1]["seed"], "or replicas would draw the same numbers"


def test_a_checkpoints_repetition_penalty_gives_transformers_reply(tiny_model, tmp_path, serve, client):
    folder, replies = shutil.copytree(tiny_model, tmp_path / "model"), []
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    asked = tokenizer.apply_chat_template(HI, add_generation_prompt=True, return_tensors="pt")
    (folder / "generation_config.json").write_text(json.dumps({"repetition_penalty": 1.5}))
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    for name, penalty in (("own", {}), ("set", {"repetition_penalty": 1.0})):
        model = serve(folder, *(f"generation.{key}={value}" for key, value in penalty.items()), name=name)
        reply = client.chat.completions.create(model=model, messages=HI, temperature=0, max_tokens=80)
        tokens = reference.generate(**asked, do_sample=False, max_new_tokens=80, **penalty)[0, -80:]
        replies.append(reply.choices[0].message.content)
        assert replies[-1] == tokenizer.decode(tokens).strip()
    assert replies[0] != replies[1]


def test_what_cannot_fit_is_refused_as_openai_does(tiny_model, server, ask):
    model = enter(Registry.open(), "a", tiny_model, server.url)
    with pytest.raises(openai.BadRequestError) as raised:
        ask(model, [{"role": "system", "content": "Obey. " * 2000}, *HI])
    assert (raised.value.code, raised.value.param, server.bodies) == ("context_length_exceeded", "messages", [])


@pytest.mark.parametrize("preset", ["default", "chaiverse"])
def test_calls_come_back_as_calls(serve, saying, ask, preset):
    folder = saying("Wait.\n", CALL("Oslo"), f"\n{CALL('Paris')}")
    model = serve(folder, f"generation={preset}")
    both = ask(model, tools=[WEATHER])
    assert (both.message.content, both.finish_reason) == ("Wait.", "tool_calls")
    assert calls(both) == [("weather", {"city": "Oslo"}), ("weather", {"city": "Paris"})]
    assert calls(ask(model, tools=[WEATHER], parallel_tool_calls=False)) == calls(both)[:1]
    anywhere = WEATHER | {"function": {"name": "weather", "parameters": {"type": "object"}}}
    assert calls(ask(model, tools=[NOW, anywhere], tool_choice="required")) == calls(both)
    cut_short = ask(model, tools=[WEATHER], max_tokens=3)
    assert (calls(cut_short), cut_short.finish_reason) == ([], "length")


def test_a_call_of_no_tool_is_an_error_unless_it_ran_out_of_tokens(serve, saying, ask):
    model = serve(saying('<tool_call>{"name": "wea', 'k", oops'))
    cut_short = ask(model, tools=[WEATHER], max_tokens=1)
    assert (cut_short.message.content or None, calls(cut_short), cut_short.finish_reason) == (None, [], "length")
    with pytest.raises(openai.InternalServerError, match="cannot be read"):
        ask(model, tools=[WEATHER])


def test_a_forced_call_fits_its_tool(serve, saying, ask):
    model = serve(saying("Hello"))
    assert ask(model, tools=[WEATHER, NOW]).message.content == "Hello"
    named = ask(model, tools=[WEATHER, NOW], tool_choice={"type": "function", "function": {"name": "now"}})
    assert (calls(named), named.finish_reason, named.message.content or None) == ([("now", {})], "tool_calls", None)
    required = calls(ask(model, tools=[WEATHER], tool_choice="required", seed=1))
    assert {(name, arguments["city"] in ("Oslo", "Rome")) for name, arguments in required} == {("weather", True)}


@pytest.mark.parametrize(("city", "strict"), [("Paris", True), ('"Oslo', False)])
def test_a_call_that_is_broken_or_breaks_a_strict_tool_is_written_again(serve, saying, ask, city, strict):
    tool = WEATHER | {"function": WEATHER["function"] | {"strict": strict}}
    written = calls(ask(serve(saying(CALL(city), CALL("Rome"))), tools=[NOW, tool]))
    assert [(name, arguments["city"] in ("Oslo", "Rome")) for name, arguments in written] == [("weather", True)] * 2


def test_json_fits_whatever_the_model_would_rather_say(serve, saying, client, ask):
    class Place(pydantic.BaseModel):
        wet: bool

    class Trip(pydantic.BaseModel):
        place: Place

    thinking = WITH_TOOLS + "{% if add_generation_prompt %}<think>\n{% endif %}"
    model = serve(saying("Musing", "</think>", "Hello", template=thinking), "generation=chaiverse")
    assert client.chat.completions.parse(model=model, messages=HI, response_format=Trip).choices[0].message.parsed.place
    tags = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"const": {"a": "<thinking>b"}}}}
    for tools in ({}, {"tools": [WEATHER]}):
        assert json.loads(ask(model, response_format=tags, **tools).message.content) == {"a": "<thinking>b"}
    assert ask(model, response_format={"type": "json_object"}, max_tokens=1).message.content.startswith("{")
    with pytest.raises(openai.UnprocessableEntityError, match="uniqueItems"):
        ask(model, response_format={"type": "json_schema", "json_schema": {"schema": {"uniqueItems": True}}})


def test_json_that_an_engine_did_not_hold_to_its_schema_is_an_error(tiny_model, server, ask):
    server.reply = lambda _: '{"city": "Paris"}'
    with pytest.raises(openai.APIError, match="does not fit the schema"):
        form = {"type": "json_schema", "json_schema": {"name": "a", "schema": CITY}}
        ask(enter(Registry.open(), "a", tiny_model, server.url), response_format=form)


def test_a_replys_logprobs_are_its_own_tokens_without_the_reasoning(serve, saying, ask):
    model = serve(saying("<think>", "Musing", "</think>", "Hello", " friend", template=CHATML))
    tokens = ask(model, logprobs=True, top_logprobs=2).logprobs.content
    assert [(each.token, bytes(each.bytes), len(each.top_logprobs)) for each in tokens] == [
        ("Hello", b"Hello", 2),
        (" friend", b" friend", 2),
    ]
    assert all(each.logprob == each.top_logprobs[0].logprob > each.top_logprobs[1].logprob for each in tokens)


@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_text_is_scored_and_continued_as_transformers_does_it(tiny_model, serve, client):
    model, prompts = serve(tiny_model, "formatter.system_prompt=Unseen."), ["The old harbour is", "Why"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    reference = transformers.AutoModelForCausalLM.from_pretrained(tiny_model, dtype=torch.float32)
    scored = client.completions.create(model=model, prompt=prompts, echo=True, logprobs=1, max_tokens=0)
    for prompt, choice in zip(prompts, scored.choices, strict=True):
        tokens = tokenizer(prompt, return_tensors="pt").input_ids
        expected = reference(tokens).logits[0, :-1].log_softmax(-1).gather(1, tokens[0, 1:, None])[:, 0].tolist()
        assert (choice.text, choice.logprobs.token_logprobs[0]) == (prompt, None)
        assert choice.logprobs.token_logprobs[1:] == pytest.approx(expected, abs=1e-4)
    greedy = {"model": model, "prompt": tokens[0].tolist(), "temperature": 0, "max_tokens": 70, "logprobs": 0}
    (whole,) = client.completions.create(**greedy).choices
    assert whole.text == tokenizer.decode(reference.generate(tokens, do_sample=False, max_new_tokens=70)[0, -70:])
    assert "".join(whole.logprobs.tokens) == whole.text
    assert [
        chunk.choices[0].text for chunk in client.completions.create(**greedy, stream=True)
    ] == whole.logprobs.tokens
    assert client.completions.create(model=model, prompt="Why").usage.completion_tokens == 16
    for prompt, status in (("Why " * 3000, 400), ([10**6], 422)):
        assert post(client, "completions", model=model, prompt=prompt).status_code == status


def test_a_reply_may_take_longer_than_the_timeout_while_it_is_written(tiny_model, server, ask):
    server.reply, server.seconds = lambda _: " ".join(["word"] * 1000), 1.2
    model = enter(Registry.open(), "a", tiny_model, server.url, "cluster.request_timeout=0.6")
    assert len(ask(model).message.content.split()) == 1000


@pytest.mark.parametrize(("first", "reply"), [([], "One two"), (["<think>", "Musing", "</think>"], "One two three")])
def test_a_test_stops_a_reply_unless_the_model_reasons(serve, saying, client, first, reply):
    route = f"/models/{serve(saying(*first, 'One', ' two', ' three'))}/chat?test_tokens=2"
    too_long = [{"role": "user", "content": "Go on. " * 999}]
    assert post(client, route, messages=too_long).json()["model_output"] == reply


@pytest.mark.parametrize("fault", ["tokenizer", "queue", "tools"])
def test_the_next_member_answers_for_one_that_cannot(tiny_model, saying, server, stack, tmp_path, fault):
    registry, slow = Registry.open(), stack.enter_context(serving_slots(seconds=6000))
    first = enter(registry, "first", tmp_path if fault == "tokenizer" else tiny_model, slow.url)
    second = enter(registry, "second", saying("Hello"), server.url)
    registry.fleets.set_aliases("prod", {"chat": {first: 1, second: 1e-9}})
    site = compose(["gateway.max_running=1", "gateway.max_waiting=0"]).config
    url = stack.enter_context(running_gateway(registry, site)) + "/v1/chat/completions"
    body = {"model": "chat", "messages": HI, "tools": [NOW] if fault == "tools" else None}
    if fault == "queue":
        stack.enter_context(ThreadPoolExecutor(1)).submit(httpx2.post, url, json=body, trust_env=False, timeout=1)
        eventually(lambda: slow.open)
    assert httpx2.post(url, json=body, trust_env=False, timeout=60).json()["model"] == second


def test_a_battle_keeps_to_its_alias_and_its_limit(tiny_model, server, client):
    registry = Registry.open()
    a, b, unpromoted = (enter(registry, name, tiny_model, server.url) for name in "abc")
    registry.fleets.set_aliases("prod", {"chat": {a: 9, b: 1, unpromoted: 0}, "alone": {a: 1}})
    for _ in range(8):
        assert post(client, "/arena/battles", model="chat", messages=HI, max_tokens=5).status_code == 200
    assert {(body["model"], body["max_tokens"]) for body in server.bodies} == {("a", 5), ("b", 5)}
    refused = [{"model": "alone"}, {"model": "gpt-4"}, {"tools": [NOW]}, {"max_tokens": 0}]
    assert [post(client, "/arena/battles", messages=HI, **each).status_code for each in refused] == [409, 404, 422, 422]
    post(client, f"/models/{a}/chat", messages=HI, max_tokens=7)
    assert server.bodies[-1]["max_tokens"] == 7


def test_a_battle_passes_over_a_model_that_fails_and_knows_its_voter(tiny_model, server, client, stack):
    registry, broken = Registry.open(), stack.enter_context(serving_slots(status=500))
    for name, engine in (("a", server), ("b", server), ("broken", broken)):
        enter(registry, name, tiny_model, engine.url)
    for _ in range(20):
        battle = post(client, "/arena/battles?user=Ann", messages=HI).json()
        assert post(client, f"/arena/battles/{battle['battle_id']}/vote", winner="tie").status_code == 200
    assert (len(broken.bodies), registry.votes.remove_voter("ann")) == (1, 20)


@pytest.mark.parametrize("field", ["user", "safety_identifier", "prompt_cache_key"])
def test_each_name_for_a_user_keeps_them_on_one_member(tiny_model, server, client, field):
    registry = Registry.open()
    registry.fleets.set_aliases("prod", {"chat": {enter(registry, name, tiny_model, server.url): 1 for name in "ab"}})

    def served(user, text):
        messages = [{"role": "user", "content": text}]
        return client.chat.completions.create(model="chat", messages=messages, **{field: user}).model

    assert len({served("ann", f"Hi {number}") for number in range(10)}) == 1
    assert len({served(f"user {number}", "Hi") for number in range(10)}) == 2


def test_many_failures_are_a_few_lines_of_the_log(tiny_model, server, client, caplog, monkeypatch):
    monkeypatch.setattr("runner.serving.dispatch._SECONDS_BETWEEN_LINES", 1)
    model, server.status = enter(Registry.open(), "a", tiny_model, server.url), 500
    with caplog.at_level(logging.WARNING, "runner.gateway"):
        for _ in range(20):
            with pytest.raises(openai.InternalServerError):
                client.chat.completions.create(model=model, messages=HI)
        eventually(lambda: sum(int(line.split()[0].replace("A", "1")) for line in caplog.messages) == 20)
    assert caplog.messages[0].startswith(f"A request to {model} failed with HTTP 502. a answered HTTP 500")
    assert len(caplog.messages) < 10
