"""8-bit integer weights with a scale for each row. The engine rounds activations to 8 bits too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runner.formats.declaration import Declaration
from runner.formats.tensor import Tensor
from runner.formats.weight_format import Alignment, WeightFormat
from runner.formats.writer import Quantized, compressed_tensors_config


@dataclass(frozen=True)
class Int8:
    """Writes llmcompressor's W8A8, with no smoothing and no calibration."""

    rows_together: int = 1
    row_multiple: int = 1

    def outputs(self, weight: Tensor) -> list[Tensor]:
        return [
            Tensor(weight.name, "I8", weight.shape),
            Tensor(f"{weight.name}_scale", weight.dtype, (weight.shape[0], 1)),
        ]

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        from runner.formats import rounding  # numba is slow to import, and a plan needs only shapes

        return rounding.int8(weight, data)

    def config(self, ignore: Sequence[str]) -> dict[str, Any]:
        scheme = {"num_bits": 8, "type": "int", "symmetric": True}
        return compressed_tensors_config(
            "int-quantized",
            ignore,
            weights=scheme | {"strategy": "channel", "dynamic": False},
            input_activations=scheme | {"strategy": "token", "dynamic": True},
        )


def _is_int8(declared: Declaration) -> bool:
    return declared.has_weights("int", 8) and declared.activations.get("num_bits") == 8


INT8 = WeightFormat(
    name="int8",
    calibrated_modes=(),
    stands_in_for=(),
    detect=_is_int8,
    original_weight=lambda stored: stored if stored.dtype == "I8" else None,
    bytes_per_weight=1,
    group_sizes=(),
    alignment=Alignment.of_groups,
    rocm_group_sizes=None,
    writer=lambda group_size: Int8(),
    library="llmcompressor",
    scheme="W8A8",
)
