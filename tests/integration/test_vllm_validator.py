"""Our requests, put to the request validator that ships in vLLM's wheel."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from runner.chat.completions import completion_request
from runner.config.compose import compose
from runner.engine.protocol import CompletionRequest
from runner.runtime.processes import listen
from runner.stages.fidelity import perplexity_request
from tests.command import DATA, eventually

VALIDATOR = Path(sys.executable).with_name("vllm-rs")
FIELDS = set(json.loads((DATA / "vllm/completion-fields-0.35.0.json").read_text()))


@pytest.fixture(scope="module")
def render(smollm):
    if not VALIDATOR.exists():
        pytest.skip("vLLM's validator is not installed: `make test` fetches it on Linux x86-64")
    with listen(0) as free:
        port = free.getsockname()[1]
    command = [VALIDATOR, "render", smollm, "--host=127.0.0.1", f"--port={port}", "--served-model-name=m"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def render(body):
        with suppress(httpx2.ConnectError):
            url = f"http://127.0.0.1:{port}/v1/completions/render"
            return httpx2.post(url, json={"model": "m", **body}, trust_env=False)
        return None

    try:
        eventually(lambda: render({"prompt": [1]}))
        yield render
    finally:
        process.kill()
        process.wait()


def request(*overrides):
    generation = compose(["model.repo=a/b", "generation=chaiverse", *overrides]).config.generation
    return generation, completion_request([1, 2, 3], generation, {"</s>": 2}, True)


@pytest.mark.parametrize(
    "overrides",
    [
        [],
        ["temperature=0"],
        ["top_k=-1", "temperature=2", "presence_penalty=-2", "best_of=64"],
        ["top_p=0.95", "min_p=0.025", "top_k=80", "frequency_penalty=0.4"],
        [r"stopping_words=['\n','####','####\n','You:','</s>','a','b','c']"],
    ],
)
def test_vllm_takes_the_request_and_reads_it_as_meant(render, overrides):
    generation, body = request(*(f"generation.{each}" for each in overrides))
    response = render(body)
    assert response.status_code == 200, response.text
    (rendered,) = response.json()
    assert rendered["token_ids"] == [1, 2, 3]
    read = rendered["sampling_params"]
    assert read["max_tokens"] == 64
    for name in ("temperature", "top_p", "min_p", "presence_penalty", "frequency_penalty"):
        assert read[name] == pytest.approx(getattr(generation, name))
    assert (read["top_k"], read["repetition_penalty"]) == (max(generation.top_k, 0), 1)


def test_every_field_that_a_models_own_defaults_could_fill_is_sent():
    fillable = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty", "max_tokens")
    assert None not in map(request()[1].get, fillable)


def test_the_validator_can_refuse(render):
    assert render(request()[1] | {"top_p": 7}).status_code == 400


def test_every_field_is_one_of_vllms():
    assert request()[1].keys() <= CompletionRequest.model_fields.keys() <= FIELDS


def test_vllm_takes_the_request_for_perplexity(render):
    (rendered,) = render(perplexity_request([1, 2, 3])).json()
    assert rendered["sampling_params"]["prompt_logprobs"] == 0
