"""A conversation, whatever form it came in."""

import json
from dataclasses import dataclass, replace
from itertools import dropwhile, groupby, takewhile
from operator import attrgetter
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    model_validator,
    with_config,
)

from runner.chat.conversation_forms import Row, is_a_requests_form, read_row
from runner.chat.tools import Call, Tools, whole_characters


def _only_text(content: object) -> object:
    for part in content if isinstance(content, list) else ():
        if isinstance(part, dict) and part.get("type") != "text":
            raise ValueError("these models read only text, so leave out images, audio and files")
    return content


Text = Annotated[str, AfterValidator(whole_characters)]
Name = Annotated[str, Field(max_length=200), AfterValidator(whole_characters)]
Role = Literal["system", "user", "assistant", "tool"]
MAX_TURNS = 10_000
_OPENING = 100  # characters
_SENDER_OF_INSTRUCTIONS = "System"
_UNLESS_EMPTY = Field(exclude_if=lambda value: not value)


@with_config(extra="ignore")
@dataclass(frozen=True, slots=True)
class Turn:
    """A request has many, so they are validated only as they come in."""

    sender: Text
    message: Text
    speaks_as: Annotated[Role | None, _UNLESS_EMPTY] = None
    """This is set for an instruction, a tool's result, and a speaker who is neither the bot nor the user."""
    calls: Annotated[tuple[Call, ...], _UNLESS_EMPTY] = ()
    call_id: Annotated[Text | None, _UNLESS_EMPTY] = None
    """A tool's result answers this call."""

    @classmethod
    def instruction(cls, text: str) -> "Turn":
        return cls(sender=_SENDER_OF_INSTRUCTIONS, message=text, speaks_as="system")

    @property
    def is_instruction(self) -> bool:
        return self.speaks_as == "system"

    @property
    def is_result(self) -> bool:
        return self.speaks_as == "tool"

    @property
    def characters(self) -> int:
        return len(self.message) + 20 + (sum(len(call.arguments) for call in self.calls) if self.calls else 0)

    @property
    def bytes(self) -> int:
        text = self.message
        return self.characters + (0 if text.isascii() else len(text.encode(errors="replace")) - len(text))

    def with_message(self, message: str) -> "Turn":
        return replace(self, message=message)


