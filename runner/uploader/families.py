"""Which tensors of a model are the weights of Linear layers. A 2-D tensor is not always one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import architecture, text_config
from runner.checkpoint.families import family_of
from runner.checkpoint.tensors import StoredTensor
from runner.errors import InputError
from runner.formats.catalog import FORMATS
from runner.formats.tensor import FLOATS, Tensor

_LAYER = r"(?:model\.|language_model\.)+layers\.\d+\."
_LINEAR = re.compile(
    rf"{_LAYER}(self_attn\.((q|k|v|o|qkv|q_a|q_b|kv_b)_proj|kv_a_proj_with_mqa|dense|indexer\.wq_b)"
    r"|((mlp|feed_forward|block_sparse_moe)\.)?(experts\.\d+\.|shared_experts?\.)?(gate|up|down|gate_up)_proj|mlp\.fc[12]"
    r"|linear_attn\.(in_proj_(qkvz?|z|a|b|ba)|out_proj)|per_layer_(input_gate|projection)"
    r"|block_sparse_moe\.experts\.\d+\.w[123])\.weight"
)
_FUSED_EXPERTS = re.compile(
    rf"{_LAYER}((mlp\.|feed_forward\.)?experts\.(gate_up|down)_proj|block_sparse_moe\.(in|out)put_linear\.weight)"
)
_AS_OTHER_FAMILIES_NAME_THEM = {
    "input_linear.weight": "experts.gate_up_proj",
    "output_linear.weight": "experts.down_proj",
}
_NO_LINEAR_WEIGHT = re.compile(
    r"(.*\.)?((embed_tokens(_per_layer)?|lm_head)\.weight|experts\.(gate_up|down)_proj_bias)"
)
# Patterns, because the checkpoint, transformers and vLLM each nest these modules in their own way.
_KEPT = (
    r".*\.gate$",  # routers
    r".*vision_tower\..*",
    r".*visual\..*",
    r".*multi_modal_projector\..*",
    r".*\.eh_proj$",  # this and the next belong to a multi-token prediction layer
    r".*\.shared_head\..*",
    r"^mtp\..*",
    r".*\.router\.proj$",
    r".*\.(audio_tower|embed_audio|embed_vision)\..*",
    r".*\.linear_attn\.conv1d$",
    r".*\.per_layer_model_projection$",
    r".*\.shared_expert_gate$",
    r".*\.router(\.layer)?$",
    r".*vision_model\..*",
    r".*\.indexer\.(wk|weights_proj)$",  # vLLM joins them in 16 bits
)
_FUSED_BY_VLLM = re.compile(r"[qkv]_proj|q_a_proj|kv_a_proj_with_mqa|(gate|up)_proj|experts\.\d+\..*|in_proj_(qkv|z)")
_JOINED = ("[qkv]_proj", "q_a_proj|kv_a_proj_with_mqa", "gate_proj|up_proj|w1|w3")
NARROW_GATES = r".*\.linear_attn\.in_proj_(a|b|ba)$"
"""These layers have a row for each head, which is less than a block, and vLLM joins them."""
JOINED_ONLY_BY_VLLM = r".*\.linear_attn\.in_proj_(qkv|z|a|b)$"
"""llmcompressor gives each of these a global scale of its own, and vLLM would use one for both of a pair."""


@dataclass(frozen=True)
class Linear:
    stored: StoredTensor
    """This places the layer's bytes. For a fused expert they are a slice of the checkpoint's tensor."""
    turns_into: tuple[Tensor, ...] = ()
    """A layer that is stored transposed turns into these weights."""

    @property
    def weights(self) -> tuple[Tensor, ...]:
        return self.turns_into or (self.stored,)


@dataclass(frozen=True)
class Layers:
    linears: Mapping[str, tuple[Linear, ...]]
    """The key is the name of the checkpoint's tensor that holds the layers."""
    ignore: tuple[str, ...]
    """These modules stay as they are. They are named as compressed-tensors names them."""

    @property
    def weights(self) -> list[Tensor]:
        return [weight for linears in self.linears.values() for linear in linears for weight in linear.weights]

    def with_rows_in_multiples_of(self, multiple: int) -> "Layers":
        """Drops each layer whose rows are no such multiple, along with the layers that vLLM fuses it with."""

        def fusion(name: str) -> str:
            return _FUSED_BY_VLLM.sub("*", name)

        uneven = {
            fusion(name)
            for name, linears in self.linears.items()
            if len(linears) == 1 and linears[0].weights[0].shape[0] % multiple
        }
        dropped = [name for name in self.linears if fusion(name) in uneven]
        return Layers(
            {name: linears for name, linears in self.linears.items() if fusion(name) not in uneven},
            (*self.ignore, *(name.removesuffix(".weight") for name in dropped)),
        )

    def without(self, pattern: str) -> "Layers":
        others = {
            name: linears
            for name, linears in self.linears.items()
            if not re.match(pattern, name.removesuffix(".weight"))
        }
        return self if len(others) == len(self.linears) else Layers(others, (*self.ignore, f"re:{pattern}"))


