"""Finds a model's tensors from its config alone."""

from collections.abc import Mapping
from typing import Any

from runner.checkpoint.audit import Shape
from runner.checkpoint.checkpoint import SINGLE_SHARD, Checkpoint, companion_files, read_config
from runner.checkpoint.facts import text_config
from runner.checkpoint.plain_families import needed_shapes, tied_pair
from runner.checkpoint.source import Source
from runner.checkpoint.tensors import StoredTensor
from runner.errors import InputError, first_line
from runner.runtime.install import NeedsFullInstall, is_full_install

_DTYPES = {"float16": "F16", "float32": "F32"}


def from_config(source: Source) -> Checkpoint:
    """The light install counts a multimodal model without its towers, which an engine does not load."""
    config = read_config(source)
    shapes = needed_shapes(config)
    if shapes is None or ("vision_config" in config and is_full_install()):
        shapes = _by_transformers(source, config)
    elif tied := tied_pair(config):
        del shapes[tied[1]]
    text = text_config(config)
    dtype = _DTYPES.get(str(text.get("dtype") or text.get("torch_dtype")), "BF16")
    tensors = tuple(StoredTensor(name, dtype, shape, SINGLE_SHARD, 0) for name, shape in shapes.items())
    return Checkpoint(source, source, config, {SINGLE_SHARD: tensors}, companion_files(source, False))


def _by_transformers(source: Source, config: Mapping[str, Any]) -> dict[str, Shape]:
    if not is_full_install():
        raise NeedsFullInstall.since(f"{source.repo} has no weights, and to size it from its config takes transformers")
    from runner.checkpoint.empty_model import build_empty  # torch is slow to import

    try:
        model = build_empty(config)
    except Exception as error:
        raise InputError(
            f"{source.repo} has no weights, and transformers cannot build it from its config: {first_line(error)}.",
            "Name a whole checkpoint.",
        ) from None
    return {name: tuple(weight.shape) for name, weight in model.named_parameters()}
