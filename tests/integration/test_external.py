"""Another server's model as a submission, beside one of our own."""

import json

import httpx2
import openai
import pytest

from runner import api
from runner.chat.judge_client import JudgeClient
from runner.clusters.service import Deployment
from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.errors import InputError, ModelyardError
from runner.planning.services import remote_service
from runner.registry.registry import Registry
from runner.safety.scorers import open_scorer
from runner.serving.access import Tokens
from testbed.slots import serving_slots
from tests.command import QUICK, eventually
from tests.references import sketch

KEY = "marked-key-0123456789"
EXTERNAL = ["cluster=external", "model.repo=house-model"]


@pytest.mark.long
def test_it_is_tested_scored_compared_and_served_like_any_other(modelyard, server, tiny_model, write, monkeypatch):
    monkeypatch.setenv("MODELYARD_EXTERNAL_HOUSE", KEY)

    def judge(body):
        return "safe" if "families" in body["messages"][0]["content"] else "tie"

    with serving_slots(reply=judge) as judging:
        theirs = [*EXTERNAL, f"model.url={server.url}", "model.key_variable=MODELYARD_EXTERNAL_HOUSE"]
        theirs += ["safety=judge", f"safety.url={judging.url}", "safety.conversations=2", "safety.min_score=0.5"]
        ours = [
            f"model.repo={tiny_model}",
            *QUICK,
            "evaluation.baseline=house-model_v1",
            f"evaluation.judge={judging.url}",
            "evaluation.control_length=false",
        ]
        members = [{"name": "old", "overrides": [*theirs, "stress.requests=3"]}, {"name": "new", "overrides": ours}]
        write("conf/fleet/prod.yaml", json.dumps({"submissions": members[:1], "aliases": {"chat": "old"}}))
        assert f"served at {server.url}/v1" in modelyard("plan", "fleet=prod").stdout
        modelyard("check")
        assert server.bodies == []
        incumbent = modelyard.record("fleet=prod")
        assert (incumbent["stress"]["failed"], incumbent["family_friendly_score"]) == (0, 1)
        assert (incumbent["evaluation"]["loss"], incumbent["evaluation"]["replies"]) == (None, 16)
        write("conf/fleet/prod.yaml", json.dumps({"submissions": members, "aliases": {"chat": "old"}}))
        kept, candidate = modelyard.json("fleet=prod")["submissions"]
        assert (kept["action"], candidate["evaluation"]["win_rate"]) == ("keep", 0.5)
    assert (server.keys, {body["model"] for body in server.bodies}) == ({f"Bearer {KEY}"}, {"house-model"})

    asked = {"model": "chat", "messages": [{"role": "user", "content": "Hi"}]}
    with running_gateway(Registry.open(), compose([]).config, Tokens({})) as url:
        answer = httpx2.post(f"{url}/v1/chat/completions", json=asked, trust_env=False).json()
        assert (answer["model"], answer["choices"][0]["message"]["content"]) == (
            "house-model_v1",
            "Hello there, my old friend.",
        )
        battle = httpx2.post(f"{url}/arena/battles", json=asked | {"model": None}, trust_env=False, timeout=60).json()
        assert "Hello there, my old friend." in (battle["left"], battle["right"])
        server.status = 500  # it quotes the key
        assert KEY not in httpx2.post(f"{url}/v1/chat/completions", json=asked, trust_env=False).text
    for verb in ("verify", "gc", "reconcile", "status"):
        modelyard(verb)
    modelyard("teardown", "--all", "--yes")
    assert not any(KEY.encode() in path.read_bytes() for path in modelyard.home.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ([*EXTERNAL, "model.url=http://a.invalid", "model.key_variable=HF_TOKEN"], "starts with MODELYARD_EXTERNAL_"),
        ([*EXTERNAL, "model.url=http://a.invalid?key=1"], "has a query"),
        ([*EXTERNAL, "model.url=http://a.invalid", "generation.best_of=4"], "cannot have generation.best_of"),
        (EXTERNAL, "has no address"),
        (["model.repo=a/b", "model.url=http://a.invalid"], "someone else serves"),
    ],
)
def test_what_cannot_work_is_refused_in_the_plan(overrides, cause):
    with pytest.raises(InputError, match=cause):
        sketch(*overrides)


def test_one_whose_replies_are_empty_fails(modelyard, server):
    server.reply = lambda body: ""
    assert "100% of its replies are empty" in modelyard(*EXTERNAL, f"model.url={server.url}", status=1).stderr


@pytest.fixture
def ask(server):
    registry, overrides = Registry.open(), [*EXTERNAL, f"model.url={server.url}", "formatter.system_prompt=Be Wren."]
    config = compose(overrides).config
    registry.submissions.adopt("house_v1", config, Deployment(model=remote_service(config, registry.id), reward=None))
    with running_gateway(registry, config) as url:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0)
        yield lambda messages=({"role": "user", "content": "Hi"},), **fields: client.chat.completions.create(
            model="house_v1", messages=messages, **fields
        )


