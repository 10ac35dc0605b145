"""Hashing a file is serial, so a source's hash gets a thread of its own beside the reading and the writing."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from runner.checkpoint.source import Source
from runner.errors import ModelyardError
from runner.storage.file_system import Chunk
from runner.uploader.resumable_hash import ResumableSha256, is_available

_WORTH_A_THREAD = 1 << 16


class WrongBytes(ModelyardError):
    """What was read of a file does not match its hash."""


class Digest:
    def __init__(self, state: Any) -> None:
        """`state` is a hash object, such as hashlib's."""
        self._hash = state
        self._thread = ThreadPoolExecutor(1)
        self._pending: deque[Future[None]] = deque()

    def update(self, chunk: Chunk) -> None:
        self._wait(1)
        if self._pending or len(chunk) >= _WORTH_A_THREAD:
            self._pending.append(self._thread.submit(self._hash.update, chunk))
        else:
            self._hash.update(chunk)

    def hex(self) -> str:
        self._wait(0)
        return str(self._hash.hexdigest())

    def state(self) -> str | None:
        self._wait(0)
        return self._hash.state if isinstance(self._hash, ResumableSha256) else None

    def _wait(self, still_pending: int) -> None:
        while len(self._pending) > still_pending:
            self._pending.popleft().result()


class Verifier:
    """Checks the bytes that were read against the hash that their source gives, if it gives one."""

    def __init__(self, source: Source | None, name: str, in_pieces: bool = False, state: str | None = None) -> None:
        """`state` is where an earlier attempt had got to in a file that is read in pieces."""
        self._source, self._name, self._digest = source, name, None
        if source and in_pieces and source.files[name].hash_kind == "sha256" and is_available():
            self._digest = Digest(ResumableSha256(state))
        elif source and (file := source.files[name]).hash_kind:
            self._digest = Digest(file.new_hash())

    def update(self, chunk: Chunk) -> None:
        if self._digest:
            self._digest.update(chunk)

    def state(self) -> str | None:
        return self._digest.state() if self._digest else None

    def check(self) -> None:
        if self._source and self._digest and self._digest.hex() != self._source.files[self._name].version:
            cached = self._source.local_path(self._name)
            raise WrongBytes(
                f"What was read of {self._source.repo}/{self._name} does not match its hash.",
                f"Delete {cached}, and run again." if cached else "Run the command again.",
            )
