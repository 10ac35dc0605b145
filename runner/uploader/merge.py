"""Applies an adapter to rows of its base as they pass, with the arithmetic of PEFT's merge."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from runner.checkpoint.adapter import Change
from runner.checkpoint.source import Source
from runner.checkpoint.tensors import StoredTensor
from runner.formats.floats import as_bytes, check_finite, narrow, widen
from runner.formats.tensor import ITEM_BYTES


class Merger:
    def __init__(self, adapter: Source, changes: Mapping[str, Change]) -> None:
        self._adapter, self._changes = adapter, changes
        self._factor = lru_cache(maxsize=4)(self._read)

    def apply(self, tensor: StoredTensor, skipped: int, data: memoryview) -> memoryview:
        """`data` is whole rows, from `skipped` bytes into the tensor."""
        change = self._changes[tensor.name]
        start, count = skipped // ITEM_BYTES[tensor.dtype], len(data) // ITEM_BYTES[tensor.dtype]
        if change.replacement:
            data = as_bytes(narrow(self._read(change.replacement, start, count), tensor.dtype))
        if change.a is None or change.b is None:
            return data
        a, b = (self._factor(factor).reshape(factor.shape) for factor in (change.a, change.b))
        left, right = (a.T, b.T) if change.transposed else (b, a)
        width = tensor.shape[1]
        delta = left[start // width : (start + count) // width] @ right
        delta *= np.float32(change.scale)
        if change.embedding:  # here alone, PEFT rounds before it adds
            delta = widen(narrow(np.ascontiguousarray(delta), tensor.dtype), tensor.dtype).reshape(delta.shape)
        delta += widen(data, tensor.dtype).reshape(delta.shape)
        if change.magnitude:
            lengths = self._read(change.magnitude, start // width, count // width)
            delta *= (lengths / np.linalg.norm(delta, axis=1))[:, None]
        return as_bytes(narrow(delta, tensor.dtype))

    def _read(self, tensor: StoredTensor, start: int = 0, count: int | None = None) -> NDArray[np.float32]:
        size, count = ITEM_BYTES[tensor.dtype], tensor.count if count is None else count
        data = self._adapter.read(tensor.file, tensor.offset + start * size, count * size)
        check_finite(tensor, data)
        return widen(data, tensor.dtype)
