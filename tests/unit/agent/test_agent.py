"""The agent before a scripted engine, which can go wrong in the ways that a real one seldom does."""

import asyncio
import hashlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from fastapi.testclient import TestClient

from runner.agent.fetching import fetch_adapter
from runner.agent.middleware import Agent
from runner.agent.settings import WEIGHTS_ROUTE, Settings
from runner.clusters.service import SharedAdapter
from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.serving.listening import listening
from runner.storage.location import Location
from testbed.entered import enter

A, B, C = (f"{letter}-{letter * 16}" for letter in "abc")


class Scripted:
    def __init__(self):
        self.tensors, self.adapters, self.loads = {"embedding": A, "head": A}, {}, []
        self.skips, self.drifts, self.cache_empties, self.seconds = {}, 0, True, 0
        self.loads_instead = {}
        self.asked = threading.Event()

    def app(self):
        app = FastAPI()
        app.get("/health")(lambda: {})
        app.get("/v1/models")(lambda: {"data": [{"root": f"/store/{A}/"}]})
        app.post("/pause")(lambda: {})
        app.post("/resume")(lambda: {})
        app.post("/reset_prefix_cache")(lambda: {"success": self.cache_empties})

        @app.post("/v1/completions")
        async def complete(body: dict):
            before = self.tensors["head"]
            self.asked.set()
            await asyncio.sleep(self.seconds)
            logprob = -1 - self.drifts * len(self.loads)
            scores = [{token: {"logprob": logprob}} for token in body.get("prompt", ())]
            if body["model"] != "loaded":
                weights = Path(self.adapters[body["model"]], "adapter_model.safetensors").read_text()
                return {"from": weights, "choices": [{"index": 0, "text": weights}]}
            return {"from": [before, self.tensors["head"]], "choices": [{"prompt_logprobs": scores}]}

        @app.post("/weight_checker")
        def check(body: dict):
            if body["action"] == "reset":
                self.tensors = dict.fromkeys(self.tensors, "0")
            return {"checksums": self.tensors}

        @app.post("/collective_rpc")
        def reload(body: dict):
            self.loads.append(name := Path(body["kwargs"]["weights_path"]).name)
            self.tensors |= {
                tensor: self.loads_instead.get(name, name) for tensor in self.tensors if self.skips.get(name) != tensor
            }

        @app.post("/v1/load_lora_adapter")
        def load(body: dict):
            self.loads.append(body["lora_name"])
            if body["lora_name"] in self.adapters:
                return JSONResponse({}, 400)
            self.adapters[body["lora_name"]] = body["lora_path"]
            return {}

        @app.post("/v1/unload_lora_adapter")
        def unload(body: dict):
            del self.adapters[body["lora_name"]]

        app.add_middleware(Agent)
        return app


@pytest.fixture
def engine():
    return Scripted()


def client_for(engine, folder, monkeypatch, adapters):
    for name, value in Settings("loaded", f"{folder}/store/", adapters, 2, f"{folder}/kept").environment().items():
        monkeypatch.setenv(name, value)
    return TestClient(engine.app())


@pytest.fixture
def swapping(engine, tmp_path, monkeypatch):
    with client_for(engine, tmp_path, monkeypatch, 0) as client:
        yield client


@pytest.fixture
def sharing(engine, tmp_path, monkeypatch):
    for name in (A, B, C):
        (folder := tmp_path / "store" / name).mkdir(parents=True)
        files = dict.fromkeys(["adapter_config.json", "adapter_model.safetensors"], name)
        recorded = {file: {"sha256": hashlib.sha256(name.encode()).hexdigest()} for file in files}
        for file, text in (files | {"modelyard-manifest.json": json.dumps({"files": recorded})}).items():
            (folder / file).write_text(text)
    with client_for(engine, tmp_path, monkeypatch, 2) as client:
        yield client


def ask(client, model):
    return client.post("/v1/completions", json={"model": model})


def swap(client, wanted, instead_of):
    return client.post(WEIGHTS_ROUTE, json={"model": wanted, "instead_of": instead_of}).json()


def test_only_the_weights_that_are_held_answer(swapping, engine):
    assert (ask(swapping, A).status_code, ask(swapping, B).status_code) == (200, 404)
    assert swap(swapping, B, A) == {"weights": B, "problem": None}
    assert (ask(swapping, A).status_code, ask(swapping, B).json()["from"]) == (404, [B, B])
    assert swap(swapping, C, A)["weights"] == B, "a request that comes late changes nothing"
    assert swap(swapping, C, B)["weights"] == C
    assert engine.loads == [A, B, C], "only the first swap is rehearsed"


