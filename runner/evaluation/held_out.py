"""Turns a team's held-out data into cases, and accounts for each of its rows."""

import hashlib
import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from runner.chat.conversation import Conversation, Turn
from runner.chat.conversation_file import at_row, conversation_of, conversation_rows, known_form
from runner.chat.conversation_forms import Row
from runner.chat.reply_form import ReplyForm
from runner.chat.tools import Tools
from runner.errors import InputError

_GOOD_IF_TRUE = ("label", "labels", "kto_tag")
_TRAINED_IF_TRUE = ("train", "training")
_WEIGHTS = ("weight", "loss_weight")
_PARTS = ("content", "train_detail", "train_details")
"""These lists hold the stretches of a turn, and each stretch may be marked."""
_TRUTH = {
    **dict.fromkeys(("true", "1", "1.0", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "0", "0.0", "falsch", "faux", "falso", ""), False),
}
"""A spreadsheet writes these in its own language."""
_HARMLESS = frozenset(
    (
        *_GOOD_IF_TRUE,
        *_TRAINED_IF_TRUE,
        *_WEIGHTS,
        *_PARTS,
        *("tool_calls", "reasoning_content", "parallel_tool_calls", "tool_choice", "response_format", "logprobs"),
        *("stream", "stream_options", "store", "max_completion_tokens", "max_output_tokens", "chat_template_kwargs"),
        *("model_input", "reward_input", "model_output", "best_of"),
    )
)
_A_VERDICT = re.compile(
    r"(?:dis|un|in|non|up|down)?(?:"
    r"label|score|rating|reward|rank|grade|stars|good|bad|correct|wrong|prefer|chosen|reject|accept|approv|desir|like"
    r"|thumb|feedback|vote|win|better|best|worse|quality|helpful|safe|toxic|flag|verdict|mask|weight|loss|skip"
    r"|valid$|passed|success|hallucinat"
    r"|ignore|exclude|keep|truth|gold|ideal|expected|edit|revis|answer|response|output|completion|repl[yi])"
)
_A_VERDICTS_WORD = frozenset(
    (
        *("true", "false", "yes", "no", "good", "bad", "up", "down", "positive", "negative", "pass", "fail"),
        *("accepted", "rejected", "approved", "correct", "incorrect", "wrong", "like", "dislike"),
        *("passed", "failed", "liked", "disliked", "valid", "invalid", "unsafe", "thumbsup", "thumbsdown", "👍", "👎"),
    )
)
_ONLY_DESCRIBES = frozenset(("id", "ids", "model", "time", "tokens", "length", "len", "ms", "language", "window"))
_NUMBERS_ROWS = re.compile(r"(?i)(^|[^a-z])(id|idx|index|unnamed[:_] ?[01]|turns?|count|number)($|[^a-z])")
_OF_A_PAIR = re.compile(r"chosen|reject")
_OF_ANY_PART = ("type", "text", "value", "begin_offset", "end_offset")
_DEEPEST, _MOST_FIELDS = 5, 1000
MOST_ROWS = 5_000_000
_MEDIA = ("images", "image", "videos", "video", "audios", "audio")
_OF_ANY_TURN = ("role", "name", "sender", "message", "speaks_as", "calls")
_TOOLS = TypeAdapter[Tools](Tools)


def is_good(fields: Mapping[str, Any]) -> bool:
    """`fields` is a row or a turn. A turn of which a part is masked is no whole answer."""
    marks = [_truth(key, mark) for key in _GOOD_IF_TRUE if key in fields for mark in _listed(fields[key])]
    marks += [_truth(key, fields[key]) for key in _TRAINED_IF_TRUE if fields.get(key) not in (None, "")]
    marks += [_weight(key, fields[key]) > 0 for key in _WEIGHTS if fields.get(key) not in (None, "")]
    return all(marks) and all(map(is_good, _parts(fields)))


def has_a_blank_label(fields: Mapping[str, Any]) -> bool:
    """Its answer has not been found good."""
    return any(fields.get(key, True) in (None, "") for key in _GOOD_IF_TRUE)


class UnknownFields:
    """Refuses a field that reads like a verdict, or like another answer, since it could change the reference."""

    def __init__(self) -> None:
        self._values = defaultdict[tuple[str, ...], set[str]](set)

    def check(self, fields: Mapping[str, Any], is_a_pair: bool = False) -> None:
        """`fields` is a row or a turn. Beside a pair, a field such as `score_chosen` only describes one of the two."""
        for name, value in _leaves({key: fields[key] for key in fields if key not in _HARMLESS}, ()):
            words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", " ".join(name)).lower())
            describes = (words or [""])[-1] in _ONLY_DESCRIBES or (is_a_pair and any(map(_OF_A_PAIR.search, words)))
            text = re.sub(r"[\s_]", "", str(value)[:40].lower())
            if text in _A_VERDICTS_WORD or (not describes and any(map(_A_VERDICT.match, words))):
                raise _refusal(name, f"is {value!r:.40}")
            if not describes and len(self._values) < _MOST_FIELDS and len(self._values[name]) < 3:
                self._values[name].add(text.removesuffix(".0"))
        for part in _parts(fields):
            self.check({key: part[key] for key in part if key not in _OF_ANY_PART})

    def check_the_whole_file(self) -> None:
        for name, values in self._values.items():
            if values in ({"0", "1"}, {"-1", "1"}) and not _NUMBERS_ROWS.search(name[-1]):
                raise _refusal(name, f"is always {' or '.join(sorted(values))}")


def _refusal(name: tuple[str, ...], what: str) -> InputError:
    return InputError(
        f"the field {'.'.join(name)[:80]} {what}, which may say which answer is a good one.",
        "Give each row `label: true` or `label: false`, or take the bad ones out. "
        f"Then, or if the field does not matter, set evaluation.ignore_fields=[{name[0][:80]}].",
    )


def _parts(fields: Mapping[str, Any]) -> list[dict[str, Any]]:
    parts = (part for key in _PARTS for part in _listed(fields.get(key)) if isinstance(part, dict))
    return [{key: part[key] for key in part if part[key] is not None} for part in parts]


def _leaves(value: Any, name: tuple[str, ...], depth: int = 0) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            yield from _leaves(inner, (*name, str(key)), depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        for inner in value[:_MOST_FIELDS]:
            yield from _leaves(inner, name, depth + 1)
    elif value not in (None, "", []):
        yield name, value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _truth(key: str, mark: Any) -> bool:
    text = "" if mark is None else str(mark).strip().lower()
    if text not in _TRUTH:
        raise InputError(
            f"{key} is {mark!r:.40}, which is neither true nor false.",
            "Write true for a good answer and false for a bad one. "
            f"Only if the field does not say which answers are good, set evaluation.ignore_fields=[{key}].",
        )
    return _TRUTH[text]


def _weight(key: str, weight: Any) -> float:
    try:
        return float(weight)
    except (TypeError, ValueError):
        raise InputError(f"{key} is {weight!r:.40}, which is no number.", "Write 0 to mask it, or else 1.") from None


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
