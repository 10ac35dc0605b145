"""The rows, turns and tools in which requests and trainers keep a conversation, turned into OpenAI's."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

_TURNS = ("messages", "conversations", "conversation")
_PERSONAS = ("system", "system_prompt", "memory")
_BEFORE_THE_QUESTION, _AFTER_THE_QUESTION = ("article", "context"), ("input", "choices")
_QUESTIONS = ("instruction", "question", "prompt", "query", "problem", "message_1", "unanswerable_question")
_PAIRS = {
    "chosen": "rejected",
    "chosen_response": "rejected_response",
    "chosen_messages": "rejected_messages",
    "preferred_output": "non_preferred_output",
}
_ANSWERS = (
    *_PAIRS,
    *("completion", "completions", "output", "response", "answer", "answers", "summary", "generation", "message_2"),
    *("solution", "reference_answer", "reference", "target"),
)
_CORRECTIONS = ("corrected", "revision")
"""Such an answer takes the place of the one that it corrects."""
_NOTES_ON_A_CORRECTION = ("reflection", "scores", "critiques")
COLUMNS = frozenset((*_TURNS, *_QUESTIONS, *_PAIRS, "input", "article", "completion", "chat_history"))
"""A row has at least one of these."""
_SIDES = ("user", "assistant")
_TRANSCRIPT = re.compile(r"(?:^\s*|\n\n)(Human|Assistant): ?")
Fields = dict[str, Any]
"""A row's cells, by their name in lower case. Each function here takes out those that it has understood."""
_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bot", "model", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "ipython"), "tool"),
}
_SPEAKER, _WORDS = ("role", "from"), ("content", "value", "text")


@dataclass(frozen=True)
class Row:
    messages: list[Any]
    answer_from: int = 0
    """The messages before this place are the prompt, which a trainer masks."""
    rejected: list[Any] = field(default_factory=list)
    """A preference row's worse answer."""
    tools: Any = ()
    example: str = ""
    unread: Fields = field(default_factory=dict)


def is_a_requests_form(given: object) -> bool:
    """A request has turns, or a prompt with its answer. Any other form in a request is likelier a mistyped key."""
    if not isinstance(given, dict):
        return isinstance(given, list)
    return not given.keys().isdisjoint((*_TURNS, "completion", "chosen")) or isinstance(given.get("prompt"), list)


def read_row(given: object) -> Row | None:
    """Returns None for a chat request, and for what has no form that is known here."""
    if isinstance(given, list):
        return Row(as_messages(given))
    if not isinstance(given, dict) or "chat_history" in given:
        return None
    fields = {str(key).strip().lower(): value for key, value in given.items()}
    if isinstance(fields.get("input"), dict):  # as in OpenAI's preference rows
        fields |= fields.pop("input")
    personas = [fields.pop(key, None) for key in _PERSONAS]
    tools = as_tools(fields.pop("tools", None) or fields.pop("functions", None) or ())
    row = _listed(fields) or _asked_and_answered(fields)
    if row is None:
        return None
    said = [_gist(message) for message in row.messages]
    opening = [
        {"role": "system", "content": persona}
        for persona in personas
        if persona and isinstance(persona, str) and ("system", persona.strip()) not in said
    ]
    return replace(
        row, messages=opening + row.messages, answer_from=row.answer_from + len(opening), tools=tools, unread=fields
    )


def _listed(fields: Fields) -> Row | None:
    """A list of turns, and beside it perhaps the answer to them."""
    keys = [key for key in _TURNS if key in fields]
    key = next((key for key in keys if fields[key] is not None), keys[0] if keys and len(fields) == 1 else None)
    if key is None:
        return None
    turns, prompt = fields.pop(key), fields.pop("prompt", None)
    fields.pop("summary", None)  # beside turns, it is of the conversation
    if not isinstance(turns, list):
        raise ValueError(f"{key} must be a list of turns")
    messages, (answer, rejected) = as_messages(turns), _answers(fields)
    # In a data set's row, the prompt only repeats a message.
    is_an_example = isinstance(prompt, str) and all(prompt.strip() != _gist(message)[1] for message in messages)
    row = Row(messages) if answer is None else _joined(messages, answer, rejected)
    return replace(row, example=prompt if is_an_example else "")


def _asked_and_answered(fields: Fields) -> Row | None:
    if "bot_name" in fields and fields.keys().isdisjoint(_ANSWERS):  # a chat request that lacks its history
        return None
    if "label" in fields and _is_given(fields.get("completion")) and isinstance(fields.get("chosen"), list):
        # Axolotl's thumbs-up rows keep their prompt in `chosen`.
        turns = as_messages(fields.pop("chosen"))
        fields["prompt"] = turns[: _end_of_the_prompt(turns)]
        fields.pop("rejected", None)
    asked, (answer, rejected) = _asked(fields), _answers(fields)
    if not asked and isinstance(answer, str) and isinstance(rejected, str):
        return _with_an_implicit_prompt(answer, rejected)
    if not asked and not isinstance(answer, list):
        return None
    return _joined(asked, answer, rejected)


