"""The safetensors header: eight bytes of length, then JSON that places each tensor."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from runner.checkpoint.source import Source
from runner.errors import InputError
from runner.formats.tensor import ITEM_BYTES, Tensor

MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_FIRST_READ = 1 << 16


@dataclass(frozen=True)
class StoredTensor(Tensor):
    file: str
    offset: int
    """The offset counts bytes from the start of the file."""


def read_header(source: Source, name: str) -> tuple[StoredTensor, ...]:
    """Returns the file's tensors in the order of their bytes, checked against the file's size."""
    size = source.files[name].size
    head = source.read(name, 0, min(size, _FIRST_READ))
    if head.startswith(b"version https://git-lfs"):
        raise InputError(
            f"{source.repo}/{name} is a Git LFS pointer, not weights.", "Run `git lfs pull` in that folder."
        )
    length = int.from_bytes(head[:8], "little")
    try:
        if head[8:9] != b"{" or length > MAX_HEADER_BYTES:
            raise ValueError("it has no header")
        if 8 + length > size:
            raise _truncated(source, name, 8 + length)
        text = head[8 : 8 + length] if 8 + length <= len(head) else source.read(name, 8, length)
        tensors = _parse(json.loads(text), name, 8 + length)
        end = 8 + length + sum(tensor.nbytes for tensor in tensors)
        if end < size:
            raise ValueError("bytes follow its last tensor")
    except (ValueError, RecursionError) as error:
        reason = error if type(error) is ValueError else "its header is not JSON"
        raise InputError(
            f"{source.repo}/{name} is not a valid safetensors file: {reason}.", "Save or download it again."
        ) from None
    if end > size:
        raise _truncated(source, name, end)
    return tensors


def _truncated(source: Source, name: str, wanted: int) -> InputError:
    return InputError(
        f"{source.repo}/{name} is truncated: it has {source.files[name].size:,} of {wanted:,} bytes.",
        "Save or download it again.",
    )


def _parse(header: dict[str, Any], file: str, base: int) -> tuple[StoredTensor, ...]:
    tensors = []
    for name, entry in header.items():
        if name == "__metadata__":
            continue
        match entry:
            case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [int(start), int(end)]}:
                if dtype not in ITEM_BYTES:
                    raise ValueError(f"{name} has the unknown type {dtype}")
                if len(shape) > 32 or not all(type(n) is int and 0 <= n < 2**63 for n in shape):
                    raise ValueError(f"{name} has no valid shape")
                tensors.append(StoredTensor(name, dtype, tuple(shape), file, base + start))
                if tensors[-1].nbytes != end - start:
                    raise ValueError(f"the size of {name} does not match its shape")
            case _:
                raise ValueError(f"the entry for {name} is incomplete")
    tensors.sort(key=lambda tensor: (tensor.offset, tensor.nbytes))
    for tensor in tensors:
        if tensor.offset != base:
            raise ValueError(f"{tensor.name} does not start where the tensor before it ends")
        base += tensor.nbytes
    return tuple(tensors)


def encode_header(tensors: Iterable[Tensor]) -> bytes:
    """Returns the start of a file whose tensors follow in this order."""
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for tensor in tensors:
        start, end = end, end + tensor.nbytes
        header[tensor.name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
