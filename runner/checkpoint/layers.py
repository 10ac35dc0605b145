"""What a config says of each of its model's layers, in the many ways that families have of saying it."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from runner.checkpoint.facts import text_config
from runner.checkpoint.families import family_of
from runner.checkpoint.layer_parts import ExpertLayout, Layer
from runner.runtime.home import recall, remember
from runner.runtime.install import is_full_install

_FULL, _SLIDING, _LINEAR = "full_attention", "sliding_attention", "linear_attention"
_KINDS = {
    **dict.fromkeys(("mamba", "M", "recurrent"), _LINEAR),
    **dict.fromkeys(("attention", "*", "global"), _FULL),
    **dict.fromkeys(("mlp", "moe", "-", "E"), "none"),
}
_MOST_LAYERS = 10_000
_DERIVED = (
    *("hidden_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads", "head_dim", "sliding_window"),
    *("layer_types", "layers_block_type", "multi_query", "new_decoder_architecture"),
)


def language_settings(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns the language model's settings with their defaults, which for other families transformers has to give."""
    if (family := family_of(config)) and "num_hidden_layers" in text_config(config):
        return {**family.defaults, **text_config(config)}
    return {**text_config(config), **_derived_by_transformers(config)}


def layers_of(config: Mapping[str, Any], expert_layout: ExpertLayout = "separate") -> list[Layer]:
    settings = language_settings(config)
    own = {int(number): values for number, values in (settings.get("per_layer_config") or {}).items()}
    layers = []
    for number in range(min(settings.get("num_hidden_layers") or settings.get("n_layer") or 0, _MOST_LAYERS)):
        kind = _kind(settings, number)
        differing = own.get(number, {}) if "per_layer_config" in settings else _of_a_global_layer(settings, kind)
        layers.append(Layer({**settings, **differing}, number, kind, expert_layout))
    return layers


def _kind(settings: Mapping[str, Any], number: int) -> str:
    listed = settings.get("layer_types") or settings.get("layers_block_type") or settings.get("hybrid_override_pattern")
    if listed and number < len(listed):
        return str(_KINDS.get(listed[number], listed[number]))
    if every := settings.get("full_attention_interval"):
        return _LINEAR if (number + 1) % every else _FULL
    if (every := settings.get("no_rope_layer_interval")) and settings.get("attention_chunk_size"):
        return "chunked_attention" if (number + 1) % every else _FULL
    has_to_be_turned_on = str(settings.get("model_type")).startswith(("qwen", "smollm"))
    if not settings.get("sliding_window") or not settings.get("use_sliding_window", not has_to_be_turned_on):
        return _FULL
    if settings.get("global_head_dim") and number + 1 == settings["num_hidden_layers"]:  # as Gemma 4 always ends
        return _FULL
    every = settings.get("sliding_window_pattern")
    return _FULL if isinstance(every, int) and (number + 1) % every == 0 else _SLIDING


def _of_a_global_layer(settings: Mapping[str, Any], kind: str) -> dict[str, Any]:
    """This is how Gemma 4's published configs say it."""
    if kind != _FULL or not settings.get("global_head_dim"):
        return {}
    heads = settings.get("attention_k_eq_v") and settings.get("num_global_key_value_heads")
    return {"head_dim": settings["global_head_dim"], **({"num_key_value_heads": heads} if heads else {})}


def _derived_by_transformers(config: Mapping[str, Any]) -> dict[str, Any]:
    if not is_full_install() or config["model_type"] == "unread":
        return {}
    question = ("settings", version("transformers"), config)
    if (derived := recall(*question)) is None:
        from runner.checkpoint.transformers_config import config_object  # transformers is slow to import

        derived = {}
        with suppress(Exception):  # it does not know this family, or the audit says what is wrong with the config
            text = config_object(config).get_text_config(decoder=True)
            derived = {key: value for key in _DERIVED if (value := getattr(text, key, None)) is not None}
        remember(derived, *question)
    return dict(derived)