def test_a_swap_waits_for_the_requests_that_are_open(swapping, engine):
    engine.seconds = 0.5
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(ask, swapping, A)
        assert engine.asked.wait(60)
        swap(swapping, B, A)
    assert slow.result().json()["from"] == [A, A]


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ({"skips": {A: "head"}}, "loading head again does not give what the start gave"),
        ({"skips": {B: "head"}}, "head was not loaded"),
        ({"loads_instead": {B: A}}, "the same weights as before"),
        ({"drifts": 0.01}, "answer differently"),
        ({"cache_empties": False}, "could not be emptied"),
    ],
)
def test_after_a_doubtful_swap_it_answers_for_nothing(swapping, engine, fault, problem):
    vars(engine).update(fault)
    assert problem in swap(swapping, B, A)["problem"]
    assert [ask(swapping, name).status_code for name in (A, B, "loaded")] == [503] * 3
    assert swapping.get("/health").status_code == 503


def test_an_adapter_is_loaded_once_and_the_longest_idle_makes_room(sharing, engine, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert {answer.json()["from"] for answer in pool.map(ask, [sharing] * 8, [A] * 8)} == {A}
    assert [ask(sharing, name).json()["from"] for name in (B, A, C, B)] == [B, A, C, B]
    assert engine.loads == [A, B, C, B]
    assert {path.name for path in (tmp_path / "kept").iterdir()} == engine.adapters.keys() == {B, C}


def test_an_adapter_that_has_a_request_is_not_unloaded(sharing, engine):
    engine.seconds, names = 0.05, [A, B, C] * 20
    with ThreadPoolExecutor(6) as pool:
        assert [answer.json()["from"] for answer in pool.map(ask, [sharing] * 60, names)] == names


def test_a_damaged_adapter_is_an_error_until_it_is_mended(sharing, tmp_path):
    weights = tmp_path / "store" / A / "adapter_model.safetensors"
    weights.write_text(B)
    assert "is damaged" in ask(sharing, A).json()["error"]["message"]
    weights.write_text(A)
    assert ask(sharing, A).json()["from"] == A


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("/v1/completions", {}, 400),
        ("/v1/completions", [], 400),
        ("/v1/completions", {"model": "the-services-name"}, 404),
        ("/v1/completions", {"model": f"../store/{A}"}, 404),
        ("/v1/completions", {"model": f"d-{'d' * 16}"}, 404),
        ("/v1/load_lora_adapter", {"lora_name": A, "lora_path": "/elsewhere"}, 403),
        ("/collective_rpc", {}, 403),
        (WEIGHTS_ROUTE, {"model": B, "instead_of": A}, 403),
    ],
)
def test_nothing_else_reaches_the_base_or_changes_the_engine(sharing, engine, route, body, status):
    assert (sharing.post(route, json=body).status_code, engine.loads) == (status, [])


@pytest.mark.parametrize(("seconds_held", "status"), [(60, 200), (0.1, 503)])
def test_the_fetch_of_an_adapter_is_held_as_a_wake_is(sharing, engine, tiny_model, monkeypatch, seconds_held, status):
    """The fetch takes longer than the whole deadline."""

    def slowly(*arguments):
        time.sleep(3)
        fetch_adapter(*arguments)

    def ask_for_it(url):
        registry, adapter = Registry.open(), SharedAdapter(artifact=Location(uri=f"{link}/"))
        name = enter(registry, "lora", tiny_model, url, "cluster.request_timeout=2", adapter=adapter)
        with running_gateway(registry, compose([f"gateway.wake_timeout={seconds_held}"]).config) as gateway:
            body = {"model": name, "prompt": "Hi"}
            return httpx2.post(f"{gateway}/v1/completions", json=body, trust_env=False, timeout=60)

    (link := tiny_model.with_name(f"{seconds_held}") / A).parent.mkdir()
    link.symlink_to(tiny_model)
    monkeypatch.setattr("runner.agent.adapters.fetch_adapter", slowly)
    with listening(engine.app()) as url:
        answer = ask_for_it(url)
    assert answer.status_code == status
    assert (A if status == 200 else "still loading the adapter") in answer.text
