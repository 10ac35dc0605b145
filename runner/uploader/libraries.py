"""Quantizes through llmcompressor and auto-round, which hold the whole model in memory."""

import os
import re
from pathlib import Path
from typing import Any

import torch

from runner.artifacts.manifest import Recipe
from runner.checkpoint.auto_tokenizer import load_tokenizer
from runner.checkpoint.loading import load_whole
from runner.errors import ModelyardError
from runner.formats.catalog import FORMAT_BY_MODE
from runner.formats.writer import ScalesWholeWeights
from runner.uploader.families import JOINED_ONLY_BY_VLLM, NARROW_GATES
from runner.uploader.formats import format_of
from runner.uploader.spec import Calibration

_KEPT = re.compile(
    r"(^|\.)(gate|router|shared_expert_gate)($|\.)|vision|visual|audio|multi_modal_projector|mm_projector"
    r"|per_layer_model_projection|indexer\.(wk|weights_proj)"
)


def quantize(
    source: Path,
    target: Path,
    recipe: Recipe,
    trust_remote_code: bool,
    calibration: Calibration | None = None,
) -> Path | None:
    """Returns the folder that the library wrote, or None if the model has no layer that it can quantize."""
    if os.environ.get("MODELYARD_NEEDS_GPU") and not torch.cuda.is_available():
        raise ModelyardError(
            f"This job was given a GPU, and its torch {torch.__version__} sees none. It would take days on the CPU.",
            "Build cluster.images.modelyard on a BASE whose torch is for this GPU, and check cluster.runtime_class.",
        )
    model = load_whole(source, "auto", trust_remote_code)
    linears = {name: layer for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}
    kept = [
        name for name, layer in linears.items() if layer is model.get_output_embeddings() or _stays(name, layer, recipe)
    ]
    if len(kept) == len(linears):
        return None
    tokenizer = load_tokenizer(source, trust_remote_code)
    weight_format = recipe.weight_format
    if weight_format and weight_format.library == "auto-round":
        options = _auto_round_options(recipe, calibration) | {"trust_remote_code": trust_remote_code}
        return _auto_round(model, tokenizer, weight_format.scheme, kept, options, target)
    return _llmcompressor(model, tokenizer, kept, recipe, calibration, target)


def _stays(name: str, layer: torch.nn.Linear, recipe: Recipe) -> bool:
    """Says whether the layer stays unquantized."""
    if isinstance(format_of(recipe), ScalesWholeWeights) and re.match(JOINED_ONLY_BY_VLLM, name):
        return True
    if recipe.mode == "fp8_block" and re.match(NARROW_GATES, name):
        return True
    alignment = recipe.weight_format.alignment(recipe.group_size) if recipe.weight_format else None
    group_size = alignment.size if alignment and not alignment.includes_rows else 1
    return bool(_KEPT.search(name) or layer.in_features % group_size)


def _llmcompressor(
    model: Any, tokenizer: Any, kept: list[str], recipe: Recipe, calibration: Calibration | None, target: Path
) -> Path:
    from datasets import Dataset
    from llmcompressor import oneshot
    from llmcompressor.modifiers.quantization import QuantizationModifier

    options: dict[str, Any] = {}
    if calibration and calibration.recipe:
        options["recipe"] = str(target.with_name("recipe.yaml"))
        Path(options["recipe"]).write_text(calibration.recipe, encoding="utf-8")
    else:
        scheme = FORMAT_BY_MODE[recipe.mode].scheme
        options["recipe"] = QuantizationModifier(targets="Linear", scheme=scheme, ignore=kept)
    if calibration and (samples := calibration.samples):
        rows = [{"input_ids": list(tokens), "attention_mask": [1] * len(tokens)} for tokens in samples]
        options |= {"dataset": Dataset.from_list(rows), "num_calibration_samples": len(samples)}
        options |= {"max_seq_length": len(samples[0])}
        # The samples are already mixed. The library would mix them with no seed, and their order changes the weights.
        options |= {"shuffle_calibration_samples": False}
    oneshot(model=model, processor=tokenizer, **options)
    model.save_pretrained(target)
    return target


def _auto_round_options(recipe: Recipe, calibration: Calibration | None) -> dict[str, Any]:
    options: dict[str, Any] = {"group_size": recipe.group_size, "iters": recipe.iterations or 0}
    if calibration is None:
        # Optimized RTN would fetch a data set. With amp the result depends on whether the CPU has bfloat16.
        return options | {"disable_opt_rtn": True, "amp": False, "device_map": "cpu"}
    samples, on_gpu = calibration.samples, torch.cuda.is_available()
    return options | {
        "dataset": [torch.tensor([tokens]) for tokens in samples],
        "nsamples": len(samples),
        "seqlen": len(samples[0]),
        "batch_size": min(8, len(samples)),
        "amp": on_gpu,
        "device_map": 0 if on_gpu else "cpu",
        "low_gpu_mem_usage": on_gpu,
    }


def _auto_round(
    model: Any, tokenizer: Any, scheme: str, kept: list[str], options: dict[str, Any], target: Path
) -> Path:
    from auto_round import AutoRound

    rounder = AutoRound(
        model, tokenizer, scheme=scheme, ignore_layers=",".join(kept), enable_torch_compile=False, **options
    )
    rounder.quantize_and_save(str(target), format="llm_compressor")
    return next(target.rglob("config.json")).parent  # it may write into a subfolder
