"""JSON Lines, a JSON list, or such a list under `data`."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

from runner.errors import InputError

LONGEST_ROW = 4_000_000  # characters
_BETWEEN_VALUES = re.compile(r"[ \t\n,\ufeff]*")
_OPENS_A_LIST = re.compile(r'\[|\{[^\[]*"data"\s*:\s*\[')


class _Reader:
    """Holds enough of a text for one row, since the `json` module reads no stream."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks, self._decoder = blocks, json.JSONDecoder()
        self.text, self.at, self.line = "", 0, 1

    def next_character(self) -> str:
        """Moves to the next value. At the end of the text it returns nothing."""
        if len(self.text) - self.at < LONGEST_ROW and (block := next(self._blocks, "")):
            parts, size = [self.text[self.at :], block], len(self.text) - self.at
            while size < 1.5 * LONGEST_ROW and (block := next(self._blocks, "")):
                parts.append(block)
                size += len(block)
            self.text, self.at = "".join(parts), 0
        self.skip(_BETWEEN_VALUES)
        return self.text[self.at : self.at + 1]

    def skip(self, pattern: re.Pattern[str]) -> bool:
        if match := pattern.match(self.text, self.at):
            self._move_to(match.end())
        return bool(match)

    def value(self) -> Any:
        value, end = self._decoder.raw_decode(self.text, self.at)
        self._move_to(end)
        return value

    def line_of(self, error: Exception) -> int:
        return self.line + self.text.count("\n", self.at, getattr(error, "pos", self.at))

    def _move_to(self, end: int) -> None:
        self.line, self.at = self.line + self.text.count("\n", self.at, end), end


def read_json(
    blocks: Iterator[str],
    name: str,
    fix: str,
    is_a_heading: Callable[[Sequence[str]], object],
    is_one_row: Callable[[list[Any]], bool],
) -> Iterator[tuple[str, Any]]:
    reader = _Reader(blocks)
    try:
        while reader.next_character():
            line = reader.line
            try:
                value = reader.value()
            except ValueError:
                opener = reader.text[reader.at]
                if len(reader.text) - reader.at < LONGEST_ROW or not reader.skip(_OPENS_A_LIST):
                    raise
                yield from _numbered(_items_of_a_long_list(reader), name)
                if opener == "{":  # the keys that follow the list hold no rows
                    return
                continue
            if isinstance(value, dict) and isinstance(value.get("data"), list) and not is_a_heading(list(value)):
                value = value["data"]
            if isinstance(value, list) and not is_one_row(value):
                yield from _numbered(iter(value), name)
            else:
                yield f"{name}:{line}", value
    except (ValueError, RecursionError) as error:
        too_long = ", or a row of over 4 million characters" * (len(reader.text) - reader.at >= LONGEST_ROW)
        raise InputError(f"{name}:{reader.line_of(error)}: not valid JSON{too_long}.", fix) from None


def _items_of_a_long_list(reader: _Reader) -> Iterator[Any]:
    while reader.next_character() != "]":
        yield reader.value()
    reader.at += 1


def _numbered(items: Iterator[Any], name: str) -> Iterator[tuple[str, Any]]:
    return zip((f"{name}: item {number}" for number in count(1)), items, strict=False)
