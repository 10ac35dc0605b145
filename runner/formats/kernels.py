"""The inner loops. They work on bit patterns, since neither NumPy nor numba has bfloat16 or FP8.

An array's type says what it holds: uint16 is bfloat16, int16 is float16, and uint32 is float32.
No loop has a branch, and each step is cast to 32 bits, so that LLVM vectorizes it eight or more wide.
They share one file because numba's cache does not notice a change in another.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy.typing import NDArray

Array = NDArray[Any]
kernel: Any = njit(nogil=True, error_model="numpy")


def _cached_by_type(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a loop under a name of its own for each type of rows.

    numba numbers the cached versions of one function without a lock. Two uploaders that start together could leave
    float16's code where bfloat16's is looked for, and both have 16 bits, so nothing would notice.
    """

    @cache
    def compiled(type_name: str) -> Any:
        copy = FunctionType(loop.__code__, loop.__globals__)
        copy.__qualname__ = f"{loop.__name__}_{type_name}"
        return njit(nogil=True, cache=True, error_model="numpy")(copy)

    return lambda rows, *arguments: compiled(rows.dtype.name)(rows, *arguments)


@kernel  # type: ignore[untyped-decorator]
def _widen(bits: Any) -> Any:
    if isinstance(bits, np.uint16):
        return u32(u32(bits) << u32(16)).view(f32)
    elif isinstance(bits, np.int16):  # noqa: RET505 (numba prunes by type only in this form)
        return f32(u32(u32(i32(bits) << i32(13)) & u32(0x8FFFE000)).view(f32) * f32(2.0**112))
    else:
        return u32(bits).view(f32)


@kernel  # type: ignore[untyped-decorator]
def _round_like(like: Any, magnitude: u32) -> tuple[u32, u32]:
    """Returns a float32's bits rounded to even in the precision of `like`, and the most that rounds to zero."""
    if isinstance(like, np.uint16):  # a quotient of two bfloat16s is never a tie
        return u32(u32(magnitude + u32(0x8000)) & u32(0xFFFF0000)), u32(0x8000)
    elif isinstance(like, np.int16):  # noqa: RET505
        return u32(u32(magnitude + u32(0x1000)) & u32(0xFFFFE000)), u32(0x33000000)
    else:
        return u32(magnitude), u32(0)


@njit(fastmath=True)  # type: ignore[untyped-decorator]
def _plus_square(total: f32, value: f32) -> f32:
    """Only this sum may be reordered."""
    return f32(total + value * value)


