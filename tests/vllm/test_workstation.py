"""cluster=workstation as a user meets it, on real vLLM."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from testbed import tiny
from testbed.fine_tunes import with_a_head_of_its_own
from testbed.smollm import DEMO
from tests.command import QUICK, eventually
from tests.fine_tuned import sweep_checkpoints
from tests.vllm.engines import SHAPE, on_vllm

TOKENS = 48


def server_of(home, service):
    return psutil.Process(int((home / "services" / service / "engine.pid").read_text().split()[0]))


@pytest.mark.parametrize(
    "settings",
    [
        ["quantization=none", "cluster.engine.args=['--dtype=float32']", "evaluation=none", "stress.requests=1"],
        pytest.param(["quantization=fp8", "stress.requests=3"], marks=pytest.mark.exhaustive),  # a CPU emulates it
    ],
    ids=["float32", "fp8"],
)
def test_smollm_ends_deployed_and_leaves_nothing_behind(modelyard, settings):
    command = [*DEMO, *on_vllm(), *settings, "safety=none"]
    record = modelyard.record(*command, seconds=1200)
    name = record["submission_id"]
    assert (record["status"], record["stress"]["failed"]) == ("deployed", 0)
    assert 14 < record["fidelity"]["perplexity"] < 16, "transformers gives 14.6 for the source"
    assert modelyard("chat", name, "What is the capital of France?").stdout.strip()
    assert "/score" in modelyard("logs", name, "--reward").stdout
    assert modelyard.record(*command)["action"] == "keep"
    with running_gateway(Registry.open(), compose(["gateway.request_sampling=true"]).config, Tokens()) as url:

        def reply(question, **fields):
            body = {"model": name, "messages": [{"role": "user", "content": question}], "max_tokens": 16, **fields}
            answered = httpx2.post(f"{url}/v1/chat/completions", json=body, trust_env=False, timeout=300)
            return answered.raise_for_status().json()["choices"][0]["message"]["content"]

        assert reply("What is the capital of France?", temperature=0, stop=" Paris") == "The capital of France is"
        # The reward model prefers a candidate that repeats the message, and two seeds can both have one. An open
        # question at a high temperature leaves them no such candidate in common.
        question = "What did you dream about last night?"
        first, again, other = (reply(question, temperature=1.5, seed=seed) for seed in (1, 1, 100))
        assert first == again != other

    processes = modelyard.processes()
    listening = [link for process in processes for link in process.net_connections() if link.status == "LISTEN"]
    assert {link.laddr.ip.removeprefix("::ffff:") for link in listening} <= {"127.0.0.1", "::1"}
    server = server_of(modelyard.home, record["service"]["name"])
    for worker in server.children(recursive=True):
        worker.suspend()  # so that it cannot notice that its server has gone
    server.kill()
    modelyard("teardown", "--all")
    assert (len(processes) >= 4, modelyard.processes()) == (True, [])


def test_a_failed_start_shows_its_first_cause_and_keeps_its_log(modelyard, tmp_path):
    model = tiny.chat_model(tmp_path / "model", **SHAPE)
    too_large = "cluster.engine.env.VLLM_CPU_KVCACHE_SPACE=100000"
    error = modelyard(f"model.repo={model}", *QUICK, *on_vllm()[:2], too_large, status=1).stderr
    assert "Its first error: ValueError: Available memory" in error
    assert "See root cause above" not in error
    assert "Traceback" in modelyard("logs", "model_v1", "--engine").stdout
    assert modelyard.processes() == []


@pytest.mark.exhaustive
def test_under_load_one_engine_is_told_to_stop_and_one_hangs(modelyard, tmp_path, write):
    model, names = tiny.chat_model(tmp_path / "model", **SHAPE), ("stops", "hangs", "well")
    generation = ["generation.best_of=1", f"generation.max_output_tokens={TOKENS}", "generation.stopping_words=[]"]
    patience = ["cluster.request_timeout=15", "cluster.hang_timeout=10", "stress.timeout=120"]
    fleet = {
        "overrides": [*QUICK[:4], *generation, *on_vllm(), *patience, "serving.dedicated=true"],
        "submissions": [
            {"name": name, "model.repo": str(model), "overrides": [f"generation.top_k={20 + n}"]}
            for n, name in enumerate(names)
        ],
        "aliases": {"chat": dict.fromkeys(names, 1)},
    }
    write("conf/fleet/prod.yaml", json.dumps(fleet))
    records = {record["name"]: record for record in modelyard.json("fleet=prod", seconds=1200)["submissions"]}
    ids = {name: record["submission_id"] for name, record in records.items()}
    servers = {name: server_of(modelyard.home, record["service"]["name"]) for name, record in records.items()}
    answers, done = [], threading.Event()

    def chat(url, user):
        body = {"model": "chat", "messages": [{"role": "user", "content": "Hi"}]}
        while not done.is_set():
            user += 4
            response = httpx2.post(url, json=body | {"user": str(user)}, timeout=120, trust_env=False)
            answers.append((response.status_code, response.json()))

    def the_next_are_served_by(count):
        start = len(answers)
        eventually(lambda: len(answers) >= start + count, seconds=300)
        return {answer.get("model") for _, answer in answers[start : start + count]}

    unlogged = compose(["replies.keep=null"]).config  # so that the manager takes nobody out for the failures
    with running_gateway(Registry.open(), unlogged, Tokens()) as url, ThreadPoolExecutor(4) as pool:
        users = [pool.submit(chat, f"{url}/v1/chat/completions", number) for number in range(4)]
        try:
            assert the_next_are_served_by(30) == set(ids.values())
            servers["stops"].terminate()
            for worker in servers["hangs"].children(recursive=True):  # its /health goes on passing
                worker.suspend()
            eventually(lambda: not servers["stops"].is_running() or servers["stops"].status() == "zombie")
            the_next_are_served_by(8)
            assert the_next_are_served_by(20) == {ids["well"]}
        finally:
            done.set()
        [user.result() for user in users]
    assert {status for status, _ in answers} == {200}
    assert {answer["usage"]["completion_tokens"] for _, answer in answers} == {TOKENS}, "no reply was cut"

    actions = {(action["action"], action["subject"]) for action in modelyard.json("reconcile")["actions"]}
    assert actions == {("recreate", ids["stops"]), ("restart", ids["hangs"])}

    def are_all_ready():
        time.sleep(5)
        modelyard("reconcile")
        return {record["health"] for record in modelyard.json("status")["submissions"]} == {"ready"}

    eventually(are_all_ready, seconds=600)
    assert modelyard("chat", ids["hangs"], "Hello").stdout.strip()
    assert servers["well"].is_running()
    modelyard("teardown", "--all", "--yes")
    assert modelyard.processes() == []


@pytest.mark.exhaustive
def test_the_loss_of_real_fine_tunes_is_transformers_after_a_start_and_after_a_swap(modelyard, smollm, tmp_path):
    base = with_a_head_of_its_own(smollm, tmp_path / "base")
    found = sweep_checkpoints(modelyard, base, tmp_path, *on_vllm(), "batch.max_gpus=1", "serving.warm_swap=true")
    assert [list(record["service"]["seconds"]) for record in found["submissions"]] == [["model_load"], ["swap"]]
