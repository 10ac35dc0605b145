"""The forms in which people keep a turn, or a tool, turned into OpenAI's."""

import json
from contextlib import suppress
from itertools import count
from typing import Any

_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bot", "model", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "ipython"), "tool"),
}
_SPEAKER, _WORDS = ("role", "from"), ("content", "value", "text")


def is_a_turn(given: object) -> bool:
    keys = given.keys() if isinstance(given, dict) else set[str]()
    return not keys.isdisjoint(_SPEAKER) and not keys.isdisjoint((*_WORDS[:2], "tool_calls", "function_call"))


def are_turns(given: list[Any]) -> bool:
    return bool(given) and all(map(is_a_turn, given))


def as_messages(turns: list[Any]) -> list[Any]:
    """A call with no id gets one by its place, so that a row reads the same each time."""
    messages, numbers = list(map(_as_a_message, turns)), count()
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
