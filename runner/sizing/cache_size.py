"""How much of one GPU's cache a sequence takes, counted as vLLM counts it before it agrees to start."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from runner.checkpoint.layer_parts import Layer, has_an_indexer
from runner.checkpoint.layers import layers_of

_BLOCK = 16
_STATES_FOR_A_SEQUENCE = 2
"""With prefix caching, which is on by default, a recurrent layer keeps its last state beside its present one."""
_WINDOWS = {"sliding_attention": "sliding_window", "chunked_attention": "attention_chunk_size"}
_RECURRENT = ("linear_attention", "conv")


def bytes_for_a_sequence(
    config: Mapping[str, Any], tokens: int, gpu_count: int, tokens_in_flight: int, value_bytes: int = 2
) -> int:
    """`tokens_in_flight` is the most that vLLM works on at once. A layer with a window needs room for those too."""
    by_kind = _layers_with_a_cache(config)
    attending = [layer for kind, layers in by_kind.items() if kind not in _RECURRENT for layer in layers]
    state = max((_state_bytes(layer, gpu_count) for kind in _RECURRENT for layer in by_kind.get(kind, ())), default=0)
    block = _BLOCK
    if state and attending:  # vLLM makes its blocks so long that one takes at least as much as a state
        page = _BLOCK * _bytes_for_a_token(attending[0], gpu_count, value_bytes)
        block, state = _BLOCK * math.ceil(state / page), page * math.ceil(state / page)
    total, group = 0.0, _layers_in_a_group([len(layers) for layers in by_kind.values()])
    for kind, layers in by_kind.items():
        if kind in _RECURRENT:
            size = len(layers) * state * _STATES_FOR_A_SEQUENCE
        else:
            window = layers[0].get(_WINDOWS.get(kind, ""))
            blocks = math.ceil(min(tokens, window + tokens_in_flight if window else tokens) / block)
            blocks += kind == "sliding_attention"  # a window need not start with a block
            size = blocks * block * sum(_bytes_for_a_token(layer, gpu_count, value_bytes) for layer in layers)
        total += size / len(layers) * math.ceil(len(layers) / group) * group
    return max(1, round(total))


def heads_of(layer: Layer) -> tuple[int, int]:
    """Returns the numbers of attention heads and of key-value heads."""
    heads = layer.get("num_attention_heads") or layer.get("n_head") or 1
    if layer.get("multi_query") and not layer.get("new_decoder_architecture"):
        return heads, 1
    return heads, layer.get("num_key_value_heads") or layer.get("num_kv_heads") or heads


def _layers_with_a_cache(config: Mapping[str, Any]) -> dict[str, list[Layer]]:
    by_kind = defaultdict(list)
    for layer in layers_of(config):
        if layer.kind == "hybrid":  # it has both side by side
            by_kind["linear_attention"].append(layer)
        if layer.kind != "none" and not (layer.get("num_kv_shared_layers") and layer.borrows_its_cache):
            by_kind[layer.kind if layer.kind in (*_WINDOWS, *_RECURRENT) else "full_attention"].append(layer)
    return by_kind


def _layers_in_a_group(counts: list[int]) -> int:
    """vLLM deals each kind of layer into groups of one size, and fills up the last."""
    fewest, most = min(counts, default=1), max(counts, default=1)
    return most if most < 1.5 * fewest else fewest


def _bytes_for_a_token(layer: Layer, gpu_count: int, value_bytes: int) -> int:
    if latent := layer.get("kv_lora_rank"):  # this cache is whole on every GPU, and so is an indexer's, in FP8
        indexed = layer["index_head_dim"] * 33 // 32 if has_an_indexer(layer) else 0
        return int((latent + layer.get("qk_rope_head_dim", 0)) * value_bytes + indexed)
    heads, kv_heads = heads_of(layer)
    width = layer.get("head_dim") or (layer.get("hidden_size") or layer.get("n_embd") or 4096) // heads
    return int(2 * max(1, kv_heads // gpu_count) * width * value_bytes)


def _state_bytes(layer: Layer, gpu_count: int) -> int:
    """A recurrent layer keeps the last inputs of its convolution, and a state of a fixed size."""

    def setting(*names: str, otherwise: int) -> int:
        return int(next((layer[name] for name in names if isinstance(layer.get(name), int)), otherwise))

    hidden = setting("hidden_size", otherwise=4096)
    if layer.kind == "conv":
        return 2 * hidden * (setting("conv_L_cache", otherwise=3) - 1) // gpu_count
    if heads := layer.get("linear_num_value_heads"):
        keys, values = layer["linear_key_head_dim"], layer["linear_value_head_dim"]
        convolved, state = 2 * layer["linear_num_key_heads"] * keys + heads * values, heads * values * keys
    else:
        heads, width = (
            setting("mamba_n_heads", "mamba_num_heads", otherwise=0),
            setting("mamba_d_head", "mamba_head_dim", otherwise=0),
        )
        inner = heads * width or setting("mamba_expand", "expand", otherwise=2) * hidden
        size = setting("mamba_d_state", "ssm_state_size", "state_size", otherwise=128)
        convolved, state = inner + 2 * setting("mamba_n_groups", "n_groups", otherwise=0) * size, inner * size
    kernel = setting("linear_conv_kernel_dim", "mamba_d_conv", "conv_kernel", otherwise=4)
    state_value_bytes = 4 if "float32" in (layer.get("mamba_ssm_dtype"), layer.get("mamba_ssm_cache_dtype")) else 2
    return int((2 * convolved * (kernel - 1) + state_value_bytes * state) // gpu_count)
