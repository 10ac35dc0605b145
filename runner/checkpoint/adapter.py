"""A PEFT adapter's files, and what a LoRA adapter adds to, or puts in place of, each tensor of its base.

Its targets are checked here with no torch, which can only accept an adapter. Whatever does not match is judged by PEFT,
in `through_peft.py`.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from runner.checkpoint.names import by_name, unnested, unwrapped
from runner.checkpoint.source import Source
from runner.checkpoint.tensors import StoredTensor, read_header
from runner.errors import InputError
from runner.formats.tensor import FLOATS
from runner.units import some_of

ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
MERGE_IT = "Merge it with PEFT's `merge_and_unload`, and submit the result."
_CANNOT_BE_MERGED = ("layer_replication", "alora_invocation_tokens", "num_virtual_tokens", "arrow_config")
_LEAVE_THE_BASE_ALONE = ("true", "false", "none", "gaussian", "eva", "orthogonal")
_UNDERSTOOD = re.compile(
    r"peft_type|peft_version|task_type|auto_mapping|base_model_name_or_path|revision|inference_mode|r|lora_alpha"
    r"|lora_dropout|target_modules|exclude_modules|layers_to_transform|layers_pattern|rank_pattern|alpha_pattern"
    r"|fan_in_fan_out|bias|use_rslora|use_dora|modules_to_save|ensure_weight_tying|init_lora_weights|eva_config"
    r"|megatron_core|qalora_group_size|runtime_config|unsloth_.*"
)
_PART = re.compile(r"(?P<module>.+)\.lora_(?P<part>(?:embedding_)?[AB]|magnitude_vector)(?:\.weight)?")
_OF_THE_VOCABULARY = re.compile(r"(.*\.)?(embed_tokens|embed_in|wte|word_embeddings|lm_head|embed_out)\.(weight|bias)")
NOT_THE_LANGUAGE_MODEL = re.compile(r"vision|visual|audio|projector|^mtp\.")
"""An adapter that was trained on text may have left these out, whatever its targets match. They never run here."""


@dataclass(frozen=True)
class Adapter:
    source: Source
    settings: Mapping[str, Any]
    tensors: Mapping[str, StoredTensor]
    """The keys are the tensors' names without what wrappers added to them."""


@dataclass(frozen=True)
class Change:
    """The new tensor is `replacement` or the base's own, plus `scale` times B·A."""

    replacement: StoredTensor | None = None
    a: StoredTensor | None = None
    b: StoredTensor | None = None
    scale: float = 0
    transposed: bool = False
    embedding: bool = False
    magnitude: StoredTensor | None = None
    """DoRA then scales each row to this length."""
    module: str = ""
    """The adapter's settings know the tensor's module by this name."""


def read_adapter(source: Source, settings: Mapping[str, Any]) -> Adapter:
    if variant := next((name for name in _CANNOT_BE_MERGED if settings.get(name)), None):
        raise InputError(
            f"{source.repo} is an adapter with {variant}, which no plain model can equal.",
            "Train a LoRA adapter without it.",
        )
    if str(settings.get("init_lora_weights")).lower() not in _LEAVE_THE_BASE_ALONE:
        raise InputError(f"{source.repo} was trained on a base that its initialisation changed.", MERGE_IT)
    if ADAPTER_WEIGHTS not in source.files:
        raise InputError(f"{source.repo} has no {ADAPTER_WEIGHTS}.", "Save the adapter as safetensors.")
    stored = read_header(source, ADAPTER_WEIGHTS)
    empty = [tensor.name for tensor in stored if not tensor.count]
    if empty or not stored:
        raise InputError(
            f"{source.repo}/{ADAPTER_WEIGHTS} holds {f'nothing in {some_of(empty)}' if empty else 'no tensor'}.",
            "ZeRO-3 and FSDP save that unless they gather first. Save the adapter's full state dict.",
        )
    tensors = by_name((replace(tensor, name=_plain_name(tensor.name)) for tensor in stored), source.repo)
    return Adapter(source, settings, _without_wrappers_copies(tensors))


def _plain_name(name: str) -> str:
    """A state dict that was saved by hand still has the adapter's own name in it."""
    return re.sub(r"\.default(?=\.|$)", "", unwrapped(name))


def _without_wrappers_copies(tensors: Mapping[str, StoredTensor]) -> dict[str, StoredTensor]:
    """After a resize PEFT saves a trained module three times: twice as it is, and once as it was before training."""
    kept: dict[str, StoredTensor] = {}
    for name, tensor in sorted(tensors.items(), key=lambda pair: ".modules_to_save." in pair[0]):
        if ".original_module." not in name:
            kept.setdefault(name.replace(".modules_to_save.", "."), tensor)
    return kept


