"""The families whose tensors Modelyard knows without torch. These, and no others, are streamed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from runner.checkpoint import layer_parts as parts
from runner.checkpoint.layer_parts import ExpertLayout, Part, attention, latent_attention, mlp, norms


@dataclass(frozen=True)
class Family:
    model_types: str
    """These are the configs' `model_type`, with spaces between them. A multimodal model's counts too."""
    layer: tuple[Part, ...]
    besides_the_layers: tuple[Part, ...] = (parts.final_norm,)
    """The embedding and the head go without saying."""
    expert_layouts: tuple[ExpertLayout, ...] = ("separate",)
    """The first is the one that transformers saves."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Published configs leave these settings out."""
    refused_formats: Mapping[str, str] = field(default_factory=dict)
    """Each says why vLLM could not serve this family in that format."""


_NORMS = norms("input", "post_attention")
_SANDWICH = norms("input", "post_attention", "pre_feedforward", "post_feedforward")
_ANY_LAYOUT: tuple[ExpertLayout, ...] = ("separate", "fused", "transposed")
_WITH_HEAD_NORMS = (_NORMS, attention("each head"))
_DEEPSEEK = (_NORMS, latent_attention, parts.deepseek_experts())
_GEMMA = {"head_dim": 256, "num_attention_heads": 8, "num_key_value_heads": 4, "tie_word_embeddings": True}
_EVERY_FOURTH = {"full_attention_interval": 4, "head_dim": 256}
_NO_BIASES = "its experts have biases, for which vLLM has no place in that format"

FAMILIES = (
    Family("llama mistral granite", (_NORMS, attention(), mlp)),
    Family("ministral3", (_NORMS, attention(), mlp), defaults={"head_dim": 128}),
    Family("mistral3", (_NORMS, attention(), mlp), defaults={"tie_word_embeddings": True}),
    Family("smollm3", (_NORMS, attention(), mlp), defaults={"tie_word_embeddings": True}),
    Family("mixtral", (_NORMS, attention(), parts.mixtral_experts())),
    Family(
        "minimax_m2",
        (_NORMS, attention("all heads"), parts.mixtral_experts(has_a_bias=True)),
        defaults={"head_dim": 128},
    ),
    Family("granitemoe", (_NORMS, attention(), parts.granite_experts), expert_layouts=("fused", "separate")),
    Family("olmo", (attention(), mlp), besides_the_layers=()),
    Family("olmo2 olmo3", (norms("post_attention", "post_feedforward"), attention("all heads"), mlp)),
    Family("olmoe", (_NORMS, attention("all heads"), parts.qwen_experts), expert_layouts=_ANY_LAYOUT),
    Family("phi", (parts.phi_layer,), besides_the_layers=(parts.phi_ending,), defaults={"lm_head_bias": True}),
    Family("phi3", (_NORMS, parts.phi3_layer)),
    Family("qwen2 qwen2_vl qwen2_5_vl", (_NORMS, attention(biases="qkv"), mlp), defaults={"attention_bias": True}),
    Family("qwen3 qwen3_vl", (*_WITH_HEAD_NORMS, mlp), defaults={"head_dim": 128}),
    Family("qwen3_moe qwen3_vl_moe", (*_WITH_HEAD_NORMS, parts.qwen_experts), expert_layouts=_ANY_LAYOUT),
    Family(
        "qwen3_5 qwen3_5_text", (_NORMS, parts.delta_net_or_attention(is_joined=False), mlp), defaults=_EVERY_FOURTH
    ),
    Family(
        "qwen3_5_moe qwen3_5_moe_text",
        (_NORMS, parts.delta_net_or_attention(is_joined=False), parts.qwen_experts),
        expert_layouts=_ANY_LAYOUT,
        defaults=_EVERY_FOURTH,
    ),
    Family(
        "qwen3_next",
        (_NORMS, parts.delta_net_or_attention(is_joined=True), parts.qwen_experts),
        expert_layouts=_ANY_LAYOUT,
        defaults=_EVERY_FOURTH,
    ),
    Family("gemma2", (_SANDWICH, attention(), mlp), defaults=_GEMMA | {"sliding_window_pattern": 2}),
    Family(
        "gemma3 gemma3_text",
        (_SANDWICH, attention("each head"), mlp),
        defaults=_GEMMA | {"sliding_window_pattern": 6, "vocab_size": 262_208},
    ),
    Family(
        "gemma4 gemma4_text",
        (_SANDWICH, attention("each head"), mlp, parts.gemma4_additions),
        besides_the_layers=(parts.final_norm, parts.gemma4_embeddings),
        expert_layouts=("fused", "separate", "transposed"),
        defaults=_GEMMA | {"sliding_window_pattern": 6, "global_head_dim": 512},
    ),
    Family(
        "glm4_moe",
        (_NORMS, attention("each head", biases="qkv"), parts.deepseek_experts()),
        expert_layouts=_ANY_LAYOUT,
        defaults={"use_qk_norm": False},
    ),
    Family(
        "deepseek_v2", (_NORMS, latent_attention, parts.deepseek_experts(has_a_bias=False)), expert_layouts=_ANY_LAYOUT
    ),
    Family("deepseek_v3 kimi_k2 glm4_moe_lite", _DEEPSEEK, expert_layouts=_ANY_LAYOUT),
    Family("deepseek_v32 glm_moe_dsa", (*_DEEPSEEK, parts.indexer), expert_layouts=_ANY_LAYOUT),
    Family(
        "llama4 llama4_text",
        (_NORMS, attention(), parts.llama4_experts),
        expert_layouts=("transposed", "separate"),
        defaults={"head_dim": 128, "no_rope_layer_interval": 4, "attention_chunk_size": 8192},
        refused_formats={"fp8_block": "vLLM reorders the rows of its queries and keys, and would not match the scales"},
    ),
    Family(
        "gpt_oss",
        (_NORMS, attention(has_sinks=True), parts.gpt_oss_experts),
        expert_layouts=("transposed",),
        defaults={"head_dim": 64, "attention_bias": True, "sliding_window_pattern": 2},
        refused_formats=dict.fromkeys(("fp8", "fp8_block", "nvfp4a16"), _NO_BIASES)
        | dict.fromkeys(
            ("int8", "w4a16"), "its experts have biases, and vLLM reads those in a layout that no library writes"
        ),
    ),
)
KNOWN_TO_TRANSFORMERS_AS = {"kimi_k2": "deepseek_v3"}
"""vLLM serves these with the other family's code too."""
_BY_MODEL_TYPE = {name: family for family in FAMILIES for name in family.model_types.split()}


def family_of(config: Mapping[str, Any]) -> Family | None:
    return _BY_MODEL_TYPE.get(config["model_type"])
