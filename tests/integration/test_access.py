"""Who gets in by default, and what each token may see and store."""

import os
import socket
import stat
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.registry.stored import stored_config, stored_deployment
from runner.results.race import Entrant, Race
from runner.runtime.home import home
from runner.serving import listening
from runner.serving.access import Tokens
from runner.serving.own_gateway import authorization, private_gateway
from testbed.entered import enter

ASKED = {"bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}
NOBODY = 65534


@pytest.fixture
def registry(tiny_model, server):
    registry = Registry.open()
    for name in "ab":
        enter(registry, name, tiny_model, server.url, "model.repo=./marked/a", "developer_uid=marked-owner")
    return registry


@contextmanager
def gateway(registry, *settings, **tokens):
    with (
        running_gateway(registry, compose(settings).config, Tokens(tokens)) as url,
        httpx2.Client(base_url=url, trust_env=False) as client,
    ):
        yield client


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def test_the_registry_and_what_lies_beside_it_are_for_their_owner_alone():
    def modes():
        return {path.name: stat.S_IMODE(path.stat().st_mode) for path in home().glob("[!.]*")}

    private = {"registry.db": 0o600} | dict.fromkeys(("reports", "jobs", "services", "artifacts"), 0o700)
    Registry.open()
    assert modes() == private
    for name, mode in private.items():
        (home() / name).chmod(mode | 0o044)  # as release 0.2 left them
    Registry.open(create=False)
    assert modes() == private


def test_a_jobs_gateway_answers_only_the_job(registry):
    row = registry.submissions.get("a_v1")
    with private_gateway(row.id, stored_config(row), stored_deployment(row)) as url:
        offers = ({}, authorization())
        answers = [
            httpx2.post(f"{url}/models/a_v1/chat", json=ASKED, headers=offer, trust_env=False) for offer in offers
        ]
    assert [answer.status_code for answer in answers] == [401, 200]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can send a request as another user")
def test_a_gateway_with_no_tokens_answers_no_other_user_of_the_machine(registry):
    with gateway(registry) as client:
        mine = client.get("/submissions/a_v1")
        _, port = mine.extensions["network_stream"].get_extra_info("client_addr")
        for claim in ([], ["--header", f"X-Forwarded-For: 127.0.0.1:{port}"]):
            command = ["curl", "--silent", "--noproxy", "*", *claim, str(mine.url)]
            assert "only the user who started it" in subprocess.check_output(command, user=NOBODY, text=True)
    assert mine.status_code == 200


@pytest.mark.parametrize("ask", [listening.user_at, listening._by_the_processes])
def test_a_connection_is_its_users_only_while_it_is_open(ask):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()) as client:
            ends = client.getsockname(), listener.getsockname()
            assert ask(*ends) == os.geteuid()
        assert ask(*ends) is None


def test_the_chat_token_is_shown_ratings_alone(registry, server):
    entrants = [Entrant.new(name, f"model.repo=./marked/{name}") for name in ("a_v1", "a_v2")]
    undecided = dict.fromkeys(("ended", "votes_to_go", "leader", "winner", "outcome", "fleet_change"))
    start = {"number": 0, "ranking_group": "single", "margin": 10, "started": "2026-01-01T00:00:00+00:00", "votes": 0}
    registry.races.add("sweep", Race(**start, **undecided, entrants=entrants, announced=False))
    server.status = 500
    with gateway(registry, chat="c", admin="a", metrics="m") as client:
        for path in ("/arena/leaderboard", "/ui/leaderboard", "/arena/races", "/ui/races"):
            pages = [client.get(path, headers=bearing(token)).raise_for_status().text for token in "ca"]
            assert [("a_v1" in page, "marked" in page) for page in pages] == [(True, False), (True, True)], path
        for guess in ("search=marked", "owner=marked-owner"):
            assert "a_v1" not in client.get(f"/ui/leaderboard?{guess}", headers=bearing("c")).text
        assert [client.get("/metrics", headers=bearing(token)).status_code for token in "xcam"] == [401, 403, 200, 200]
        failures = [client.post("/models/a_v1/chat", json=ASKED, headers=bearing(token)) for token in "ca"]
        assert [(failure.status_code, "HTTP 500" in failure.text) for failure in failures] == [
            (502, False),
            (502, True),
        ]
        assert client.post("/login", data={"token": "m"}).status_code == 401


def test_a_stream_that_fails_tells_only_an_administrator_why(registry, tiny_model, server):
    name, server.finish_reason = enter(registry, "c", tiny_model, server.url, "generation.best_of=1"), "abort"
    asked = {"model": name, "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    with gateway(registry, chat="c", admin="a") as client:
        streams = [client.post("/v1/chat/completions", json=asked, headers=bearing(token)) for token in "ca"]
    told = [(each.status_code, "engine_failed" in each.text, "stopped before" in each.text) for each in streams]
    assert told == [(200, True, False), (200, True, True)]


def test_battles_keep_only_so_much_text(registry):
    def is_kept(characters):
        history = [{"sender": "You", "message": "x " * 250}] * (characters // 500)
        battle = client.post("/arena/battles", json=ASKED | {"chat_history": history}).raise_for_status()
        return battle.json()["texts_kept_for"] is not None

    with gateway(registry, "arena.keep_texts=true", "arena.texts_mb_per_hour=0.4") as client:
        assert [is_kept(size) for size in (300_000, 150_000, 150_000, 150_000, 500)] == [False, True, True, False, True]
        assert "modelyard_battle_texts_not_kept_total 2.0" in client.get("/metrics").text
    assert (home() / "registry.db").stat().st_size < 10**6


def test_a_session_stays_ended_when_its_token_comes_back(registry):
    def are_signed_in(**tokens):
        with gateway(registry, **tokens) as client:
            return [client.get("/arena/leaderboard", headers={"Cookie": cookie}).is_success for cookie in cookies]

    with gateway(registry, chat="c", admin="a") as client:
        cookies = []
        for token in "ca":
            cookies.append(client.post("/login", data={"token": token}).headers["set-cookie"].partition(";")[0])
            client.cookies.clear()
    with gateway(registry):
        assert are_signed_in(chat="c", admin="a") == [True, True]
    assert are_signed_in(chat="c", admin="rotated") == [True, False]
    assert are_signed_in(chat="c", admin="a") == [True, False]


def test_only_an_administrator_is_shown_a_system_prompt(registry, tiny_model, server):
    name = enter(registry, "c", tiny_model, server.url, "formatter.system_prompt=marked")
    with gateway(registry, chat="c", admin="a") as client:
        answers = [client.post(f"/models/{name}/chat", json=ASKED, headers=bearing(token)) for token in "ca"]
        assert ["marked" in answer.raise_for_status().text for answer in answers] == [False, True]
        assert "Hi" in client.post("/models/a_v1/chat", json=ASKED, headers=bearing("c")).json()["model_input"]
