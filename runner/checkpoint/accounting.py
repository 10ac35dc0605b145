"""Holds a checkpoint's tensors against what its architecture needs, so that none is ever initialised afresh."""

import re
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from itertools import pairwise, product
from typing import Any

from runner.checkpoint import plain_families
from runner.checkpoint.audit import Audit, Shape, Shapes
from runner.checkpoint.facts import architecture, text_config
from runner.checkpoint.families import family_of
from runner.checkpoint.tensors import StoredTensor
from runner.errors import InputError, first_line
from runner.formats.declaration import read_declaration
from runner.runtime.home import recall, remember
from runner.runtime.install import NeedsFullInstall, is_full_install
from runner.units import some_of

_RULES_VERSION = 2
"""Verdicts are cached, so a change to `empty_model.py` needs a new number."""
_COMPUTED_BUFFER = re.compile(r"(\.attn\.bias|\.attention\.bias|\.masked_bias|inv_freq|position_ids)$")
_PART_OF_AN_EXPERT = re.compile(r"(.+\.experts\.)(\d+)\.(.+)")
KNOWN_METHODS = (
    "compressed-tensors",
    "fp8",
    "fbgemm_fp8",
    "modelopt",
    "awq",
    "gptq",
    "auto-round",
    "bitsandbytes",
    "mxfp4",
)
BYTE_TYPES = ("F8_E4M3", "F8_E5M2", "I8", "U8")
_PACKED = re.compile(r"(.+)\.(?:weight_packed|qweight)|(.+_proj)_blocks")
_BESIDE_THE_CODES = re.compile(
    r"(.+?)[._](?:weight_(?:global_)?scale(?:_inv|_2|_ub)?|weight_(?:shape|zero_point|g_idx|format)"
    r"|scales|scale_inv|qzeros|g_idx|SCB|weight\.(?:nested_)?(?:absmax|quant_map)|weight\.quant_state\..*)"
)
_OF_ACTIVATIONS = re.compile(r".+\.(?:input|output|activation|[qkv]|kv|prob)_(?:global_)?(?:scale|zero_point)(?:_ub)?")
_SCALE = re.compile(r"scale|absmax|SCB")


def account(
    repo: str, config: Mapping[str, Any], tensors: Mapping[str, StoredTensor], trust_remote_code: bool
) -> Audit:
    """Refuses a tensor that is missing, misshapen or unexplained, by name."""
    declared = read_declaration(config)
    if declared and declared.method not in KNOWN_METHODS:
        return Audit(
            not_checked_because=f"it is quantized with {declared.method}", needs_full_install=not family_of(config)
        )
    used = {name: tensor for name, tensor in tensors.items() if not _COMPUTED_BUFFER.search(name)}
    found = _of_a_quantized_model(repo, used) if declared else _of_a_plain_model(repo, used)
    audit = _audit(repo, config, found)
    audit.missing = [name for name in audit.missing if not (name in tensors and name not in used)]
    audit.unexplained = [name for name in audit.unexplained if not _has_a_use(name, config, tensors)]
    has_its_own_code = trust_remote_code and any(name.startswith("AutoModel") for name in config.get("auto_map") or ())
    is_plainly_broken = any("lora_" in name or not tensor.count for name, tensor in tensors.items())
    if audit.faults and has_its_own_code and not is_plainly_broken:
        return Audit(not_checked_because="it is built by code of its own", needs_full_install=audit.needs_full_install)
    if audit.faults and declared and _differs_only_in_whole_experts(audit, config, found):
        return Audit(
            not_checked_because="its quantizer has laid the experts out in a way of its own",
            needs_full_install=audit.needs_full_install,
        )
    if audit.faults:
        fix = _fix(audit) + ("" if is_full_install() else " The full install asks transformers, which may accept it.")
        raise InputError(f"{repo} is not a whole {architecture(config)}: {audit.described()}.", fix)
    return audit


def _of_a_plain_model(repo: str, tensors: Mapping[str, StoredTensor]) -> Shapes:
    if codes := [name for name, tensor in tensors.items() if tensor.dtype in BYTE_TYPES and len(tensor.shape) > 1]:
        raise InputError(
            f"{repo} has quantized weights in {some_of(codes)}, and its config has no quantization_config.",
            "Restore the config that the quantizer wrote, or name the unquantized model.",
        )
    return {name: tensor.shape for name, tensor in tensors.items()}


def _of_a_quantized_model(repo: str, tensors: Mapping[str, StoredTensor]) -> Shapes:
    shapes, unscaled = unpacked(tensors)
    if unscaled:
        raise InputError(f"{repo} has no scale for {some_of(unscaled)}.", "Quantize or download it again.")
    if shapes.keys() == tensors.keys():
        raise InputError(
            f"The config of {repo} says that it is quantized, and none of its weights is.",
            "Remove quantization_config from config.json: a merge into a quantized base leaves it behind.",
        )
    return shapes


