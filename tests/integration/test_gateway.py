"""The real gateway, in front of engines whose behaviour is set."""

import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import openai
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runner import api
from runner.api.testing import _ask
from runner.chat.completions import Trimmer, read_candidates
from runner.config.compose import compose
from runner.dashboard.admin_routes import MOST_RUNS
from runner.dashboard.server import running_gateway
from runner.errors import ModelyardError
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from runner.serving.routing import ranked
from testbed.entered import enter
from testbed.minio import free_port
from testbed.slots import serving_slots
from tests.command import eventually

REQUEST = {"bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}
MESSAGES = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
A, B = "org-a_v1", "org-b_v1"


@pytest.fixture
def registry(tiny_model, server):
    registry = Registry.open()
    enter(registry, "a", tiny_model, server.url, "generation=chaiverse", "generation.top_k=7")
    enter(registry, "b", tiny_model, server.url, "generation.best_of=1", "generation.stopping_words=[old]")
    return registry


@pytest.fixture
def gateway(registry):
    def gateway(*overrides, **tokens):
        url = stack.enter_context(running_gateway(registry, compose(overrides).config, Tokens(tokens)))
        return stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=60))

    with ExitStack() as stack:
        yield gateway


def test_the_official_client(gateway, server):
    client = openai.OpenAI(base_url=f"{gateway(chat='c', admin='a').base_url}/v1", api_key="c", max_retries=0)
    assert [model.id for model in client.models.list()] == [A, B]
    whole = client.chat.completions.create(model=A, messages=MESSAGES, temperature=0, max_tokens=5)
    assert (whole.model, whole.choices[0].message.content) == (A, "Hello there, my old friend.")
    assert [server.bodies[0][key] for key in ("top_k", "temperature", "n", "max_tokens")] == [7, 1, 8, 5]
    # B stops at "old", so an "o" waits for what follows it.
    for model, pieces in ((A, ["Hello there, my old friend."]), (B, ["Hell", "o there,", " my"])):
        chunks = list(
            client.chat.completions.create(
                model=model, messages=MESSAGES, stream=True, stream_options={"include_usage": True}
            )
        )
        assert [c.choices[0].delta.content for c in chunks if c.choices and c.choices[0].delta.content] == pieces
        assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.prompt_tokens) == (
            "stop",
            whole.usage.prompt_tokens,
        )
    with pytest.raises(openai.NotFoundError, match="no submission or alias"):
        client.chat.completions.create(model="nobody", messages=MESSAGES, stream=True)
    server.stream_ends_in = '{"error": {}}'
    with pytest.raises(openai.APIError, match="broke off"):
        server.reply = lambda _: "No stopping word."
        list(client.chat.completions.create(model=B, messages=MESSAGES, stream=True))


@given(
    pieces=st.lists(st.text("ab \n", max_size=3), max_size=8),
    words=st.lists(st.text("ab\n", min_size=1, max_size=3), max_size=3),
)
@settings(max_examples=500)
def test_a_stream_is_cut_where_the_whole_reply_is(pieces, words):
    trimmer = Trimmer(words)
    streamed = "".join(map(trimmer.add, pieces)) + trimmer.add("", last=True)
    assert streamed == read_candidates({"choices": [{"text": "".join(pieces)}]}, words)[0].text


@pytest.mark.long
def test_schemathesis_finds_no_5xx(gateway, registry):
    client = gateway()
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    seen = Counter()
    for operation in (result.ok() for result in schema.get_all_operations()):
        strategies = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @settings(max_examples=40, suppress_health_check=list(HealthCheck))
        @given(case=st.one_of(strategies), known=st.booleans())
        def check(case, known):
            if known and "/submissions/" not in case.path and "submission_id" in (case.path_parameters or {}):
                case.path_parameters["submission_id"] = A
            if known and isinstance(case.body, dict) and "model" in case.body:
                case.body["model"] = B
            status = case.call(base_url=str(client.base_url)).status_code
            seen[status] += 1
            assert status < 500

        check()
    assert min(seen[200], seen[404], seen[422]) > 20


