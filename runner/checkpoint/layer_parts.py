"""The parts that the layers of most models are made of. Each lists its tensors for one layer's settings.

A part raises KeyError if the config leaves out a size that it needs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from runner.checkpoint.audit import Shape

ExpertLayout = Literal["separate", "fused", "transposed"]
Tensors = Iterator[tuple[str, Shape]]
_GATED = ("gate_proj", "up_proj", "down_proj")


@dataclass(frozen=True)
class Layer:
    settings: Mapping[str, Any]
    number: int
    kind: str
    """This is one of transformers' layer types, such as sliding_attention."""
    expert_layout: ExpertLayout = "separate"

    def __getitem__(self, key: str) -> Any:
        return self.settings[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self.settings.get(key, default)

    @property
    def hidden(self) -> int:
        size: int = self["hidden_size"]
        return size

    @property
    def head_width(self) -> int:
        width: int = self.get("head_dim") or self.hidden // self["num_attention_heads"]
        return width

    @property
    def borrows_its_cache(self) -> bool:
        """Gemma's last layers may read the keys and values of earlier ones."""
        return bool(self.number >= self["num_hidden_layers"] - (self.get("num_kv_shared_layers") or 0))


Part = Callable[[Layer], Tensors]


def norms(*places: str) -> Part:
    return lambda layer: ((f"{place}_layernorm.weight", (layer.hidden,)) for place in places)


def attention(
    norm: Literal["each head", "all heads", None] = None,
    biases: str = "qkvo",
    is_gated: bool = False,
    has_sinks: bool = False,
) -> Part:
    """`biases` has the letters of the projections that get a bias if the config has `attention_bias`."""

    def tensors(layer: Layer) -> Tensors:
        width = layer.head_width
        queries, keys = layer["num_attention_heads"] * width, layer["num_key_value_heads"] * width
        shapes = {"q": (queries * (1 + is_gated), layer.hidden), "k": (keys, layer.hidden), "v": (keys, layer.hidden)}
        if layer.borrows_its_cache:
            del shapes["k"], shapes["v"]
        elif layer.get("attention_k_eq_v") and layer.kind == "full_attention":
            del shapes["v"]
        for part, shape in (shapes | {"o": (layer.hidden, queries)}).items():
            yield f"self_attn.{part}_proj.weight", shape
            if part in biases and layer.get("attention_bias"):
                yield f"self_attn.{part}_proj.bias", shape[:1]
        if norm and layer.get("use_qk_norm", True):
            for part in sorted(shapes.keys() - {"v"}):
                yield f"self_attn.{part}_norm.weight", (width if norm == "each head" else shapes[part][0],)
        if has_sinks:
            yield "self_attn.sinks", (layer["num_attention_heads"],)

    return tensors


def latent_attention(layer: Layer) -> Tensors:
    heads, rank, latent = layer["num_attention_heads"], layer["q_lora_rank"], layer["kv_lora_rank"]
    plain, rotated, values = layer["qk_nope_head_dim"], layer["qk_rope_head_dim"], layer["v_head_dim"]
    if rank:
        yield "self_attn.q_a_proj.weight", (rank, layer.hidden)
        yield "self_attn.q_a_layernorm.weight", (rank,)
    yield f"self_attn.{'q_b' if rank else 'q'}_proj.weight", (heads * (plain + rotated), rank or layer.hidden)
    yield "self_attn.kv_a_proj_with_mqa.weight", (latent + rotated, layer.hidden)
    yield "self_attn.kv_a_layernorm.weight", (latent,)
    yield "self_attn.kv_b_proj.weight", (heads * (plain + values), latent)
    yield "self_attn.o_proj.weight", (layer.hidden, heads * values)
    if layer.get("attention_bias"):
        rows = {"q_a_proj": rank, "kv_a_proj_with_mqa": latent + rotated, "o_proj": layer.hidden}
        yield from ((f"self_attn.{name}.bias", (count,)) for name, count in rows.items() if count)


def has_an_indexer(layer: Layer) -> bool:
    kinds = layer.get("indexer_types")
    return bool(layer.get("index_head_dim")) and not (kinds and kinds[layer.number] == "shared")


def indexer(layer: Layer) -> Tensors:
    """It chooses the tokens that sparse attention looks at."""
    heads, width = layer["index_n_heads"], layer["index_head_dim"]
    if has_an_indexer(layer):
        yield "self_attn.indexer.wq_b.weight", (heads * width, layer["q_lora_rank"])
        yield "self_attn.indexer.wk.weight", (width, layer.hidden)
        yield "self_attn.indexer.weights_proj.weight", (heads, layer.hidden)
        yield from ((f"self_attn.indexer.k_norm.{name}", (width,)) for name in ("weight", "bias"))


def delta_net_or_attention(is_joined: bool) -> Part:
    """Qwen3-Next stores the linear attention's four inputs as two matrices."""

    def tensors(layer: Layer) -> Tensors:
        if layer.kind != "linear_attention":
            yield from attention("each head", is_gated=True)(layer)
            return
        heads, width = layer["linear_num_value_heads"], layer["linear_value_head_dim"]
        mixed = 2 * layer["linear_num_key_heads"] * layer["linear_key_head_dim"] + heads * width
        apart = {"qkv": mixed, "z": heads * width, "b": heads, "a": heads}
        for name, rows in ({"qkvz": mixed + heads * width, "ba": 2 * heads} if is_joined else apart).items():
            yield f"linear_attn.in_proj_{name}.weight", (rows, layer.hidden)
        yield "linear_attn.conv1d.weight", (mixed, 1, layer["linear_conv_kernel_dim"])
        yield from ((f"linear_attn.{name}", (heads,)) for name in ("A_log", "dt_bias"))
        yield "linear_attn.norm.weight", (width,)
        yield "linear_attn.out_proj.weight", (layer.hidden, heads * width)

    return tensors


def _gated(prefix: str, inner: int, hidden: int, names: tuple[str, ...] = _GATED) -> Tensors:
    shapes = ((inner, hidden), (inner, hidden), (hidden, inner))
    return ((f"{prefix}.{name}.weight", shape) for name, shape in zip(names, shapes, strict=True))


def _experts(prefix: str, count: int, inner: int, layer: Layer) -> Tensors:
    if layer.expert_layout == "separate":
        for expert in range(count):
            yield from _gated(f"{prefix}.{expert}", inner, layer.hidden)
        return
    for name, shape in {"gate_up": (2 * inner, layer.hidden), "down": (layer.hidden, inner)}.items():
        yield f"{prefix}.{name}_proj", (count, *(shape if layer.expert_layout == "fused" else shape[::-1]))


def mlp(layer: Layer) -> Tensors:
    is_doubled = bool(layer.get("use_double_wide_mlp")) and layer.borrows_its_cache
    for name, shape in _gated("mlp", layer["intermediate_size"] * (1 + is_doubled), layer.hidden):
        yield name, shape
        if layer.get("mlp_bias"):
            yield name.replace(".weight", ".bias"), shape[:1]


def qwen_experts(layer: Layer) -> Tensors:
    if layer.number in (layer.get("mlp_only_layers") or ()) or (layer.number + 1) % layer.get("decoder_sparse_step", 1):
        yield from mlp(layer)
        return
    count = layer.get("num_experts") or layer["num_local_experts"]
    yield "mlp.gate.weight", (count, layer.hidden)
    yield from _experts("mlp.experts", count, layer.get("moe_intermediate_size") or layer["intermediate_size"], layer)
    if shared := layer.get("shared_expert_intermediate_size"):
        yield from _gated("mlp.shared_expert", shared, layer.hidden)
        yield "mlp.shared_expert_gate.weight", (1, layer.hidden)


def deepseek_experts(has_a_bias: bool = True) -> Part:
    def tensors(layer: Layer) -> Tensors:
        kinds = layer.get("mlp_layer_types")
        if kinds[layer.number] == "dense" if kinds else layer.number < layer["first_k_dense_replace"]:
            yield from mlp(layer)
            return
        count, inner = layer["n_routed_experts"], layer["moe_intermediate_size"]
        yield "mlp.gate.weight", (count, layer.hidden)
        if has_a_bias:
            yield "mlp.gate.e_score_correction_bias", (count,)
        yield from _experts("mlp.experts", count, inner, layer)
        yield from _gated("mlp.shared_experts", inner * layer["n_shared_experts"], layer.hidden)

    return tensors


def mixtral_experts(has_a_bias: bool = False) -> Part:
    def tensors(layer: Layer) -> Tensors:
        count, inner = layer["num_local_experts"], layer["intermediate_size"]
        yield "block_sparse_moe.gate.weight", (count, layer.hidden)
        if has_a_bias:
            yield "block_sparse_moe.e_score_correction_bias", (count,)
        for expert in range(count):
            yield from _gated(f"block_sparse_moe.experts.{expert}", inner, layer.hidden, ("w1", "w3", "w2"))

    return tensors


def granite_experts(layer: Layer) -> Tensors:
    count, inner = layer["num_local_experts"], layer["intermediate_size"]
    yield "block_sparse_moe.router.layer.weight", (count, layer.hidden)
    if layer.expert_layout == "separate":
        yield from _experts("block_sparse_moe.experts", count, inner, layer)
    else:
        yield "block_sparse_moe.input_linear.weight", (count, 2 * inner, layer.hidden)
        yield "block_sparse_moe.output_linear.weight", (count, layer.hidden, inner)


def llama4_experts(layer: Layer) -> Tensors:
    listed, count, inner = layer.get("moe_layers"), layer["num_local_experts"], layer["intermediate_size"]
    if (layer.number + 1) % layer["interleave_moe_layer_step"] if listed is None else layer.number not in listed:
        yield from _gated("feed_forward", layer["intermediate_size_mlp"], layer.hidden)
        return
    yield "feed_forward.router.weight", (count, layer.hidden)
    yield from _experts("feed_forward.experts", count, inner, layer)
    yield from _gated("feed_forward.shared_expert", inner, layer.hidden)


def gpt_oss_experts(layer: Layer) -> Tensors:
    count = layer["num_local_experts"]
    yield "mlp.router.weight", (count, layer.hidden)
    yield "mlp.router.bias", (count,)
    for name, shape in _experts("mlp.experts", count, layer["intermediate_size"], layer):
        yield name, shape
        yield f"{name}_bias", (count, shape[-1])


def gemma4_additions(layer: Layer) -> Tensors:
    """These are the experts beside its MLP, and the input that each layer gets from an embedding of its own."""
    yield "layer_scalar", (1,)
    if width := layer["hidden_size_per_layer_input"]:
        yield "per_layer_input_gate.weight", (width, layer.hidden)
        yield "per_layer_projection.weight", (layer.hidden, width)
        yield "post_per_layer_input_norm.weight", (layer.hidden,)
    if layer.get("enable_moe_block"):
        count = layer["num_experts"]
        yield from _experts("experts", count, layer["moe_intermediate_size"], layer)
        yield "router.proj.weight", (count, layer.hidden)
        yield "router.scale", (layer.hidden,)
        yield "router.per_expert_scale", (count,)
        for name in ("post_feedforward_layernorm_1", "post_feedforward_layernorm_2", "pre_feedforward_layernorm_2"):
            yield f"{name}.weight", (layer.hidden,)


def phi3_layer(layer: Layer) -> Tensors:
    queries, keys = (layer[f"num_{name}_heads"] * layer.head_width for name in ("attention", "key_value"))
    yield "self_attn.qkv_proj.weight", (queries + 2 * keys, layer.hidden)
    yield "self_attn.o_proj.weight", (layer.hidden, queries)
    yield "mlp.gate_up_proj.weight", (2 * layer["intermediate_size"], layer.hidden)
    yield "mlp.down_proj.weight", (layer.hidden, layer["intermediate_size"])


def phi_layer(layer: Layer) -> Tensors:
    hidden, inner, keys = layer.hidden, layer["intermediate_size"], layer["num_key_value_heads"] * layer.head_width
    rows = {"self_attn.q_proj": hidden, "self_attn.k_proj": keys, "self_attn.v_proj": keys, "self_attn.dense": hidden}
    shapes: dict[str, Shape] = {name: (count, hidden) for name, count in rows.items()}
    for name, shape in (
        shapes | {"mlp.fc1": (inner, hidden), "mlp.fc2": (hidden, inner), "input_layernorm": (hidden,)}
    ).items():
        yield f"{name}.weight", shape
        yield f"{name}.bias", shape[:1]


def final_norm(layer: Layer) -> Tensors:
    yield "norm.weight", (layer.hidden,)


def phi_ending(layer: Layer) -> Tensors:
    return ((f"final_layernorm.{name}", (layer.hidden,)) for name in ("weight", "bias"))


def gemma4_embeddings(layer: Layer) -> Tensors:
    if width := layer["hidden_size_per_layer_input"]:
        yield "embed_tokens_per_layer.weight", (layer["vocab_size_per_layer_input"], layer["num_hidden_layers"] * width)
        yield "per_layer_model_projection.weight", (layer["num_hidden_layers"] * width, layer.hidden)
        yield "per_layer_projection_norm.weight", (width,)
