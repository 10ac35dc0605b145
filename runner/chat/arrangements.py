"""The ways to hand a conversation to a chat template, from the most faithful to what the strictest one takes."""

import hashlib
import json
from collections.abc import Iterator
from typing import NamedTuple

from runner.chat.conversation import Conversation
from runner.chat.tools import Call, Json, Tools

Shape = tuple[tuple[str, int], ...]
"""Each message's role, and the number of its calls."""
_ID_LENGTH = 9


class Said(NamedTuple):
    role: str
    text: str
    calls: tuple[Call, ...] = ()
    call_id: str | None = None
    tool: str | None = None

    def about_tools(self) -> Json:
        """Returns the keys that a template gets besides the role and the content."""
        calls = [
            call.for_openai() | {"function": {"name": call.name, "arguments": json.loads(call.arguments)}}
            for call in self.calls
        ]
        keys = {"tool_calls": calls, "tool_call_id": self.call_id, "name": self.tool}
        return {key: value for key, value in keys.items() if value}


def shape_of(messages: list[Said]) -> Shape:
    return tuple([(message.role, len(message.calls)) for message in messages])


def arrangements(conversation: Conversation, use_system_role: bool) -> Iterator[tuple[list[Said], Tools]]:
    for messages in _by_roles(conversation, use_system_role):
        yield messages, conversation.tools
        if conversation.uses_tools:
            tidy, tools = list(map(_with_short_ids, messages)), tuple(map(_filled_in, conversation.tools))
            yield tidy, tools
            yield list(_one_call_at_a_time(tidy)), tools


def _by_roles(conversation: Conversation, use_system_role: bool) -> Iterator[list[Said]]:
    """Yields the turns as they were said, then made to alternate, and then also without a system role."""
    persona = "\n\n".join(part for part in (conversation.memory, conversation.prompt) if part.strip())
    turns = [
        Said(
            conversation.role_of(turn), turn.message, turn.calls, turn.call_id, turn.sender if turn.is_result else None
        )
        for turn in conversation.chat_history
    ]
    if use_system_role:
        system = [Said("system", persona)] if persona else []
        yield [*system, *turns] or [Said("user", "")]
        yield [*system, *_alternating(turns)]
    yield _alternating([Said("user", persona), *turns] if persona else turns)


def _alternating(turns: list[Said]) -> list[Said]:
    """Makes the turns start with the user and not end with the bot, and joins neighbours of one role.

    An instruction within the history becomes part of the user's turn at that place.
    """
    joined = [Said("user", "")]
    for turn in turns:
        last, role = joined[-1], "user" if turn.role == "system" else turn.role
        if role == last.role != "tool":
            joined[-1] = Said(role, "\n\n".join(filter(None, [last.text, turn.text])), last.calls + turn.calls)
        else:
            joined.append(turn._replace(role=role))
    return [*joined, Said("user", "")] if joined[-1].role == "assistant" else joined


def _with_short_ids(message: Said) -> Said:
    """Mistral's templates refuse the ids that other models give their calls."""

    def short(given: str) -> str:
        is_short = len(given) == _ID_LENGTH and given.isalnum()
        return given if is_short else hashlib.sha256(given.encode()).hexdigest()[:_ID_LENGTH]

    calls = tuple(call.model_copy(update={"id": short(call.id)}) for call in message.calls)
    return message._replace(calls=calls, call_id=message.call_id and short(message.call_id))


def _filled_in(tool: Json) -> Json:
    """OpenAI's API needs only a name, and some templates fail without the rest."""
    function = tool["function"]
    parameters = {"type": "object", "properties": {}} | (function.get("parameters") or {})
    return tool | {"function": function | {"description": function.get("description") or "", "parameters": parameters}}


def _one_call_at_a_time(messages: list[Said]) -> Iterator[Said]:
    """Llama 3 and gpt-oss make one call in a turn, so each of several gets a turn of its own, before its result."""
    waiting: list[Said] = []
    for message in messages:
        if message.role == "tool":
            yield message
            yield from waiting[:1]
            del waiting[:1]
        else:
            yield from waiting
            yield message._replace(calls=message.calls[:1])
            waiting = [Said("assistant", "", (call,)) for call in message.calls[1:]]
    yield from waiting
