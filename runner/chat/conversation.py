"""The chat route's request and reply."""

from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from runner.chat.conversation_forms import messages_in


def _replace_lone_surrogates(text: str) -> str:
    """A client that cuts text in the middle of an emoji sends half a surrogate pair."""
    return text.encode(errors="replace").decode()


Text = Annotated[str, AfterValidator(_replace_lone_surrogates)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_replace_lone_surrogates)]
Role = Literal["system", "user", "assistant"]
MAX_TURNS = 10_000
_SENDER_OF_INSTRUCTIONS = "System"


class Turn(BaseModel):
    model_config = ConfigDict(frozen=True)

    sender: Text
    message: Text
    speaks_as: Annotated[Role | None, Field(exclude_if=lambda role: role is None)] = None
    """This is set for an instruction, and for a speaker who is neither the conversation's bot nor its user."""

    @property
    def is_instruction(self) -> bool:
        return self.speaks_as == "system"

    def with_message(self, message: str) -> "Turn":
        return self.model_copy(update={"message": message})


class TextPart(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: Literal["text"]
    text: Text


class Message(BaseModel):
    """This is a message as OpenAI's API has it."""

    role: Literal["system", "developer", "user", "assistant"]
    content: Text | list[TextPart]
    name: Name | None = None

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "".join(part.text for part in self.content)


_MESSAGES = TypeAdapter(list[Message])


class Conversation(BaseModel):
    """OpenAI's `{"messages": [...]}` and ShareGPT's `{"conversations": [...]}` are taken too."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    memory: Text = ""
    prompt: Text = ""
    chat_history: Annotated[tuple[Turn, ...], Field(max_length=MAX_TURNS)]
    bot_name: Name
    user_name: Name = "You"

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, given: Any) -> Any:
        messages = messages_in(given)
        if messages is None:
            return given
        names = {key: given[key] for key in ("bot_name", "user_name") if key in given and isinstance(given[key], str)}
        fields = dict(cls.from_messages(messages, **names))
        prompt = given.get("prompt") if isinstance(given, dict) else None
        # In a data set's row, the prompt only repeats a message.
        if isinstance(prompt, str) and all(prompt.strip() != turn.message.strip() for turn in fields["chat_history"]):
            fields["prompt"] = prompt
        return fields

    @property
    def speaker(self) -> str:
        """Tells users apart: by name, or by how the conversation opens if they all have the same."""
        if self.user_name.lower() not in ("you", "user"):
            return self.user_name
        opening = next((turn.message for turn in self.chat_history if self.role_of(turn) == "user"), "")
        return "\n".join([self.bot_name, self.memory, opening])

    @classmethod
    def from_messages(cls, given: object, bot_name: str = "Assistant", user_name: str = "You") -> "Conversation":
        """The system messages that come first are the memory, and later ones stay where they are.

        A message's `name` is its speaker's. The last name of each role is the conversation's bot or user.
        """
        messages = _MESSAGES.validate_python(given)
        names = {message.role: message.name for message in messages if message.name}
        bot = names.get("assistant", bot_name)
        user = names.get("user", user_name)
        speakers = {"assistant": bot, "user": user if user != bot else f"{user[:190]} (user)"}

        def as_a_turn(message: Message) -> Turn:
            if message.role not in ("user", "assistant"):
                return Turn(sender=_SENDER_OF_INSTRUCTIONS, message=message.text, speaks_as="system")
            if message.name and message.name != names[message.role]:
                return Turn(sender=message.name, message=message.text, speaks_as=message.role)
            return Turn(sender=speakers[message.role], message=message.text)

        persona = list(takewhile(lambda message: message.role not in speakers, messages))
        return cls(
            memory="\n\n".join(message.text for message in persona),
            chat_history=tuple(map(as_a_turn, messages[len(persona) :])),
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

    @property
    def characters(self) -> int:
        return len(self.memory) + len(self.prompt) + sum(len(turn.message) + 20 for turn in self.chat_history)