def test_each_refusal_has_its_status_and_a_message(gateway, registry):
    client = gateway("gateway.max_body_bytes=2000")
    registry.submissions.set_status(B, "inactive", "a test")
    json = {"Content-Type": "application/json"}
    for status, name, options in [
        (404, "nobody", {"json": REQUEST}),
        (409, B, {"json": REQUEST}),
        (422, A, {"json": {"bot_name": 3}}),
        (422, A, {"content": b"{\xff", "headers": json}),
        (422, A, {"content": b"[" * 1900, "headers": json}),
        (413, A, {"json": REQUEST | {"memory": "x" * 2000}}),
        (413, A, {"content": iter([b" " * 1500] * 3), "headers": json}),
        (403, A, {"json": REQUEST, "headers": {"Origin": "https://example.com"}}),
        (403, A, {"json": REQUEST, "headers": {"Sec-Fetch-Site": "same-site"}}),
        (403, A, {"json": REQUEST, "headers": {"Host": "rebound.example.com"}}),
    ]:
        response = client.post(f"/models/{name}/chat", **options)
        assert (response.status_code, bool(response.json()["detail"])) == (status, True)


def test_every_route_needs_its_token(gateway):
    client = gateway(chat="c", admin="a", metrics="m")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            url = re.sub(r"\{\w+\}", "x", path)
            found = [
                client.request(method, url, json={}, headers={"Authorization": f"Bearer {t}"}).status_code
                for t in "xca"
            ]
            expected = (
                [200]
                if path == "/health"
                else [401, 403]
                if path.startswith(("/submissions", "/aliases", "/metrics"))
                else [401]
            )
            assert found[: len(expected)] == expected
            assert not {401, 403} & set(found[len(expected) :])
            as_a_scraper = client.request(method, url, json={}, headers={"Authorization": "Bearer m"})
            assert as_a_scraper.status_code == (200 if path in ("/health", "/metrics") else 401)
    assert (
        client.post(f"/models/{A}/chat?trial=true", json=REQUEST, headers={"Authorization": "Bearer c"}).status_code
        == 403
    )
    assert client.post(f"/playground/{A}", json=REQUEST, headers={"Authorization": "Bearer m"}).status_code == 401
    assert [client.get(path).status_code for path in ("/", "/ui/gpus", f"/ui/submissions/{A}/report")] == [303] * 3


def test_no_other_address_without_tokens(modelyard):
    assert "without tokens" in modelyard("serve", "--host=0.0.0.0", status=2).stderr


@pytest.mark.long
def test_a_slow_model_is_bounded_cancelled_and_hurts_no_other(gateway, registry, tiny_model):
    with serving_slots(seconds=600) as slow, ThreadPoolExecutor(3) as pool:
        name = enter(registry, "slow", tiny_model, slow.url, "cluster.request_timeout=4")
        client = gateway("gateway.max_running=2", "gateway.max_waiting=1")
        with pytest.raises(httpx2.ReadTimeout):
            client.post(f"/models/{name}/chat", json=REQUEST, timeout=1)
        eventually(lambda: f'status="499",submission="{name}"' in client.get("/metrics").text and not slow.open)
        held = [pool.submit(client.post, f"/models/{name}/chat", json=REQUEST) for _ in range(3)]
        eventually(lambda: f'modelyard_open_requests{{submission="{name}"}} 3.0' in client.get("/metrics").text)
        assert [client.post(f"/models/{each}/chat", json=REQUEST).status_code for each in (name, A)] == [429, 200]
        assert [each.result().status_code for each in held] == [504] * 3


def test_an_alias_is_weighted_and_sticky():
    def served(weights):
        return [ranked("chat", str(user), weights)[0] for user in range(5000)]

    before, after = served({"old": 90, "new": 10}), served({"old": 50, "new": 50})
    assert (before.count("new"), after.count("new")) == pytest.approx((500, 2500), rel=0.1)
    assert ("new", "old") not in set(zip(before, after, strict=True))


def test_an_alias_spreads_users_who_give_no_name(gateway, registry):
    registry.fleets.set_aliases("prod", {"chat": {A: 1, B: 1}})
    client = gateway()

    def served(*later, **named):
        histories = ([{"sender": "You", "message": text} for text in (f"Hi {n}", *later)] for n in range(12))
        bodies = (REQUEST | named | {"chat_history": history} for history in histories)
        return [client.post("/models/chat/chat", json=body).json()["model_name"] for body in bodies]

    assert set(served()) == {A, B}
    assert served("And then?") == served()
    assert len(set(served(user_name="Bo"))) == 1


