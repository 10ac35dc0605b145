"""A request to OpenAI's chat route. Each field is honoured, or refused, or named as not applied."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from runner.chat.conversation import MAX_TURNS, Conversation, Name, Text, TextPart
from runner.chat.reply_options import SAMPLING, ReplyOptions
from runner.config.served import Generation
from runner.gateway.refusals import Refused

MOST_REPLIES = 8
_MOST_STOPS, _LONGEST_STOP = 64, 200
_ANY_SEED = -1  # as vLLM and llama.cpp have it
_ASKS_FOR_NOTHING: dict[str, tuple[Any, ...]] = {
    "tools": ([],),
    "functions": ([],),
    "tool_choice": ("none", "auto"),
    "function_call": ("none", "auto"),
    "response_format": ({}, {"type": "text"}),
    "modalities": (["text"],),
    "logit_bias": ({},),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "repetition_penalty": (1,),
    "store": (False,),
}
"""With these values, a field that is never applied asks for what happens anyway."""
_NO_TOOLS = ("These models call no tools.", 'Leave it out, or send "auto".')
_NEEDED_BY_ITS_CALLER = {
    "tool_choice": _NO_TOOLS,
    "function_call": _NO_TOOLS,
    "response_format": ("These models write free text.", "Leave it out, and ask for the form in a message."),
    "modalities": ("These models write only text.", "Leave it out."),
}
"""A plain reply would be a wrong answer to a request that sets one of these, so the request is refused."""
_SAMPLING_RANGES: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(Generation.model_fields[name].rebuild_annotation()) for name in SAMPLING
}


def _only_text(content: object) -> object:
    for part in content if isinstance(content, list) else ():
        if isinstance(part, dict) and part.get("type") != "text":
            raise ValueError("these models read only text, so leave out images, audio and files")
    return content


def _as_a_list(stop: object) -> object:
    return [stop] if isinstance(stop, str) else stop


Limit = Annotated[int, Field(ge=1)] | None
Number = Annotated[float, Field(allow_inf_nan=False)] | None
Stop = Annotated[Text, Field(max_length=_LONGEST_STOP)]
Stops = Annotated[list[Stop], Field(max_length=_MOST_STOPS)]


class _Open(BaseModel):
    """Keeps the fields that it does not know, so that they can be named."""

    model_config = ConfigDict(extra="allow")

    def unknown_fields(self) -> dict[str, Any]:
        return {name: value for name, value in (self.model_extra or {}).items() if value is not None}


class Message(_Open):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[Text | list[TextPart] | None, BeforeValidator(_only_text)] = None
    name: Name | None = None

    @property
    def text(self) -> str:
        """Each part has a line of its own, so that two parts cannot run together into another word or number."""
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""

    @property
    def is_spoken(self) -> bool:
        return self.role in ("user", "assistant")


class StreamOptions(_Open):
    include_usage: bool | None = False


class ChatRequest(_Open):
    model: Text
    messages: Annotated[list[Message], Field(min_length=1, max_length=MAX_TURNS)]
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    max_tokens: Limit = None
    max_completion_tokens: Limit = None
    user: Text | None = None
    n: Annotated[int, Field(ge=1, le=MOST_REPLIES)] | None = None
    stop: Annotated[Stops | None, BeforeValidator(_as_a_list, json_schema_input_type=Stops | Stop | None)] = None
    seed: int | None = None
    temperature: Number = None
    top_p: Number = None
    top_k: int | None = None
    min_p: Number = None
    presence_penalty: Number = None
    frequency_penalty: Number = None
    tools: list[Any] | None = None

    def conversation(self) -> Conversation:
        """A tool's result, from a chat that began with another model, is read as a system message at its place."""
        for number, message in enumerate(self.messages):
            if message.content is None and message.role != "assistant":
                raise Refused(422, f"Message {number} has no content.", param=f"messages.{number}.content")
        if all(message.content is None for message in self.messages):
            raise Refused(422, "No message has any content.", param="messages")
        return Conversation.from_messages(
            [
                {
                    "role": message.role if message.is_spoken else "system",
                    "content": message.text,
                    "name": message.name,
                }
                for message in self.messages
                if message.content is not None
            ]
        )

    def options(self, sampling_wins: bool) -> ReplyOptions:
        """Refuses a request that cannot be given what it relies on."""
        for name, value in self._never_applied().items():
            if name in _NEEDED_BY_ITS_CALLER:
                cause, fix = _NEEDED_BY_ITS_CALLER[name]
                raise Refused(422, f"{name} cannot be {str(value)[:40]}. {cause} {fix}", "unsupported_parameter", name)
        sampling = {name: value for name in SAMPLING if (value := getattr(self, name)) is not None}
        for name, value in sampling.items() if sampling_wins else ():
            try:
                _SAMPLING_RANGES[name].validate_python(value)
            except ValidationError as error:
                raise Refused(422, f"{name}: {error.errors()[0]['msg']}", param=name) from None
        return ReplyOptions(
            stop=tuple(filter(None, self.stop or ())),
            seed=None if self.seed == _ANY_SEED else self.seed,
            count=self.n or 1,
            sampling=sampling,
            sampling_wins=sampling_wins,
            names_speakers=any(message.name for message in self.messages),
        )

    def not_applied(self, options: ReplyOptions) -> list[str]:
        """Names what no submission applies, and what the one that answered did not."""
        of_the_responder = set(options.not_applied)
        if self.max_completion_tokens and "max_tokens" in of_the_responder:
            of_the_responder = of_the_responder - {"max_tokens"} | {"max_completion_tokens"}
        return sorted(of_the_responder) + sorted(set(self._left_out()) - of_the_responder)

    def _never_applied(self) -> dict[str, Any]:
        given = self.unknown_fields() | {"tools": self.tools or []}
        return {name: value for name, value in given.items() if value not in _ASKS_FOR_NOTHING.get(name, ())}

    def _left_out(self) -> Iterator[str]:
        yield from self._never_applied()
        if self.max_completion_tokens and self.max_tokens not in (None, self.max_completion_tokens):
            yield "max_tokens"
        if self.stream_options:
            yield from (f"stream_options.{name}" for name in self.stream_options.unknown_fields())
        for message in self.messages:
            yield from (f"messages.{name}" for name, value in message.unknown_fields().items() if value != [])
            for part in message.content if isinstance(message.content, list) else ():
                yield from (f"messages.content.{name}" for name in part.model_extra or {})
            if message.name and not message.is_spoken:
                yield "messages.name"
