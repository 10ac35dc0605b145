"""Has PEFT itself load an adapter: into an empty model to check it, or into the real one to merge it."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors.torch import load_file

from runner.checkpoint.adapter import MERGE_IT, NOT_THE_LANGUAGE_MODEL, Adapter
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.empty_model import build_empty
from runner.checkpoint.facts import has_another_task
from runner.checkpoint.loading import load_whole
from runner.checkpoint.names import unnested
from runner.checkpoint.source import FolderSource
from runner.checkpoint.tensors import read_header
from runner.checkpoint.ties import with_text_setting
from runner.errors import InputError, first_line
from runner.units import some_of

_PREFIX = "base_model.model."
_ROWS_OF_A_TIED_HEAD = "lm_head.token_adapter.trainable_tokens_delta"
"""Beside whole embeddings, PEFT saves the embedding's trainable rows once more under this name."""


def check(adapter: Adapter, config: Mapping[str, Any]) -> None:
    with torch.device("meta"):
        _attach(
            build_empty(config), adapter, {name: torch.empty(tensor.shape) for name, tensor in adapter.tensors.items()}
        )


def merge(
    checkpoint: Checkpoint, weights: Path, base: Path, target: Path, trust_remote_code: bool
) -> Mapping[str, Any]:
    """Saves the merged model, and returns its config. `weights` is the adapter's file, on this machine."""
    adapter, stored = checkpoint.merged_by_peft, load_file(weights)
    assert adapter
    by_offset = {
        tensor.offset: stored[tensor.name] for tensor in read_header(FolderSource(weights.parent), weights.name)
    }
    model = load_whole(base, "auto", trust_remote_code, classify=has_another_task(checkpoint.config))
    was_tied = getattr(model.get_output_embeddings(), "weight", None) is model.get_input_embeddings().weight
    tuned = _attach(model, adapter, {name: by_offset[tensor.offset] for name, tensor in adapter.tensors.items()})
    _untie_adapted_layers(model)
    try:
        with warnings.catch_warnings(action="ignore"):
            model = tuned.merge_and_unload()
    except Exception as error:
        raise InputError(
            f"PEFT cannot merge {adapter.source.repo}: {first_line(error)}.", "Train a LoRA adapter."
        ) from error
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    for name, weight in model.named_parameters():
        if weight.isnan().any():
            raise InputError(
                f"After merging, {name} has NaN in it, or rows for new tokens that were never saved.",
                "Save the adapter with save_embedding_layers=True, from before any divergence.",
            )
    config = with_text_setting(checkpoint.config, "vocab_size", len(embedding.weight))
    if was_tied and torch.equal(embedding.weight, head.weight):
        head.weight = embedding.weight
    elif was_tied:
        config = with_text_setting(config, "tie_word_embeddings", False)
    model.save_pretrained(target)
    return config


def _attach(model: Any, adapter: Adapter, tensors: Mapping[str, torch.Tensor]) -> Any:
    """Refuses an adapter of which PEFT would pass a tensor over, or make one up."""
    repo, modules = adapter.source.repo, {unnested(name): name for name, _ in model.named_modules()}
    state = {_PREFIX + _renested(name, modules): tensor for name, tensor in tensors.items()}
    settings = deepcopy(dict(adapter.settings)) | {"task_type": None, "inference_mode": True}
    if "init_lora_weights" in settings:
        settings["init_lora_weights"] = True  # what is not loaded then changes nothing
    try:
        with warnings.catch_warnings(action="ignore"):
            _resize(model, state)
            tuned = peft.get_peft_model(model, peft.PeftConfig.from_peft_type(**settings))
            loaded = peft.set_peft_model_state_dict(tuned, state)
    except KeyError as error:
        raise InputError(f"{repo} lacks {error.args[0]}.", f"Save the adapter again. Or: {MERGE_IT}") from error
    except Exception as error:
        reason = " ".join(str(error).replace(".default", "").split())[:400].rstrip(".")
        raise InputError(f"PEFT cannot load {repo}: {reason}.", f"Check model.base_repo. Or: {MERGE_IT}") from error
    missing = [name for name in loaded.missing_keys if _is_trained(name) and not NOT_THE_LANGUAGE_MODEL.search(name)]
    is_tied = getattr(model.config.get_text_config(), "tie_word_embeddings", False)
    unexpected = [name for name in loaded.unexpected_keys if not (is_tied and name.endswith(_ROWS_OF_A_TIED_HEAD))]
    faults = {"it lacks": missing, "there is no place for": unexpected}
    if described := [
        f"{fault} {some_of(name.removeprefix(_PREFIX).replace('.default', '') for name in names)}"
        for fault, names in faults.items()
        if names
    ]:
        raise InputError(
            f"{repo} does not fit its base and its settings: {'; '.join(described)}.",
            f"Check model.base_repo, and that the adapter was saved whole. Or: {MERGE_IT}",
        )
    return tuned


def _is_trained(name: str) -> bool:
    """A tied head shares its trainable rows with the embedding, and is saved without them."""
    return "default" in name.split(".") and "lm_head.token_adapter." not in name


def _renested(name: str, modules: Mapping[str, str]) -> str:
    """An adapter may have been trained on a multimodal model's text part alone, or with an older transformers."""
    parts = name.split(".")
    for length in range(len(parts) - 1, 0, -1):
        if module := modules.get(unnested(".".join(parts[:length]))):
            return ".".join([module, *parts[length:]])
    return name


def _resize(model: Any, state: Mapping[str, torch.Tensor]) -> None:
    """New rows are NaN until the adapter fills them."""
    embedding = model.get_input_embeddings()
    path = next(f"{_PREFIX}{name}." for name, module in model.named_modules() if module is embedding)
    saved = (tensor for name, tensor in state.items() if name.startswith(path) and name.endswith(".weight"))
    before, rows = len(embedding.weight), next(map(len, saved), None)
    if rows and rows != before:
        model.resize_token_embeddings(rows, mean_resizing=False)
        for layer in filter(None, (model.get_input_embeddings(), model.get_output_embeddings())):
            layer.weight.data[before:] = torch.nan


def _untie_adapted_layers(model: Any) -> None:
    """PEFT's merge would add a head's change to the embedding that shares its weight, which training never did."""
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    if any(isinstance(layer, peft.tuners.tuners_utils.BaseTunerLayer) for layer in (embedding, head)):
        for layer in filter(None, (embedding, head)):
            if isinstance(inner := getattr(layer, "base_layer", layer), torch.nn.Linear | torch.nn.Embedding):
                inner.weight = torch.nn.Parameter(inner.weight.detach().clone(), requires_grad=False)
