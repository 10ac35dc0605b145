"""Hashing a file is serial, so a source's hash gets a thread of its own beside the reading and the writing."""

import ctypes
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from runner.checkpoint.source import Source
from runner.errors import ModelyardError
from runner.storage.file_system import Chunk

_STATE_BYTES = 112
"""This is the size of OpenSSL's SHA256_CTX."""
_WORTH_A_THREAD = 1 << 16


@cache
def _openssl() -> Any:
    with suppress(ImportError, OSError):
        library = ctypes.CDLL(getattr(import_module("_hashlib"), "__file__", None))
        return library if hasattr(library, "SHA256_Init") else None
    return None


def is_available() -> bool:
    """Some builds of Python hide their OpenSSL."""
    return _openssl() is not None


class ResumableSha256:
    def __init__(self, state: str | None = None) -> None:
        self._context = ctypes.create_string_buffer(_STATE_BYTES)
        if state is None:
            _openssl().SHA256_Init(self._context)
        else:
            self._context.raw = bytes.fromhex(state)

    @property
    def state(self) -> str:
        return self._context.raw.hex()

    def update(self, chunk: Chunk, /) -> None:
        data = np.frombuffer(chunk, np.uint8)
        _openssl().SHA256_Update(self._context, ctypes.c_void_p(data.ctypes.data), ctypes.c_size_t(data.size))

    def hexdigest(self) -> str:
        digest = ctypes.create_string_buffer(32)
        _openssl().SHA256_Final(digest, ctypes.create_string_buffer(self._context.raw))
        return digest.raw.hex()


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
