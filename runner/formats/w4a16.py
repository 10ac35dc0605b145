"""4-bit integer weights, with a scale for each group of neighbours in a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runner.errors import InputError
from runner.formats.declaration import Declaration
from runner.formats.tensor import Tensor
from runner.formats.weight_format import Alignment, WeightFormat
from runner.formats.writer import Quantized, compressed_tensors_config

_WEIGHTS_PER_INT32 = 8


@dataclass(frozen=True)
class Int4:
    """Writes auto-round's symmetric round-to-nearest, as auto-round exports it for compressed-tensors."""

    group_size: int
    rows_together: int = 1

    @property
    def row_multiple(self) -> int:
        return 32  # auto-round leaves other layers unquantized too

    def outputs(self, weight: Tensor) -> list[Tensor]:
        rows, width = weight.shape
        if width % self.group_size:  # a plan never asks for this, and a spec that is written by hand can
            raise InputError(
                f"Groups of {self.group_size} do not divide the width of {weight.name}, {width}.",
                "Choose a smaller group_size.",
            )
        return [
            Tensor(f"{weight.name}_packed", "I32", (rows, width // _WEIGHTS_PER_INT32)),
            Tensor(f"{weight.name}_scale", "F16", (rows, width // self.group_size)),
            Tensor(f"{weight.name}_shape", "I64", (2,)),
        ]

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        from runner.formats import rounding  # numba is slow to import, and a plan needs only shapes

        rounded = rounding.int4(weight, data, self.group_size)
        shape = b"".join(n.to_bytes(8, "little") for n in weight.shape) if first else b""
        return Quantized([*rounded.parts, memoryview(shape)], rounded.squares)

    def config(self, ignore: Sequence[str]) -> dict[str, Any]:
        weights = {"num_bits": 4, "type": "int", "symmetric": True, "dynamic": False}
        weights |= {"strategy": "group", "group_size": self.group_size}
        return compressed_tensors_config("pack-quantized", ignore, weights=weights)


def _is_w4a16(declared: Declaration) -> bool:
    if declared.method in ("awq", "gptq", "auto-round") and declared.settings.get("bits") == 4:
        return True
    return declared.has_weights("int", 4)


def _original_weight(stored: Tensor) -> Tensor | None:
    if stored.dtype != "I32" or not stored.name.endswith("weight_packed"):
        return None
    rows, packed_width = stored.shape
    return Tensor(stored.name.removesuffix("_packed"), stored.dtype, (rows, packed_width * _WEIGHTS_PER_INT32))


W4A16 = WeightFormat(
    name="w4a16",
    calibrated_modes=("w4a16_opt", "w4a16_tuned"),
    stands_in_for=(),
    detect=_is_w4a16,
    original_weight=_original_weight,
    bytes_per_weight=0.53,  # half a byte, and a share of the group's scale
    group_sizes=(128, 64, 32),
    alignment=Alignment.of_groups,
    rocm_group_sizes=(16, 32, 64, 128, 256),  # those of vLLM's Triton W4A16 kernel
    writer=lambda group_size: Int4(group_size) if group_size else None,
    library="auto-round",
    scheme="W4A16",
)
