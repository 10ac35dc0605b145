"""Every mode's size, time and fidelity on SmolLM2-135M-Instruct."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Target, modelyard, result_of
from load_tests.role_play import conversation
from testbed import smollm

GPTQ = """quant_stage:
  quant_modifiers:
    GPTQModifier:
      ignore: [lm_head]
      config_groups:
        group_0:
          targets: [Linear]
          weights: {num_bits: 4, type: int, symmetric: true, strategy: group, group_size: 64}
"""


def run(folder: Path) -> Iterator[Target]:
    source = smollm.download()
    chance = random.Random(0)
    (folder / "chats.jsonl").write_text("\n".join(json.dumps(conversation(chance, 128)) for _ in range(32)))
    (folder / "gptq.yaml").write_text(GPTQ)
    data = f"quantization.calibration={{conversations:'{folder / 'chats.jsonl'}',samples:16,tokens:128}}"
    modes: dict[str, list[str]] = {name: [] for name in ("none", "fp8", "fp8_block", "w4a16")}
    modes |= {"w4a16_opt": [data], "w4a16_tuned": [data, "quantization.iterations=10"]}
    modes |= {"recipe": [data, f"quantization.file={folder / 'gptq.yaml'}"]}
    shared = ["submission=demo", f"model.repo={source}", "reward=likelihood", "safety=none", "stress.requests=1"]
    for mode, own in modes.items():
        (record,) = result_of(modelyard(*shared, f"quantization={mode}", *own))["submissions"]
        result_of(modelyard("teardown", "--all"))
        fidelity, size, seconds = record["fidelity"], record["artifact"]["bytes"] / 1e6, record["stages"][0]["seconds"]
        print(f"{mode:<14}{size:6.0f} MB{seconds:8.1f} s   perplexity {fidelity['perplexity']:.2f}", flush=True)
        if mode != "none":
            yield Target(
                f"{mode}, perplexity over the source's",
                fidelity["perplexity_ratio"],
                at_most=2 if own or "w4" in mode else 1.1,
            )
