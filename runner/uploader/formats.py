"""Chooses the streaming writer for a recipe, and adapts a writer to experts that are stored transposed."""

from dataclasses import dataclass

from runner.artifacts.manifest import Recipe
from runner.formats.tensor import Tensor
from runner.formats.w4a16 import W4A16
from runner.formats.writer import Quantized, RowWriter, ScalesWholeWeights, Writer


@dataclass(frozen=True)
class Transposed:
    """Writes one expert of a fused tensor that is stored input first. The expert is taken whole."""

    inner: RowWriter
    weights: tuple[Tensor, ...]
    """The expert turns into these weights."""

    @property
    def rows_together(self) -> int:
        return self.weights[0].shape[1]

    def with_peak(self, peak: float) -> "Transposed":
        assert isinstance(self.inner, ScalesWholeWeights)
        return Transposed(self.inner.with_peak(peak), self.weights)

    def outputs(self, weight: Tensor) -> list[Tensor]:
        return [output for projection in self.weights for output in self.inner.outputs(projection)]

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        from runner.formats import rounding  # numba is slow to import, and a plan needs only shapes

        pieces = zip(self.weights, rounding.transposed(weight, data, len(self.weights)), strict=True)
        results = [self.inner.quantize(projection, piece, True) for projection, piece in pieces]
        squares = {name: pair for result in results for name, pair in result.squares.items()}
        return Quantized([part for result in results for part in result.parts], squares)


@dataclass(frozen=True)
class Dropped:
    """Writes nothing. The tensor is still read, since the hash of its file covers it."""

    rows_together: int = 1

    def outputs(self, weight: Tensor) -> list[Tensor]:
        return []

    def quantize(self, weight: Tensor, data: memoryview, first: bool) -> Quantized:
        return Quantized([data[:0]], {})


def format_of(recipe: Recipe) -> Writer | None:
    """Returns the writer that knows the tensors of the recipe's result, or None if only a library knows them."""
    weight_format = recipe.weight_format
    takes_group_size = weight_format is not None and bool(weight_format.group_sizes)
    if recipe.group_size and not takes_group_size:  # only a spec that is written by hand can say this
        weight_format = W4A16
    return weight_format.writer(recipe.group_size) if weight_format else None
