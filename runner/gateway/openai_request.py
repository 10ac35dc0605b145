"""Requests to OpenAI's routes. Each field is honoured, or refused, or named as not applied."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from runner.chat.completions import MAX_STOP_STRINGS, MOST_LIKELIEST
from runner.chat.conversation import MAX_TURNS, Conversation, Message, NoContent, Text
from runner.chat.reply import ReplyOptions
from runner.chat.sampling import NEUTRAL
from runner.chat.tools import ANY_OBJECT, Json, Tools, name_of, within_limits
from runner.serving.chat_routes import Limit
from runner.serving.refusals import Refused

MOST_REPLIES = 8
_MOST_STOPS, _LONGEST_STOP, _MOST_PROMPTS = 64, 200, 64
_ANY_SEED = -1  # as vLLM and llama.cpp have it
_ASKS_FOR_NOTHING: dict[str, tuple[Any, ...]] = {
    "functions": ([],),
    "function_call": ("none", "auto"),
    "response_format": ({}, {"type": "text"}),
    "modalities": (["text"],),
    "logit_bias": ({},),
    "store": (False,),
    "suffix": ("",),
    "best_of": (1,),
}
"""With these values, a field that is never applied asks for what happens anyway."""
_NEEDED_BY_ITS_CALLER = {
    "functions": "Send them as `tools`.",
    "function_call": "Send `tools` and `tool_choice`.",
    "response_format": "Ask /v1/chat/completions for JSON.",
    "modalities": "These models write only text, so leave it out.",
    "suffix": "These models only continue a text, so leave it out.",
}
"""A plain reply would be a wrong answer to a request that sets one of these, so the request is refused."""


def _as_a_list(stop: object) -> object:
    return [stop] if isinstance(stop, str) else stop


def _as_prompts(prompt: object) -> object:
    is_one = isinstance(prompt, str) or (isinstance(prompt, list) and prompt and isinstance(prompt[0], int))
    return [prompt] if is_one else prompt


Number = Annotated[float, Field(allow_inf_nan=False)] | None
Likeliest = Annotated[StrictInt, Field(ge=0, le=MOST_LIKELIEST)] | None
Stop = Annotated[Text, Field(max_length=_LONGEST_STOP)]
Stops = Annotated[list[Stop], Field(max_length=_MOST_STOPS)]
Prompt = Annotated[Text, Field(min_length=1)] | Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]
Prompts = Annotated[list[Prompt], Field(min_length=1, max_length=_MOST_PROMPTS)]


class _Open(BaseModel):
    """Keeps the fields that it does not know, so that they can be named."""

    model_config = ConfigDict(extra="allow")


def _unknown_fields(part: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in (part.model_extra or {}).items() if value is not None}


class StreamOptions(_Open):
    include_usage: bool | None = False


class _Request(_Open):
    model: Text
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    user: Text | None = None
    safety_identifier: Text | None = None
    prompt_cache_key: Text | None = None
    n: Annotated[int, Field(ge=1, le=MOST_REPLIES)] | None = None
    stop: Annotated[Stops | None, BeforeValidator(_as_a_list, json_schema_input_type=Stops | Stop | None)] = None
    seed: int | None = None
    temperature: Number = None
    top_p: Number = None
    top_k: int | None = None
    min_p: Number = None
    presence_penalty: Number = None
    frequency_penalty: Number = None
    repetition_penalty: Number = None

    @property
    def sender(self) -> str | None:
        """An alias keeps whoever this names on one member."""
        return self.person or self.prompt_cache_key

    @property
    def person(self) -> str | None:
        """Many people may share a `prompt_cache_key`."""
        return self.user or self.safety_identifier

    @property
    def wants_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)

    def options(self, sampling_wins: bool) -> ReplyOptions:
        """Refuses a request that cannot be given what it relies on."""
        if name := min(self._never_applied() & _NEEDED_BY_ITS_CALLER.keys(), default=None):
            raise Refused(422, f"{name} is not supported. {_NEEDED_BY_ITS_CALLER[name]}", "unsupported_parameter", name)
        sampling = {name: getattr(self, name) for name in NEUTRAL}
        return ReplyOptions(
            stream=bool(self.stream),
            stop=tuple(filter(None, self.stop or ())),
            seed=None if self.seed in (None, _ANY_SEED) else (self.seed or 0) % 2**62,
            count=self.n or 1,
            sampling={name: value for name, value in sampling.items() if value is not None},
            sampling_wins=sampling_wins,
        )

    def not_applied(self, options: ReplyOptions) -> list[str]:
        """Names what the submission that answered did not apply, and what none does."""
        of_the_responder = set(map(self._as_it_was_sent, options.not_applied))
        return sorted(of_the_responder) + sorted(set(self._left_out()) - of_the_responder)

    def _as_it_was_sent(self, name: str) -> str:
        return name

    def _never_applied(self) -> set[str]:
        return {name for name, value in _unknown_fields(self).items() if value not in _ASKS_FOR_NOTHING.get(name, ())}

    def _left_out(self) -> Iterator[str]:
        yield from self._never_applied()
        if self.stream_options:
            yield from (f"stream_options.{name}" for name in _unknown_fields(self.stream_options))


class CompletionRequest(_Request):
    prompt: Annotated[Prompts, BeforeValidator(_as_prompts, json_schema_input_type=Prompts | Prompt)]
    max_tokens: Annotated[int, Field(ge=0)] | None = None
    echo: bool | None = False
    logprobs: Likeliest = None

    _USUAL_MAX_TOKENS: ClassVar[int] = 16  # as OpenAI's API and vLLM have it

    def options(self, sampling_wins: bool) -> ReplyOptions:
        options = super().options(sampling_wins)
        if len(options.stop) > MAX_STOP_STRINGS:
            raise Refused(422, f"A text completion takes {MAX_STOP_STRINGS} `stop` texts. Send fewer.", param="stop")
        if self.max_tokens == 0 and not self.echo:
            raise Refused(422, "max_tokens can be 0 only with `echo`.", param="max_tokens")
        if len(set(map(type, self.prompt))) > 1:
            raise Refused(422, "The prompts must be all texts, or all token ids.", param="prompt")
        return replace(options, max_tokens=self.max_tokens or self._USUAL_MAX_TOKENS)

    def for_an_engine(self, options: ReplyOptions) -> Json:
        asked = {"prompt": self.prompt, "n": self.n, "stop": options.stop or None, "echo": self.echo or None}
        asked |= {"logprobs": self.logprobs, "max_tokens": 0 if self.max_tokens == 0 else None}
        return {name: value for name, value in asked.items() if value is not None}


class ToolName(BaseModel):
    name: Text


class NamedTool(BaseModel):
    type: Literal["function"]
    function: ToolName


class AllowedTools(BaseModel):
    mode: Literal["auto", "required"]
    tools: Annotated[list[NamedTool], Field(min_length=1)]


class SomeTools(BaseModel):
    type: Literal["allowed_tools"]
    allowed_tools: AllowedTools


Schema = Annotated[Json, AfterValidator(lambda schema: within_limits(schema, "it"))]


class NamedSchema(_Open):
    its_schema: Annotated[Schema, Field(alias="schema")]


class ResponseFormat(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["text", "json_object", "json_schema"] | None = None
    json_schema: NamedSchema | None = None
    its_schema: Annotated[Schema | None, Field(alias="schema")] = None
    """llama.cpp's clients put it here."""


