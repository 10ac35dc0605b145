"""4-bit float weights. A group of 32 shares a power of two (`mxfp4`), or one of 16 an FP8 scale (`nvfp4a16`)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from runner.errors import InputError
from runner.formats.declaration import Declaration
from runner.formats.tensor import Tensor
from runner.formats.weight_format import Alignment, WeightFormat
from runner.formats.writer import Quantized, compressed_tensors_config

MX_GROUP, _NV_GROUP = 32, 16
_FOUR_BIT_FLOATS = {"num_bits": 4, "type": "float", "symmetric": True}


@dataclass(frozen=True)
class Mxfp4:
    """Writes llmcompressor's MXFP4."""

    rows_together: int = 1
    row_multiple: int = 1

    def outputs(self, weight: Tensor) -> list[Tensor]:
        return _codes_and_scales(weight, MX_GROUP, "U8")

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        from runner.formats import rounding  # numba is slow to import, and a plan needs only shapes

        return rounding.mxfp4(weight, data, MX_GROUP)

    def config(self, ignore: Sequence[str]) -> dict[str, Any]:
        scheme = _FOUR_BIT_FLOATS | {"strategy": "group", "group_size": MX_GROUP, "scale_dtype": "torch.uint8"}
        schemes = {"weights": scheme | {"dynamic": False}, "input_activations": scheme | {"dynamic": True}}
        return compressed_tensors_config("mxfp4-pack-quantized", ignore, **schemes)


@dataclass(frozen=True)
class Nvfp4:
    """Writes llmcompressor's NVFP4A16."""

    peak: float | None = None
    """Without it, `quantize` has to be given the whole weight."""
    rows_together: int = 1
    row_multiple: int = 1

    def with_peak(self, peak: float) -> "Nvfp4":
        return replace(self, peak=peak)

    def outputs(self, weight: Tensor) -> list[Tensor]:
        return [*_codes_and_scales(weight, _NV_GROUP, "F8_E4M3"), Tensor(f"{weight.name}_global_scale", "F32", (1,))]

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        from runner.formats import rounding  # numba is slow to import, and a plan needs only shapes

        peak = rounding.largest(weight, data) if self.peak is None else self.peak
        return rounding.nvfp4(weight, data, _NV_GROUP, peak, first)

    def config(self, ignore: Sequence[str]) -> dict[str, Any]:
        weights = _FOUR_BIT_FLOATS | {"strategy": "tensor_group", "group_size": _NV_GROUP, "dynamic": False}
        weights |= {"scale_dtype": "torch.float8_e4m3fn"}
        return compressed_tensors_config("nvfp4-pack-quantized", ignore, weights=weights)


def _codes_and_scales(weight: Tensor, group_size: int, scale_type: str) -> list[Tensor]:
    rows, width = weight.shape
    if width % group_size:
        raise InputError(
            f"Groups of {group_size} do not divide the width of {weight.name}, {width}.", "Use quantization=fp8."
        )
    return [
        Tensor(f"{weight.name}_packed", "U8", (rows, width // 2)),
        Tensor(f"{weight.name}_scale", scale_type, (rows, width // group_size)),
    ]


def _has_groups_of(size: int, declared: Declaration) -> bool:
    return declared.has_weights("float", 4) and declared.weights.get("group_size") == size


def _original_weight(stored: Tensor) -> Tensor | None:
    if stored.dtype != "U8" or not stored.name.endswith("weight_packed"):
        return None
    return Tensor(stored.name.removesuffix("_packed"), stored.dtype, (stored.shape[0], 2 * stored.shape[1]))


MXFP4 = WeightFormat(
    name="mxfp4",
    calibrated_modes=(),
    stands_in_for=(),
    detect=lambda declared: declared.method == "mxfp4" or _has_groups_of(MX_GROUP, declared),
    original_weight=_original_weight,
    bytes_per_weight=0.5 + 1 / MX_GROUP,
    group_sizes=(),
    alignment=lambda group_size: Alignment.of_groups(MX_GROUP),
    rocm_group_sizes=None,
    writer=lambda group_size: Mxfp4(),
    library="llmcompressor",
    scheme="MXFP4",
)

NVFP4A16 = WeightFormat(
    name="nvfp4a16",
    calibrated_modes=(),
    stands_in_for=(),
    detect=lambda declared: _has_groups_of(_NV_GROUP, declared) and not declared.activations,
    original_weight=_original_weight,
    bytes_per_weight=0.5 + 1 / _NV_GROUP,
    group_sizes=(),
    alignment=lambda group_size: Alignment.of_groups(_NV_GROUP),
    rocm_group_sizes=None,
    writer=lambda group_size: Nvfp4(),
    library="llmcompressor",
    scheme="NVFP4A16",
)
