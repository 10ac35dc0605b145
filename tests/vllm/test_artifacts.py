"""vLLM loads what the uploader stores, and computes from it what transformers does."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from runner.checkpoint.plain_lora import FAMILIES, MODULES
from runner.planning.swapping import IS_TIED, MODES
from testbed import tiny
from testbed.families import TEXT
from tests.uploads import stored, stored_alone
from tests.vllm.engines import SHAPE, by_transformers, distance, vllm_program

TOKENS = list(range(300, 400))
DENSE = [
    family for family, settings in TEXT.items() if not any(settings[name] for name in settings if "experts" in name)
]
LARGEST_ERROR = {"none": 0.05, "fp8": 0.2, "fp8_block": 0.2, "w4a16": 0.05, "int8": 0.3}
"""As a share of the spread between tokens, which unrelated weights would miss by 1.4 times. In FP8, transformers
also rounds the activations, and vLLM's kernel for a CPU need not. Its int8 sums overflow on a processor without
VNNI, which costs 0.19: with the codes halved, the same case is 0.04 off."""
CASES = [(family, mode) for family in DENSE for mode in ("fp8", "w4a16")]
CASES += [("llama", "fp8_block"), ("phi3", "fp8_block")]  # Phi-3 stores q, k and v as one matrix, and the others apart
CASES += [(family, "int8") for family in ("llama", "phi3")]
CASES += [(family, "none") for family in ("olmoe", "qwen3_next", "llama4_text")]  # quantized experts need AVX-512
SWAPS = [(family, mode) for family in IS_TIED for mode in MODES]
CASES += [case for case in SWAPS if case not in CASES]
SHARED = [*((family, "fp8") for family in FAMILIES), ("llama", "w4a16")]
WIDER = ("global_head_dim", "linear_key_head_dim", "linear_value_head_dim")
IN_ONE_PROCESS_ON_LOOPBACK = {
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}
pytestmark = pytest.mark.xdist_group("artifacts")


def each_of(cases, *usual):
    """Each case is a load of vLLM, so all but the usual ones are left to `make test-all`."""
    assert set(usual) <= set(cases)
    marked = [pytest.param(*case, marks=() if case in usual else pytest.mark.exhaustive) for case in cases]
    return pytest.mark.parametrize(("family", "mode"), marked)


@pytest.fixture(scope="module")
def artifacts(request, tmp_path_factory):
    """Loads only what the chosen tests ask about."""
    python, folder = vllm_program().with_name("python"), tmp_path_factory.mktemp("artifacts")
    alone, shared = set(), set()
    for test in request.session.items:
        if test.module is request.module:
            is_shared = test.function is test_a_shared_adapter_gives_what_peft_does
            (shared if is_shared else alone).add((test.callspec.params["family"], test.callspec.params["mode"]))
    for family, mode in alone | shared:
        settings = TEXT[family] | SHAPE | ({"head_dim": 64} if "head_dim" in TEXT[family] else {})
        settings |= {name: 128 for name in WIDER if name in settings}
        if (family, mode) in SWAPS:  # the other cases keep Llama's head tied
            settings["tie_word_embeddings"] = IS_TIED[family]
        source, artifact = (
            tiny.chat_model(folder / f"{family}-{mode}.source", family, **settings),
            folder / f"{family}-{mode}",
        )
        stored(source, artifact, mode, **({"group_size": 128} if mode == "w4a16" else {}))
        if (family, mode) in SWAPS:
            stored(tiny.chat_model(folder / "other", family, seed=1, **settings), f"{artifact}.other", mode)
        if (family, mode) in shared:
            shutil.copytree(artifact, f"{artifact}-shared")
            trained = tiny.adapter(source, folder / f"{family}-{mode}.lora", 2, use_rslora=True, lora_alpha=4)
            stored_alone(trained, source, f"{artifact}-shared.adapter")
    script = Path(__file__).with_name("score_artifacts.py")
    folders = [folder / "-".join(case) for case in (*alone, *((*case, "shared") for case in shared))]
    environment = os.environ | IN_ONE_PROCESS_ON_LOOPBACK
    subprocess.run(
        [python, script, json.dumps(TOKENS), " ".join(MODULES), *folders], env=environment, check=True, timeout=1800
    )
    return folder


def scored(artifacts, family, mode, ending=""):
    result = json.loads((artifacts / f"{family}-{mode}{ending}.json").read_text())
    if mode == "fp8_block" and "requires AMX" in result.get("error", ""):
        pytest.skip("vLLM's kernels for fp8_block need AMX, which it cannot use here")
    if mode == "w4a16" and "error" in result and "avx512_bf16" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("vLLM has no kernel for w4a16 on this processor, which lacks AVX-512 with bfloat16")
    assert "error" not in result, result["error"]
    return {name: torch.tensor(logprobs) for name, logprobs in result.items()}


@each_of(CASES, ("llama", "fp8"), ("llama", "fp8_block"), ("phi3", "int8"), ("qwen3", "w4a16"), ("olmoe", "none"))
def test_its_logprobs_are_those_of_transformers(artifacts, family, mode):
    served = scored(artifacts, family, mode)["logprobs"]
    assert distance(served, by_transformers(artifacts / f"{family}-{mode}", TOKENS)) < LARGEST_ERROR[mode]


@each_of(SWAPS, ("llama", "fp8"))
def test_a_swap_equals_a_cold_start(artifacts, family, mode):
    served = scored(artifacts, family, mode)
    assert torch.equal(served["back"], served["logprobs"])
    assert (
        distance(served["other"], by_transformers(artifacts / f"{family}-{mode}.other", TOKENS)) < LARGEST_ERROR[mode]
    )


@each_of(SHARED, ("llama", "fp8"))
def test_a_shared_adapter_gives_what_peft_does(artifacts, family, mode):
    """PEFT cannot wrap a quantized model, so the base's own rounding is part of the error."""
    served = scored(artifacts, family, mode, "-shared")["logprobs"]
    base = artifacts / f"{family}-{mode}.source"
    expected = by_transformers(base, TOKENS, artifacts / f"{family}-{mode}.lora")
    assert distance(served, expected) < {"fp8": 0.2, "w4a16": 0.5}[mode]
    assert distance(served, by_transformers(base, TOKENS)) > 0.8
