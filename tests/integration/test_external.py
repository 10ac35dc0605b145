"""Another server's model as a submission, beside one of our own."""

import json

import httpx2
import pytest

from runner.config.compose import compose
from runner.errors import InputError
from runner.gateway.access import Tokens
from runner.gateway.server import running_gateway
from runner.registry.registry import Registry
from testbed.slots import serving_slots
from tests.command import QUICK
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
        battle = httpx2.post(f"{url}/arena/battles", json=asked, trust_env=False, timeout=60).json()
        assert "Hello there, my old friend." in (battle["left"], battle["right"])
        server.status = 500  # it quotes the key
        assert KEY not in httpx2.post(f"{url}/v1/chat/completions", json=asked, trust_env=False).text
    for verb in ("verify", "gc", "reconcile", "status"):
        modelyard(verb)
    modelyard("teardown", "--all")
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
