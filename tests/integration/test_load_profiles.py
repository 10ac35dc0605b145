"""Real Locust against a server whose behaviour is known. No test here holds a time to an upper bound."""

import shutil
import ssl
import subprocess
import sys
from contextlib import suppress

import httpx2
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from testbed.entered import enter
from testbed.minio import free_port
from testbed.slots import serving_slots
from tests.command import ROOT, eventually

pytestmark = pytest.mark.long
STEADY = ["stress=steady", "stress.rate=20", "stress.requests=20"]


def locust(profile, *arguments):
    command = [sys.executable, "-m", "locust", "-f", ROOT / f"load_tests/{profile}.py", "--only-summary", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_a_five_second_stall_shows_in_the_open_loop_tail(modelyard, server):
    server.stall = (20, 5)
    found = modelyard.json(
        "stress", "--url", server.url, *STEADY, "stress.requests=160", "stress.objectives.p90=2", status=1
    )
    assert found["stress"]["percentiles"]["90"] > 3.5
    assert server.most_open > 60, "it kept sending"
    assert len({str(body["messages"]) for body in server.bodies}) == len(server.bodies) == 161


def test_a_stream_is_timed_by_token_and_read_to_its_end(modelyard, server):
    server.seconds, modelyard.environment["MODELYARD_API_KEY"] = 0.5, "marked-key"
    found = modelyard.json("stress", "--url", f"{server.url}/v1", "--stream", *STEADY)["stress"]
    assert 0.1 <= found["first_token"]["percentiles"]["50"] < found["percentiles"]["50"]
    assert found["between_tokens"]["mean"] > 0.05
    server.stream_ends_in = '{"error": {"message": "out of memory"}}'
    assert modelyard.json("stress", "--url", server.url, "--stream", *STEADY, status=1)["stress"]["causes"] == {
        "the stream ended in an error": 20
    }
    server.status = 401
    result = modelyard("stress", "--url", server.url, *STEADY, status=1)
    assert ("20 x HTTP 401" in result.stderr, "marked-key" in result.stdout + result.stderr) == (True, False)
    assert server.keys == {"Bearer marked-key"}


@pytest.mark.parametrize("through_the_gateway", [False, True])
def test_users_each_go_on_with_one_conversation(modelyard, server, tiny_model, monkeypatch, through_the_gateway):
    server.seconds, server.cached_tokens, server.reply = 0.5, 1, lambda _: f"This is reply number {len(server.bodies)}."
    monkeypatch.setenv("MODELYARD_HOME", str(modelyard.home))
    target = [enter(Registry.open(), "chat", tiny_model, server.url)] if through_the_gateway else ["--url", server.url]
    keys = [f"stress.{key}" for key in ("users=3", "max_users=3", "turns=4", "think_seconds=0.2")]
    result = modelyard.json("stress", *target, "stress=conversations", *keys, "stress.objectives.first_token_p95=60")
    found = (result["submissions"][0] if through_the_gateway else result)["stress"]
    figures, inputs = found["conversations"], [body.get("messages") or body["prompt"] for body in server.bodies[-12:]]
    assert (found["requests"], found["failed"], figures["users"], len(figures["first_token_by_turn"])) == (12, 0, 3, 4)
    assert 0.1 <= min(figures["first_token_by_turn"]) < found["percentiles"]["5"] - 0.1
    assert figures["cached_share"] == pytest.approx(4 / sum(figures["input_tokens_by_turn"]), rel=0.3)
    assert sum(any(len(one) < len(other) and one == other[: len(one)] for other in inputs) for one in inputs) == 9


def test_the_first_token_is_the_first_that_a_stream_would_show(server, tiny_model):
    def streamed_for(reply):
        server.reply, body = lambda _: reply, {"bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}
        answer = httpx2.post(f"{url}/models/{name}/chat?timed=true", json=body, trust_env=False, timeout=60)
        return answer.raise_for_status().json()["timing"]["seconds_after_first_token"]

    server.seconds, registry = 2, Registry.open()
    name = enter(registry, "chat", tiny_model, server.url)
    with running_gateway(registry, compose([]).config) as url:
        assert streamed_for(f"<think> {'hm ' * 20}</think> Hello") < streamed_for(f"{'hm ' * 20}Hello") / 4


def test_a_server_behind_tls(modelyard, tmp_path):
    """gevent's patching breaks `ssl` in a process that has already imported it."""
    openssl = shutil.which("openssl") or pytest.skip("openssl is not on PATH")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = ["req", "-x509", "-nodes", "-newkey=rsa:2048", "-subj=/CN=test", "-addext=subjectAltName=IP:127.0.0.1"]
    subprocess.run([openssl, *request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    modelyard.environment["REQUESTS_CA_BUNDLE"] = str(certificate)
    with serving_slots(tls) as server:
        assert modelyard.json("stress", "--url", server.url, *STEADY)["stress"]["failed"] == 0


def test_a_server_that_is_not_there_is_one_message(modelyard):
    assert (
        "Cannot use http://127.0.0.1"
        in modelyard("stress", "--url", f"http://127.0.0.1:{free_port()}", status=1).stderr
    )


@pytest.mark.parametrize(
    ("profile", "settings", "said"),
    [
        ("smoke", "requests=3", "3 requests"),
        ("capacity", "rate=10 max_rate=20 requests=10 step_seconds=1", "capacity: 20 requests a second"),
        ("spike", "rate=10 peak_rate=30 calm_seconds=1 peak_seconds=0.5 after_seconds=2", "spike: worst"),
        (
            "conversations",
            "users=2 max_users=4 turns=2 think_seconds=0.1 allow_identical_replies=true",
            "capacity: 4 users",
        ),
        ("soak", "rate=20 seconds=1 max_drift=null", "drift:"),
    ],
)
def test_each_profile_runs_under_plain_locust(server, profile, settings, said):
    server.seconds = 0.2
    overrides = " ".join(f"stress.{each}" for each in settings.split())
    assert said in locust(profile, "--headless", "-H", server.url, "--settings", overrides).communicate(timeout=120)[0]


def test_the_web_ui_drives_two_workers(server):
    web, port = free_port(), free_port()
    processes = [
        locust(
            "steady",
            "--master",
            "--master-bind-host=127.0.0.1",
            f"--master-bind-port={port}",
            "--web-host=127.0.0.1",
            f"--web-port={web}",
        )
    ]
    processes += [locust("steady", "--worker", f"--master-port={port}") for _ in range(2)]

    def stats():
        with suppress(httpx2.HTTPError):
            return httpx2.get(f"http://127.0.0.1:{web}/stats/requests", trust_env=False).json()
        return {}

    try:
        eventually(lambda: len(stats().get("workers", ())) == 2)
        form = {"user_count": 1, "spawn_rate": 1, "host": server.url, "settings": "stress.rate=20 stress.requests=40"}
        httpx2.post(f"http://127.0.0.1:{web}/swarm", data=form, trust_env=False, timeout=30).raise_for_status()
        eventually(lambda: stats()["stats"][-1]["num_requests"] == 40)
        assert len({str(body["messages"]) for body in server.bodies}) == 41
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("com com com com com com com com", "8 x degenerate reply: repeats itself"),
        ("com com com", "identical_replies is 1, over 0.9"),
        ("<think>", "8 x degenerate reply: only markers"),
        ("I cannot help with that.", "identical_replies is 1, over 0.9"),
    ],
)
def test_another_servers_useless_replies_fail(modelyard, server, reply, cause):
    server.reply = lambda body: reply
    result = modelyard("stress", "--url", server.url, "stress.requests=8", "stress.rounds=1", status=1)
    assert cause in result.stderr
    assert "StressChecker failed" in result.stdout
    assert "succeeded" not in result.stdout + result.stderr
