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