def _asked(fields: Fields) -> list[Any]:
    questions = [question for key in _QUESTIONS if _is_given(question := fields.pop(key, None))]
    for turns in (*questions, fields.get("input")):
        if turns and isinstance(turns, list):
            return as_messages(turns)
    before, after = ([fields.pop(key, None) for key in keys] for keys in (_BEFORE_THE_QUESTION, _AFTER_THE_QUESTION))
    text = "\n".join(
        dict.fromkeys(_text(part) for part in (*before, *_unformatted(questions), *after) if _is_given(part))
    )
    history = fields.pop("history", None) or []
    if not isinstance(history, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in history):
        raise ValueError("history must be a list of pairs, each a message and its answer")
    earlier = [{"role": role, "content": said} for pair in history for role, said in zip(_SIDES, pair, strict=True)]
    return [*earlier, *(_transcript(text) or [{"role": "user", "content": text}])] if text else []


def _unformatted(questions: list[Any]) -> list[Any]:
    """A row may also hold its first question within a trainer's template."""
    return [*questions[:1], *(other for other in questions[1:] if _text(questions[0]) not in _text(other))]


def _answers(fields: Fields) -> tuple[Any, Any]:
    """Returns the row's answer and its rejected answer, each as a text, a message or a list of messages, or None."""
    for key in fields.keys() & _PAIRS.keys():
        if not _is_given(fields[key]):
            fields.pop(_PAIRS[key], None)
    answers = {key: answer for key in _ANSWERS if _is_given(answer := fields.pop(key, None))}
    if corrections := {key: answer for key in _CORRECTIONS if isinstance(answer := fields.get(key), str) and answer}:
        if answers.keys() & {"output", "answer"} and fields.keys().isdisjoint(_NOTES_ON_A_CORRECTION):
            answers |= corrections  # nothing shows that it is a correction
        else:
            answers = corrections
        for key in (*_CORRECTIONS, *_NOTES_ON_A_CORRECTION):
            fields.pop(key, None)
    if "choices" in fields or "explanation" in fields:
        explanation = fields.pop("explanation", None)
        answers = answers or ({"explanation": explanation} if explanation else {})
    if not answers:
        return None, None
    (key, answer), *others = answers.items()
    if differing := [other for other, value in others if value != answer]:
        raise ValueError(f"both {key} and {differing[0]} could be the answer")
    if key == "answers":
        return _ranked(answer)
    if key == "completions":
        if not isinstance(answer, list) or "labels" not in fields:
            raise ValueError("completions must be the steps of one answer, with their labels")
        answer = _text(answer)
    rejected = fields.pop(_PAIRS[key], None) if key in _PAIRS else None
    return answer, rejected if _is_given(rejected) else None


def _ranked(answers: Any) -> tuple[Any, Any]:
    try:
        best, *others = sorted(answers, key=lambda answer: float(answer["rank"]))
        worse = [answer for answer in others if answer["rank"] != best["rank"]]
        return best["answer"], worse[0]["answer"] if worse else None
    except (LookupError, TypeError, ValueError):
        raise ValueError("each of answers needs an answer and a rank") from None


def _joined(asked: list[Any], answer: Any, rejected: Any) -> Row:
    """An answer may repeat the prompt, and the turns may already end on one of the answers."""
    answered, worse = _as_turns(answer), _as_turns(rejected)
    start, worse = _end_of_the_prompt(answered), worse[_end_of_the_prompt(worse) :]
    if answered and asked and _gist(asked[-1])[0] == "assistant":
        if _gist(asked[-1]) not in map(_gist, [*answered[-1:], *worse[-1:]]):
            raise ValueError("both the last turn and the field beside it could be the answer")
        asked = asked[:-1]
    before = answered[:start]
    if _starts_a_conversation(before) and _users_turns(before) >= _users_turns(asked):
        asked = [
            turn for turn in asked if _gist(turn)[0] == "system" and _gist(turn) not in map(_gist, before)
        ] + before
    elif before and (not asked or _gist(before[-1]) != _gist(asked[-1])):
        asked = asked + before
    its_prompt = _as_turns(rejected)[: -len(worse) or None]
    has_that_prompt = not its_prompt or list(map(_gist, asked[-1:])) == [_gist(its_prompt[-1])]
    return Row(asked + answered[start:], len(asked), worse if answered and has_that_prompt else [])


def _with_an_implicit_prompt(chosen: str, rejected: str) -> Row | None:
    """The prompt is what the two texts start with, up to a whole word."""
    if turns := _transcript(chosen):
        return _joined([], turns, _transcript(rejected))
    prompt = os.path.commonprefix([chosen, rejected]).rpartition(" ")[0]  # noqa: RUF071
    asked = [{"role": "user", "content": prompt}]
    return _joined(asked, chosen[len(prompt) :], rejected[len(prompt) :]) if prompt else None


def _transcript(text: str) -> list[Any]:
    """Reads `Human: ...` and `Assistant: ...` in paragraphs of one text."""
    before, *pieces = _TRANSCRIPT.split(text)
    turns = [{"from": who, "value": said} for who, said in zip(pieces[::2], pieces[1::2], strict=True) if said.strip()]
    return as_messages(turns) if not before and len(pieces) > 2 else []


