"""Votes as files: read in our own form or as LMSYS or Open WebUI write them, and written as votes or as pairs."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from runner.chat.conversation import Conversation
from runner.chat.training_prompt import as_a_prompt
from runner.errors import InputError
from runner.registry.registry import Registry
from runner.registry.tables import BattleRow, BattleTextRow, Json
from runner.registry.vote_lists import ONLY_A_VOTER, Cast, Vote, VoteList
from runner.rows import rows_in

MOST_VOTES = 5_000_000
EXPORTED_COLUMNS = ("id", "time", "left", "right", "winner", "source", "voter")
_SIDES = {"left": 1.0, "right": 0.0, "tie": 0.5}
_A_TIE = re.compile(r"(tied?|draw|equal|even|same|neither|nopreference|both|(tie)?both(are)?(bad|good))(vote)?")
_LMSYS_SIDES = {"model_a": "left", "model_b": "right"}
_LMSYS_MARKS = ("winner_model_a", "winner_model_b", "winner_tie")
_LAYOUTS = (("left", "right", "winner"), (*_LMSYS_SIDES, "winner"), (*_LMSYS_SIDES, *_LMSYS_MARKS))
_ID_COLUMNS = ("vote_id", "vote id", "battle_id", "battle id", "id")
_VOTERS = ("voter", "user", "annotator", "rater", "worker", "judge")
_VOTER_COLUMNS = tuple(f"{who}{end}" for who in _VOTERS for end in ("", "_id", " id", "id", "_name", " name", "name"))
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_GUARDED_FORMULA = re.compile(r"^'(?=[=+@-])")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_DATE_OR_ROUNDED = re.compile(rf"\d{{1,4}}[-/.]\w{{1,3}}[-/.]\d.{{0,30}}|{_ROUNDED_NUMBER.pattern}")
_FIX = "Each vote needs left, right and winner, which is left, right, tie or one of the two names."
Row = Mapping[str, Any]
"""A row's cells, by their column's name in lower case."""
_WINNERS = {1.0: "left", 0.0: "right", 0.5: "tie"}


class _Read(NamedTuple):
    vote: Vote
    id: str
    details: int
    voter: str


def read_vote_list(path: Path) -> VoteList:
    read, alone, columns = list[_Read](), 0, ""
    for where, value in rows_in(str(path), _layout, _FIX):
        cells = {key.strip().lower(): cell for key, cell in value.items()} if isinstance(value, dict) else {}
        columns = columns or _described(cells)
        try:
            votes = list(map(_read, _against_each_rival(cells)))
        except InputError as error:
            raise InputError(f"{where}: {error.cause}", error.fix) from None
        read += votes
        alone += not votes
        if len(read) > MOST_VOTES:
            raise InputError(f"{path} holds more than {MOST_VOTES:,} votes.", "Import it in parts.")
    if not read:
        raise InputError(f"{path} holds no votes.", _FIX)
    return replace(_identified(read), columns=columns, rows_without_a_rival=alone)


def _against_each_rival(row: Row) -> list[Row]:
    """Open WebUI rates one reply up or down, and names the models whose replies were beside it."""
    data = row.get("data")
    if not isinstance(data, dict) or "model_id" not in data:
        return [row]
    winner = {"1": "left", "-1": "right", "0": "tie"}.get(_text(data.get("rating")))
    rivals = data.get("sibling_model_ids") if winner else None
    own_id, voter = _text(row.get("id")), row.get("user_id")
    return [
        {
            "left": data["model_id"],
            "right": rival,
            "winner": winner,
            "id": own_id and f"{own_id}/{rival}",
            "voter": voter,
        }
        for rival in (rivals if isinstance(rivals, list) else ())
        if rival != data["model_id"]
    ]


def _read(row: Row) -> _Read:
    layout, id_column, voter_column, others = _columns(tuple(row))
    if tuple(row)[:6] == EXPORTED_COLUMNS[:6]:
        row = {column: _GUARDED_FORMULA.sub("", _text(cell)) for column, cell in row.items()}
    own_id, voter = _number(row.get(id_column)), _number(row.get(voter_column))
    if rounded := next(filter(_ROUNDED_NUMBER.fullmatch, (own_id, voter)), None):
        raise InputError(
            f"a spreadsheet has rounded an id to {rounded}.", "Save the file again with that column as text."
        )
    details = _checksum([row[column] for column in others]) if others else 0
    return _Read(_vote(*_sides_and_winner(row, layout)), own_id, details, voter)


def _identified(read: list[_Read]) -> VoteList:
    """A column in which one id has different rows names something else, such as the prompt, and is only a detail."""
    lacking = sum(not row.id for row in read)
    if 2 * lacking < len(read):
        distinct = list(dict.fromkeys(_with_ids_filled_in(read)))
        if len(distinct) == len({row.id for row in distinct}):
            listed = _listed(distinct, [row.id for row in distinct])
            return replace(listed, repeated_rows=len(read) - len(distinct), rows_without_an_id=lacking)
    if lacking < len(read):
        read = [row._replace(details=_checksum([row.id, row.details])) for row in read]
    return _listed(read, None)


def _listed(read: list[_Read], ids: list[str] | None) -> VoteList:
    details, voters = [row.details for row in read], [row.voter for row in read]
    return VoteList([row.vote for row in read], ids, details if any(details) else None, voters if any(voters) else None)


def _with_ids_filled_in(read: list[_Read]) -> Iterator[_Read]:
    seen = Counter[int]()
    for row in read:
        if row.id:
            yield row
        else:
            checksum = zlib.crc32("\n".join(map(str, [*row.vote, row.details])).lower().encode(errors="replace"))
            seen[checksum] += 1
            yield row._replace(id=f"row-{checksum:08x}-{seen[checksum]}")


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> tuple[tuple[str, ...], str, str, list[str]]:
    """Returns the columns of the vote, of its id and of its voter, and all but the first two kinds.

    One with no name only numbers the rows.
    """
    layout = _layout(names) or _LAYOUTS[0]
    id_column, voter = (
        next((name for name in kind if name in names), kind[0]) for kind in (_ID_COLUMNS, _VOTER_COLUMNS)
    )
    others = (name for name in names if name and not name.startswith("unnamed") and name not in (*layout, id_column))
    return layout, id_column, voter, sorted(others)


def _described(row: Row) -> str:
    """A spreadsheet writes dates and long numbers its own way, after which the rows no longer equal their originals."""
    _, _, voter, others = _columns(tuple(row))
    if others == [voter]:
        return ONLY_A_VOTER
    cells = {column: _text(row[column]) for column in others}
    shapes = {column: re.sub(r"\d+", "0", cell) for column, cell in cells.items() if _DATE_OR_ROUNDED.fullmatch(cell)}
    return json.dumps([list(cells), shapes])


def _layout(names: Collection[str]) -> tuple[str, ...] | None:
    return next((layout for layout in _LAYOUTS if all(column in names for column in layout)), None)


def _sides_and_winner(row: Row, layout: tuple[str, ...]) -> list[str]:
    left, right, *outcome = (_text(row.get(column)) for column in layout)
    if len(outcome) > 1:
        marked = [side for side, mark in zip(_SIDES, outcome, strict=True) if _number(mark).lower() in ("1", "true")]
        return [left, right, marked[0] if len(marked) == 1 else ""]
    return [left, right, _LMSYS_SIDES.get(outcome[0].lower(), outcome[0]) if layout[0] == "model_a" else outcome[0]]


def _text(cell: Any) -> str:
    return " ".join(str(cell).split()) if isinstance(cell, str | int | float) and cell == cell else ""


def _number(cell: Any) -> str:
    """A table with a gap in a column of whole numbers saves 1000 as 1000.0."""
    text = _text(cell) if cell is not None else ""
    return whole[1] if text.endswith("0") and (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def _checksum(cells: list[Any]) -> int:
    texts = [cell.strip() if isinstance(cell, str) else json.dumps(cell, sort_keys=True, default=str) for cell in cells]
    texts = [whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text for text in texts]
    return zlib.crc32("\n".join(texts).lower().encode(errors="replace"))


@lru_cache(maxsize=100_000)
def _vote(left: str, right: str, winner: str) -> Vote:
    score = _SIDES.get(winner.lower(), {left.lower(): 1.0, right.lower(): 0.0}.get(winner.lower()))
    if score is None and _A_TIE.fullmatch(re.sub(r"[\W_]", "", winner.lower())):
        score = 0.5
    if not (left and right and winner) or max(len(left), len(right)) > 200 or _NOT_TEXT.search(left + right):
        raise InputError("a name or the winner is missing, or is no name.", _FIX)
    if score is None:
        raise InputError(f"the winner {winner[:40]!r} is neither side.", _FIX)
    if left.lower() == right.lower():
        raise InputError(f"{left} is on both sides.", "Remove that vote.")
    return left, right, score


def vote_rows(registry: Registry) -> Iterator[Json]:
    """An imported vote has the time of its import."""
    for row, name, cast in registry.imports.counted():
        yield _vote_row(name, row.time, cast, f"import {row.number}")
    for battle in registry.votes.battles():
        yield _vote_row(battle.id, battle.time, ((battle.left, battle.right, battle.score or 0), battle.voter), "arena")


def preference_pairs(registry: Registry, left_out: Counter[str]) -> Iterator[Json]:
    """Yields TRL's conversational preference rows with an explicit prompt, and counts why any battle gives none."""
    for battle, texts in registry.battle_texts.voted_on():
        prompt = as_a_prompt(Conversation.model_validate(texts.conversation).without_tools())
        if reason := _why_it_teaches_nothing(battle, texts, prompt):
            left_out[reason] += 1
            continue
        sides = [(battle.left, texts.left), (battle.right, texts.right)]
        (winner, chosen), (loser, rejected) = sides if battle.score else reversed(sides)
        yield {
            "prompt": prompt,
            "chosen": [{"role": "assistant", "content": chosen}],
            "rejected": [{"role": "assistant", "content": rejected}],
            "id": battle.id,
            "chosen_model": winner,
            "rejected_model": loser,
        }


def _vote_row(name: str, time: datetime, cast: Cast, source: str) -> Json:
    (left, right, score), voter = cast
    cells = (name, time.isoformat(timespec="seconds"), left, right, _WINNERS[score], source, voter)
    return dict(zip(EXPORTED_COLUMNS, cells, strict=True))


def _why_it_teaches_nothing(battle: BattleRow, texts: BattleTextRow, prompt: list[Json]) -> str | None:
    if battle.score == 0.5:
        return "were ties"
    if texts.left.strip() == texts.right.strip():
        return "had the same reply on both sides"
    if not prompt or prompt[-1]["role"] != "user":  # a trainer would take the reply to continue the last message
        return "did not end on the user's message"
    return None