def streamed_changes(adapter: Adapter, base: Mapping[str, StoredTensor]) -> dict[str, Change] | None:
    """Uses each of the adapter's tensors once. Returns None if one of them, or a setting, needs PEFT itself."""
    settings = adapter.settings
    if settings.get("peft_type") != "LORA" or not all(_UNDERSTOOD.fullmatch(key) for key in settings if settings[key]):
        return None
    names = {unnested(name): name for name in base}
    parts: dict[str, dict[str, StoredTensor]] = {}
    modules = {}
    for path, tensor in adapter.tensors.items():
        lora = _PART.fullmatch(path)
        target = f"{lora['module']}.weight" if lora else path.replace(".base_layer.", ".")
        name, part = names.get(unnested(target)), lora["part"] if lora else "replacement"
        if name is None or tensor.dtype not in FLOATS or part in parts.setdefault(name, {}):
            return None
        parts[name][part], modules[name] = tensor, target.rpartition(".")[0]
    changes = {}
    for name, found in parts.items():
        change = _change(settings, modules[name], found)
        if change is None:
            return None
        if not _fits(change, base[name]):
            raise InputError(
                f"{adapter.source.repo} does not fit its base: the shape or type of {name} differs.",
                "Set model.base_repo to the model that it was trained on.",
            )
        changes[name] = change
    return changes


def has_a_row_for_each_token(tensor: StoredTensor) -> bool:
    return _OF_THE_VOCABULARY.fullmatch(tensor.name) is not None


def resizes(change: Change, tensor: StoredTensor) -> bool:
    return change.replacement is not None and change.replacement.shape != tensor.shape


def _by_pattern(settings: Mapping[str, Any], patterns: str, usual: str, module: str) -> float:
    """Returns a module's rank or alpha."""
    matching = (
        value for pattern, value in (settings.get(patterns) or {}).items() if re.match(rf"(.*\.)?({pattern})$", module)
    )
    return float(next(matching, settings.get(usual, 8)))


def _change(settings: Mapping[str, Any], module: str, parts: Mapping[str, StoredTensor]) -> Change | None:
    lora = parts.keys() - {"replacement"}
    if not lora:
        return Change(parts["replacement"], module=module)
    embedding, dora = "embedding_A" in lora, bool(settings.get("use_dora"))
    a, b = ("embedding_A", "embedding_B") if embedding else ("A", "B")
    transposed = embedding or (bool(settings.get("fan_in_fan_out")) and not module.endswith("lm_head"))
    if lora != ({a, b, "magnitude_vector"} if dora else {a, b}) or (dora and transposed):
        return None
    rank = _by_pattern(settings, "rank_pattern", "r", module)
    if len(parts[a].shape) != 2 or parts[a].shape[0] != rank:
        return None
    scale = _by_pattern(settings, "alpha_pattern", "lora_alpha", module) / (
        math.sqrt(rank) if settings.get("use_rslora") else rank
    )
    return Change(
        parts.get("replacement"),
        parts[a],
        parts[b],
        scale,
        transposed,
        embedding,
        parts.get("magnitude_vector"),
        module,
    )


def _fits(change: Change, tensor: StoredTensor) -> bool:
    shape = change.replacement.shape if change.replacement else tensor.shape
    fixed = 1 if has_a_row_for_each_token(tensor) else 0
    if tensor.dtype not in FLOATS or len(shape) != len(tensor.shape) or shape[fixed:] != tensor.shape[fixed:]:
        return False
    if change.a is None or change.b is None:
        return True
    product = (*change.b.shape[:1], *change.a.shape[1:])
    ranks_match = change.b.shape[1:] == change.a.shape[:1]
    has_a_length_for_each_row = change.magnitude is None or change.magnitude.shape == shape[:1]
    return ranks_match and has_a_length_for_each_row and shape == (product[::-1] if change.transposed else product)


def is_complete(settings: Mapping[str, Any], changes: Mapping[str, Change], base: Mapping[str, StoredTensor]) -> bool:
    if settings.get("layers_to_transform") is not None or not changes:
        return False
    deepest = max(
        (change.module for change in changes.values()), key=lambda module: len(module) - len(unnested(module))
    )
    nesting = deepest.removesuffix(unnested(deepest))
    for name, tensor in base.items():
        change = changes.get(name, Change())
        if name not in changes and NOT_THE_LANGUAGE_MODEL.search(name):
            continue
        module = change.module or nesting + unnested(name).rpartition(".")[0]
        if is_trained_whole(settings, module):
            if change.replacement is None or change.a is not None:
                return False
        elif (len(tensor.shape) == 2 and _is_targeted(settings, module)) != (change.a is not None):
            return False
    return True


def is_trained_whole(settings: Mapping[str, Any], module: str) -> bool:
    """PEFT trains a copy of each module that ends like one of `modules_to_save`."""
    parts = module.split(".")
    endings = tuple(settings.get("modules_to_save") or ())
    return any(".".join(parts[:length]).endswith(endings) for length in range(1, len(parts) + 1))


def _is_targeted(settings: Mapping[str, Any], module: str) -> bool:
    def matches(targets: str | list[str]) -> bool:
        if isinstance(targets, str):
            return re.fullmatch(targets, module) is not None
        return any(module == target or module.endswith(f".{target}") for target in targets)

    return matches(settings.get("target_modules") or []) and not matches(settings.get("exclude_modules") or [])
