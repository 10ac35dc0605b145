"""Lays out a conversation with the checkpoint's own Jinja chat template."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment

from runner.chat.arrangements import Said, Shape, arrangements, shape_of
from runner.chat.conversation import Conversation
from runner.chat.escape_control_tokens import Disguise, any_of
from runner.chat.reply_form import reasoning_of, with_thinking_switches
from runner.chat.tokenizer import Tokenizer
from runner.chat.tools import SAMPLE_CALL, SAMPLE_TOOL, Call, Json, Tools
from runner.chat.turn_ends import AroundAReply
from runner.errors import InputError, first_line

_A_ROUND_TRIP: Shape = (("user", 0), ("assistant", 1), ("tool", 0))
_SLOT = re.compile("\ue002(\\d+)\ue003")
_PLACE_IN_A_LOOP = frozenset({"first", "last", "index", "index0"})
_USE_A_PRESET = "Choose a formatter with templates of its own, such as formatter=pygmalion or formatter=chatml."


class ChatTemplate:
    """The template sees users' text as it is, except that its control tokens are disguised and so stay text."""

    _always_prompts = False

    def __init__(
        self, tokenizer: Tokenizer, use_system_role: bool = True, options: Mapping[str, Any] | None = None
    ) -> None:
        if tokenizer.chat_template is None:
            raise InputError(f"{tokenizer.origin} has no chat template.", _USE_A_PRESET)
        self._tokenizer, self._use_system_role = tokenizer, use_system_role
        self._variables = {"tools": None, "documents": None, **tokenizer.named_tokens}
        self._variables |= with_thinking_switches(options or {}, tokenizer.chat_template)
        self._disguise = Disguise(tokenizer.markers)
        tags = {tag for kind in reasoning_of(tokenizer) if not kind.message_end for tag in (kind.opener, kind.closer)}
        self._reasoning_tag = re.compile(f"({any_of(tags)})")
        self._problem_with = lru_cache(maxsize=256)(self._find_problem_with)
        try:
            self._template = _environment().from_string(tokenizer.chat_template)
        except jinja2.TemplateError as error:
            raise self._unusable(error) from None

    def memory(self, conversation: Conversation) -> str:
        return conversation.memory

    def render(self, conversation: Conversation, reply: str | None = None) -> str:
        """The text ends on the opening of the bot's turn, or on `reply` as that turn."""
        problem: Exception | None = None
        open_reply = reply is None or self._always_prompts
        if conversation.uses_tools and not conversation.tools and not self.writes_calls:
            conversation = conversation.without_tools()
        for messages, tools in arrangements(conversation, self._use_system_role):
            if reply is not None:
                messages = [*messages, Said("assistant", reply)]
            problem = self._problem_with(shape_of(messages), open_reply, bool(tools))
            if problem is None:
                try:
                    return self._render_as_text(messages, tools, open_reply)
                except Exception as error:  # a template is a program, and can fail in any way
                    problem = error
        if conversation.uses_tools:
            raise InputError(
                f"The model's chat template refuses these tools or calls: {first_line(problem or ValueError())}.",
                "Give each parameter a type, and follow each call with its result.",
            )
        raise self._unusable(problem or ValueError())

    @cached_property
    def writes_calls(self) -> bool:
        return self._problem_with(_A_ROUND_TRIP, True, False) is None

    def sample_call(self) -> str | None:
        if self._problem_with(_A_ROUND_TRIP, True, True):
            return None
        asked = [Said("user", "Hello.")]
        called = [*asked, Said("assistant", "", (SAMPLE_CALL,))]
        try:
            prompt, whole = (self._render(each, (SAMPLE_TOOL,), each is asked) for each in (asked, called))
        except Exception:
            return None
        # The prompt may open reasoning that an earlier turn lacks.
        return whole.removeprefix(prompt) if whole.startswith(prompt) else whole.rpartition(asked[0].text)[2]

    def around_a_reply(self) -> AroundAReply:
        asked, answered = self._frame(("user",), True), self._frame(("user", "assistant"), False)
        continued = self._frame(("user", "assistant", "user"), True)
        opening = answered[1].removeprefix(asked[1]) if asked and answered and answered[1].startswith(asked[1]) else ""
        return AroundAReply(asked[1] if asked else "", opening, [frame[2] for frame in (answered, continued) if frame])

    def _frame(self, roles: tuple[str, ...], open_reply: bool) -> list[str]:
        """Returns the template's own text around the messages, or nothing if it does not write each of them once."""
        shape = tuple((role, 0) for role in roles)
        if self._problem_with(shape, open_reply, False):
            return []
        frame = self._around_slots(shape, open_reply)[::2]
        return frame if len(frame) == len(roles) + 1 else []

    def _find_problem_with(self, shape: Shape, open_reply: bool, has_tools: bool) -> Exception | None:
        """Some templates refuse an order of roles, and some leave a message or a call out or move it, in silence."""
        try:
            parts = self._around_slots(shape, open_reply, has_tools)
        except Exception as error:
            return error
        written = list(dict.fromkeys(map(int, parts[1::2])))
        if len(written) != sum(calls or 1 for _, calls in shape):
            return ValueError("it leaves a message out")
        if has_tools and not any(SAMPLE_CALL.name in text for text in parts[::2]):
            return ValueError("it leaves the tools out")
        if ("system", 0) in shape[1:] and written != sorted(written):
            return ValueError("it moves an instruction")
        return None

    def _around_slots(self, shape: Shape, open_reply: bool, has_tools: bool = False) -> list[str]:
        """Renders a numbered slot for each message or call, and returns the template's text and the numbers in turn."""
        slots = (f"\ue002{number}\ue003" for number in count())
        call_ids, result_ids = ((f"call{number:05}" for number in count()) for _ in range(2))
        messages = [
            Said(role, "", tuple(Call(id=next(call_ids), name=next(slots), arguments="{}") for _ in range(calls)))
            if calls
            else Said(role, next(slots), call_id=next(result_ids) if role == "tool" else None)
            for role, calls in shape
        ]
        return _SLOT.split(self._render(messages, (SAMPLE_TOOL,) if has_tools else (), open_reply))

    def _render_as_text(self, messages: list[Said], tools: Tools, open_reply: bool) -> str:
        tokenizer = self._tokenizer
        is_plain = not (tools or any(message.calls or message.role == "tool" for message in messages))
        if is_plain and not self._disguise.would_hide("".join([message.text for message in messages])):
            return tokenizer.mark(self._fill([self._given(each, each.text) for each in messages], tools, open_reply))
        lightly, fully = (self._disguised(messages, tools, every) for every in (False, True))
        marked = tokenizer.mark(self._fill(*lightly, open_reply))
        if fully != lightly:  # a template that cuts or joins texts could make a control token of harmless pieces
            safe = tokenizer.mark(self._fill(*fully, open_reply))
            if tokenizer.markers_in(marked) != tokenizer.markers_in(safe):
                marked = safe
        return self._disguise.reveal(marked)

    def _disguised(self, messages: list[Said], tools: Tools, every_first_character: bool) -> tuple[list[Json], Tools]:
        """The tags around the bot's own reasoning stay, since the template looks for them."""

        def hidden(value: Any) -> Any:
            if isinstance(value, dict):
                return {hidden(key): hidden(inner) for key, inner in value.items()}
            if isinstance(value, list | tuple):
                return [hidden(inner) for inner in value]
            return self._disguise.hide(value, every_first_character) if isinstance(value, str) else value

        def given(message: Said) -> Json:
            text = message.text
            if self._disguise.would_hide(text):
                parts = self._reasoning_tag.split(text) if message.role == "assistant" else [text]
                parts[::2] = map(hidden, parts[::2])
                text = "".join(parts)
            words = self._given(message, text)
            return words | hidden(message.about_tools()) if message.calls or message.role == "tool" else words

        return list(map(given, messages)), hidden(tools)

    def _render(self, messages: list[Said], tools: Tools, open_reply: bool) -> str:
        return self._fill([self._given(each, each.text) | each.about_tools() for each in messages], tools, open_reply)

    def _given(self, message: Said, text: str) -> Json:
        return {"role": message.role, "content": text}

    def _fill(self, messages: list[Json], tools: Tools, open_reply: bool) -> str:
        template, offered = (self._with_tools, {"tools": list(tools)}) if tools else (self._template, {})
        return template.render(self._variables, messages=messages, add_generation_prompt=open_reply, **offered)

    @cached_property
    def _with_tools(self) -> jinja2.Template:
        own = self._tokenizer.tool_template
        return _environment().from_string(own) if own else self._template

    def _unusable(self, error: Exception) -> InputError:
        return InputError(
            f"The chat template of {self._tokenizer.origin} cannot be used: {first_line(error)}.",
            _USE_A_PRESET,
        )


class _GenerationTag(Extension):
    """`{% generation %}` marks the tokens to train on, and prints its body."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Templates ask for the loop's place at every message, and checking that number took half of a rendering."""
        if type(obj) is LoopContext and attribute in _PLACE_IN_A_LOOP:
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)


def _environment() -> jinja2.Environment:
    """Provides what transformers gives a chat template, in the same sandbox."""

    def refuse(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    def to_json(value: Any, **options: Any) -> str:
        return json.dumps(value, **{"ensure_ascii": False, **options})

    environment = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, "jinja2.ext.loopcontrols"])
    environment.filters["tojson"] = to_json
    environment.globals.update(raise_exception=refuse, strftime_now=lambda form: datetime.now().strftime(form))
    return environment