class TextPart(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: Literal["text"]
    text: Text


class Message(BaseModel):
    """This is a message as OpenAI's API has it."""

    model_config = ConfigDict(extra="allow")

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[Text | list[TextPart] | None, BeforeValidator(_only_text)] = None
    name: Name | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: Text | None = None

    @property
    def text(self) -> str:
        """Each part has a line of its own, so that two parts cannot run together into another word or number."""
        content = self.content
        return "\n".join(part.text for part in content) if isinstance(content, list) else content or ""

    @property
    def is_instruction(self) -> bool:
        return self.role in ("system", "developer")

    @property
    def is_result(self) -> bool:
        return self.role in ("tool", "function")


class NoContent(ValueError):
    def __init__(self, number: int) -> None:
        super().__init__(f"message {number} has no content")
        self.number = number


_MESSAGES = TypeAdapter(list[Message])


class Conversation(BaseModel):
    """OpenAI's `{"messages": [...]}` and ShareGPT's `{"conversations": [...]}` are taken too."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    memory: Text = ""
    prompt: Text = ""
    chat_history: Annotated[tuple[Turn, ...], Field(max_length=MAX_TURNS)]
    bot_name: Name
    user_name: Name = "You"
    tools: Annotated[Tools, _UNLESS_EMPTY] = ()
    """The model is offered these."""

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, given: Any) -> Any:
        row = read_row(given) if is_a_requests_form(given) else None
        return given if row is None else cls.fields_of(row, given)

    @classmethod
    def fields_of(cls, row: Row, given: Any) -> dict[str, Any]:
        names = {key: given[key] for key in ("bot_name", "user_name") if key in given and isinstance(given[key], str)}
        return dict(cls.from_messages(row.messages, **names)) | {"prompt": row.example, "tools": row.tools}

    @property
    def names_its_user(self) -> bool:
        return self.user_name.lower() not in ("", "you", "user")

    @property
    def speaker(self) -> str:
        """Tells users apart: by name, or by how the conversation opens if they all have the same."""
        if self.names_its_user:
            return self.user_name
        opening = next((turn.message for turn in self.chat_history if self.role_of(turn) == "user"), "")
        return "\n".join([self.bot_name, self.memory, opening])

    @property
    def routing_key(self) -> str:
        """Tells conversations apart, and stays the same from turn to turn once a few words have been said."""
        said = ""
        for turn in dropwhile(lambda turn: self.role_of(turn) != "user", self.chat_history):
            said += turn.message[:_OPENING]
            if len(said) >= _OPENING:
                break
        return "\n".join([self.bot_name, self.user_name, self.memory, said[:_OPENING]])

    @classmethod
    def from_messages(cls, given: object, bot_name: str = "Assistant", user_name: str = "You") -> "Conversation":
        """The system messages that come first are the memory, and later ones stay where they are.

        A message's `name` is its speaker's. The last name of each role is the conversation's bot or user.
        """
        messages = _MESSAGES.validate_python(given)
        for number, message in enumerate(messages):
            if message.content is None and message.role != "assistant":
                raise NoContent(number)
        messages = [message for message in messages if message.content is not None or message.tool_calls]
        names = {message.role: message.name for message in messages if message.name}
        bot = names.get("assistant", bot_name)
        user = names.get("user", user_name)
        speakers = {"assistant": bot, "user": user if user != bot else f"{user[:190]} (user)"}

        def as_a_turn(message: Message) -> Turn:
            text, name, role = message.text, message.name, message.role
            if role == "user" or role == "assistant":
                calls = tuple(message.tool_calls or ()) if role == "assistant" else ()
                return (
                    Turn(name, text, role, calls)
                    if name and name != names[role]
                    else Turn(speakers[role], text, None, calls)
                )
            if message.is_instruction:
                return Turn.instruction(text)
            return Turn(sender=name or "", message=text, speaks_as="tool", call_id=message.tool_call_id)

        persona = list(takewhile(lambda message: message.is_instruction, messages))
        return cls(
            memory="\n\n".join(message.text for message in persona),
            chat_history=_results_in_order(list(map(as_a_turn, messages[len(persona) :]))),
            bot_name=bot,
            user_name=speakers["user"],
        )

    def role_of(self, turn: Turn) -> Role:
        return turn.speaks_as or ("assistant" if turn.sender == self.bot_name else "user")

    def is_bot(self, turn: Turn) -> bool:
        return self.role_of(turn) == "assistant"

    def without_closing_instructions(self) -> tuple["Conversation", tuple[Turn, ...]]:
        """Returns the conversation up to its newest turn, and the instructions that come after that turn."""
        closing = len(list(takewhile(lambda turn: turn.is_instruction, reversed(self.chat_history))))
        if not closing:
            return self, ()
        return self.model_copy(update={"chat_history": self.chat_history[:-closing]}), self.chat_history[-closing:]

    def followed_by(self, turns: tuple[Turn, ...]) -> "Conversation":
        return self.model_copy(update={"chat_history": self.chat_history + turns}) if turns else self

    def after(self, system_prompt: str | None) -> "Conversation":
        if not system_prompt:
            return self
        return self.model_copy(update={"memory": "\n\n".join(filter(None, [system_prompt, self.memory]))})

    @property
    def uses_tools(self) -> bool:
        return bool(self.tools) or any(turn.calls or turn.speaks_as == "tool" for turn in self.chat_history)

    def without_tools(self) -> "Conversation":
        """For a reader that knows no tools: the calls are left out, and each result is an instruction in its place."""
        if not self.uses_tools:
            return self
        turns = [
            Turn.instruction(turn.message) if turn.is_result else replace(turn, calls=())
            for turn in self.chat_history
            if turn.message or not turn.calls
        ]
        return self.model_copy(update={"chat_history": tuple(turns), "tools": ()})

    @property
    def characters(self) -> int:
        of_tools = len(json.dumps(self.tools)) if self.tools else 0
        return len(self.memory) + len(self.prompt) + of_tools + sum(turn.characters for turn in self.chat_history)


def _results_in_order(turns: list[Turn]) -> tuple[Turn, ...]:
    """Most templates write no ids, so a model knows a result only by its place among the others."""
    ordered: list[Turn] = []
    for speaks_as, grouped in groupby(turns, attrgetter("speaks_as")):
        run, calls = list(grouped), ordered[-1].calls if speaks_as == "tool" and ordered else ()
        if len(run) < len(calls):
            raise ValueError(f"{len(calls)} calls are followed by only {len(run)} results, so add one for each")
        places: dict[str | None, int] = {call.id: place for place, call in enumerate(calls)}
        ordered += sorted(run, key=lambda turn: places.get(turn.call_id, len(places))) if calls else run
    return tuple(ordered)