@_cached_by_type
def extremes(rows: Array, width: int) -> tuple[Array, Array]:
    """Returns the largest positive value, and the size of the most negative, for each run of `width` in a row."""
    shape = (rows.shape[0], -(-rows.shape[1] // width))
    highs, lows = np.empty(shape, u32), np.empty(shape, u32)
    for i in range(shape[0]):
        for k in range(shape[1]):
            run = rows[i, k * width : (k + 1) * width]
            high, low = i32(0), u32(0x80000000)
            for j in range(run.shape[0]):  # floats of one sign order as their bit patterns do
                bits = f32(_widen(run[j])).view(u32)
                high, low = i32(max(high, i32(bits))), u32(max(low, bits))
            highs[i, k], lows[i, k] = high, low & u32(0x7FFFFFFF)
    return highs.view(f32), lows.view(f32)


@_cached_by_type
def encode_fp8(rows: Array, scales: Array, height: int, width: int, out: Array) -> tuple[float, float]:
    """Returns the squared error and the squared norm."""
    error = norm = 0.0
    for i in range(rows.shape[0]):
        for k in range(scales.shape[1]):
            run, codes = rows[i, k * width : (k + 1) * width], out[i, k * width : (k + 1) * width]
            scale, run_error, run_norm = scales[i // height, k], f32(0), f32(0)
            for j in range(run.shape[0]):
                quotient = f32(_widen(run[j]) / scale).view(u32)
                size = u32(quotient & u32(0x7FFFFFFF))
                rounded, vanishing = _round_like(run[j], size)
                clamped = u32(min(rounded, u32(0x43E00000)))  # 448
                # Adding a power of two 2^20 times as large leaves three mantissa bits, rounded to even.
                magic = u32(u32(max(u32(clamped & u32(0x7F800000)), u32(121 << 23))) + u32(20 << 23))
                summed = f32(clamped.view(f32) + magic.view(f32))
                code = u32(summed.view(u32) + u32(magic >> u32(20)) - u32(141 << 3))
                # llmcompressor adds a zero point, which turns -0 into +0.
                sign = u32(u32(u32(quotient - u32(vanishing + u32(1))) & quotient) >> u32(24))
                codes[j] = np.uint8(u32(code | u32(sign & u32(0x80))))
                run_error = _plus_square(run_error, f32(f32(summed - magic.view(f32)) - size.view(f32)))
                run_norm = _plus_square(run_norm, size.view(f32))
            error += np.float64(run_error) * np.float64(scale) ** 2
            norm += np.float64(run_norm) * np.float64(scale) ** 2
    return error, norm


@_cached_by_type
def encode_int4(rows: Array, scales: Array, width: int, out: Array) -> tuple[float, float]:
    """Levels -8 to 7 are stored as 0 to 15, two to a byte. Returns the squared error and the squared norm."""
    error = norm = 0.0
    levels = np.empty(rows.shape[1], np.uint8)
    pairs = levels.view(np.uint16)
    for i in range(rows.shape[0]):
        for k in range(scales.shape[1]):
            run, codes = rows[i, k * width : (k + 1) * width], levels[k * width : (k + 1) * width]
            scale, run_error, run_norm = scales[i, k], f32(0), f32(0)
            for j in range(run.shape[0]):
                quotient = f32(_widen(run[j]) / scale)
                # Near 2^23 a float32's last place is 1, so the sum is rounded to a whole number, to even.
                summed = f32(quotient + f32(2.0**23 + 24)).view(u32)
                level = u32(min(u32(max(summed, u32(0x4B000010))), u32(0x4B00001F)))
                codes[j] = np.uint8(level & u32(15))
                run_error = _plus_square(run_error, f32(f32(level.view(f32) - f32(2.0**23 + 24)) - quotient))
                run_norm = _plus_square(run_norm, quotient)
            error += np.float64(run_error) * np.float64(scale) ** 2
            norm += np.float64(run_norm) * np.float64(scale) ** 2
        packed = out[i]
        for j in range(pairs.shape[0]):
            packed[j] = np.uint8(pairs[j] | (pairs[j] >> np.uint16(4)))
    return error, norm


@_cached_by_type
def encode_int8(rows: Array, scales: Array, out: Array) -> tuple[float, float]:
    """Each row has one scale. Returns the squared error and the squared norm."""
    error = norm = 0.0
    for i in range(rows.shape[0]):
        run, codes, scale, run_error, run_norm = rows[i], out[i], scales[i, 0], f32(0), f32(0)
        for j in range(run.shape[0]):
            quotient = f32(_widen(run[j]) / scale)
            bits = quotient.view(u32)
            rounded, _ = _round_like(run[j], u32(bits & u32(0x7FFFFFFF)))
            signed = u32(u32(min(rounded, u32(0x43000000))) | u32(bits & u32(0x80000000))).view(f32)  # up to 128
            level = u32(min(f32(signed + f32(2.0**23 + 256)).view(u32), u32(0x4B00017F)))
            codes[j] = np.uint8(level & u32(255))
            run_error = _plus_square(run_error, f32(f32(level.view(f32) - f32(2.0**23 + 256)) - quotient))
            run_norm = _plus_square(run_norm, quotient)
        error += np.float64(run_error) * np.float64(scale) ** 2
        norm += np.float64(run_norm) * np.float64(scale) ** 2
    return error, norm


@_cached_by_type
def encode_fp4(rows: Array, scales: Array, width: int, unit: float, vanishing: int, out: Array) -> tuple[float, float]:
    """Stores a sign and one of 0, 0.5, 1, 1.5, 2, 3, 4 and 6, two to a byte.

    A negative quotient keeps its sign unless its bits are at most `vanishing`. Returns the squared error and the
    squared norm, which are summed in multiples of `unit` so that float32 holds them.
    """
    error = norm = 0.0
    levels, spread = np.empty(rows.shape[1], np.uint8), np.empty(rows.shape[1], f32)
    pairs, per_unit = levels.view(np.uint16), f32(1 / unit)
    for i in range(rows.shape[0]):
        for k in range(scales.shape[1]):  # so that the next loop runs over a whole row, and not over short groups
            spread[k * width : (k + 1) * width] = scales[i, k]
        run, run_error, run_norm = rows[i], f32(0), f32(0)
        for j in range(run.shape[0]):
            quotient = f32(_widen(run[j]) / spread[j]).view(u32)
            size = u32(quotient & u32(0x7FFFFFFF))
            clamped = u32(min(size, u32(0x40C00000)))  # 6
            # Adding a power of two 2^22 times as large leaves one mantissa bit, rounded to even.
            magic = u32(u32(max(u32(clamped & u32(0x7F800000)), u32(127 << 23))) + u32(22 << 23))
            summed = f32(clamped.view(f32) + magic.view(f32))
            code = u32(summed.view(u32) + u32(magic >> u32(22)) - u32(149 << 1))
            sign = u32(u32(u32(quotient - u32(vanishing + 1)) & quotient) >> u32(28))
            levels[j] = np.uint8(u32(u32(code & u32(7)) | u32(sign & u32(8))))
            weight = f32(spread[j] * per_unit)
            run_error = _plus_square(run_error, f32(f32(f32(summed - magic.view(f32)) - size.view(f32)) * weight))
            run_norm = _plus_square(run_norm, f32(size.view(f32) * weight))
        error += np.float64(run_error) * unit**2
        norm += np.float64(run_norm) * unit**2
        packed = out[i]
        for j in range(pairs.shape[0]):
            packed[j] = np.uint8(pairs[j] | (pairs[j] >> np.uint16(4)))
    return error, norm
