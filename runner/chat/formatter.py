"""The model's input: memory, prompt, history and the opening of the reply."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field

from runner.chat.chat_template import ChatTemplate
from runner.chat.conversation import Conversation, Turn
from runner.chat.tokenizer import Tokenizer
from runner.chat.truncation import first_tokens, fit
from runner.chat.turn_ends import AroundAReply, reply_form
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
class _FiveTemplates:
    templates: Mapping[str, str]
    tokenizer: Tokenizer

    def memory(self, conversation: Conversation) -> str:
        return self._fill("memory", conversation, memory=conversation.memory)

    def render(self, conversation: Conversation) -> str:
        history = [self._turn(conversation, turn) for turn in conversation.chat_history]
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
    def __init__(self, settings: Formatter, window: int, read: ReadFile, origin: str) -> None:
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
        self.writes_names = all(f"{{{part}_name}}" in templates.get(f"{part}_template", "") for part in ("bot", "user"))

    def _use_the_chat_template(self, options: Mapping[str, object]) -> None:
        """As in transformers, a chat template writes its own BOS or has none."""
        self._layout, self._encode = ChatTemplate(self.tokenizer, options=options), self.tokenizer.encode

    def with_window(self, window: int) -> "InputFormatter":
        """Returns a copy with another window. The copy shares the tokenizer, which is slow to load."""
        other = copy(self)
        other._window = window
        return other

    def format(self, conversation: Conversation) -> ModelInput:
        fitted = self._fitted(conversation, self._window)
        marked = self._layout.render(fitted)
        if not (token_ids := self._encode(marked)):
            raise InputError("The model's input is empty.", "Send a message, or set a response_template.")
        return ModelInput(self.tokenizer.unmark(marked), token_ids, was_cut=fitted != conversation)

    def with_a_reply(self, conversation: Conversation, reply: str, room: int) -> tuple[list[int], int, str]:
        """Returns the tokens of the input with this reply, where the reply's start, and as much of it as fits."""
        tokenizer, opening = self.tokenizer, self._around_a_reply.opening
        reply = first_tokens(tokenizer, reply, max(room // 2, room - self._window) - _MARGIN)
        window = min(self._window, room - len(tokenizer.encode(reply)) - _MARGIN)
        marked = self._layout.render(self._fitted(conversation, window))
        opened = self.reply_form.after(tokenizer.unmark(marked)).opened
        lead = opened.closer if opened and opened.closer not in opening else opening
        # A space before the reply belongs to it, since most tokenizers join the two.
        before = self._encode(marked + tokenizer.mark(lead.rstrip(" ")))
        tokens = self._encode(marked + tokenizer.mark(lead) + reply)
        start = next(
            (at for at, pair in enumerate(zip(before, tokens, strict=False)) if pair[0] != pair[1]), len(before)
        )
        return tokens, max(start, 1), reply

    def _fitted(self, conversation: Conversation, window: int) -> Conversation:
        layout = self._layout
        return fit(conversation, self.tokenizer, layout.render, layout.memory, window, self._by_message, self._encode)
