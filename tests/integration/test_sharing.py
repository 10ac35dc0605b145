"""Shared adapters and sleep on the CPU engine, through the command line and the gateway."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from runner.storage.location import Location
from testbed import tiny
from tests.command import QUICK, eventually
from tests.uploads import edit_config
from tests.vllm.engines import by_engine, by_transformers, distance

pytestmark = pytest.mark.long
TOKENS = list(range(300, 340))
BRIEF = [*QUICK[:-1], "evaluation=none", "stress.requests=1", "quantization=none"]
REQUEST = {"bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}


def test_adapters_from_a_bucket_share_an_engine_and_outlast_it(modelyard, tiny_model, tmp_path, bucket):
    folders = [tiny.adapter(tiny_model, tmp_path / f"lora{n}", n) for n in range(2)]
    untrained = tiny.adapter(tiny_model, tmp_path / "untrained", 0, init_lora_weights=True)
    tiny.tokenizer().save_pretrained(folders[1])
    edit_config(folders[1], "tokenizer_config.json", eos_token="<|im_end|>")
    site = [f"storage.uri={bucket.uri}", f"storage.endpoint_url={bucket.endpoint_url}", "serving.adapter=shared"]
    models = f"model.repo={folders[0]},{folders[1]},{untrained}"
    *records, refused = modelyard.json("-m", models, *site, *BRIEF, status=1)["submissions"]
    assert "as its base does" in refused["error"]["cause"]
    (engine,) = modelyard.processes("runner.engine")
    assert "with 2 of 64 adapters" in modelyard("status").stdout
    engine.kill()
    psutil.wait_procs([engine], 10)
    assert modelyard("chat", records[1]["submission_id"], "Hello").stdout.strip()
    with httpx2.Client(base_url=records[0]["service"]["url"], trust_env=False, timeout=60) as client:
        assert client.get("/v1/models").status_code == 401
        client.headers = modelyard.key_of(records[0])
        for record in records:
            served = by_engine(client, TOKENS, Location(uri=record["artifact"]["uri"]).name)
            assert distance(served, by_transformers(tiny_model, TOKENS, record["model_repo"])) < 0.001
    unused = [found["uri"] for found in modelyard.json("gc", *site[:2])["artifacts"] if not found["kept_because"]]
    assert unused == [refused["artifact"]["uri"]]
    assert len(modelyard.json("verify")["artifacts"]) == 3


def test_the_gateway_holds_a_request_or_lets_the_next_target_answer(modelyard, tiny_model, write):
    members = [
        {"name": name, "model.repo": str(tiny_model), "overrides": [f"generation.top_k={top_k}", timeout]}
        for name, top_k, timeout in (
            ("sleeps", 1, "serving.idle_timeout=1s"),
            ("stays", 2, "serving.idle_timeout=null"),
            ("also", 3, "serving.idle_timeout=null"),
        )
    ]
    members[0]["overrides"].append("serving.dedicated=true")
    fleet = {"overrides": BRIEF, "submissions": members, "aliases": {"chat": {"sleeps": 1_000_000, "stays": 1}}}
    write("conf/fleet/prod.yaml", json.dumps(fleet))
    ids = {record["name"]: record["submission_id"] for record in modelyard.json("fleet=prod")["submissions"]}

    def fall_asleep():
        eventually(lambda: modelyard("reconcile") and modelyard.record("status", ids["sleeps"])["asleep"])
        assert len(modelyard.processes("runner.engine")) == 1

    with (
        running_gateway(Registry.open(), compose([]).config, Tokens()) as url,
        httpx2.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):

        def served_by(model):
            body = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
            return client.post("/v1/chat/completions", json=body).raise_for_status().json()["model"]

        fall_asleep()
        for _ in range(5):
            battle = client.post("/arena/battles", json=REQUEST).json()["battle_id"]
            revealed = client.post(f"/arena/battles/{battle}/vote", json={"winner": "tie"}).json()
            assert {revealed["left"], revealed["right"]} == {ids["stays"], ids["also"]}
        assert served_by("chat") == ids["stays"]
        eventually(lambda: served_by("chat") == ids["sleeps"])
        fall_asleep()
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(served_by, [ids["sleeps"]] * 8)) == {ids["sleeps"]}
        woke = f'modelyard_wakes_total{{outcome="woke",submission="{ids["sleeps"]}"}} 2.0'
        assert woke in client.get("/metrics").text
