"""The model's input: memory, prompt, history and the opening of the reply."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field

from runner.chat.chat_template import ChatTemplate
from runner.chat.conversation import Conversation, Turn
from runner.chat.reply_errors import ContextExceeded
from runner.chat.tokenizer import Tokenizer
from runner.chat.truncation import Inputs, drop_history, first_tokens, fit
from runner.chat.turn_ends import AroundAReply, end_of_a_turn, reply_form
from runner.chat.window import Window
from runner.checkpoint.companions import ReadFile
from runner.config.formatter import Formatter, fill
from runner.errors import InputError

_MARGIN = 12  # tokens left for what a template writes before a reply


@dataclass(frozen=True)
class ModelInput:
    text: str
    token_ids: list[int]
    was_cut: bool = field(default=False, compare=False)
    """Some of the conversation did not fit in the window."""


@dataclass(frozen=True)
class Answered:
    tokens: list[int]
    start: int
    """The reply's tokens begin here."""
    reply: str
    ending: int = 0
    """So many of the last tokens end the turn."""
    was_cut: bool = False
    """Some of the conversation did not fit."""


@dataclass(frozen=True)
class _FiveTemplates:
    templates: Mapping[str, str]
    tokenizer: Tokenizer
    writes_calls = False

    def memory(self, conversation: Conversation) -> str:
        return self._fill("memory", conversation, memory=conversation.memory)

    def render(self, conversation: Conversation) -> str:
        history = [self._turn(conversation, turn) for turn in conversation.without_tools().chat_history]
        prompt = self._fill("prompt", conversation, prompt=conversation.prompt)
        return "".join([self.memory(conversation), prompt, *history, self._fill("response", conversation)])

    def around_a_reply(self) -> AroundAReply:
        prompting = self.templates["response_template"]
        before, _, ending = self.templates["bot_template"].partition("{message}")
        space = before[len(before.rstrip()) :] if prompting == prompting.rstrip() else ""  # as after "Ada:"
        return AroundAReply(prompting, space, [ending])

    def _turn(self, conversation: Conversation, turn: Turn) -> str:
        """No template is meant for an instruction, so it is written as the turn of a user who is called System."""
        if turn.is_instruction and not turn.message.strip():
            return ""
        part = "bot" if conversation.is_bot(turn) else "user"
        own_name = {f"{part}_name": turn.sender} if turn.speaks_as else {}
        return self._fill(part, conversation, message=turn.message, **own_name)

    def _fill(self, part: str, conversation: Conversation, **text: str) -> str:
        values = {"bot_name": conversation.bot_name, "user_name": conversation.user_name, **text}
        return fill(self.templates[f"{part}_template"], values, self.tokenizer.mark)


class InputFormatter:
    def __init__(self, settings: Formatter, window: Window, read: ReadFile, origin: str) -> None:
        templates = settings.templates
        self.tokenizer = Tokenizer(read, origin, "".join(templates.values()))
        self._layout: _FiveTemplates | ChatTemplate
        if templates:
            self._layout, self._encode = _FiveTemplates(templates, self.tokenizer), self.tokenizer.encode_input
        else:
            self._use_the_chat_template(settings.template_options)
        self._around_a_reply = self._layout.around_a_reply()
        self.reply_form = reply_form(self.tokenizer, self._around_a_reply, plain_ends=not templates)
        self._window, self._by_message = window, settings.truncate_by_message
        self.system_prompt, self.writes_the_memory = settings.system_prompt, settings.writes_the_memory
        self.writes_names = all(f"{{{part}_name}}" in templates.get(f"{part}_template", "") for part in ("bot", "user"))

    def _use_the_chat_template(self, options: Mapping[str, object]) -> None:
        """As in transformers, a chat template writes its own BOS or has none."""
        self._layout, self._encode = ChatTemplate(self.tokenizer, options=options), self.tokenizer.encode

    @property
    def writes_calls(self) -> bool:
        return self._layout.writes_calls

    def sample_call(self) -> str | None:
        """Returns how the model writes SAMPLE_CALL, or None if it cannot be offered tools."""
        return self._layout.sample_call() if isinstance(self._layout, ChatTemplate) else None

    def with_window(self, window: Window) -> "InputFormatter":
        """Returns a copy with another window. The copy shares the tokenizer, which is slow to load."""
        other = copy(self)
        other._window = window
        return other

    def format(self, conversation: Conversation) -> ModelInput:
        inputs = Inputs(self._render, self._encode)
        fitted = self._fitted(conversation, self._window, inputs)
        marked, token_ids = inputs.of(fitted)
        if not token_ids:
            raise InputError("The model's input is empty.", "Send a message, or set a response_template.")
        return ModelInput(self.tokenizer.unmark(marked), token_ids, was_cut=fitted != conversation)

    def with_a_reply(self, conversation: Conversation, reply: str, room: int, ends: bool = True) -> Answered:
        """Keeps as much of the reply as fits. If that is all of it and it `ends`, the end of the turn follows."""
        tokenizer = self.tokenizer
        kept = first_tokens(tokenizer, reply, max(room // 2, room - self._window.tokens) - _MARGIN)
        ending = tokenizer.mark(end_of_a_turn(tokenizer, self._around_a_reply)) if ends and kept == reply else ""
        window = self._window.within(room - len(tokenizer.encode(kept + ending)) - _MARGIN)
        inputs = Inputs(self._render, self._encode)
        fitted = self._fitted(conversation, window, inputs)
        marked, _ = inputs.of(fitted)
        lead = self._lead(tokenizer.unmark(marked))
        # A space before the reply belongs to it, since most tokenizers join the two.
        before = self._encode(marked + tokenizer.mark(lead.rstrip(" ")))
        unended, tokens = (self._encode(marked + tokenizer.mark(lead) + kept + end) for end in ("", ending))
        start = next(
            (at for at, pair in enumerate(zip(before, tokens, strict=False)) if pair[0] != pair[1]), len(before)
        )
        return Answered(tokens, max(start, 1), kept, max(len(tokens) - len(unended), 0), fitted != conversation)

    def lead_tokens(self, model_input: ModelInput) -> list[int]:
        """After the input and these, the model has no more room to reason, and the reply itself begins."""
        return self.tokenizer.encode(self.tokenizer.mark(self._lead(model_input.text).rstrip(" ")))

    def _lead(self, model_input: str) -> str:
        opened, opening = self.reply_form.after(model_input).opened, self._around_a_reply.opening
        return opened.closer if opened and opened.closer not in opening else opening

    def _render(self, conversation: Conversation) -> str:
        """The submission's system prompt is no part of the conversation, so no cut can reach it."""
        return self._layout.render(conversation.after(self.system_prompt))

    def _fitted(self, conversation: Conversation, window: Window, inputs: Inputs) -> Conversation:
        has_tools = conversation.tools or (conversation.uses_tools and self.writes_calls)
        if not window.cuts or has_tools:  # half a call is of no use
            try:
                return drop_history(conversation, inputs.size, window.tokens, window.most, window.step)
            except ContextExceeded:
                if not window.is_for_a_test:
                    raise
        plain, memory = conversation.without_tools(), self._layout.memory
        fitted = fit(plain, self.tokenizer, inputs.size, memory, window.tokens, self._by_message, window.step)
        return conversation if fitted == plain and not has_tools else fitted
