"""Computes the scales and codes for some rows of a weight, equal bit for bit to the libraries'."""

from collections.abc import Iterator

import numpy as np

from runner.formats import kernels
from runner.formats.floats import BITS, LARGEST, as_bytes, narrow, not_finite, widen
from runner.formats.tensor import Tensor
from runner.formats.writer import Quantized

_EPSILON = {"BF16": 2.0**-7, "F16": 2.0**-10, "F32": 2.0**-23}
_TINY = {"BF16": 2.0**-126, "F16": 2.0**-14, "F32": 2.0**-126}
_VANISHING = {"BF16": 0x8000, "F16": 0x33000000, "F32": 0}
"""These are the bits of the largest float32 that each type rounds to zero."""
_FP8_VALUES = np.array(
    [(code & 7 | 8 * (code > 7)) * 2.0 ** (max(code >> 3, 1) - 10) for code in range(128)], np.float32
)
_AN_EIGHTH_IN_FP8 = 0x20
_SMALLEST_SCALE = np.float32(np.float16(1e-5))


def fp8(weight: Tensor, data: memoryview, height: int, width: int) -> Quantized:
    """llmcompressor works in the source's own type, so each step here rounds as that type does."""
    rows = _rows(weight, data)
    peaks = _peaks(weight, rows, width)
    if height > 1:
        peaks = np.maximum.reduceat(peaks, range(0, len(rows), height))
    scales = _as_its_type(peaks / np.float32(448), weight)
    scales[scales == 0] = _EPSILON[weight.dtype]
    codes = np.empty(rows.shape, np.uint8)
    squares = kernels.encode_fp8(rows, scales, height, width, codes)
    return Quantized([as_bytes(codes), as_bytes(narrow(scales, weight.dtype))], {weight.name: squares})


def int4(weight: Tensor, data: memoryview, group_size: int) -> Quantized:
    """The weight that is furthest from zero becomes level -8, so a scale can be negative."""
    rows = _rows(weight, data)
    highs, lows = kernels.extremes(rows, group_size)
    peaks = np.maximum(highs, lows)
    if not peaks.max() <= min(LARGEST[weight.dtype], 8 * LARGEST["F16"]):
        raise not_finite(weight)
    sizes = peaks / np.float32(8)
    negative = (highs >= lows) & (sizes > 2.0**-25)  # what float16 rounds to zero counts as positive
    stored = np.maximum(sizes, _SMALLEST_SCALE).astype(np.float16).view(np.uint16)
    stored |= negative.astype(np.uint16) << 15
    packed = np.empty((len(rows), weight.shape[1] // 2), np.uint8)
    squares = kernels.encode_int4(rows, stored.view(np.float16).astype(np.float32), group_size, packed)
    return Quantized([as_bytes(packed), as_bytes(stored)], {weight.name: squares})


def int8(weight: Tensor, data: memoryview) -> Quantized:
    rows = _rows(weight, data)
    scales = _as_its_type(_peaks(weight, rows, weight.shape[1]) / np.float32(127.5), weight)
    scales[scales == 0] = _EPSILON[weight.dtype]
    codes = np.empty(rows.shape, np.uint8)
    squares = kernels.encode_int8(rows, scales, codes)
    return Quantized([as_bytes(codes), as_bytes(narrow(scales, weight.dtype))], {weight.name: squares})


def mxfp4(weight: Tensor, data: memoryview, group_size: int) -> Quantized:
    """A scale is a quarter of its group's peak as a power of two, which is rounded up from 1.75 times one."""
    rows = _rows(weight, data)
    peaks = _peaks(weight, rows, group_size)
    exponents = ((peaks.view(np.uint32) + (1 << 21)) >> 23).astype(np.int32)
    if exponents.max() > (142 if weight.dtype == "F16" else 254):
        raise not_finite(weight)
    if weight.dtype == "F16":  # its tiny values round as its own bits do, and a scale of zero becomes 1
        own = (peaks.astype(np.float16).view(np.uint16).astype(np.int32) + (1 << 8)) >> 10
        exponents = np.where(own > 0, own + 112, 129)
    exponents = np.maximum(exponents - 2, 0)
    scales = np.ldexp(np.float32(1), exponents - 127)
    packed, squares = _fp4(rows, scales, group_size, _VANISHING[weight.dtype])
    return Quantized([packed, as_bytes(exponents.astype(np.uint8))], {weight.name: squares})


def nvfp4(weight: Tensor, data: memoryview, group_size: int, peak: float, first: bool) -> Quantized:
    """The groups' scales are FP8, and a global scale spreads them over its range. `peak` decides that scale."""
    rows = _rows(weight, data)
    with np.errstate(over="ignore"):
        reciprocal = _as_its_type(1 / np.array([max(peak, _TINY[weight.dtype])], np.float32), weight)
        global_scale = np.nan_to_num(_as_its_type(reciprocal * np.float32(448 * 6), weight), posinf=1)
    wanted = global_scale * _as_its_type(_peaks(weight, rows, group_size) / np.float32(6), weight)
    codes, ones = np.empty(wanted.shape, np.uint8), np.ones((len(wanted), 1), np.float32)
    kernels.encode_fp8(_rows(Tensor("", "F32", wanted.shape), as_bytes(wanted)), ones, 1, wanted.shape[1], codes)
    codes[codes == 0] = _AN_EIGHTH_IN_FP8
    packed, squares = _fp4(rows, _FP8_VALUES[codes] / global_scale, group_size, vanishing=0)
    return Quantized([packed, as_bytes(codes), as_bytes(global_scale[: int(first)])], {weight.name: squares})


def largest(weight: Tensor, data: memoryview) -> float:
    """Returns the size of the value that is furthest from zero."""
    return float(_peaks(weight, _rows(weight, data), weight.shape[1]).max())


def transposed(weight: Tensor, data: memoryview, pieces: int) -> Iterator[memoryview]:
    return map(as_bytes, np.split(_rows(weight, data).T, pieces))


def _fp4(
    rows: kernels.Array, scales: kernels.Array, group_size: int, vanishing: int
) -> tuple[memoryview, tuple[float, float]]:
    packed = np.empty((len(rows), rows.shape[1] // 2), np.uint8)
    squares = kernels.encode_fp4(rows, scales, group_size, max(float(scales.max()), 1e-30), vanishing, packed)
    return as_bytes(packed), squares


def _peaks(weight: Tensor, rows: kernels.Array, width: int) -> kernels.Array:
    peaks: kernels.Array = np.maximum(*kernels.extremes(rows, width))
    if not peaks.max() <= LARGEST[weight.dtype]:
        raise not_finite(weight)
    return peaks


def _as_its_type(values: kernels.Array, weight: Tensor) -> kernels.Array:
    return widen(narrow(values, weight.dtype), weight.dtype).reshape(values.shape)


def _rows(weight: Tensor, data: memoryview) -> kernels.Array:
    """The array is always read-only and aligned, so that numba compiles each kernel once for a type."""
    rows = np.require(np.frombuffer(data.toreadonly(), BITS[weight.dtype]), requirements="A")
    rows.flags.writeable = False
    return rows.reshape(-1, weight.shape[1])


def load_kernels() -> None:
    """The first call of any kernel starts numba's compiler, even when the code is cached."""
    fp8(Tensor("", "BF16", (1, 1)), memoryview(bytes(2)), 1, 1)