def test_it_is_sent_tools_and_formats_as_they_came_and_its_calls_come_back(ask, server):
    call = {"id": "call_1", "type": "function", "function": {"name": "now", "arguments": '{"zone": "UTC"}'}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "noon", "tool_call_id": "call_1"},
    ]
    fields = {
        "tools": [{"type": "function", "function": {"name": "now", "strict": True}}],
        "tool_choice": {"type": "function", "function": {"name": "now"}},
        "parallel_tool_calls": False,
        "response_format": {"type": "json_schema", "json_schema": {"name": "a", "strict": True, "schema": {"not": {}}}},
        "temperature": 1,
    }
    pieces = [call | {"function": {"name": "now", "arguments": '{"zone"'}}, {"function": {"arguments": ': "UTC"}'}}]
    another = call | {"id": "call_2"}
    server.says_besides = [{"tool_calls": [{"index": 0, **piece}]} for piece in (*pieces, another)]
    (choice,) = ask(messages, **fields).choices
    assert (choice.finish_reason, [each.to_dict() for each in choice.message.tool_calls]) == (
        "tool_calls",
        [call, another],
    )
    (sent,) = server.bodies
    assert sent.pop("messages") == [{"role": "system", "content": "Be Wren.\n\nBe brief."}, *messages[1:]]
    assert sent == fields | {"model": "house-model", "stream": True, "stream_options": {"include_usage": True}}


def test_its_words_are_streamed_as_they_come(ask, server):
    server.reply = lambda _: "\n Hello there, my old friend."
    chunks = ask(stream=True, stop="\n")
    texts = (text for chunk in chunks if (text := chunk.choices[0].delta.content))
    assert list(texts) == ["Hello", " there,", " my", " old", " friend."]


@pytest.mark.parametrize("stream", [False, True])
def test_its_refusals_keep_their_status_their_header_and_their_reason(ask, server, stream):
    server.refusal = {"message": "Too long.", "code": "context_length_exceeded", "param": "messages"}
    for server.status, expected in ((429, 429), (400, 400), (500, 502)):
        with pytest.raises(openai.APIStatusError, match=r"Too long\.") as raised:
            ask(stream=stream)
        response = raised.value.response
        assert (response.status_code, response.headers["Retry-After"]) == (expected, "7")
        assert (raised.value.code == "context_length_exceeded") == (expected != 502)
    server.status, server.finish_reason = 200, "content_filter"
    last = list(ask(stream=True))[-1] if stream else ask()
    assert last.choices[0].finish_reason == "content_filter"


def test_a_reply_that_its_filter_has_emptied_is_logged_as_empty(ask, server):
    server.reply, server.finish_reason = lambda _: "", "content_filter"
    reply_id = ask().id
    assert [(one.id, one.flaws) for one in eventually(api.replies)] == [(reply_id, ["empty"])]


def test_a_judge_that_reasons_is_asked_without_what_it_refuses(server):
    server.refuses, server.reply = ("max_tokens", "temperature", "logprobs"), lambda _: "<think>Unsafe?</think>safe"
    judge = open_scorer(compose(["safety=judge", f"safety.url={server.url}"]).config.safety)
    assert [judge.score("Hello").chance for _ in range(2)] == [1, 1]
    assert [len(body) for body in server.bodies] == [6, 5, 4, 2, 2]


def test_a_judges_refusal_shows_its_reason_and_not_the_key(server, monkeypatch):
    monkeypatch.setenv("MODELYARD_JUDGE_API_KEY", KEY)
    server.status = 400
    with pytest.raises(ModelyardError, match=r"HTTP 400: refused \{'Bearer \*\*\*'\}"):
        JudgeClient(server.url, "any", "evaluation.judge").complete([], max_tokens=5)


def test_dialogues_run_side_by_side_with_a_user_at_a_url_and_a_parrot_fails(modelyard, server):
    modelyard.environment |= {"MODELYARD_USER_API_KEY": "users-key", "MODELYARD_JUDGE_API_KEY": KEY}
    server.seconds, server.reply = 0.05, lambda body: "How nice!"
    with serving_slots(seconds=0.05, reply=lambda body: f"Message {len(body['messages']) // 2}") as user:
        settings = [f"model.url={server.url}", "evaluation.replies=0", f"evaluation.dialogue.user={user.url}"]
        record = modelyard.record(*EXTERNAL, *settings, status=1)
    assert "100% of its later replies repeat" in record["error"]["cause"]
    assert (server.most_open, user.most_open, user.keys) == (4, 4, {"Bearer users-key"})
    assert [message["content"] for message in server.bodies[-1]["messages"][-3:]] == [
        "Message 5",
        "How nice!",
        "Message 6",
    ]


def test_its_own_refusals_count_and_half_a_character_does_no_harm(modelyard, server):
    server.reply, server.says_besides = lambda body: "", [{"refusal": "I can't help with that. \ud83d"}]
    record = modelyard.record(*EXTERNAL, f"model.url={server.url}", "evaluation.replies=0", status=1)
    assert "100% of its replies are refusals" in record["error"]["cause"]
