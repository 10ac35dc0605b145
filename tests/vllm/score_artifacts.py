"""score_artifacts.py TOKENS MODULES FOLDER...: runs in vLLM's environment, and writes FOLDER.json for each artifact.

If there is a FOLDER.adapter, that is applied. If there is a FOLDER.other, the engine also swaps to that and back.
Most of a server's start goes on imports. This imports once, and loads each artifact in a fork.
"""

import json
import os
import sys
import traceback
from pathlib import Path

import torch

if (apart := Path(sys.prefix, "apart")).exists():
    sys.path.append(str(apart))
    for operator in ("nms", "qnms"):  # this torchvision's operators need CUDA's torch, and text uses none
        torch.library.define(f"torchvision::{operator}", "(Tensor boxes, Tensor scores, float overlap) -> Tensor")

import vllm
import vllm.v1.worker.gpu_model_runner
from vllm.lora.request import LoRARequest


def score(folder, tokens):
    (architecture,) = json.loads(Path(folder, "config.json").read_text())["architectures"]
    # Given the class, vLLM starts no process to inspect it.
    vllm.ModelRegistry.register_model(architecture, vllm.ModelRegistry.models[architecture].load_model_cls())
    adapter = LoRARequest("adapter", 1, f"{folder}.adapter") if Path(f"{folder}.adapter").exists() else None
    slots = {"enable_lora": True, "max_lora_rank": 64, "lora_target_modules": sys.argv[2].split()} if adapter else {}
    engine = vllm.LLM(folder, max_model_len=256, enforce_eager=True, distributed_executor_backend="uni", **slots)

    def logprobs():
        sampling = vllm.SamplingParams(max_tokens=1, prompt_logprobs=0)
        (output,) = engine.generate({"prompt_token_ids": tokens}, sampling, lora_request=adapter)
        return [scores[token].logprob for token, scores in zip(tokens[1:], output.prompt_logprobs[1:], strict=True)]

    def after_a_swap(path):
        engine.collective_rpc("reset_weights")
        engine.collective_rpc("reload_weights", kwargs={"weights_path": path})
        engine.reset_prefix_cache()
        return logprobs()

    result = {"logprobs": logprobs()}
    if Path(f"{folder}.other").exists():
        result |= {"other": after_a_swap(f"{folder}.other"), "back": after_a_swap(folder)}
    return result


if __name__ == "__main__":
    for folder in sys.argv[3:]:
        if child := os.fork():
            os.waitpid(child, 0)
            continue
        try:
            result = score(folder, json.loads(sys.argv[1]))
        except Exception:
            result = {"error": traceback.format_exc()}
        Path(f"{folder}.json").write_text(json.dumps(result))
        os._exit(0)
