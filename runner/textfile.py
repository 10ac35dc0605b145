"""Reads a text file however an editor saved it, and writes one whole or not at all."""

import codecs
import json
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from runner import units
from runner.errors import InputError, ModelyardError

MAX_BYTES = 1_000_000


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark, with any line ends. `-` is standard input."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than {units.size(limit)}.", "Check that it is the right file.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the text is not UTF-8.", "Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text.", "Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def json_values(
    text: str, path: Path, fix: str, is_one_value: Callable[[list[Any]], bool] | None = None
) -> Iterator[tuple[str, Any]]:
    """Yields the values of JSON Lines or of a JSON list, each with its place. `is_one_value` keeps a list whole."""
    decoder, at, line = json.JSONDecoder(), 0, 1
    while True:
        start = at
        while at < len(text) and text[at] in " \t\n,\ufeff":
            at += 1
        if at == len(text):
            return
        line += text.count("\n", start, at)
        try:
            value, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{getattr(error, 'lineno', line)}: not valid JSON.", fix) from None
        if isinstance(value, list) and not (is_one_value and is_one_value(value)):
            yield from ((f"{path}: item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"{path}:{line}", value
        line, at = line + text.count("\n", at, end), end


def save(path: Path, text: str) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
        partial.write_text(text, encoding="utf-8", errors="replace")
        return partial.replace(path)
    except OSError as error:
        raise ModelyardError(
            f"Cannot write {path}: {error.strerror}.", "Check the folder and its free space."
        ) from None
