"""Whether an adapter is one that an engine can hold beside its base, and the form in which it is then stored."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import architecture
from runner.checkpoint.tensors import StoredTensor
from runner.units import some_of

FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "gemma2", "gemma3_text", "phi3")
"""A test shows for each of these that vLLM applies an adapter as PEFT does."""
RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)
"""vLLM's slots for adapters come in these ranks."""
MODULES = tuple(f"{name}_proj" for name in ("q", "k", "v", "qkv", "o", "gate", "up", "gate_up", "down"))
LINEAR = re.compile(rf"model\.layers\.\d+\.(self_attn|mlp)\.({'|'.join(MODULES)})\.weight")


def why_it_is_not_plain(checkpoint: Checkpoint) -> str | None:
    """vLLM refuses some of these. Others it passes over in silence, and then answers from the wrong weights."""
    changes = checkpoint.changes
    if checkpoint.config["model_type"] not in FAMILIES:
        return f"sharing has not been shown to be right for {architecture(checkpoint.config)}"
    if checkpoint.merged_by_peft:
        return "it is not plain LoRA, and only PEFT can apply it"
    if whole := [*checkpoint.added, *(name for name, change in changes.items() if change.replacement)]:
        return f"it replaces {some_of(dict.fromkeys(whole))}, and vLLM can only add to a layer"
    if others := [name for name in changes if not LINEAR.fullmatch(name)]:
        return f"it changes {some_of(others)}, which vLLM would leave as the base has it"
    if any(change.magnitude for change in changes.values()):
        return "it is DoRA, which vLLM refuses"
    if len({(change.a and change.a.shape[0], change.scale) for change in changes.values()}) != 1:
        return "its layers differ in rank or alpha, which not every vLLM release reads"
    if rank_of(checkpoint) > RANKS[-1]:
        return f"its rank is over vLLM's limit of {RANKS[-1]}"
    return None


def rank_of(checkpoint: Checkpoint) -> int:
    return max(change.a.shape[0] for change in checkpoint.changes.values() if change.a)


def stored_tensors(checkpoint: Checkpoint) -> Iterator[StoredTensor]:
    """Yields the adapter's tensors under the names that PEFT would have given them, whatever wrapped the model."""
    for name, change in checkpoint.changes.items():
        assert change.a and change.b
        for part, tensor in (("A", change.a), ("B", change.b)):
            yield replace(tensor, name=f"base_model.model.{name.removesuffix('.weight')}.lora_{part}.weight")


def stored_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Every reader takes these few keys alike. The scale of rsLoRA goes into the alpha."""
    rank, (scale,) = rank_of(checkpoint), {change.scale for change in checkpoint.changes.values()}
    return {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": checkpoint.weights.repo,
        "revision": checkpoint.weights.commit,
        "r": rank,
        "lora_alpha": scale * rank,
        "target_modules": [name.removesuffix(".weight") for name in checkpoint.changes],
    }
