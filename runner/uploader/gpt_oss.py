"""Writes gpt-oss as OpenAI publishes it: the experts in MXFP4, still fused, and all else as it is.

The codes and scales are llmcompressor's. Its layout is not used, as vLLM would pass over its experts in silence.
"""

from dataclasses import dataclass
from typing import Any

from runner.checkpoint.checkpoint import Checkpoint
from runner.errors import InputError
from runner.formats.fp4 import MX_GROUP, Mxfp4
from runner.formats.tensor import Tensor
from runner.formats.writer import Quantized
from runner.uploader.families import Linear

QUANTIZATION_CONFIG: dict[str, Any] = {
    "quant_method": "mxfp4",
    "modules_to_not_convert": [
        "model.layers.*.self_attn",
        "model.layers.*.mlp.router",
        "model.embed_tokens",
        "lm_head",
    ],
}


@dataclass(frozen=True)
class FusedMxfp4:
    """To the streamer, each expert is one row of the tensor. An expert is stored input first."""

    rows_together: int = 1

    def outputs(self, weight: Tensor) -> list[Tensor]:
        experts, width, rows = weight.shape
        if width % MX_GROUP:
            raise InputError(
                f"Groups of {MX_GROUP} do not divide the width of {weight.name}, {width}.", "Use quantization=none."
            )
        groups = (experts, rows, width // MX_GROUP)
        return [
            Tensor(f"{weight.name}_blocks", "U8", (*groups, MX_GROUP // 2)),
            Tensor(f"{weight.name}_scales", "U8", groups),
        ]

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        from runner.formats import rounding  # numba is slow to import, and a plan needs only shapes

        stored, turned = (Tensor(weight.name, weight.dtype, shape) for shape in (weight.shape[1:], weight.shape[:0:-1]))
        experts = (data[start : start + stored.nbytes] for start in range(0, len(data), stored.nbytes))
        results = [Mxfp4().quantize(turned, next(rounding.transposed(stored, expert, 1)), True) for expert in experts]
        parts = [memoryview(b"".join(pieces)) for pieces in zip(*(result.parts for result in results), strict=True)]
        error, norm = (sum(result.squares[weight.name][place] for result in results) for place in (0, 1))
        return Quantized(parts, {weight.name: (error, norm)})


def fused_experts(checkpoint: Checkpoint) -> dict[str, tuple[Linear, ...]]:
    return {tensor.name: (Linear(tensor),) for tensor in checkpoint.tensors if len(tensor.shape) == 3}
