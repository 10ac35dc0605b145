"""Turns quantized weights back into floats, for the mixtures of experts that transformers does not read rightly.

It fails on them in int8, and at times in fp8_block. In nvfp4a16 it leaves out their global scale, and says nothing.
"""

from pathlib import Path
from typing import Any

from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import quantized_as
from runner.checkpoint.source import FolderSource
from runner.formats.declaration import Declaration

_FORMATS = ("int8", "fp8_block", "nvfp4a16")


def has_experts_to_widen(folder: Path) -> bool:
    checkpoint = Checkpoint.read(FolderSource(folder))
    declared = Declaration(checkpoint.config["quantization_config"])
    is_plain = len(declared.settings.get("config_groups") or ()) == 1 and declared.weights.get("symmetric")
    has_experts = any(".experts." in tensor.name for tensor in checkpoint.tensors)
    return bool(is_plain) and has_experts and quantized_as(checkpoint.config) in _FORMATS


def widened(folder: Path) -> dict[str, Any]:
    from compressed_tensors.compressors.nvfp4.helpers import unpack_fp4_from_uint8
    from safetensors.torch import load_file

    checkpoint = Checkpoint.read(FolderSource(folder))
    scheme = Declaration(checkpoint.config["quantization_config"]).weights
    tensors = {name: tensor for file in checkpoint.shards for name, tensor in load_file(folder / file).items()}
    for name in [name.removesuffix("_scale") for name in tensors if name.endswith(".weight_scale")]:
        scales = tensors.pop(f"{name}_scale").float() / tensors.pop(f"{name}_global_scale", 1)
        if (packed := tensors.pop(f"{name}_packed", None)) is not None:
            tensors[name] = unpack_fp4_from_uint8(packed, len(packed), 2 * packed.shape[1])
        rows, width = tensors[name].shape
        sharing_a_scale = scheme.get("block_structure") or (1, scheme.get("group_size"))
        for axis, count in enumerate(sharing_a_scale):
            scales = scales.repeat_interleave(count or 1, axis) if scales.ndim == 2 else scales
        tensors[name] = tensors[name].float() * (scales[:rows, :width] if scales.ndim == 2 else scales)
    return tensors
