"""A config may say that the embedding and the head are one tensor when training has made them two.

transformers then uses both, and vLLM only the embedding. So the stored config has to say what is true.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runner.checkpoint.source import FolderSource, Source
from runner.checkpoint.tensors import StoredTensor
from runner.formats.tensor import FLOATS, ITEM_BYTES
from runner.runtime.home import recall, remember

_SAMPLE = 1 << 14
_SAMPLES = 5
_STEP = 1 << 21


@dataclass(frozen=True)
class Located:
    source: Source
    tensor: StoredTensor

    def values(self, start: int, count: int) -> Any:
        from runner.formats.floats import widen

        size = ITEM_BYTES[self.tensor.dtype]
        data = self.source.read(self.tensor.file, self.tensor.offset + start * size, count * size)
        return widen(data, self.tensor.dtype) if self.tensor.dtype in FLOATS else memoryview(data)


def differ(one: Located, other: Located, in_full: bool) -> bool:
    """Unless `in_full`, a remote tensor is only sampled. The samples include the last rows, where new tokens are."""
    if one == other:
        return False
    if one.tensor.shape != other.tensor.shape:
        return True
    places = [
        (side.source.hashes([side.tensor.file]), side.tensor.offset, side.tensor.nbytes)
        for side in (one, other)
        if isinstance(side.source, FolderSource)
    ]
    if len(places) < 2:
        return _values_differ(one, other, in_full)
    if (answer := recall("differ", places)) is None:
        remember(answer := _values_differ(one, other, in_full=True), "differ", places)
    return bool(answer)


def _values_differ(one: Located, other: Located, in_full: bool) -> bool:
    count = one.tensor.count
    length = min(count, _STEP if in_full else _SAMPLE)
    spread = [(count - length) * index // (_SAMPLES - 1) for index in range(_SAMPLES)]
    for start in range(0, count, _STEP) if in_full else spread:
        taken = min(length, count - start)
        if one.values(start, taken).tobytes() != other.values(start, taken).tobytes():
            return True
    return False


def with_text_setting(config: Mapping[str, Any], name: str, value: object) -> dict[str, Any]:
    """A multimodal config keeps a setting of its language model at the top, or nested, or in both places."""
    nested = config.get("text_config")
    if not isinstance(nested, dict):
        return {**config, name: value}
    at_the_top = {name: value} if name in config or name == "tie_word_embeddings" else {}
    return {**config, **at_the_top, "text_config": {**nested, name: value}}
