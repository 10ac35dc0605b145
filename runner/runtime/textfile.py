"""Reads a text file however an editor saved it, and writes one whole or not at all."""

import gzip
import io
import json
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from runner import units
from runner.errors import InputError, ModelyardError

MAX_BYTES = 1_000_000


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"{path} is larger than {units.size(limit)}.", "Check that it is the right file.")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text.", "Save the file as UTF-8.")
    return text


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """UTF-8 or UTF-16, with or without a byte-order mark, with any line ends. `-` is standard input."""
    try:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with io.BufferedReader(sys.stdin.buffer) if str(path) == "-" else opener(path, "rb") as file:  # type: ignore[type-var]
            yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)))
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 30, 0) : error.start].decode(errors="replace").rpartition("\n")[2]
        raise InputError(f"{path}: the text after {near!r} is not UTF-8.", "Save the file as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.", "Check the path."
        ) from None


def save(path: Path, text: str) -> Path:
    with replacing(path) as target:
        target.write_text(text, encoding="utf-8", errors="replace")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields where to write. A plain file is replaced whole or not at all. A link or a device is written through."""
    partial = path.parent / (f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            yield path
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(path.stat().st_mode if path.exists() else 0o666)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise ModelyardError(
            f"Cannot write {path}: {error.strerror}.", "Check the folder and its free space."
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()
