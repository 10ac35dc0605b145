"""Lays out a conversation with the checkpoint's own Jinja chat template."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment

from runner.chat.conversation import Conversation
from runner.chat.disguise import Disguise, any_of
from runner.chat.reasoning import reasoning_of, with_thinking_switches
from runner.chat.tokenizer import Tokenizer
from runner.chat.turn_ends import AroundAReply
from runner.errors import InputError, first_line

Message = tuple[str, str]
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
        for messages in self._arrangements(conversation):
            if reply is not None:
                messages = [*messages, ("assistant", reply)]
            problem = self._problem_with(tuple(role for role, _ in messages), open_reply)
            if problem is None:
                try:
                    return self._render_as_text(messages, open_reply)
                except Exception as error:  # a template is a program, and can fail in any way
                    problem = error
        raise self._unusable(problem or ValueError())

    def around_a_reply(self) -> AroundAReply:
        asked, answered = self._frame(("user",), True), self._frame(("user", "assistant"), False)
        continued = self._frame(("user", "assistant", "user"), True)
        opening = answered[1].removeprefix(asked[1]) if asked and answered and answered[1].startswith(asked[1]) else ""
        return AroundAReply(asked[1] if asked else "", opening, [frame[2] for frame in (answered, continued) if frame])

    def _frame(self, roles: tuple[str, ...], open_reply: bool) -> list[str]:
        """Returns the template's own text around the messages, or nothing if it does not write each of them once."""
        if self._problem_with(roles, open_reply):
            return []
        frame = self._around_slots(roles, open_reply)[::2]
        return frame if len(frame) == len(roles) + 1 else []

    def _find_problem_with(self, roles: tuple[str, ...], open_reply: bool) -> Exception | None:
        """Some templates refuse an order of roles, and some leave a message out or move it, in silence."""
        try:
            written = list(dict.fromkeys(map(int, self._around_slots(roles, open_reply)[1::2])))
        except Exception as error:
            return error
        if len(written) != len(roles):
            return ValueError("it leaves a message out")
        if "system" in roles[1:] and written != sorted(written):
            return ValueError("it moves an instruction")
        return None

    def _around_slots(self, roles: tuple[str, ...], open_reply: bool) -> list[str]:
        """Renders a numbered slot for each message, and returns the template's text with the numbers in between."""
        slots = [(role, f"\ue002{index}\ue003") for index, role in enumerate(roles)]
        return _SLOT.split(self._render(slots, open_reply))

    def _render_as_text(self, messages: list[Message], open_reply: bool) -> str:
        tokenizer = self._tokenizer
        lightly, fully = ([self._disguised(message, every) for message in messages] for every in (False, True))
        marked = tokenizer.mark(self._render(lightly, open_reply))
        if fully != lightly:  # a template that cuts or joins texts could make a control token of harmless pieces
            safe = tokenizer.mark(self._render(fully, open_reply))
            if tokenizer.markers_in(marked) != tokenizer.markers_in(safe):
                marked = safe
        return self._disguise.reveal(marked)

    def _disguised(self, message: Message, every_first_character: bool) -> Message:
        """The tags around the bot's own reasoning stay, since the template looks for them."""
        role, text = message
        if not self._disguise.would_hide(text):
            return message
        parts = self._reasoning_tag.split(text) if role == "assistant" else [text]
        parts[::2] = [self._disguise.hide(part, every_first_character) for part in parts[::2]]
        return role, "".join(parts)

    def _render(self, messages: list[Message], open_reply: bool) -> str:
        given = [{"role": role, "content": self._content(text)} for role, text in messages]
        return self._template.render(self._variables, messages=given, add_generation_prompt=open_reply)

    def _content(self, text: str) -> object:
        return text

    def _arrangements(self, conversation: Conversation) -> Iterator[list[Message]]:
        """Yields the turns as they were said, then made to alternate, and then also without a system role."""
        persona = "\n\n".join(part for part in (conversation.memory, conversation.prompt) if part.strip())
        turns: list[Message] = [(conversation.role_of(turn), turn.message) for turn in conversation.chat_history]
        if self._use_system_role:
            system = [("system", persona)] if persona else []
            yield [*system, *turns] or [("user", "")]
            yield [*system, *_alternating(turns)]
        yield _alternating([("user", persona), *turns] if persona else turns)

    def _unusable(self, error: Exception) -> InputError:
        return InputError(
            f"The chat template of {self._tokenizer.origin} cannot be used: {first_line(error)}.",
            _USE_A_PRESET,
        )


def _alternating(turns: list[Message]) -> list[Message]:
    """Makes the turns start and end with the user, and joins neighbours of one role.

    An instruction within the history becomes part of the user's turn at that place.
    """
    joined: list[Message] = [("user", "")]
    for given_role, text in [*turns, ("user", "")]:
        role = "user" if given_role == "system" else given_role
        if role == joined[-1][0]:
            joined[-1] = (role, "\n\n".join(filter(None, [joined[-1][1], text])))
        else:
            joined.append((role, text))
    return joined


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
