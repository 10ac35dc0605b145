"""Lists the formats, and finds one by its name, by a mode, or from a checkpoint."""

from collections.abc import Mapping

from runner.formats.declaration import Declaration
from runner.formats.fp4 import MXFP4, NVFP4A16
from runner.formats.fp8 import FP8, FP8_BLOCK
from runner.formats.int8 import INT8
from runner.formats.tensor import Tensor
from runner.formats.w4a16 import W4A16
from runner.formats.weight_format import WeightFormat

FORMATS = (FP8, FP8_BLOCK, INT8, W4A16, NVFP4A16, MXFP4)

FORMAT_BY_MODE: Mapping[str, WeightFormat] = {
    mode: weight_format for weight_format in FORMATS for mode in weight_format.modes
}
"""The modes `none` and `recipe` are left out, since neither says what its result will be."""


def format_named(name: str | None) -> WeightFormat | None:
    """Returns None for unquantized weights, and for a format that Modelyard does not write."""
    return next((weight_format for weight_format in FORMATS if weight_format.name == name), None)


def detect_format(declared: Declaration) -> WeightFormat | None:
    """Returns the first format that recognises a checkpoint's config."""
    return next((weight_format for weight_format in FORMATS if weight_format.detect(declared)), None)


def original_weight(stored: Tensor) -> Tensor | None:
    """Returns the weight whose codes a tensor holds. Every format is asked, since a recipe can mix them."""
    if len(stored.shape) == 2 and not stored.name.endswith("_scale"):
        for weight_format in FORMATS:
            if weight := weight_format.original_weight(stored):
                return weight
    return None
