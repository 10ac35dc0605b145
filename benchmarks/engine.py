"""The CPU engine beside transformers' `generate`: 1,024 prompt tokens, 8 replies of 64, float32."""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from benchmarks.measure import Target
from runner.engine.completion import Completer
from runner.engine.loading import load
from runner.engine.protocol import CompletionRequest
from testbed import smollm


def run(folder: Path) -> Iterator[Target]:
    source = smollm.download()
    prompt = list(range(1000, 2024))
    engine = Completer(*load(source, classify=False, trust_remote_code=False), max_model_len=2048)
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)

    def ours(tokens: list[int]) -> None:
        request = CompletionRequest(prompt=tokens, n=8, max_tokens=64, top_k=40, ignore_eos=True)
        assert engine.complete(request, threading.Event())["usage"]["completion_tokens"] == 8 * 64

    def theirs(tokens: list[int]) -> None:
        sampling = {"do_sample": True, "top_k": 40, "num_return_sequences": 8}
        replies = model.generate(torch.tensor([tokens]), min_new_tokens=64, max_new_tokens=64, **sampling)
        assert replies.shape == (8, len(tokens) + 64)

    def seconds(label: str, generate: Callable[[list[int]], None]) -> float:
        generate(prompt[-8:])
        started = time.perf_counter()
        generate(prompt)
        took = time.perf_counter() - started
        print(f"{label:<52}{took:8.2f} s", flush=True)
        return took

    ratio = seconds("transformers generate", theirs) / seconds("the engine", ours)
    yield Target("times as fast as generate", ratio, at_least=3)