def joined_name(name: str) -> str:
    """Gives one name to the weights that vLLM joins into one matrix. Each expert has its own."""
    for place, pattern in enumerate(_JOINED):
        name = re.sub(rf"\.({pattern})\.weight$", f".joined_{place}", name)
    return name


def is_known(config: Mapping[str, Any]) -> bool:
    generates = architecture(config).endswith(("ForCausalLM", "ForConditionalGeneration"))
    return generates and family_of(config) is not None


def require_a_usable_format(checkpoint: Checkpoint, weight_format: str | None) -> None:
    family = family_of(checkpoint.config)
    if family and (reason := family.refused_formats.get(str(weight_format))):
        others = ["none", *(other.name for other in FORMATS if other.name not in family.refused_formats)]
        raise InputError(
            f"{checkpoint.source.repo} cannot be served in {weight_format}: {reason}.",
            f"Set quantization to one of {', '.join(others)}.",
        )


def find_layers(checkpoint: Checkpoint) -> Layers | None:
    """Returns None unless the family and each of its matrices is known: nothing is guessed."""
    if not is_known(checkpoint.config):
        return None
    matrices = [tensor for tensor in checkpoint.tensors if len(tensor.shape) > 1]
    fused = [tensor for tensor in matrices if len(tensor.shape) == 3 and _FUSED_EXPERTS.fullmatch(tensor.name)]
    hidden_size = text_config(checkpoint.config).get("hidden_size")
    transposed = any(_is_transposed(tensor, hidden_size) for tensor in fused)
    linears = {
        tensor.name: _experts(tensor, transposed) for tensor in fused if tensor.dtype in FLOATS and tensor.nbytes
    }
    kept = set()
    for tensor in matrices:
        if len(tensor.shape) == 2 and _LINEAR.fullmatch(tensor.name) and tensor.dtype in FLOATS and tensor.nbytes:
            linears[tensor.name] = (Linear(tensor),)
        elif pattern := next((p for p in _KEPT if re.match(p, tensor.name.removesuffix(".weight"))), None):
            kept.add(f"re:{pattern}")
        elif tensor.name not in linears and not _NO_LINEAR_WEIGHT.fullmatch(tensor.name):
            return None
    head = "re:.*lm_head$" if "vision_config" in checkpoint.config else "lm_head"
    return Layers(linears, (head, *sorted(kept))) if linears else None


def _usual_name(fused: StoredTensor) -> str:
    """vLLM takes Granite's scales only under the names that other families' experts have."""
    own = ".".join(fused.name.split(".")[-2:])
    return fused.name.removesuffix(own) + _AS_OTHER_FAMILIES_NAME_THEM.get(own, own)


def _is_transposed(fused: StoredTensor, hidden_size: int | None) -> bool:
    """In the usual layout, the hidden size is the width of `gate_up_proj` and the rows of `down_proj`."""
    _, rows, width = fused.shape
    return (width if "gate_up" in _usual_name(fused) else rows) != hidden_size


def _experts(fused: StoredTensor, transposed: bool) -> tuple[Linear, ...]:
    """Each expert gets weights of its own, which is how the libraries write them and vLLM reads them."""
    prefix, _, last = _usual_name(fused).rpartition(".")
    parts = ("gate", "up") if last == "gate_up_proj" else ("down",)
    count, rows, width = fused.shape
    shape = (width // len(parts), rows) if transposed else (rows // len(parts), width)
    linears = []
    for expert in range(count):
        offset = fused.offset + expert * (fused.nbytes // count)
        weights = tuple(Tensor(f"{prefix}.{expert}.{part}_proj.weight", fused.dtype, shape) for part in parts)
        if transposed:
            linears.append(Linear(replace(fused, shape=(rows, width), offset=offset), weights))
        else:
            linears += [
                Linear(replace(fused, name=weight.name, shape=shape, offset=offset + i * weight.nbytes))
                for i, weight in enumerate(weights)
            ]
    return tuple(linears)
