"""A SHA-256 that another process can carry on. hashlib does not give out its state, and the OpenSSL under it does."""

import ctypes
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from runner.storage.file_system import Chunk

_STATE_BYTES = 112
"""This is the size of OpenSSL's SHA256_CTX."""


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