def test_a_load_test_has_its_own_timeout(gateway, registry, tiny_model, server):
    name = enter(registry, "hasty", tiny_model, server.url, "cluster.request_timeout=0.1", "stress.timeout=0.1")
    client, server.seconds = gateway(), 0.5
    assert [client.post(f"/models/{name}/chat?trial={trial}", json=REQUEST).status_code for trial in (0, 1)] == [
        504,
        200,
    ]


def test_an_alias_passes_over_what_is_failing_or_dead(gateway, registry, tiny_model):
    dead = enter(registry, "dead", tiny_model, f"http://127.0.0.1:{free_port()}")
    gone = enter(registry, "gone", tiny_model, None)
    registry.fleets.set_aliases("prod", {"chat": {A: 1, B: 1, dead: 1, gone: 1}})
    client = gateway()

    def served():
        return {client.post(f"/models/chat/chat?user={user}", json=REQUEST).json()["model_name"] for user in range(15)}

    assert served() == {A, B}
    registry.submissions.update(B, health="failing")
    eventually(lambda: served() == {A})


def test_a_battle_is_anonymous_within_its_group_and_has_one_vote(gateway, registry, tiny_model, server):
    enter(registry, "apart", tiny_model, server.url, "ranking_group=other")
    client = gateway("arena.min_battles=0")
    assert client.post("/arena/battles?ranking_group=other", json=REQUEST).status_code == 409
    for _ in range(12):
        response = client.post("/arena/battles", json=REQUEST)
        assert "org-" not in response.text + str(response.headers)
        battle = response.json()
        url, winner = f"/arena/battles/{battle['battle_id']}/vote", "left" if "friend" in battle["left"] else "right"
        with ThreadPoolExecutor(2) as pool:
            votes = list(pool.map(lambda _: client.post(url, json={"winner": winner}), range(2)))  # noqa: B023
        assert sorted(vote.status_code for vote in votes) == [200, 409]
    rows = {row["submission_id"]: row for row in client.get("/arena/leaderboard").json()["rows"]}
    assert [(rows[name]["num_battles"], rows[name]["num_wins"]) for name in (A, B)] == [(12, 12), (12, 0)]


@pytest.mark.parametrize("answer", [httpx2.Response(502, text="<html>"), httpx2.ReadError("reset")])
def test_chat_explains_what_an_ingress_does(answer):
    def ingress(request):
        if isinstance(answer, Exception):
            raise answer
        return answer

    with pytest.raises(ModelyardError, match=r"The gateway (failed with HTTP 502|gave no answer: reset)"):
        _ask(httpx2.Client(transport=httpx2.MockTransport(ingress)), "http://127.0.0.1/", {})


def test_a_long_stress_timeout_does_not_lengthen_the_deadline_for_users(gateway, registry, tiny_model, server):
    name = enter(registry, "hasty", tiny_model, server.url, "cluster.request_timeout=0.1", "stress.timeout=60")
    client, server.seconds = gateway(), 0.5
    assert client.post(f"/models/{name}/chat", json=REQUEST).status_code == 504


def test_a_run_that_fails_to_start_loses_no_slot(gateway, monkeypatch):
    def cannot_start(thread):
        if thread.name.endswith("(_run)"):
            raise RuntimeError("can't start new thread")
        start(thread)

    def refuse(*_, **__):
        raise ModelyardError("It got a slot.", "")

    client, start = gateway(), threading.Thread.start
    monkeypatch.setattr(api, "resubmit", refuse)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", cannot_start)
        for _ in range(MOST_RUNS + 1):
            assert client.post(f"/submissions/{A}/resubmit", headers={"Connection": "close"}).status_code == 500
    assert "It got a slot." in client.post(f"/submissions/{A}/resubmit").text


@pytest.mark.parametrize("form", [{"messages": MESSAGES}, {"conversations": [{"from": "human", "value": "Hi"}]}])
def test_the_chat_route_and_a_battle_take_every_form_of_conversation(gateway, form):
    client = gateway()
    assert "user\nHi<|im_end|>" in client.post(f"/models/{A}/chat", json=form).json()["model_input"]
    battle = client.post("/arena/battles", json=form).json()
    assert {battle["left"], battle["right"]} == {"Hello there, my old friend.", "Hello there, my"}