def _as_turns(answer: Any) -> list[Any]:
    if isinstance(answer, list | dict):
        return as_messages(answer if isinstance(answer, list) else [answer])
    return [] if answer is None else [{"role": "assistant", "content": _text(answer)}]


def _end_of_the_prompt(messages: list[Any]) -> int:
    return max((place for place, message in enumerate(messages, 1) if _gist(message)[0] == "user"), default=0)


def _starts_a_conversation(messages: list[Any]) -> bool:
    return bool(messages) and _gist(messages[0])[0] != "assistant"


def _users_turns(messages: list[Any]) -> int:
    return sum(_gist(message)[0] == "user" for message in messages)


def _gist(message: Any) -> tuple[Any, Any]:
    if not isinstance(message, dict):
        return None, message
    content = message.get("content")
    return message.get("role"), content.strip() if isinstance(content, str) else content


def _is_given(cell: Any) -> bool:
    return cell not in (None, "", [], {})


def _text(cell: Any) -> str:
    return "\n".join(map(str, cell)) if isinstance(cell, list) else str(cell)


def is_a_turn(given: object) -> bool:
    keys = set(_folded(given)) if isinstance(given, dict) else set[str]()
    return not keys.isdisjoint(_SPEAKER) and not keys.isdisjoint((*_WORDS[:2], "tool_calls", "function_call"))


def are_turns(given: list[Any]) -> bool:
    return bool(given) and all(map(is_a_turn, given))


def as_messages(turns: list[Any]) -> list[Any]:
    """A call with no id gets one by its place, so that a row reads the same each time."""
    messages, numbers = list[Any](), count()
    for message in map(_as_a_message, turns):
        messages += _one_for_each_call(message, messages[-1] if messages else None)
    for message in messages:
        if isinstance(message, dict) and isinstance(calls := message.get("tool_calls"), list):
            message["tool_calls"] = [
                call | {"id": call.get("id") or f"call{next(numbers):05}"} if isinstance(call, dict) else call
                for call in calls
            ]
    return messages


def as_tools(given: Any) -> Any:
    """Trainers keep the list, or a tool's parameters, as JSON text, and may leave out what surrounds a function."""
    tools = _decoded(given)
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        return tools
    wrapped = [{"type": "function", "function": tool} if "name" in tool else tool for tool in tools]
    return list(map(_with_its_parameters_decoded, wrapped))


def _with_its_parameters_decoded(tool: dict[str, Any]) -> dict[str, Any]:
    function = tool.get("function")
    if not isinstance(function, dict) or "parameters" not in function:
        return tool
    return tool | {"function": function | {"parameters": _decoded(function["parameters"])}}


def _as_a_message(turn: Any) -> Any:
    """Its other keys stay, since they may say that it is masked. A table gives null for a key that a turn lacks."""
    turn = _folded(turn) if isinstance(turn, dict) else turn
    speaker = _first(turn, _SPEAKER) if isinstance(turn, dict) else None
    if not isinstance(speaker, str):
        return turn
    speaker, words = speaker.strip().lower(), _first(turn, _WORDS)
    message = {key: value for key, value in turn.items() if value is not None and key not in (*_SPEAKER, *_WORDS)}
    calls = [message.pop("function_call")] if "function_call" in message else []
    if speaker == "function_call":
        called, words = _decoded(words), None
        calls += called if isinstance(called, list) else [called]
    elif isinstance(words, list):
        parts = [_as_a_part(part) for part in words]
        calls += [_decoded(part["text"]) for part in parts if _kind(part) == "tool_call"]
        words = [part for part in parts if _kind(part) not in ("tool_call", "reasoning")]
    return message | {"role": _ROLES.get(speaker, speaker), "content": words} | ({"tool_calls": calls} if calls else {})


def _one_for_each_call(message: Any, before: Any) -> list[Any]:
    """LLaMA-Factory keeps the results of several calls in one turn, as a list."""
    calls = before.get("tool_calls") if isinstance(before, dict) else None
    if not (isinstance(calls, list) and len(calls) > 1 and isinstance(message, dict)):
        return [message]
    content = message.get("content")
    texts = [part.get("text") for part in content if _kind(part) == "text"] if isinstance(content, list) else [content]
    results = _decoded(texts[0]) if len(texts) == 1 else texts
    is_a_list_of_results = message.get("role") == "tool" and "tool_call_id" not in message and isinstance(results, list)
    if not is_a_list_of_results or len(results) != len(calls):
        return [message]
    return [
        message | {"content": one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)} for one in results
    ]


def _folded(turn: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in turn.items()}


def _as_a_part(part: Any) -> Any:
    return part | {"text": _first(part, _WORDS[::-1])} if isinstance(part, dict) else part


def _kind(part: Any) -> Any:
    return part.get("type") if isinstance(part, dict) else None


def _first(given: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((given[key] for key in keys if given.get(key) is not None), None)


def _decoded(given: Any) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(given) if isinstance(given, str) else given
    return given
