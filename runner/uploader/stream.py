"""Turns source files into output files a few megabytes at a time, on all cores."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from runner.checkpoint.facts import NOT_A_PARAMETER
from runner.checkpoint.source import Source
from runner.formats.floats import as_bytes, check_finite, narrow, widen
from runner.formats.tensor import ITEM_BYTES
from runner.formats.writer import Quantized, ScalesWholeWeights
from runner.storage.file_system import Chunk
from runner.uploader.digests import Verifier
from runner.uploader.output import Item, Shard

T = TypeVar("T")
_STEP = 4 << 20  # the kernels take this much at a time, which stays in the processor's cache


@dataclass(frozen=True)
class _Block:
    item: Item
    start: int
    end: int


class Streamer:
    def __init__(self, pool: ThreadPoolExecutor, budget: int, advance: Callable[[int], None]) -> None:
        """`budget` is the source bytes that may be under way or waiting to be written, over all files."""
        self._pool, self._budget, self._advance = pool, budget, advance
        self._active: set[object] = set()

    def copy(self, source: Source, name: str) -> Iterator[Chunk]:
        size, step, verifier = source.files[name].size, source.read_size, Verifier(source, name)
        reads = ((step, partial(source.read, name, at, min(step, size - at))) for at in range(0, size, step))
        for data in self._in_order(reads):
            verifier.update(data)
            self._advance(len(data))
            yield data
        verifier.check()

    def shard(
        self, name: str, shard: Shard, errors: dict[str, float], verifier: Verifier | None = None
    ) -> Iterator[Chunk]:
        """Ends only once the source is verified, so a writer never finishes a file of wrong bytes.

        The pieces of a file come in order, with one `verifier`, and the last of them ends so.
        """
        self._find_peaks(shard.items)
        verifier, header, piece = verifier or Verifier(shard.source, name), shard.header, shard.piece
        if shard.source and piece and piece.is_first:
            verifier.update(shard.source.read(piece.file, 0, shard.items[0].tensor.offset))
        elif shard.source and not piece:
            own_bytes = sum(item.tensor.nbytes for item in shard.items if not item.stored_as)
            original = shard.source.read(name, 0, shard.source.files[name].size - own_bytes)
            verifier.update(original)
            header = original if shard.keeps_its_header else header
        yield header
        held: list[Quantized] = []  # a tensor's scales follow its last row
        tasks = ((blocks[-1].end - blocks[0].start, partial(_process, blocks)) for blocks in _reads(shard.items))
        for data, results in self._in_order(tasks):
            if not results[0][0].item.stored_as:
                verifier.update(data)
            for block, result in results:
                yield result.parts[0]
                held.append(Quantized(result.parts[1:], result.squares))
                if block.end == block.item.tensor.offset + block.item.tensor.nbytes:
                    yield from (b"".join(parts) for parts in zip(*(rows.parts for rows in held), strict=True))
                    errors |= _relative_errors(held)
                    held.clear()
            self._advance(len(data))
        if piece is None or piece.is_last:
            verifier.check()

    def _find_peaks(self, items: Sequence[Item]) -> None:
        """It reads those weights an extra time, since holding them until their peak is known would take gigabytes."""
        unknown = dict.fromkeys(item.peak for item in items if item.peak and item.peak.value is None)
        reads = [(peak, blocks) for peak in unknown for item in peak.items for blocks in _reads([item])]
        tasks = ((blocks[-1].end - blocks[0].start, partial(_largest, blocks)) for _, blocks in reads)
        largest = dict.fromkeys(unknown, 0.0)
        for (peak, _), value in zip(reads, self._in_order(tasks), strict=True):
            largest[peak] = max(largest[peak], value)
            self._advance(0)
        for peak, value in largest.items():
            peak.value = value

    def _in_order(self, tasks: Iterable[tuple[int, Callable[[], T]]]) -> Iterator[T]:
        """The files that are open share the budget, so the last one, or the only one, gets every worker."""
        running: deque[tuple[int, Future[T]]] = deque()
        held, token = 0, object()
        self._active.add(token)
        try:
            for size, task in tasks:
                while running and held + size > self._budget // len(self._active):
                    held -= running[0][0]
                    yield running.popleft()[1].result()
                running.append((size, self._pool.submit(task)))
                held += size
            while running:
                yield running.popleft()[1].result()
        finally:
            self._active.discard(token)


def _relative_errors(pieces: Sequence[Quantized]) -> dict[str, float]:
    errors = {}
    for name in pieces[0].squares:
        error, norm = (math.fsum(piece.squares[name][i] for piece in pieces) for i in (0, 1))
        errors[name] = round(math.sqrt(error / norm), 4) if norm else 0.0
    return errors


def _indivisible_bytes(item: Item) -> int:
    """Returns the size of the smallest piece of the tensor that can be worked on alone."""
    tensor = item.tensor
    if item.format:
        return tensor.nbytes // tensor.shape[0] * item.format.rows_together
    if item.patch and len(tensor.shape) == 2:
        return tensor.nbytes // tensor.shape[0]
    return ITEM_BYTES[tensor.dtype]


def _reads(items: Sequence[Item]) -> Iterator[list[_Block]]:
    """Large tensors are split between rows, and neighbouring blocks share a read."""
    blocks: list[_Block] = []
    for item in items:
        tensor, limit = item.tensor, item.source.read_size
        unit = _indivisible_bytes(item)
        step = max(unit, min(_STEP, limit) // unit * unit)
        end = tensor.offset + tensor.nbytes
        for start in range(tensor.offset, end, step):
            block = _Block(item, start, min(start + step, end))
            if blocks and not (_follows(blocks[-1], block) and block.end - blocks[0].start <= limit):
                yield blocks
                blocks = []
            blocks.append(block)
    if blocks:
        yield blocks


def _follows(one: _Block, other: _Block) -> bool:
    same_file = one.item.source is other.item.source and one.item.tensor.file == other.item.tensor.file
    return same_file and one.item.stored_as is other.item.stored_as and one.end == other.start


def _process(blocks: list[_Block]) -> tuple[memoryview, list[tuple[_Block, Quantized]]]:
    first, base = blocks[0].item, blocks[0].start
    data = memoryview(first.source.read(first.tensor.file, base, blocks[-1].end - base))
    return data, [(block, _transform(block, data[block.start - base : block.end - base])) for block in blocks]


def _largest(blocks: list[_Block]) -> float:
    """The blocks are of one item."""
    from runner.formats import rounding  # numba is slow to import, and a copy does not need it

    item, start = blocks[0].item, blocks[0].start
    data = memoryview(item.source.read(item.tensor.file, start, blocks[-1].end - start))
    return rounding.largest(
        item.tensor, item.patch(item.tensor, start - item.tensor.offset, data) if item.patch else data
    )


def _transform(block: _Block, data: memoryview) -> Quantized:
    item, tensor, skipped = block.item, block.item.tensor, block.start - block.item.tensor.offset
    if item.stored_as:
        check_finite(tensor, data)
        data = as_bytes(narrow(widen(data, tensor.dtype), item.stored_as.dtype))
        tensor, skipped = item.stored_as, skipped // ITEM_BYTES[tensor.dtype] * ITEM_BYTES[item.stored_as.dtype]
    if item.patch:
        data = item.patch(tensor, skipped, data)
    if item.peak:
        assert isinstance(item.format, ScalesWholeWeights) and item.peak.value is not None
        return item.format.with_peak(item.peak.value).quantize(tensor, data, not skipped)
    if item.format:
        return item.format.quantize(tensor, data, not skipped)
    if "scale" in tensor.name or not NOT_A_PARAMETER.search(tensor.name):  # a mask may be infinite
        check_finite(tensor, data)
    return Quantized([data], {})
