"""What the streaming uploader asks of a format's writer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from runner.formats.tensor import Tensor


@dataclass(frozen=True)
class Quantized:
    parts: Sequence[memoryview]
    """One part for each output tensor. All of them cover the same rows of the weight."""
    squares: Mapping[str, tuple[float, float]]
    """The squared error of these rows and their squared norm, by the weight's name."""


class RowWriter(Protocol):
    """Quantizes the weight of a Linear layer, some rows at a time."""

    @property
    def rows_together(self) -> int:
        """This many rows share their scales, so they have to be quantized in one call."""

    def outputs(self, weight: Tensor) -> list[Tensor]:
        """Lists the tensors that replace `weight`. All but the first are small."""

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        """Quantizes the whole rows of `weight` that `data` holds. `first` says that they start at row 0."""


class Writer(RowWriter, Protocol):
    """Writes a whole checkpoint: its weights, and the config that tells vLLM how to read them."""

    @property
    def row_multiple(self) -> int:
        """A layer stays unquantized unless its number of rows is a multiple of this."""

    def config(self, ignore: Sequence[str]) -> dict[str, Any]:
        """Returns the `quantization_config`. `ignore` names the modules that stay unquantized."""


@runtime_checkable
class ScalesWholeWeights(Protocol):
    """A writer that has to know a weight's largest value before it can quantize any of its rows."""

    def with_peak(self, peak: float) -> RowWriter:
        """`peak` is the largest size of any value in the weight, or in those that the engine joins it with."""


def compressed_tensors_config(layout: str, ignore: Sequence[str], **schemes: Mapping[str, Any]) -> dict[str, Any]:
    """Writes only the keys that every compressed-tensors release reads, as vLLM refuses those it does not know."""
    return {
        "quant_method": "compressed-tensors",
        "format": layout,
        "quantization_status": "compressed",
        "ignore": list(ignore),
        "config_groups": {"group_0": {"targets": ["Linear"], **schemes}},
    }
