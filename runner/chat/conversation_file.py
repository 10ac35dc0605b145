"""Reads a user's file of conversations."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from runner.chat.conversation import Conversation
from runner.chat.conversation_forms import COLUMNS, Row, are_turns, is_a_turn, read_row
from runner.errors import InputError, place_of
from runner.rows import rows_in

MOST_CHARACTERS = 100_000_000
_FIX = (
    'Write a row like {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]} '
    'or {"prompt": "Hi", "completion": "Hello"}. The manual\'s page on held-out data lists the other forms.'
)
_HOLDS_TURNS = re.compile(r"""(?is)\s*(\[\s*)?\{\s*(?=["']).*?["'](role|from|sender|messages)["']\s*:""")
_AS_NUMPY_PRINTS = re.compile(
    r"""(?P<value>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\]})]|True|False)(?P<gap>\s+(?=[^\s,:\]})]))?"""
    r"|array(?=\()|,\s*dtype=\w+"
)
"""It puts no commas between values, and writes `array(..., dtype=...)` round a list within another value."""
_HOLD_LISTS = (
    "messages",
    "conversations",
    "conversation",
    "chat_history",
    "history",
    "completions",
    "labels",
    "answers",
    "choices",
    "images",
)


def read_conversations(source: Path | str, strict: bool = False) -> list[Conversation]:
    """Holds them all. Logs carry more than a request: with `strict`, a chat request's unknown key is refused."""
    conversations, characters = [], 0
    for where, value in conversation_rows(str(source)):
        with at_row(where):
            conversation = Conversation.model_validate(value) if strict else None
            conversations.append(conversation or conversation_of(value, known_form(value)))
        if (characters := characters + conversations[-1].characters) > MOST_CHARACTERS:
            raise InputError(f"{source} holds over 100 million characters.", "Give a part of it.")
    return conversations


def conversation_rows(source: str) -> Iterator[tuple[str, Any]]:
    """A file with one turn to a line is one conversation."""
    rows, is_empty = rows_in(source, COLUMNS.intersection, _FIX, is_one_row=are_turns), True
    for where, value in rows:
        if is_empty and is_a_turn(value):
            where, value = source, [value, *(turn for _, turn in rows)]
        if not isinstance(value, dict | list):
            raise InputError(f"{where}: this is not a conversation.", _FIX)
        with at_row(where):
            cells = {key: _cell(key.lower(), cell) for key, cell in value.items()} if isinstance(value, dict) else value
        is_empty = False
        yield where, cells
    if is_empty:
        raise InputError(f"{source} holds no conversation.", _FIX)


def known_form(value: Any) -> Row | None:
    """Returns None for a chat request."""
    row = read_row(value)
    if row is None and "chat_history" not in value:
        raise ValueError(f"no conversation is in the fields {', '.join(map(str, value))[:200] or 'of this row'}")
    return row


def conversation_of(value: Any, row: Row | None) -> Conversation:
    """A test asks for words, so the row's tools are left out."""
    if row:
        return Conversation.model_validate(Conversation.fields_of(row, value) | {"tools": ()})
    if "messages" in value:
        return Conversation.model_validate({"messages": value["messages"]})
    fields = {key: value[key] for key in Conversation.model_fields.keys() - {"tools"} if value.get(key) is not None}
    return _with_the_bots_name(Conversation.model_validate(fields))


@contextmanager
def at_row(where: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        place = place_of(problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, [where, place, cause])) + ".", _FIX) from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.", _FIX) from None
    except InputError as error:
        raise InputError(f"{where}: {error.cause}", error.fix) from None


def _with_the_bots_name(conversation: Conversation) -> Conversation:
    """In a file, `ada` is the bot called `Ada`."""
    bot, history = conversation.bot_name, conversation.chat_history
    spellings = {turn.sender for turn in history if turn.sender.strip().casefold() == bot.strip().casefold()}
    if not (others := spellings - {bot, conversation.user_name}):
        return conversation
    turns = tuple(replace(turn, sender=bot) if turn.sender in others else turn for turn in history)
    return conversation.model_copy(update={"chat_history": turns})


def _cell(key: str, cell: Any) -> Any:
    """A table keeps a list as text: in JSON, or as pandas and NumPy print it."""
    if not isinstance(cell, str) or not (_HOLDS_TURNS.match(cell) or (key in _HOLD_LISTS and cell.startswith("["))):
        return cell
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        try:
            value = ast.literal_eval(_AS_NUMPY_PRINTS.sub(lambda m: (m["value"] or "") + "," * bool(m["gap"]), cell))
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise ValueError(f"{key} starts like a list, and is not valid JSON") from None
    is_an_answer_in_json = key not in _HOLD_LISTS and not (
        are_turns(value if isinstance(value, list) else [value]) or "messages" in value
    )
    return cell if is_an_answer_in_json else value
