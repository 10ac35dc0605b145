"""Votes from CSV or JSON Lines, with the columns left, right and winner, or as LMSYS names them."""

import csv
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.registry.vote_lists import Vote, VoteList
from runner.textfile import json_values, read_text

MAX_BYTES = 200_000_000
EXPORTED_COLUMNS = ("id", "time", "left", "right", "winner", "source")
_SCORES = {"left": 1.0, "right": 0.0, "tie": 0.5, "draw": 0.5, "tie (bothbad)": 0.5, "both_bad": 0.5}
_LMSYS_SIDES = {"model_a": "left", "model_b": "right"}
_LMSYS_MARKS = ("winner_model_a", "winner_model_b", "winner_tie")
_LAYOUTS = (("left", "right", "winner"), (*_LMSYS_SIDES, "winner"), (*_LMSYS_SIDES, *_LMSYS_MARKS))
_ID_COLUMNS = ("vote_id", "vote id", "battle_id", "battle id", "id")
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_GUARDED_FORMULA = re.compile(r"^'(?=[=+@-])")
_FIX = "Each vote needs left, right and winner, which is left, right, tie or one of the two names."

Row = Mapping[str, Any]
"""A row's cells, by their column's name in lower case."""


def read_vote_list(path: Path) -> VoteList:
    text = read_text(path, MAX_BYTES)
    rows = _json_rows(text, path) if text.lstrip().startswith(("{", "[")) else _csv_rows(text, path)
    votes, ids, details = [], [], []
    for where, row in rows:
        layout, id_column, others = _columns(tuple(row))
        try:
            votes.append(_vote(*_sides_and_winner(row, layout)))
        except InputError as error:
            raise InputError(f"{where}: {error.cause}", error.fix) from None
        ids.append(_text(row[id_column]).removesuffix(".0") if id_column else "")
        details.append(_checksum([row[column] for column in others]) if others else 0)
    if not votes:
        raise InputError(f"{path} holds no votes.", _FIX)
    return _identified(votes, ids, details)


def _identified(votes: list[Vote], ids: list[str], details: list[int]) -> VoteList:
    """A column in which one id has different rows names something else, such as the prompt, and is only a detail."""
    lacking = ids.count("")
    if 2 * lacking < len(ids):
        rows = dict.fromkeys(zip(_filled_in(ids, votes, details), votes, details, strict=True))
        if len(rows) == len({name for name, _, _ in rows}):
            return VoteList(
                [vote for _, vote, _ in rows],
                [name for name, _, _ in rows],
                [detail for _, _, detail in rows] if any(details) else None,
                repeated_rows=len(votes) - len(rows),
                rows_without_an_id=lacking,
            )
    if any(ids):
        details = [_checksum([name, detail]) for name, detail in zip(ids, details, strict=True)]
    return VoteList(votes, None, details if any(details) else None)


def _filled_in(ids: list[str], votes: list[Vote], details: list[int]) -> Iterator[str]:
    seen = Counter[int]()
    for name, vote, detail in zip(ids, votes, details, strict=True):
        if name:
            yield name
        else:
            checksum = _checksum([*vote, detail])
            seen[checksum] += 1
            yield f"row-{checksum:08x}-{seen[checksum]}"


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> tuple[tuple[str, ...], str | None, list[str]]:
    """Returns the columns of the vote, that of its id, and the others. One with no name only numbers the rows."""
    layout, id_column = _layout(names) or _LAYOUTS[0], next((name for name in _ID_COLUMNS if name in names), None)
    return layout, id_column, sorted(set(names) - {*layout, id_column, ""})


def _layout(names: Collection[str]) -> tuple[str, ...] | None:
    return next((layout for layout in _LAYOUTS if all(list(names).count(column) == 1 for column in layout)), None)


def _sides_and_winner(row: Row, layout: tuple[str, ...]) -> list[str]:
    left, right, *outcome = (_text(row.get(column)) for column in layout)
    if len(outcome) > 1:
        marked = [side for side, mark in zip(("left", "right", "tie"), outcome, strict=True) if mark in ("1", "True")]
        return [left, right, marked[0] if len(marked) == 1 else ""]
    return [left, right, _LMSYS_SIDES.get(outcome[0].lower(), outcome[0]) if layout[0] == "model_a" else outcome[0]]


def _text(cell: Any) -> str:
    return " ".join(str(cell).split()) if isinstance(cell, str | int) else ""


def _checksum(cells: list[Any]) -> int:
    texts = [cell.strip() if isinstance(cell, str) else json.dumps(cell, sort_keys=True) for cell in cells]
    return zlib.crc32("\n".join(texts).lower().encode(errors="replace"))


@lru_cache(maxsize=100_000)
def _vote(left: str, right: str, winner: str) -> Vote:
    score = _SCORES.get(winner.lower(), {left.lower(): 1.0, right.lower(): 0.0}.get(winner.lower()))
    if not (left and right and winner) or max(len(left), len(right)) > 200 or _NOT_TEXT.search(left + right):
        raise InputError("a name or the winner is missing, or is no name.", _FIX)
    if score is None:
        raise InputError(f"the winner {winner[:40]!r} is neither side.", _FIX)
    if left.lower() == right.lower():
        raise InputError(f"{left} is on both sides.", "Remove that vote.")
    return left, right, score


def _json_rows(text: str, path: Path) -> Iterator[tuple[str, Row]]:
    for where, value in json_values(text, path, _FIX):
        yield where, {key.strip().lower(): item for key, item in value.items()} if isinstance(value, dict) else {}


def _csv_rows(text: str, path: Path) -> Iterator[tuple[str, Row]]:
    """The heading is the first line that names a vote's columns, and shows the separator."""
    file = io.StringIO(text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a cell may hold a whole conversation
    try:
        for skipped in range(1, 21):
            line = file.readline()
            for separator in ",;\t|":
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                heading = [cell.strip().lower() for cell in cells]
                if _layout(heading):
                    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
                    for row in _under(heading, reader):
                        yield f"{path}:{skipped + reader.line_num}", row
                    return
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}.", "Look for a quote that is not closed.") from None
    raise InputError(f"{path} has no heading with left, right and winner, once each.", _FIX)


def _under(heading: list[str], lines: Iterator[list[str]]) -> Iterator[Row]:
    """It passes over empty lines, and the heading where joined files repeat it."""
    layout, is_our_export = _layout(heading) or (), tuple(heading) == EXPORTED_COLUMNS
    for cells in lines:
        if is_our_export:
            cells = [_GUARDED_FORMULA.sub("", cell) for cell in cells]
        row = dict(zip(heading, cells, strict=False))
        if any(map(str.strip, cells)) and not all(row.get(column, "").strip().lower() == column for column in layout):
            yield row