class ChatRequest(_Request):
    messages: Annotated[list[Message], Field(min_length=1, max_length=MAX_TURNS)]
    max_tokens: Limit = None
    max_completion_tokens: Limit = None
    tools: Tools | None = None
    tool_choice: Literal["none", "auto", "required"] | NamedTool | SomeTools | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    logprobs: bool | None = None
    top_logprobs: Likeliest = None

    def conversation(self) -> Conversation:
        try:
            conversation = Conversation.from_messages(self.messages)
        except NoContent as error:
            number = error.number
            raise Refused(422, f"Message {number} has no content.", param=f"messages.{number}.content") from None
        except ValueError as error:
            raise Refused(422, f"In the messages, {error}.", param="messages") from None
        if not any(message.content is not None or message.tool_calls for message in self.messages):
            raise Refused(422, "No message has any content.", param="messages")
        offered = tuple(self.tools or ()) if self.tool_choice != "none" else ()
        if offered and isinstance(self.tool_choice, SomeTools):
            chosen = self._chosen_tools()
            offered = tuple(tool for tool in offered if name_of(tool) in chosen)
        return conversation.model_copy(update={"tools": offered}) if offered else conversation

    def options(self, sampling_wins: bool) -> ReplyOptions:
        choice, schema = self.tool_choice, self._schema()
        mode = choice.allowed_tools.mode if isinstance(choice, SomeTools) else choice
        sent = {"logprobs", "top_logprobs"} if self.logprobs else set()
        sent |= {"tools", "tool_choice", "parallel_tool_calls"} if self.tools else set()
        sent |= {"response_format"} if schema else set()
        return replace(
            super().options(sampling_wins),
            max_tokens=self.max_completion_tokens or self.max_tokens,
            logprobs=(self.top_logprobs or 0) if self.logprobs else None,
            must_call=() if mode in (None, "none", "auto") else self._chosen_tools(),
            several_calls=self.parallel_tool_calls is not False and not isinstance(choice, NamedTool),
            schema=schema,
            as_sent=self.model_dump(
                include={name for name in sent if getattr(self, name) is not None}, by_alias=True, exclude_unset=True
            ),
            names_speakers=any(message.name and not message.is_result for message in self.messages),
        )

    def _chosen_tools(self) -> tuple[str, ...]:
        choice, names = self.tool_choice, tuple(map(name_of, self.tools or ()))
        if not names:
            raise Refused(422, "tool_choice asks for a call, and there are no `tools`.", param="tool_choice")
        if not isinstance(choice, NamedTool | SomeTools):
            return names
        named = [choice] if isinstance(choice, NamedTool) else choice.allowed_tools.tools
        if unknown := [tool.function.name for tool in named if tool.function.name not in names]:
            raise Refused(
                422, f"tool_choice names {unknown[0][:80]!r}, which is not among the `tools`.", param="tool_choice"
            )
        return tuple(tool.function.name for tool in named)

    def _schema(self) -> Json | None:
        form = self.response_format or ResponseFormat()
        schema = form.json_schema.its_schema if form.json_schema else form.its_schema
        if schema is None and form.type == "json_schema":
            raise Refused(422, "response_format has no `json_schema`, with its `schema`.", param="response_format")
        return None if schema is None and form.type != "json_object" else schema or ANY_OBJECT

    def _as_it_was_sent(self, name: str) -> str:
        return "max_completion_tokens" if name == "max_tokens" and self.max_completion_tokens else name

    def _left_out(self) -> Iterator[str]:
        yield from super()._left_out()
        if self.max_completion_tokens and self.max_tokens not in (None, self.max_completion_tokens):
            yield "max_tokens"
        if self.top_logprobs and not self.logprobs:
            yield "top_logprobs"
        for message in self.messages:
            if message.model_extra:
                yield from (f"messages.{name}" for name, value in _unknown_fields(message).items() if value != [])
            for part in message.content if isinstance(message.content, list) else ():
                yield from (f"messages.content.{name}" for name in part.model_extra or {})
            if message.name and message.is_instruction:
                yield "messages.name"