def _audit(repo: str, config: Mapping[str, Any], found: Shapes) -> Audit:
    by_the_table = plain_families.audit(config, found)
    is_accepted = by_the_table is not None and not by_the_table.faults
    if by_the_table is not None and is_accepted and not _has_a_tower_to_check(config):
        return by_the_table
    tie_is_in_doubt = _tie_is_in_doubt(config, found)
    if is_full_install():
        audit = _by_transformers(repo, config, found)
        return audit.model_copy(update={"needs_full_install": tie_is_in_doubt or not is_accepted})
    if tie_is_in_doubt:
        raise NeedsFullInstall.since(f"To see whether the head of {repo} is tied takes transformers")
    return by_the_table or Audit(not_checked_because="the light install has no transformers", needs_full_install=True)


def _tie_is_in_doubt(config: Mapping[str, Any], found: Shapes) -> bool:
    """The answer is part of the artifact's name, which has to be the same in both installs."""
    has_a_head = any(name.endswith(("lm_head.weight", "embed_out.weight")) for name in found)
    outer, inner = (settings.get("tie_word_embeddings") for settings in (config, text_config(config)))
    return has_a_head and (bool(outer) != bool(inner) if family_of(config) else (outer, inner) != (False, False))


def _has_a_tower_to_check(config: Mapping[str, Any]) -> bool:
    """transformers loads a tower although it never runs here. It does not know the experts of every quantizer."""
    return "vision_config" in config and not read_declaration(config)


def _by_transformers(repo: str, config: Mapping[str, Any], found: Shapes) -> Audit:
    question = ("audit", _RULES_VERSION, version("transformers"), config, found)
    if known := recall(*question):
        return Audit.model_validate(known)
    from runner.checkpoint import empty_model  # torch is slow to import

    try:
        audit = empty_model.audit(config, found)
    except Exception as error:  # a config can be wrong in any way
        raise InputError(
            f"transformers cannot build {repo} from its config: {first_line(error)}.", "Mend or restore config.json."
        ) from error
    if not audit.not_checked_because:
        remember(audit.model_dump(), *question)
    return audit


def _has_a_use(name: str, config: Mapping[str, Any], tensors: Mapping[str, StoredTensor]) -> bool:
    """Some tensors that transformers passes over are no sign of a mistake."""
    text, layer = text_config(config), plain_families.LAYER_NUMBER.match(name)
    if layer and text.get("num_nextn_predict_layers"):  # these layers only speed decoding up
        return int(layer[1]) - text["num_hidden_layers"] in range(text["num_nextn_predict_layers"])
    return name.endswith(".bias") and f"{name.removesuffix('.bias')}.qweight" in tensors  # older GPTQ writes zeros


def _differs_only_in_whole_experts(audit: Audit, config: Mapping[str, Any], found: Shapes) -> bool:
    """Says whether all the faults are in experts, while every expert of every layer has the same tensors."""
    experts: dict[tuple[str, int], dict[str, Shape | None]] = defaultdict(dict)
    for name, shape in found.items():
        if part := _PART_OF_AN_EXPERT.fullmatch(name):
            experts[part[1], int(part[2])][part[3]] = shape
    text = text_config(config)
    count = text.get("num_local_experts") or text.get("num_experts") or text.get("n_routed_experts") or 0
    layers = {layer for layer, _ in experts}
    return (
        all(name.startswith(tuple(layers)) for name in (*audit.missing, *audit.misshapen, *audit.unexplained))
        and experts.keys() == set(product(layers, range(count)))
        and all(one == other for one, other in pairwise(experts.values()))
    )


def _fix(audit: Audit) -> str:
    if any("lora_" in name for name in audit.unexplained):
        return "It holds an adapter that was not merged. Save the adapter alone, or after PEFT's `merge_and_unload`."
    if any(0 in found or len(found) < len(needed) for found, needed in audit.misshapen.values()):
        return "ZeRO-3 and FSDP save one rank's share unless they gather first. Save the model's full state dict."
    return "Check that config.json belongs to these weights, and save the whole model with `save_pretrained`."


def unpacked(tensors: Mapping[str, StoredTensor]) -> tuple[dict[str, Shape | None], list[str]]:
    """Returns the shapes of the weights, and the names of the codes that have no scale beside them."""
    shapes: dict[str, Shape | None] = {}
    codes: dict[str, str] = {}
    beside: dict[str, list[str]] = defaultdict(list)
    for name, tensor in tensors.items():
        if packed := _PACKED.fullmatch(name):
            shapes[f"{packed[1]}.weight" if packed[1] else packed[2]] = None
            codes[packed[1] or packed[2]] = name
        elif part := _BESIDE_THE_CODES.fullmatch(name):
            beside[part[1]].append(name)
        elif tensor.dtype in BYTE_TYPES and len(tensor.shape) > 1:
            shapes[name] = None if tensor.dtype == "U8" else tensor.shape  # a byte may hold two weights
            codes[name.removesuffix(".weight")] = name
        elif not _OF_ACTIVATIONS.fullmatch(name):
            shapes[name] = tensor.shape
    for module, names in beside.items():
        if module not in shapes and f"{module}.weight" not in shapes:
            shapes |= {name: tensors[name].shape for name in names}
    return shapes, [name for module, name in codes.items() if not any(map(_SCALE.search, beside[module]))]
