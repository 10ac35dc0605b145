"""What every source shares: the description of a file, and the reading of one on this machine."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from runner.errors import InputError, SourceChanged
from runner.storage.hashes import HashKind, new_hash


@dataclass(frozen=True)
class SourceFile:
    size: int
    version: str
    """This is the Hub's hash, an ETag, or a file's modification time. Only the last can miss a change."""
    hash_kind: HashKind | Literal["git"] | None = None
    """If `version` is a hash of the content, this says which hash."""

    def new_hash(self) -> Any:
        """Returns a hash object that gives `version` once it has been fed the file's content."""
        assert self.hash_kind
        if self.hash_kind == "git":
            return hashlib.sha1(b"blob %d\0" % self.size, usedforsecurity=False)
        return new_hash(self.hash_kind)


def read_range(path: Path, start: int, length: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(start)
            data = file.read(length)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the file's permissions.") from None
    if len(data) != length:
        raise SourceChanged(str(path))
    return data
