"""The hash of a file on this machine, read again only when the file may have changed."""

import hashlib
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple

import xxhash

from runner.runtime.home import recall, remember

HashKind = Literal["sha256", "xxh3_128"]
"""SHA-256 names things. XXH3 is many times as fast, and only shows damage."""
_SETTLED_NS = 2 * 10**9
"""Some file systems count time in such steps, so a younger file could change again and keep its stamp."""


class Stamp(NamedTuple):
    device: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int
    """The kernel sets this at every write, and no program can set it back, as `touch` and `rsync` do the other."""

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def new_hash(kind: HashKind) -> Any:
    return hashlib.sha256() if kind == "sha256" else xxhash.xxh3_128()


def known_hash(stamp: Stamp, kind: HashKind = "sha256") -> str | None:
    known: str | None = recall(kind, stamp)
    return known


def read_hash(path: Path, kind: HashKind = "sha256") -> str:
    stamp, started = Stamp.of(path), time.time_ns()
    with path.open("rb") as file:
        digest: str = hashlib.file_digest(file, lambda: new_hash(kind)).hexdigest()
    if started - stamp.changed_ns > _SETTLED_NS and Stamp.of(path) == stamp:
        remember(digest, kind, stamp)
    return digest
