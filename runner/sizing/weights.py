"""Which of a model's weights end up quantized, and how large it then is, whatever is known of it."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, Protocol

from runner.artifacts.manifest import Origin, Recipe
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import group_size, quantized_as
from runner.checkpoint.layers import language_settings
from runner.checkpoint.plain_families import is_not_loaded
from runner.formats.catalog import format_named, original_weight
from runner.formats.declaration import read_declaration
from runner.formats.tensor import FLOATS, Tensor
from runner.uploader.output import layers_to_quantize
from runner.uploader.spec import UploadSpec

_NO_LINEAR_LAYER = re.compile(
    r"emb|head|conv|norm|vision|visual|audio|projector|router|(\.|_expert_)gate\.|bias$|A_log"
)
_SHARE_OF_SCALES = 1.05
_LISTS_OF_EXCEPTIONS = ("ignore", "modules_to_not_convert", "ignored_layers", "exclude", "exclude_modules")


def is_a_quantized_config_alone(checkpoint: Checkpoint) -> bool:
    """Its tensors were worked out from its config, and so are all floats."""
    return bool(quantized_as(checkpoint.config)) and all(tensor.dtype in FLOATS for tensor in checkpoint.tensors)


def size_from_its_declaration(checkpoint: Checkpoint) -> int:
    declared, weight_format = read_declaration(checkpoint.config), format_named(quantized_as(checkpoint.config))
    assert declared is not None
    settings = declared.settings
    number_type = settings.get("quant_algo") or settings.get("global_quant_config")  # ModelOpt's, or Quark's
    has_four_bits = settings.get("load_in_4bit") or re.search("fp4|int4|w4a", str(number_type), re.IGNORECASE)
    bits = declared.weights.get("num_bits") or settings.get("bits") or (4 if has_four_bits else 8)
    bytes_per_weight = weight_format.bytes_per_weight if weight_format else bits / 8 * _SHARE_OF_SCALES
    if bits == 4 and (group := group_size(checkpoint.config)) and group > 0:  # a float's scale is one byte
        bytes_per_weight = 0.5 + (1 if has_four_bits or declared.weights.get("type") == "float" else 2) / group
    return sum(
        int(tensor.count * bytes_per_weight) if _is_declared_quantized(tensor, settings) else tensor.nbytes
        for tensor in checkpoint.tensors
    )


def bytes_not_on_the_gpu(checkpoint: Checkpoint, recipe: Recipe) -> int:
    """An engine holds float32 in half its size, and need not load a tower. Quantized weights are not counted here."""
    spared, quantizes = 0, recipe.mode != "none" or is_a_quantized_config_alone(checkpoint)
    for tensor in checkpoint.tensors:
        if tensor.dtype in FLOATS and not (quantizes and _is_a_linear_layer(tensor)):
            is_unused = is_not_loaded(tensor.name, checkpoint.config) and not _is_a_linear_layer(tensor)
            spared += tensor.nbytes if is_unused else tensor.nbytes - 2 * tensor.count
    return spared


def split_weights(checkpoint: Checkpoint, recipe: Recipe) -> list[Tensor]:
    """Lists the Linear layers whose scales limit where they can be split. If none is quantized, it lists all."""
    config, declared = checkpoint.config, read_declaration(checkpoint.config)
    tensors = [tensor for tensor in checkpoint.tensors if not is_not_loaded(tensor.name, config)]
    if config["model_type"] == "gpt_oss":  # vLLM pads its experts
        return []
    if declared and not is_a_quantized_config_alone(checkpoint):
        return [weight for tensor in tensors if (weight := original_weight(tensor) or _from_its_scales(tensor, config))]
    if declared:
        tensors = [tensor for tensor in tensors if _is_declared_quantized(tensor, declared.settings)]
    elif layers := layers_to_quantize(checkpoint, recipe):
        return layers.weights
    weights = [weight for tensor in tensors if _is_a_linear_layer(tensor) for weight in _as_matrices(tensor, config)]
    return [weight for weight in weights if not weight.shape[1] % (recipe.group_size or 1)]  # a library skips others


def _is_a_linear_layer(tensor: Tensor) -> bool:
    is_a_matrix = len(tensor.shape) == 2 or (len(tensor.shape) == 3 and re.search("expert|moe", tensor.name))
    return bool(is_a_matrix) and not _NO_LINEAR_LAYER.search(tensor.name)


def _is_declared_quantized(tensor: Tensor, settings: Mapping[str, Any]) -> bool:
    module = tensor.name.removesuffix(".weight")
    lists = (settings.get(key) for key in _LISTS_OF_EXCEPTIONS)
    patterns = [str(pattern) for listed in lists if isinstance(listed, list) for pattern in listed]

    def matches(pattern: str) -> bool:
        if pattern.startswith("re:"):
            return re.match(pattern.removeprefix("re:"), module) is not None
        return fnmatchcase(f".{module}.", f"*.{pattern}.*") if "*" in pattern else f".{pattern}." in f".{module}."

    targets = [
        str(name) for group in (settings.get("config_groups") or {}).values() for name in group.get("targets") or ()
    ]
    is_targeted = not targets or "Linear" in targets or any(map(matches, targets))
    return _is_a_linear_layer(tensor) and is_targeted and not any(map(matches, patterns))


def _as_matrices(tensor: Tensor, config: Mapping[str, Any]) -> Iterator[Tensor]:
    """One expert stands for all that are fused in a tensor, whichever way round they are stored."""
    if len(tensor.shape) == 2:
        yield tensor
    elif tensor.name.endswith(("down_proj", "output_linear.weight")):
        hidden = language_settings(config).get("hidden_size") or tensor.shape[1]
        inner, prefix = (
            tensor.count // tensor.shape[0] // hidden,
            tensor.name.rpartition(".")[0].removesuffix(".experts"),
        )
        yield Tensor(f"{prefix}.experts.0.gate_proj.weight", tensor.dtype, (inner, hidden))
        yield Tensor(f"{prefix}.experts.0.down_proj.weight", tensor.dtype, (hidden, inner))


def _from_its_scales(tensor: Tensor, config: Mapping[str, Any]) -> Tensor | None:
    """AWQ and GPTQ pack their codes in different directions, and both have a row of scales for each group."""
    size = tensor.name.endswith(".scales") and len(tensor.shape) == 2 and group_size(config)
    if not size:
        return None
    return Tensor(
        f"{tensor.name.removesuffix('.scales')}.weight", tensor.dtype, (tensor.shape[1], tensor.shape[0] * size)
    )


class Sizable(Protocol):
    """A model, as it will be stored."""

    @property
    def origin(self) -> Origin: ...
    @property
    def checkpoint(self) -> Checkpoint: ...
    @property
    def spec(self) -> UploadSpec: ...
    @property
    def format(self) -> str | None: ...
    @property
    def group_size(self) -> int | None: ...
    @property
    def size(self) -> int | None: ...
