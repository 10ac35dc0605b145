"""Looks after a registry that is a file: who may read it, and room to write it on a full disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.runtime.home import keep_private

_RESERVE_BYTES = 2**20


def make_private_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o600)
    keep_private(path)  # SQLite gives its journal the same permissions
    _keep_a_reserve(path)


@contextmanager
def spending_the_reserve(path: Path) -> Iterator[None]:
    """The verbs that free space have to write the registry first."""
    with suppress(OSError):
        _reserve(path).unlink()
    try:
        yield
    finally:
        if path.exists():
            _keep_a_reserve(path)


def _keep_a_reserve(path: Path) -> None:
    with suppress(OSError), _reserve(path).open("ab", buffering=0) as file:
        file.write(os.urandom(max(0, _RESERVE_BYTES - file.tell())))  # some file systems keep no room for zeros


def _reserve(path: Path) -> Path:
    return path.with_name(f".{path.name}.reserve")
