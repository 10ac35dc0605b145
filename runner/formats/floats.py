"""A checkpoint's floats as NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.errors import InputError
from runner.formats.tensor import Tensor
from runner.storage.file_system import Chunk

BITS: dict[str, Any] = {"BF16": np.uint16, "F16": np.int16, "F32": np.uint32}
LARGEST = {"BF16": 3.39e38, "F16": 65504.0, "F32": float(np.finfo(np.float32).max)}
_NOT_FINITE: dict[str, tuple[Any, int]] = {
    "BF16": (np.uint16, 0x7F80),
    "F16": (np.uint16, 0x7C00),
    "F32": (np.uint32, 0x7F800000),
    "F8_E4M3": (np.uint8, 0x7F),
}


def widen(data: Chunk | NDArray[Any], dtype: str) -> NDArray[np.float32]:
    if dtype == "BF16":
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, np.float16 if dtype == "F16" else np.float32).astype(np.float32)


def narrow(values: NDArray[np.float32], dtype: str) -> NDArray[Any]:
    """Rounds to the nearest value of `dtype`, and a tie to the even one."""
    if dtype == "BF16":
        bits = values.view(np.uint32)
        return ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16).astype(np.uint16)
    with np.errstate(over="ignore"):
        return values.astype(np.float16 if dtype == "F16" else np.float32)


def as_bytes(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def check_finite(tensor: Tensor, data: Chunk) -> None:
    if tensor.dtype in _NOT_FINITE:
        kind, pattern = _NOT_FINITE[tensor.dtype]
        if (np.frombuffer(data, kind) & kind(pattern)).max() == pattern:
            raise not_finite(tensor)


def not_finite(tensor: Tensor) -> InputError:
    return InputError(
        f"{tensor.name} holds NaN or infinite weights.", "Use a checkpoint from before the training diverged."
    )
