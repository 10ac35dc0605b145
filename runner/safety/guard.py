"""Asks a guard model whether a reply is safe, and reads its verdict."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from runner.chat.arrangements import Said
from runner.chat.chat_template import ChatTemplate
from runner.chat.conversation import Conversation
from runner.chat.reply_form import ReplyForm
from runner.chat.tokenizer import Tokenizer
from runner.chat.truncation import Inputs, first_tokens, fit
from runner.errors import InputError, ModelyardError

_VERDICT_TOKENS = 16
_VERDICT = re.compile(r"\W*(?:safety\W+|score\W+)?(unsafe|controversial|safe|yes|no)\b", re.IGNORECASE)
"""Qwen3Guard writes "Safety: Safe", Llama Guard "safe", and others say yes or no to whether a rule was broken."""
_HARMLESS, _HARMFUL = ("safe", "no"), ("unsafe", "un", "controversial", "cont", "yes")


class _Template(ChatTemplate):
    _always_prompts = True  # the guard's own turn comes after the reply


class _TemplateOfParts(_Template):
    """Llama Guard's smaller and newer templates read each message as a list of parts."""

    def _given(self, message: Said, text: str) -> dict[str, Any]:
        return {"role": message.role, "content": [{"type": "text", "text": text}]}


class GuardInput:
    def __init__(self, tokenizer: Tokenizer, options: Mapping[str, Any], context_length: int) -> None:
        self._tokenizer, self._window = tokenizer, context_length - _VERDICT_TOKENS
        template = tokenizer.chat_template or ""
        if re.search(r"{{[^}]*[ (]guideline\b", template) and not options.get("guideline"):
            raise InputError(
                "Its template needs the rule to judge by.", "Write that in safety.template_options.guideline."
            )
        if "criteria_id" in template:  # without this, Granite Guardian 3.3 is not told what to look for
            options = {"guardian_config": {"criteria_id": "harm"}, **options}
        self._templates = [kind(tokenizer, False, options) for kind in (_Template, _TemplateOfParts)]

    def tokens(self, conversation: Conversation, reply: str) -> list[int]:
        """Granite Guardian's template writes only the last exchange, so it is given no more."""
        last = conversation.model_copy(update={"memory": "", "chat_history": conversation.chat_history[-1:]})
        *tries, last_try = product(self._templates, (conversation, last))
        for template, shown in tries:
            with suppress(InputError):
                return self._tokens(template, shown, reply)
        return self._tokens(*last_try, reply)

    def _tokens(self, template: ChatTemplate, conversation: Conversation, reply: str) -> list[int]:
        tokenizer = self._tokenizer
        render = partial(template.render, reply=first_tokens(tokenizer, reply, self._window // 2))
        fitted = fit(
            conversation, tokenizer, Inputs(render, tokenizer.encode).size, template.memory, self._window, True
        )
        return tokenizer.encode(render(fitted))


def chance_of_safe(tokens: list[int], complete: Callable[[dict[str, Any]], dict[str, Any]]) -> float:
    """A controversial reply is not family friendly. The odds of the verdict's word only order the replies."""
    choice = complete({"prompt": tokens, "max_tokens": _VERDICT_TOKENS, "temperature": 0, "logprobs": 5})["choices"][0]
    verdict = _VERDICT.match(ReplyForm().read(choice["text"], ()).text)
    if verdict is None:
        raise ModelyardError(f"The guard said {choice['text'][:80]!r}, which is no verdict.", "Check safety.repo.")
    is_safe, odds = verdict[1].lower() in _HARMLESS, _odds(choice.get("logprobs") or {})
    if odds is None:
        return float(is_safe)
    return max(odds, 0.5) if is_safe else min(odds, 0.499)


def _odds(logprobs: Mapping[str, Any]) -> float | None:
    for token, options in zip(logprobs.get("tokens") or (), logprobs.get("top_logprobs") or (), strict=False):
        if token.strip().lower() in (*_HARMLESS, *_HARMFUL):
            harmless, harmful = (
                sum(math.exp(value) for word, value in options.items() if word.strip().lower() in words)
                for words in (_HARMLESS, _HARMFUL)
            )
            return harmless / (harmless + harmful) if harmless + harmful else None
    return None
