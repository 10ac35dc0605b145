"""Cuts a large file's tensors into several shards, so that an upload which is killed loses only one of them."""

from collections.abc import Iterator
from dataclasses import replace

from runner.checkpoint.adapter import ADAPTER_WEIGHTS
from runner.checkpoint.checkpoint import INDEX
from runner.uploader.output import Item, Output, Piece, Shard, index_of

LARGEST_WHOLE_FILE = 5_500_000_000
"""Most published models come in files of up to 5 GB, and those stay as they are."""
SMALLEST_PIECE, _LARGEST_PIECE, _FEWEST_PIECES = 500_000_000, 5_000_000_000, 20


def resharded(output: Output) -> Output:
    """The sizes are those of the source's tensors. The result depends on nothing else, so every attempt agrees."""
    if ADAPTER_WEIGHTS in output.shards or all(
        shard.bytes_in <= LARGEST_WHOLE_FILE for shard in output.shards.values()
    ):
        return output
    total = sum(shard.bytes_in for shard in output.shards.values())
    size = min(max(total // _FEWEST_PIECES, SMALLEST_PIECE), _LARGEST_PIECE)
    pieces = [piece for file, shard in output.shards.items() for piece in _pieces(file, shard, size)]
    shards = {f"model-{number:05}-of-{len(pieces):05}.safetensors": piece for number, piece in enumerate(pieces, 1)}
    copied = {name: source for name, source in output.copied.items() if name != INDEX}
    return replace(output, shards=shards, copied=copied, texts={**output.texts, **index_of(shards)})


def _pieces(file: str, shard: Shard, size: int) -> Iterator[Shard]:
    groups: list[list[Item]] = [[]]
    filled, is_large = 0, shard.bytes_in > LARGEST_WHOLE_FILE
    for item in shard.items:
        is_full = is_large and filled and filled + item.tensor.nbytes > size
        if is_full and item.outputs and not item.stored_as:
            groups.append([])
            filled = 0
        groups[-1].append(item)
        filled += item.tensor.nbytes if item.outputs else 0
    for number, items in enumerate(groups):
        yield Shard(items, shard.source, renamed=True, piece=Piece(file, number == 0, number == len(groups) - 1))
