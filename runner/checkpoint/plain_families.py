"""The tensors of a family in `families.py`, worked out with no torch, which takes seconds to import.

This can only accept a checkpoint. Whatever does not match it is judged by transformers, in `empty_model.py`.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from runner.checkpoint.audit import Audit, Shape, Shapes, compare
from runner.checkpoint.facts import architecture, has_another_task, text_config
from runner.checkpoint.families import Family, family_of
from runner.checkpoint.layer_parts import ExpertLayout
from runner.checkpoint.layers import language_settings, layers_of

HEAD = "lm_head.weight"
TOWER = re.compile(
    r"(model\.)?(vision_tower|vision_model|visual|multi_modal_projector|audio_tower|embed_(vision|audio))\."
)
"""An engine that only chats does not load these."""
_NESTINGS = {"model.language_model.": HEAD, "language_model.model.": f"language_model.{HEAD}"}
"""A multimodal checkpoint may keep its language model under one of these, and then its head has that name."""
LAYER_NUMBER = re.compile(r"(?:model\.|language_model\.)+layers\.(\d+)\.")
_OF_KEYS_OR_VALUES = re.compile(r"\.self_attn\.[kv]_(proj|norm)\.")
_MOST_TENSORS = 1_000_000


def needed_shapes(
    config: Mapping[str, Any], layout: ExpertLayout | None = None, nesting: str = "model."
) -> dict[str, Shape] | None:
    """Lists the language model's. Returns None for another family, and for a config that leaves out a size."""
    family = family_of(config)
    if family is None or (has_another_task(config) and not _gives_scores(config)):
        return None
    try:
        shapes = dict(islice(_shapes(config, family, layout or family.expert_layouts[0], nesting), _MOST_TENSORS))
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError):
        return None
    is_whole = len(shapes) < _MOST_TENSORS and all(type(size) is int for shape in shapes.values() for size in shape)
    return shapes if is_whole else None


def tied_pair(config: Mapping[str, Any], nesting: str = "model.") -> tuple[str, str] | None:
    """In a multimodal config the outer setting counts."""
    family = family_of(config)
    usual = bool(family and family.defaults.get("tie_word_embeddings"))
    is_tied = config.get("tie_word_embeddings", usual or text_config(config).get("tie_word_embeddings"))
    pair = f"{nesting}embed_tokens.weight", _NESTINGS.get(nesting, HEAD)
    return pair if is_tied and not _gives_scores(config) else None


def audit(config: Mapping[str, Any], found: Shapes) -> Audit | None:
    """Returns the faults of the nearest layout, or None if the table has no answer. It passes over any tower."""
    family, nesting = family_of(config), _nesting(found) if "vision_config" in config else "model."
    of_the_language = {name: shape for name, shape in found.items() if not is_not_loaded(name, config)}
    audits = []
    for layout in family.expert_layouts if family else ():
        needed = needed_shapes(config, layout, nesting)
        if needed is None:
            return None
        audits.append(compare(of_the_language, needed, tied_pair(config, nesting)))
        if not audits[-1].faults:
            break
    return min(audits, key=lambda result: result.faults, default=None)


def is_not_loaded(name: str, config: Mapping[str, Any]) -> bool:
    """Says whether the tensor is in a tower, in a layer that only speeds decoding up, or in a part that is shared."""
    text, layer = text_config(config), LAYER_NUMBER.match(name)
    if layer and _is_taken_from_another_layer(name, int(layer[1]), text):
        return True
    if layer and isinstance(extra := text.get("num_nextn_predict_layers"), int):
        return int(layer[1]) - text.get("num_hidden_layers", 0) in range(extra)
    if name.startswith("mtp."):
        return str(config["model_type"]).startswith(("qwen3_5", "qwen3_next"))
    return "vision_config" in config and TOWER.match(name) is not None


def _is_taken_from_another_layer(name: str, number: int, text: Mapping[str, Any]) -> bool:
    """Gemma 4 may store keys for a layer that reads an earlier one's, and GLM-5 an indexer."""
    if ".self_attn.indexer." in name and isinstance(kinds := text.get("indexer_types"), list):
        return kinds[number : number + 1] == ["shared"]
    count, shared = text.get("num_hidden_layers"), text.get("num_kv_shared_layers")
    is_among_the_last = isinstance(count, int) and isinstance(shared, int) and count - shared <= number < count
    return is_among_the_last and _OF_KEYS_OR_VALUES.search(name) is not None


def _nesting(names: Collection[str]) -> str:
    return next((nesting for nesting in _NESTINGS if f"{nesting}norm.weight" in names), "model.")


def _gives_scores(config: Mapping[str, Any]) -> bool:
    return architecture(config).endswith("ForSequenceClassification")


def _shapes(
    config: Mapping[str, Any], family: Family, layout: ExpertLayout, nesting: str
) -> Iterator[tuple[str, Shape]]:
    settings, layers = language_settings(config), layers_of(config, layout)
    hidden, vocabulary = settings["hidden_size"], settings["vocab_size"]
    yield f"{nesting}embed_tokens.weight", (vocabulary, hidden)
    for layer in layers:
        for part in family.layer:
            yield from ((f"{nesting}layers.{layer.number}.{name}", shape) for name, shape in part(layer))
    for part in family.besides_the_layers:
        yield from ((nesting + name, shape) for name, shape in part(layers[0]))
    if _gives_scores(config):
        yield "score.weight", (len(config["id2label"]), hidden)
        return
    yield _NESTINGS.get(nesting, HEAD), (vocabulary, hidden)
    if settings.get("lm_head_bias"):
        yield "lm_head.bias", (vocabulary,)
