"""Many adapters on one real engine."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import torch

from runner.storage.location import Location
from testbed import tiny
from tests.command import QUICK, eventually
from tests.vllm.engines import SHAPE, by_engine, by_transformers, distance, on_vllm, post
from tests.vllm.test_workstation import server_of

TOKENS = list(range(300, 400))


@pytest.mark.parametrize(("count", "per_batch"), [(3, 2), pytest.param(50, 8, marks=pytest.mark.exhaustive)])
def test_each_adapter_gives_pefts_logprobs_under_load_and_after_a_crash(modelyard, tmp_path, count, per_batch):
    """There are more adapters than fit in a batch, so the engine has to move them in and out."""
    base = tiny.chat_model(tmp_path / "base", **SHAPE)
    folders = [tiny.adapter(base, tmp_path / f"lora{n}", n, r=(4, 8, 16)[n % 3]) for n in range(count)]
    expected = torch.stack([by_transformers(base, TOKENS, folder) for folder in (*folders, None)])
    swept = ["-m", f"model.repo={','.join(map(str, folders))}", "serving.adapter=shared", "quantization=none"]
    brief = [*QUICK[:-1], "stress.requests=1", "evaluation=none", f"serving.adapters_per_batch={per_batch}"]
    records = modelyard.json(*swept, *brief, *on_vllm(), seconds=2400)["submissions"]
    records.sort(key=lambda record: folders.index(tmp_path / record["model_repo"]))
    assert [record["status"] for record in records] == ["deployed"] * count
    (engine,) = modelyard.json("status")["usage"]["engines"]
    assert len(engine["adapters"]) == count
    names = [Location(uri=record["artifact"]["uri"]).name for record in records]

    def check_under_mixed_load(client):
        def check(number):
            # A reply fills the prefix cache, which the same prompt must not meet under another adapter.
            greedy = {"model": names[number], "prompt": TOKENS, "max_tokens": 4, "temperature": 0, "logprobs": 0}
            first = post(client, "/v1/completions", greedy | {"return_token_ids": True})["choices"][0]
            served = by_engine(client, [*TOKENS, first["token_ids"][0]], names[number])
            assert abs(served[-1] - first["logprobs"]["token_logprobs"][0]) < 0.1
            distances = [distance(served[:-1], other) for other in expected]
            assert distances.pop(number) < 0.05
            assert min(distances) > 0.5

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(check, random.Random(0).sample([*range(count)] * 2, 2 * count)))

    with httpx2.Client(
        base_url=records[0]["service"]["url"], headers=modelyard.key_of(records[0]), trust_env=False, timeout=600
    ) as client:
        check_under_mixed_load(client)
        check_that_one_more_gets_its_turn(client, names[:per_batch], names[-1])
        server = server_of(modelyard.home, engine["engine"])
        server.kill()
        eventually(lambda: not server.is_running() or server.status() == "zombie")
        assert len(modelyard.json("reconcile")["actions"]) == count
        eventually(lambda: is_up(client), seconds=600)
        assert client.get("/v1/models").status_code == 401, "each start has a key of its own"
        client.headers = modelyard.key_of(records[0])
        check_under_mixed_load(client)
        for name in (engine["service"], f"lora0-adapter-{'0' * 16}"):
            assert client.post("/v1/completions", json={"model": name, "prompt": TOKENS}).status_code == 404
    assert modelyard("chat", records[-1]["submission_id"], "Hello").stdout.strip()


def check_that_one_more_gets_its_turn(client, busy, other):
    """Each busy adapter has three clients, whose replies end at different times, so it is never without a request."""

    def keep_busy(number):
        body = {
            "model": busy[number % len(busy)],
            "prompt": TOKENS[:8],
            "max_tokens": 20 + 7 * number,
            "ignore_eos": True,
        }
        for _ in range(30):
            if not done.is_set():
                answered.append(post(client, "/v1/completions", body))

    answered, done = [], threading.Event()
    with ThreadPoolExecutor(3 * len(busy)) as pool:
        clients = pool.map(keep_busy, range(3 * len(busy)))
        eventually(lambda: answered)
        before = len(answered)
        post(client, "/v1/completions", {"model": other, "prompt": TOKENS[:8], "max_tokens": 1})
        passed_by = len(answered) - before
        done.set()
        list(clients)
    assert passed_by < 5 * 3 * len(busy)


def is_up(client):
    try:
        return client.get("/health").is_success
    except httpx2.TransportError:
        return False
