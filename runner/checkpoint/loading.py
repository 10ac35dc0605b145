"""Loads a checkpoint with transformers, which on its own would fill a missing tensor with random numbers.

Quantized mixtures of experts are turned back into floats here. transformers fails on them in int8, and at times in
fp8_block. In nvfp4a16 it leaves out their global scale, and says nothing.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from transformers.conversion_mapping import get_checkpoint_conversion_mapping, register_checkpoint_conversion_mapping
from transformers.core_model_loading import Concatenate, MergeModulelist, Transpose, WeightConverter

from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.empty_model import generator_class
from runner.checkpoint.facts import quantized_as
from runner.checkpoint.families import KNOWN_TO_TRANSFORMERS_AS, family_of
from runner.checkpoint.source import FolderSource
from runner.checkpoint.transformers_config import config_object
from runner.formats.declaration import Declaration
from runner.units import some_of

_FORMATS = ("int8", "fp8_block", "nvfp4a16")


transformers.logging.disable_progress_bar()


def load_whole(folder: Path, dtype: Any, trust_remote_code: bool, classify: bool = False) -> Any:
    """Raises ValueError if a tensor is missing. Quantized weights are widened to `dtype`."""
    settings = json.loads((folder / "config.json").read_bytes())
    options: dict[str, Any] = {"dtype": dtype, "trust_remote_code": trust_remote_code}
    if settings["model_type"] in KNOWN_TO_TRANSFORMERS_AS:
        config = options["config"] = config_object(settings)
    else:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
    method = (getattr(config, "quantization_config", None) or {}).get("quant_method")
    loader = transformers.AutoModelForSequenceClassification if classify else generator_class(config)
    source: Path | None = folder
    if method == "compressed-tensors" and has_experts_to_widen(folder):
        del config.quantization_config
        source, options["config"], options["state_dict"] = None, config, widened(folder)
        options["generation_config"] = _generation_config(folder, config)
        loader = loader._model_mapping[type(config)]  # an Auto class insists on a folder
    elif method == "compressed-tensors":
        options["quantization_config"] = transformers.CompressedTensorsConfig(dequantize=True)
    elif method == "mxfp4":
        options["quantization_config"] = transformers.Mxfp4Config(dequantize=True)
    with _separate_experts(config.model_type):
        model, report = loader.from_pretrained(source, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"the checkpoint lacks {some_of(missing)}")
    return model


def _generation_config(folder: Path, config: Any) -> Any:
    if (folder / "generation_config.json").exists():
        return transformers.GenerationConfig.from_pretrained(folder)
    return transformers.GenerationConfig.from_model_config(config)


@contextmanager
def _separate_experts(model_type: str) -> Iterator[None]:
    """transformers knows the experts of some families only fused, and quantizers write them one by one."""
    family, own = family_of({"model_type": model_type}), get_checkpoint_conversion_mapping(model_type)
    layouts = family.expert_layouts if family else ("separate",)
    if "separate" not in layouts or (layouts[0] == "separate" and model_type != "qwen3_vl_moe"):
        yield
        return
    turned = [Transpose(1, 2)] if layouts[0] == "transposed" else []
    separate = [
        WeightConverter(
            ["experts.*.gate_proj.weight", "experts.*.up_proj.weight"],
            "experts.gate_up_proj",
            operations=[MergeModulelist(dim=0), Concatenate(dim=1), *turned],
        ),
        WeightConverter(
            "experts.*.down_proj.weight", "experts.down_proj", operations=[MergeModulelist(dim=0), *turned]
        ),
    ]
    register_checkpoint_conversion_mapping(model_type, [*separate, *(own or ())], overwrite=True)
    try:
        yield
    finally:
        register_checkpoint_conversion_mapping(model_type, own, overwrite=True)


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
