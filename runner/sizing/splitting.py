"""Whether vLLM can split a model over so many GPUs."""

import re
from dataclasses import replace

from runner.checkpoint.layers import layers_of
from runner.formats.catalog import format_named
from runner.formats.declaration import read_declaration
from runner.formats.weight_format import Alignment
from runner.sizing.cache_size import heads_of
from runner.sizing.weights import Sizable, split_weights

_SPLIT_BY_INPUT = re.compile(r"(o_proj|out_proj|down_proj|w2|dense|dense_4h_to_h|fc2)\.weight")
_NOT_SPLIT = re.compile(r"q_a_proj|kv_a_proj|indexer|per_layer_")
_MERGED_FIRST = re.compile(r"([qk]_proj|gate_proj|w1|in_proj_qkv)\.weight")
_SMALLEST_GROUP = 32
_RECURRENT_HEADS = ("linear_num_key_heads", "linear_num_value_heads", "mamba_n_heads", "mamba_num_heads")


class Splitter:
    def __init__(self, artifact: Sizable, whole_experts: bool) -> None:
        """With `whole_experts`, each GPU holds some of the experts, and not a slice of each."""
        weights, layers = (
            split_weights(artifact.checkpoint, artifact.spec.recipe),
            layers_of(artifact.checkpoint.config),
        )
        self._shapes = sorted({(re.sub(r"\.\d+\.", ".*.", weight.name), weight.shape) for weight in weights})
        self._heads = sorted(
            {heads_of(layer) for layer in layers if layer.get("num_attention_heads") or layer.get("n_head")}
        )
        self._recurrent_heads = {
            heads for layer in layers[:1] for name in _RECURRENT_HEADS if (heads := layer.get(name))
        }
        self._whole_experts, weight_format = whole_experts, format_named(artifact.format)
        self._alignment = (weight_format.alignment if weight_format else Alignment.of_groups)(artifact.group_size)
        declared = read_declaration(artifact.checkpoint.config)
        self._regroups_experts = bool(declared and declared.method in ("gptq", "awq", "fp8"))

    def problem(self, count: int) -> str | None:
        for heads, kv_heads in self._heads:
            if heads % count:
                return f"{count} does not divide its {heads} attention heads"
            if kv_heads % count and count % kv_heads:
                return f"its {kv_heads} key-value heads cannot be shared out evenly"
        for heads in sorted(self._recurrent_heads):
            if heads % count:
                return f"{count} does not divide the {heads} heads of its recurrent layers"
        for name, (rows, width) in self._shapes:
            slices, alignment = self._slices(name, count), self._alignment
            if self._regroups_experts and ".experts." in name:  # for these methods, vLLM makes them finer
                alignment = replace(alignment, size=min(alignment.size, _SMALLEST_GROUP))
            if _SPLIT_BY_INPUT.search(name):
                size, must_align = width, slices > 1
            else:
                # vLLM appends other layers' rows to some layers, which makes a boundary even on one GPU.
                has_boundary = slices > 1 or bool(_MERGED_FIRST.search(name))
                size, must_align = rows, alignment.includes_rows and has_boundary
            if must_align and size % (slices * alignment.size):
                if alignment.size == 1:
                    return f"{count} does not divide the width of {name}, {size}"
                return f"{alignment.noun} of {alignment.size} do not divide a slice of {size / slices:g} in {name}"
        return None

    def _slices(self, name: str, gpu_count: int) -> int:
        """Returns the number of slices that the engine cuts this weight into."""
        if _NOT_SPLIT.search(name) or (self._whole_experts and ".experts." in name):
            return 1
        if re.search(r"\.[kv]_proj", name):
            return min([gpu_count, *(kv_heads for _, kv_heads in self._heads)])
        return gpu_count
