"""Opt-in: MODELYARD_TEST_VLLM_URL=http://host:8000 puts our requests to a running vLLM."""

import os

import httpx2
import pytest

from runner.chat.completions import completion_request, read_candidates
from runner.config.compose import compose
from runner.stages.fidelity import perplexity_request

URL = os.environ.get("MODELYARD_TEST_VLLM_URL")
pytestmark = pytest.mark.skipif(not URL, reason="MODELYARD_TEST_VLLM_URL does not name a running vLLM")
TOKENS = list(range(300, 330))


def complete(body):
    model = httpx2.get(f"{URL}/v1/models").json()["data"][0]["id"]
    return httpx2.post(f"{URL}/v1/completions", json={"model": model, **body}, timeout=120).raise_for_status().json()


def test_kaniwaras_request_gives_eight_scored_candidates():
    generation = compose(["submission=kaniwara"]).config.generation
    candidates = read_candidates(complete(completion_request(TOKENS, generation, {}, True)), generation.stopping_words)
    assert len(candidates) == 8
    assert all(each.mean_logprob <= 0 and "\n" not in each.text for each in candidates)


def test_the_prompt_is_scored_token_by_token():
    scored = complete(perplexity_request(TOKENS))["choices"][0]["prompt_logprobs"]
    assert all(found[str(token)]["logprob"] <= 0 for token, found in zip(TOKENS[1:], scored[1:], strict=True))
