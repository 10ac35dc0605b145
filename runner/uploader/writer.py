"""Writes an output's files into a folder, several at once."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile

from runner.artifacts.store import Receipt
from runner.checkpoint.adapter import ADAPTER_WEIGHTS
from runner.checkpoint.source import Source
from runner.runtime.jobs import Event, Report
from runner.runtime.processes import cores
from runner.runtime.signals import as_they_end
from runner.storage.file_system import Chunk, Folder
from runner.storage.hashes import HashKind, new_hash
from runner.uploader.digests import Verifier, WrongBytes, is_available
from runner.uploader.output import Output, Shard
from runner.uploader.stream import Streamer


class Progress:
    """Counts bytes from many threads, and reports a few times a second. It also stops those threads."""

    def __init__(self, report: Report, total: int) -> None:
        self._report, self._total = report, total
        self._done, self._reported_at = 0, 0.0
        self._lock = threading.Lock()
        self.stopped = False

    def advance(self, count: int) -> None:
        if self.stopped:
            raise CancelledError
        with self._lock:
            self._done += count
            if self._done == self._total or time.monotonic() - self._reported_at > 0.25:
                self._reported_at = time.monotonic()
                self._report(Event(done=self._done, total=self._total))


def write_output(
    output: Output,
    folder: Folder,
    report: Report,
    finished: Mapping[str, Receipt],
    on_shard: Callable[[str, Receipt], None],
) -> dict[str, Receipt]:
    """Writes every file but the shards that are `finished`, and returns the receipts of all."""
    shards = {name: shard for name, shard in output.shards.items() if name not in finished}
    sizes = {name: source.files[name].size for name, source in output.copied.items()}
    sources = [
        *(item.source for shard in shards.values() for item in shard.items[:1]),
        *output.copied.values(),
    ]
    total = sum(shard.bytes_in for shard in shards.values()) + sum(sizes.values())
    if not sources:
        return {name: finished[name] for name in output.shards} | _texts(output, folder)
    progress = Progress(report, total)
    with _threads(progress, sources[0].connections, sources[0].read_size) as (streamer, writers):

        def write_shards(names: list[str]) -> dict[str, Receipt]:
            """The names are those of all that is made from one source file, in order."""
            receipts, verifier = {}, _verifier(output, names, finished)
            try:
                for name in (name for name in names if name in shards):
                    errors: dict[str, float] = {}
                    chunks = streamer.shard(name, shards[name], errors, verifier)
                    receipt = _write(folder, name, chunks, shards[name].bytes_out)
                    receipts[name] = receipt.model_copy(
                        update={"errors": errors, "source_hash_state": verifier.state()}
                    )
                    on_shard(name, receipts[name])
            except WrongBytes:
                for name in names if len(names) > 1 else ():  # any of its pieces may hold them
                    folder.remove(name)
                raise
            return receipts

        def copy(name: str, source: Source) -> dict[str, Receipt]:
            return {name: _write(folder, name, streamer.copy(source, name), sizes[name])}

        running = [writers.submit(write_shards, names) for names in _by_source_file(output) if shards.keys() & names]
        running += [writers.submit(copy, name, source) for name, source in output.copied.items()]
        written = {name: receipt for future in as_they_end(running) for name, receipt in future.result().items()}
    return {name: finished[name] for name in output.shards.keys() - shards.keys()} | written | _texts(output, folder)


def worth_keeping(output: Output, receipts: Mapping[str, Receipt]) -> dict[str, Receipt]:
    """A file's hash can be carried on only from the end of an unbroken run of its pieces."""
    kept: dict[str, Receipt] = {}
    # An earlier release may have sent this family through a library, whose shards have the same names.
    receipts = {
        name: receipts[name]
        for name, shard in output.shards.items()
        if name in receipts and receipts[name].size == _size_when_written(name, shard)
    }
    for names in _by_source_file(output):
        first, done = output.shards[names[0]], [name for name in names if name in receipts]
        if done != names and first.piece and first.source and first.source.files[first.piece.file].hash_kind:
            done = list(
                takewhile(lambda name: name in receipts and receipts[name].source_hash_state and is_available(), names)
            )
        kept |= {name: receipts[name] for name in done}
    return kept


def _size_when_written(name: str, shard: Shard) -> int:
    if shard.source and shard.keeps_its_header and not shard.piece:
        return shard.source.files[name].size
    return len(shard.header) + shard.bytes_out


def _by_source_file(output: Output) -> list[list[str]]:
    names = defaultdict(list)
    for name, shard in output.shards.items():
        names[shard.piece.file if shard.piece else name].append(name)
    return list(names.values())


def _verifier(output: Output, names: list[str], finished: Mapping[str, Receipt]) -> Verifier:
    first, states = output.shards[names[0]], [finished[name].source_hash_state for name in names if name in finished]
    file = first.piece.file if first.piece else names[0]
    return Verifier(first.source, file, in_pieces=len(names) > 1, state=states[-1] if states else None)


def write_text(folder: Folder, name: str, text: bytes) -> Receipt:
    return _write(folder, name, [text], len(text))


def _texts(output: Output, folder: Folder) -> dict[str, Receipt]:
    return {name: write_text(folder, name, text) for name, text in output.texts.items()}


def _write(folder: Folder, name: str, chunks: Iterable[Chunk], size: int) -> Receipt:
    # An adapter is checked inside vLLM, where the agent has only the standard library.
    kind: HashKind = "xxh3_128" if name.endswith(".safetensors") and name != ADAPTER_WEIGHTS else "sha256"
    digest, written = new_hash(kind), 0

    def hashed() -> Iterator[Chunk]:
        nonlocal written
        for chunk in chunks:
            digest.update(chunk)
            written += len(chunk)
            yield chunk

    folder.write(name, hashed(), size)
    return Receipt.model_validate({"size": written, kind: digest.hexdigest()})


@contextmanager
def _threads(progress: Progress, connections: int, read_size: int) -> Iterator[tuple[Streamer, ThreadPoolExecutor]]:
    """Workers read and quantize; each writer stores one file. Both, and the memory, grow with the cores."""
    worker_count, writer_count = cores() * connections, max(2, cores() // 2)
    workers, writers = ThreadPoolExecutor(worker_count), ThreadPoolExecutor(writer_count)
    try:
        yield Streamer(workers, max(6, worker_count) * read_size, progress.advance), writers
    finally:
        progress.stopped = True
        workers.shutdown(wait=False, cancel_futures=True)
        writers.shutdown(cancel_futures=True)
