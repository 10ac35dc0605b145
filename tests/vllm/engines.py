"""Starts real vLLM, or our own engine, through the back ends that users' runs go through."""

import os
from contextlib import contextmanager
from pathlib import Path

import httpx2
import peft
import pytest
import torch
import transformers

from runner.clusters.local import LocalProcesses
from runner.clusters.service import Service
from runner.clusters.workstation.backend import Workstation
from runner.config.compose import compose
from runner.stages.fidelity import perplexity_request
from runner.storage.location import Location

WINDOW = 256
SHAPE = {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.08}
"""vLLM's attention on a CPU needs heads this wide. The larger weights give each token a likelihood of its own."""


def vllm_program():
    if not (program := os.environ.get("MODELYARD_TEST_VLLM")):
        pytest.skip("MODELYARD_TEST_VLLM does not name a vllm program: `make test-vllm` installs one")
    return Path(program)


def on_vllm():
    """Returns the overrides that choose the tests' vLLM."""
    small_cache = "cluster.engine.env.VLLM_CPU_KVCACHE_SPACE=1"
    return ["cluster=workstation", f"cluster.engine.command=['{vllm_program()}',serve]", small_cache]


@contextmanager
def running(engine, folder, home, task="generate", window=WINDOW):
    """Yields a client. `engine` is "vllm" or "ours"."""
    cluster = compose(on_vllm() if engine == "vllm" else []).config.cluster
    back_end = Workstation(cluster, home) if engine == "vllm" else LocalProcesses(home)
    service = Service(
        name="served",
        registry_id="tests",
        cluster=cluster,
        task=task,
        artifact=Location(uri=f"{folder}/"),
        max_model_len=window,
        trust_remote_code=False,
    )
    try:
        back_end.deploy(service)
        back_end.wait_until_ready(service, print)
        endpoint = back_end.endpoint(service)
        with httpx2.Client(base_url=endpoint.url, headers=endpoint.headers, trust_env=False, timeout=300) as client:
            yield client
    finally:
        back_end.remove(service)


def post(client, route, body):
    response = client.post(route, json={"model": "served", **body})
    assert response.status_code == 200, response.text
    return response.json()


@torch.inference_mode()
def by_transformers(folder, tokens, adapter=None):
    """Returns the log-probability of each token after the first."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    model = peft.PeftModel.from_pretrained(model, adapter) if adapter else model
    logprobs = model(torch.tensor([tokens])).logits[0, :-1].log_softmax(dim=-1)
    return logprobs.gather(1, torch.tensor(tokens[1:])[:, None])[:, 0]


def distance(served, expected):
    """As a share of the spread between tokens. Unrelated weights are 1.4 apart."""
    return float((served - expected).square().mean().sqrt() / expected.std())


def by_engine(client, tokens, model="served"):
    scored = post(client, "/v1/completions", perplexity_request(tokens) | {"model": model})["choices"][0][
        "prompt_logprobs"
    ]
    return torch.tensor([scores[str(token)]["logprob"] for token, scores in zip(tokens[1:], scored[1:], strict=True)])
