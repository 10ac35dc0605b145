"""Turns a team's held-out data into cases, and accounts for each of its rows."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from runner.chat.conversation import Conversation, Turn
from runner.chat.conversation_file import at_row, conversation_of, conversation_rows, known_form
from runner.chat.conversation_forms import Row
from runner.chat.reply_form import ReplyForm
from runner.chat.tools import Tools
from runner.errors import InputError
from runner.evaluation.marks import UnknownFields, has_a_blank_label, is_good

MOST_ROWS = 5_000_000
_MEDIA = ("images", "image", "videos", "video", "audios", "audio")
_OF_ANY_TURN = ("role", "name", "sender", "message", "speaks_as", "calls")
_TOOLS = TypeAdapter[Tools](Tools)


@dataclass(frozen=True)
class Case:
    conversation: Conversation
    reference: str | None
    rejected: str | None = None
    tools: Tools = ()
    """The model was trained to answer with these on offer."""

    @property
    def message(self) -> str:
        history = self.conversation.without_closing_instructions()[0].chat_history
        return history[-1].message if history else self.conversation.memory


@dataclass(frozen=True)
class Sample:
    cases: dict[bytes, Case]
    """By their digest, and in its order. Cases with one prompt are together."""
    distinct: int
    skipped: Mapping[str, int]
    """The number of rows that give no case, for each reason."""


class _Skipped(Exception):
    """Its text finishes a sentence that starts with a number of rows."""


def sample_of(source: str, size: int, ignored: Collection[str]) -> Sample:
    """The sample depends on the cases alone, and not on their order or on how often each is there."""
    seen, skipped, unknown = set[bytes](), Counter[str](), UnknownFields()

    def distinct() -> Iterator[tuple[bytes, Case]]:
        for number, (where, value) in enumerate(conversation_rows(source), 1):
            if number > MOST_ROWS:
                raise InputError(f"{source} has more than {MOST_ROWS:,} rows.", "Give a part of it.")
            try:
                with at_row(where):
                    case = _case(_without(value, {name.lower() for name in ignored}), unknown)
                if (digest := _digest(case)) in seen:
                    raise _Skipped("repeating another row")
            except _Skipped as reason:
                skipped[str(reason)] += 1
            else:
                seen.add(digest)
                yield digest, case
        with at_row(source):
            unknown.check_the_whole_file()

    return Sample(dict(heapq.nsmallest(size, distinct(), key=lambda pair: pair[0])), len(seen), dict(skipped))


def _digest(case: Case) -> bytes:
    texts = case.conversation.model_dump_json(), ascii((case.reference, case.rejected, case.tools))
    return b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)


def _without(value: Any, names: Collection[str], depth: int = 0) -> Any:
    """Takes the fields out of a row and of its turns."""
    if not names or depth > 4:
        return value
    if isinstance(value, list):
        return [_without(inner, names, depth + 1) for inner in value]
    if isinstance(value, dict):
        return {key: _without(inner, names, depth + 1) for key, inner in value.items() if key.lower() not in names}
    return value


def _case(value: Any, unknown: UnknownFields) -> Case:
    """The reference is the bot's last good answer to the user. A greeting that opens the conversation is none."""
    row = known_form(value)
    fields = row.unread if row else {key.lower(): value[key] for key in value.keys() - Conversation.model_fields.keys()}
    if any(fields.get(key) for key in _MEDIA) or (row and _has_media(row)):
        raise _Skipped("having images, audio or video")
    conversation = conversation_of(value, row)
    turns, answers = conversation.chat_history, _bot_turns(value, row, conversation)
    asked = next((place for place, turn in enumerate(turns) if conversation.role_of(turn) == "user"), len(turns))
    unknown.check(fields, is_a_pair=bool(row and row.rejected))
    for turn in row.messages[row.answer_from :] if row else answers.values():
        unknown.check({key: turn[key] for key in turn if key not in _OF_ANY_TURN})
    if has_a_blank_label(fields):
        raise _Skipped("having a blank label")
    good = [place for place, turn in answers.items() if is_good(turn) and place > asked]
    if not is_good(fields) or (not good and any(place > asked for place in answers)):
        raise _Skipped("being marked as bad or masked")
    for place in reversed(good):
        if reference := _words(turns[place]):
            prompt = conversation.model_copy(update={"chat_history": turns[:place]})
            rejected = _rejected(row) if row and len(answers) == 1 else None
            return Case(prompt, reference, rejected if rejected != reference else None, _tools(value, row))
    return Case(conversation.model_copy(update={"chat_history": turns[: max(good, default=len(turns))]}), None)


def _bot_turns(value: Any, row: Row | None, conversation: Conversation) -> dict[int, dict[str, Any]]:
    """Returns the bot's turns after the prompt as the row has them, by their place in the conversation."""
    places = [place for place, turn in enumerate(conversation.chat_history) if conversation.is_bot(turn)]
    if row is None:
        return {place: {} if "messages" in value else value["chat_history"][place] for place in places}
    answers = [
        message
        for message in row.messages[row.answer_from :]
        if message["role"] == "assistant" and (message["content"] is not None or message.get("tool_calls"))
    ]
    return dict(zip(places[len(places) - len(answers) :], answers, strict=True))


def _words(turn: Turn) -> str:
    """A turn that calls a tool does not end with its words."""
    return "" if turn.calls else ReplyForm().read(turn.message, ()).text


def _rejected(row: Row) -> str | None:
    turns = Conversation.from_messages(row.rejected).chat_history
    return _words(turns[0]) or None if len(turns) == 1 else None


def _tools(value: Any, row: Row | None) -> Tools:
    try:
        return _TOOLS.validate_python(row.tools if row else value.get("tools") or ())
    except ValidationError:
        raise _Skipped("having tools that no request could offer") from None


def _has_media(row: Row) -> bool:
    contents = (message.get("content") for message in row.messages if isinstance(message, dict))
    parts = (part for content in contents if isinstance(content, list) for part in content)
    return any(isinstance(part, dict) and part.get("type") != "text" for part in parts)
