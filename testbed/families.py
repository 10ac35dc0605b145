"""A tiny model of each family that the uploader streams."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

from runner.checkpoint.families import KNOWN_TO_TRANSFORMERS_AS
from testbed import tiny

_EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 128}
_ROUTED = {**_EXPERTS, "n_routed_experts": 4, "n_shared_experts": 1, "first_k_dense_replace": 1}
_ROUTED |= {"n_group": 1, "topk_group": 1}
_LATENT = {"q_lora_rank": 128, "kv_lora_rank": 128, "num_key_value_heads": 4, "v_head_dim": 32}
_LATENT |= {"qk_rope_head_dim": 32, "qk_nope_head_dim": 32}
_HYBRID = {"layer_types": ["linear_attention", "full_attention"], "head_dim": 32}
_HYBRID |= {
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "linear_num_key_heads": 4,
    "linear_num_value_heads": 8,
}
_GEMMA_4 = {"layer_types": ["sliding_attention", "full_attention"], "head_dim": 32, "global_head_dim": 64}
_GEMMA_4 |= {"enable_moe_block": True, "num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 128}
_GEMMA_4 |= {"hidden_size_per_layer_input": 128, "vocab_size_per_layer_input": 640}
_WITHOUT_EXPERTS = {"enable_moe_block": False, "num_experts": None, "top_k_experts": None}
_SHARED_EXPERT = {**_EXPERTS, "num_experts": 4, "shared_expert_intermediate_size": 128}
_INDEXER = {"index_head_dim": 128, "index_n_heads": 4, "index_topk": 64}
_LLAMA_4 = {"num_local_experts": 4, "head_dim": 32, "intermediate_size_mlp": 384, "interleave_moe_layer_step": 2}
TEXT: dict[str, dict[str, Any]] = {
    "llama": {"tie_word_embeddings": True},
    "mistral": {},
    "qwen2": {},
    "qwen3": {"head_dim": 32},
    "qwen3_moe": {**_EXPERTS, "num_experts": 4},
    "glm4_moe": {**_ROUTED, "head_dim": 32},
    "mixtral": {"num_local_experts": 4},
    "deepseek_v2": {**_ROUTED, **_LATENT, "q_lora_rank": None},
    "deepseek_v3": {**_ROUTED, **_LATENT},
    "gemma2": {"head_dim": 32, "tie_word_embeddings": True},
    "gemma3_text": {"head_dim": 32, "tie_word_embeddings": True},
    "ministral3": {"head_dim": 32},
    "phi": {},
    "phi3": {},
    "qwen3_next": {**_HYBRID, **_SHARED_EXPERT},
    "qwen3_5_text": _HYBRID,
    "qwen3_5_moe_text": {**_HYBRID, **_SHARED_EXPERT},
    "gemma4_text": _GEMMA_4 | _WITHOUT_EXPERTS | {"attention_k_eq_v": True, "num_global_key_value_heads": 2},
    "glm4_moe_lite": {**_ROUTED, **_LATENT},
    "glm_moe_dsa": {**_ROUTED, **_LATENT, **_INDEXER},
    "deepseek_v32": {**_ROUTED, **_LATENT, **_INDEXER},
    "llama4_text": _LLAMA_4,
    "minimax_m2": {"num_local_experts": 4, "num_experts_per_tok": 2, "head_dim": 32, "rotary_dim": 32},
    "gpt_oss": {"num_local_experts": 4, "num_experts_per_tok": 2, "head_dim": 32},
    "olmo": {},
    "olmo2": {},
    "olmo3": {},
    "olmoe": {"num_experts": 4, "num_experts_per_tok": 2},
    "granite": {"attention_multiplier": 0.125},
    "granitemoe": {"num_local_experts": 4, "num_experts_per_tok": 2},
    "smollm3": {},
}

_TOWER = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 1, "num_attention_heads": 4}
_TOWER |= {"image_size": 28, "patch_size": 14}
_QWEN_TOWER = {
    "depth": 1,
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_heads": 4,
    "out_hidden_size": 128,
}
_DEEP_TOWER = _QWEN_TOWER | {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
_MROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 6, 6]}}
_GEMMA_TOWER = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 1, "position_embedding_size": 64}
_GEMMA_TOWER |= {"num_attention_heads": 4, "num_key_value_heads": 4, "head_dim": 32}
VISION: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "mistral3": ({"model_type": "mistral", "head_dim": 32}, _TOWER | {"model_type": "pixtral"}),
    "gemma3": ({"head_dim": 32}, _TOWER),
    "qwen2_vl": (_MROPE, {"depth": 1, "embed_dim": 128, "hidden_size": 128, "num_heads": 4}),
    "qwen2_5_vl": (_MROPE, _QWEN_TOWER),
    "qwen3_vl": ({**_MROPE, "head_dim": 32}, _DEEP_TOWER),
    "qwen3_vl_moe": ({**_MROPE, **_EXPERTS, "head_dim": 32, "num_experts": 4}, _DEEP_TOWER),
    "qwen3_5": (_HYBRID, _QWEN_TOWER | {"num_position_embeddings": 16}),
    "qwen3_5_moe": ({**_HYBRID, **_SHARED_EXPERT}, _QWEN_TOWER | {"num_position_embeddings": 16}),
    "llama4": (_LLAMA_4, _TOWER | {"vision_output_dim": 128, "projector_input_dim": 128, "projector_output_dim": 128}),
    "gemma4": (_GEMMA_4, _GEMMA_TOWER),
}
FAMILIES = [*TEXT, *VISION, "kimi_k2"]


def build(family: str) -> Any:
    torch.manual_seed(0)
    if family in TEXT:
        model = transformers.AutoModelForCausalLM.from_config(tiny.config(family, **TEXT[family]))
    else:
        text, vision = VISION[family]
        text = {**tiny.SIZES, "vocab_size": len(tiny.tokenizer()), "pad_token_id": 1, **text}
        config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=vision)
        model = transformers.AutoModelForImageTextToText.from_config(config)
    if family.startswith("gemma4"):  # this norm sets the scale of attention, and a random model's is far too sharp
        for layer in model.get_decoder().layers:
            layer.self_attn.q_norm.weight.data /= layer.self_attn.head_dim
    return model


def family_model(folder: Path, family: str) -> Path:
    """Kimi K2 is DeepSeek V3 under another name, which transformers does not know."""
    tiny.save(build(KNOWN_TO_TRANSFORMERS_AS.get(family, family)), folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"model_type": family}))
    return folder
