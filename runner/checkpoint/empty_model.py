"""Asks transformers which tensors a config needs, by building its model with no storage."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
import transformers
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightRenaming, rename_source_key, revert_weight_conversion

from runner.checkpoint.audit import Audit, Shape, Shapes, compare
from runner.checkpoint.facts import architecture, has_another_task
from runner.checkpoint.transformers_config import config_object, known_type
from runner.errors import first_line

_FUSED_EXPERTS = re.compile(r"(.*\.experts)\.(gate_up|down)_proj")


def build_empty(config: Mapping[str, Any]) -> Any:
    """Builds the class that an engine would, and never runs code that comes with the model."""
    model_config = config_object({key: value for key, value in config.items() if key != "quantization_config"})
    with torch.device("meta"):
        if has_another_task(config):
            return getattr(transformers, architecture(config))(model_config)
        return generator_class(model_config).from_config(model_config, trust_remote_code=False)


def generator_class(model_config: Any) -> Any:
    multimodal = (
        hasattr(model_config, "vision_config")
        and type(model_config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    )
    return transformers.AutoModelForImageTextToText if multimodal else transformers.AutoModelForCausalLM


def audit(config: Mapping[str, Any], found: Shapes) -> Audit:
    """Holds the tensors against each layout that a checkpoint may have, and returns the nearest one's faults."""
    if known_type(config) not in transformers.CONFIG_MAPPING:
        return Audit(not_checked_because=f"transformers does not know {config['model_type']}")
    try:
        model = build_empty(config)
    except (ImportError, AttributeError) as error:  # it needs another package, or is a class of its own
        return Audit(not_checked_because=f"transformers cannot build it here: {first_line(error)}")
    loaded_name = _renaming(model)
    given_names: dict[str, str] = {}
    for name in found:
        given_names.setdefault(loaded_name(name), name)
    audits = []
    for layout in _layouts(model):
        names = {loaded_name(name): name for name in layout} | given_names
        needed = {names[loaded_name(name)]: shape for name, shape in layout.items()}
        tied = [
            (names[source], names[target])
            for target, source in model.all_tied_weights_keys.items()
            if {source, target} <= names.keys()
        ]
        result = compare(found, needed, next((pair for pair in tied if "head" in pair[1] or "out" in pair[1]), None))
        shared = {target for _, target in tied}
        result.missing = [name for name in result.missing if name not in shared]
        result.unexplained = [name for name in result.unexplained if not _is_passed_over(model, loaded_name(name))]
        audits.append(result)
    return min(audits, key=lambda result: result.faults)


def _renaming(model: Any) -> Callable[[str], str]:
    """Returns the function that renames a checkpoint's tensor as transformers does when it loads it."""
    renamings = [rule for rule in get_model_conversion_mapping(model) if isinstance(rule, WeightRenaming)]
    state, prefix = model.state_dict(), model.base_model_prefix
    known: dict[str, str] = {}

    def loaded_name(name: str) -> str:
        if name not in known:
            new_name = rename_source_key(name, renamings, [], prefix, state)[0]
            known[name] = name if name in state and new_name not in state else new_name
        return known[name]

    return loaded_name


def _layouts(model: Any) -> Iterator[dict[str, Shape]]:
    """Yields the tensors as transformers saves them and as it holds them, and the other ways to store experts."""
    state = model.state_dict()
    yield {name: tuple(tensor.shape) for name, tensor in revert_weight_conversion(model, state).items()}
    held = {name: tuple(tensor.shape) for name, tensor in state.items()}
    yield held
    fused = {name: shape for name, shape in held.items() if len(shape) == 3 and _FUSED_EXPERTS.fullmatch(name)}
    if fused:
        yield held | {name: (count, width, rows) for name, (count, rows, width) in fused.items()}
        separate = {name: shape for name, shape in held.items() if name not in fused}
        for name, (count, rows, width) in fused.items():
            prefix, _, last = name.rpartition(".")
            parts = ("gate", "up") if last == "gate_up_proj" else ("down",)
            shape = (rows // len(parts), width)
            separate |= {f"{prefix}.{expert}.{part}_proj.weight": shape for expert in range(count) for part in parts}
        yield separate


def _is_passed_over(model: Any, name: str) -> bool:
    return any(re.search(pattern, name) for pattern in model._keys_to_ignore_on_load_unexpected or ())
