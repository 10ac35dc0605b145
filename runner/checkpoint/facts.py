"""What a checkpoint's config and tensor shapes say about the model."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from runner.formats.catalog import detect_format
from runner.formats.declaration import read_declaration
from runner.formats.tensor import Tensor

NOT_A_PARAMETER = re.compile(
    r"(_scale|_scale_inv|_zero_point|\.weight_shape|g_idx|[._]scales|\.qzeros"  # added by quantizers
    r"|\.attn\.bias|\.attention\.bias|masked_bias|inv_freq|position_ids|e_score_correction_bias)$"  # buffers
)


def text_config(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns the language model's settings, which a multimodal config nests."""
    nested = config.get("text_config")
    return {**config, **nested} if isinstance(nested, dict) else config


def architecture(config: Mapping[str, Any]) -> str:
    return str((config.get("architectures") or [config["model_type"]])[0])


def has_another_task(config: Mapping[str, Any]) -> bool:
    """Says whether the model does something else than continue a text."""
    other_heads = ("Classification", "MaskedLM", "QuestionAnswering")
    return bool(config.get("is_encoder_decoder")) or architecture(config).endswith(other_heads)


def context_length(config: Mapping[str, Any]) -> int | None:
    text = text_config(config)
    names = ("max_position_embeddings", "n_positions", "seq_length", "max_seq_len")
    return next((text[name] for name in names if isinstance(text.get(name), int)), None)


def quantized_as(config: Mapping[str, Any]) -> str | None:
    """Names the format that the weights are already in, going by the config and never by the repo's name.

    A format that Modelyard does not write is named by its `quant_method`.
    """
    declared = read_declaration(config)
    if declared is None:
        return None
    weight_format = detect_format(declared)
    return weight_format.name if weight_format else declared.method


def group_size(config: Mapping[str, Any]) -> int | None:
    """Returns the group size of weights that are already quantized in groups."""
    declared = read_declaration(config)
    if declared is None or not quantized_as(config):
        return None
    size = declared.weights.get("group_size") or declared.settings.get("group_size")
    return size if isinstance(size, int) and size > 0 else None


def count_parameters(config: Mapping[str, Any], tensors: Iterable[Tensor]) -> int:
    """Counts from the shapes, since formulas over the config miss things such as `head_dim`."""
    bits = 32
    declared = read_declaration(config)
    if declared and quantized_as(config):
        bits = declared.weights.get("num_bits") or declared.settings.get("bits") or 4
    total = 0
    for tensor in tensors:
        tied_copy = config.get("tie_word_embeddings") and tensor.name == "lm_head.weight"
        if not tied_copy and not NOT_A_PARAMETER.search(tensor.name):
            packed = tensor.dtype in ("I32", "U8") and tensor.name.endswith(("weight_packed", "qweight", "_blocks"))
            total += 8 * tensor.nbytes // bits if packed else tensor.count
    return total
