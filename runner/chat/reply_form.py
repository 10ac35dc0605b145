"""Finds the reply in what a model wrote: after its reasoning, and before the end of its turn."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from runner.chat.escape_control_tokens import any_of
from runner.chat.tokenizer import Tokenizer

_CLOSING_TAG = re.compile(r"</([^<>\s]*(?:think|thought|reasoning)[^<>\s]*)>")
_LAST_TAG = re.compile(r"<(\w+)>\s*$")
_SOUNDS_LIKE_REASONING = re.compile("think|thought|reason|work|scratch|reflect|analy", re.IGNORECASE)
_TOKEN = re.compile(r"<[^<>]+>|\[[^\[\]]+\]")
_SWITCHES: dict[str, tuple[Any, Any]] = {
    "enable_thinking": (False, True),
    "thinking": (False, True),
    "reasoning": (False, True),
    "disable_reasoning": (True, False),
    "thinking_budget": (0, -1),
    "thinking_mode": ("disabled", "enabled"),
}
"""What each variable is when thinking is off, and when it is on."""


@dataclass(frozen=True)
class Reasoning:
    """Whatever a model writes from `opener` to `closer` is not part of its reply."""

    opener: str
    closer: str
    message_end: str | None = None
    """With channels the reasoning is a message of its own, and this token ends it without ending the turn."""


COMMON = (Reasoning("<think>", "</think>"), Reasoning("<thinking>", "</thinking>"))
"""A fine-tune of any model may have learnt to write these."""

_OF_SOME_FAMILIES = (
    Reasoning("[THINK]", "[/THINK]"),  # Mistral
    Reasoning("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    Reasoning("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    Reasoning("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker
    Reasoning("<|channel>thought", "<channel|>"),  # Gemma 4
    Reasoning("<|channel>", "<channel|>"),
    Reasoning("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),  # Apriel
    Reasoning("<|channel|>", "<|channel|>final<|message|>", "<|end|>"),  # gpt-oss
    Reasoning("<|think|>", "<|content|>", "<|end|>"),  # Solar
    Reasoning("<|content_thinking|>", "<|content_text|>", "<|end_message|>"),  # Inkling
    Reasoning("to=self<|message|>", "to=user<|message|>", "<|eom|>"),  # Muse
    Reasoning("<|open|>think<|sep|>", "<|open|>response<|sep|>", "<|close|>"),  # Kimi K3
)


def reasoning_of(tokenizer: Tokenizer) -> tuple[Reasoning, ...]:
    """Returns the kinds that this model may write, going by its tokens and its template."""
    known = "\n".join([tokenizer.chat_template or "", *tokenizer.added_tokens])
    tagged = [Reasoning(f"<{name}>", f"</{name}>") for name in sorted(set(_CLOSING_TAG.findall(known)))]
    of_its_family = [
        kind for kind in _OF_SOME_FAMILIES if all(token in known for token in _TOKEN.findall(kind.opener + kind.closer))
    ]
    return tuple(dict.fromkeys([*COMMON, *tagged, *of_its_family]))


def left_open_by(prompting: str, template: str, after_a_reply: str) -> Reasoning | None:
    """Returns the kind that a tag at the very end of the model's input begins, whatever a trainer has called it."""
    tag = _LAST_TAG.search(prompting)
    if tag is None:
        return None
    name = tag[1]
    closer = f"<end{name.removeprefix('start')}>" if name.startswith("start_") else f"</{name}>"
    is_reasoning = closer not in after_a_reply and (closer in template or _SOUNDS_LIKE_REASONING.search(name))
    return Reasoning(f"<{name}>", closer) if is_reasoning else None


def with_thinking_switches(options: Mapping[str, Any], template: str) -> dict[str, Any]:
    """Families name the switch differently, so the options turn all of them on or leave all of them off."""
    is_on = any(options[name] != off for name, (off, _) in _SWITCHES.items() if name in options)
    switches = {name: values[is_on] for name, values in _SWITCHES.items()}
    if "disabled" not in template:  # any other template would take the word for true
        del switches["thinking_mode"]
    return switches | dict(options)


def unread_options(options: Mapping[str, Any], template: str) -> list[str]:
    words = set(re.findall(r"\w+", template))
    has_a_switch = not words.isdisjoint(_SWITCHES)
    return [name for name in options if name not in words and not (has_a_switch and name in _SWITCHES)]


@dataclass(frozen=True)
class Reading:
    text: str
    start: int
    end: int
    """The reply lies from `start` to `end` of what the model wrote."""
    stopped: bool
    """Whether a stopping word or the end of the turn ended the reply."""
    reasoning: Sequence[range] = ()
    """The model reasoned in these stretches of what it wrote."""


@dataclass(frozen=True)
class ReplyForm:
    reasoning: tuple[Reasoning, ...] = COMMON
    turn_ends: tuple[str, ...] = ()
    opening: str = ""
    """The template writes this between the model's input and the reply, so the model does too."""
    special_tokens: frozenset[str] = frozenset()
    """These are taken out here. There are none where the engine can be left to take them out."""
    opened: Reasoning | None = None
    """The model's input has already begun this reasoning."""

    def after(self, model_input: str) -> "ReplyForm":
        """A template may open or close the reasoning by what a user wrote, such as /no_think."""
        ending = model_input.rstrip()
        if self.opened and ending.endswith(self.opened.closer):
            return replace(self, opened=None)
        opened = next((kind for kind in self.reasoning if ending.endswith(kind.opener)), None)
        return replace(self, opened=opened) if opened else self

    @property
    def final_turn_ends(self) -> list[str]:
        """An engine may stop at these, since they cannot also end the reasoning."""
        return [end for end in self.turn_ends if all(end != kind.message_end for kind in self.reasoning)]

    def read(self, written: str, stopping_words: Sequence[str], is_streamed: bool = False) -> Reading:
        """A closer that nothing opened makes reasoning of all before it, unless that has already been streamed."""
        stops = [*stopping_words, *self.turn_ends]
        reply, start, position, is_past_a_preamble = "", 0, 0, False
        reasoning = []
        if self.opened:
            start = position = _after(written, self.opened.closer, 0)
            reasoning.append(range(position))
            is_past_a_preamble = True
        while True:
            if not reply.strip():
                rest = written[position:].lstrip()
                if self.opening and rest.startswith(self.opening):
                    start = position = len(written) - len(rest) + len(self.opening)
                    is_past_a_preamble = True
                if is_past_a_preamble:
                    reply, position = "", len(written) - len(written[position:].lstrip())
            tag = self._tag.search(written, position)
            before, reply = len(reply), reply + written[position : tag.end() if tag else None]
            tag_start = len(reply) - len(tag[0]) if tag else len(reply)
            stop = min((at for at in map(reply.find, stops) if at >= 0), default=None)
            if stop is not None and (stop < tag_start or (tag and tag[0] in stops)):
                return Reading(_trimmed(reply[:stop], stops), start, position + stop - before, True, reasoning)
            reply = reply[:tag_start]
            if tag is None:
                return Reading(_trimmed(reply, stops), start, len(written), False, reasoning)
            position = tag.end()
            if any(tag[0] == kind.closer for kind in self.reasoning):
                reply = reply if is_streamed else ""
            elif closer := next((kind.closer for kind in self.reasoning if kind.opener == tag[0]), None):
                position = _after(written, closer, position)
                reasoning.append(range(tag.start(), position))
            if not reply.strip():
                start, is_past_a_preamble = position, True

    def settled(self, written: str, stopping_words: Sequence[str]) -> str:
        """Returns what has been written so far, less an ending that may yet turn into a tag or a stop."""
        awaited = (*self._tags, *stopping_words, *self.turn_ends, self.opening)
        beginnings, longest = _beginnings(awaited), max(map(len, awaited))
        starts = range(max(0, len(written) - longest), len(written))
        end = next((start for start in starts if written[start:] in beginnings), len(written))
        # A whole tag or stop may reach into that ending, and is then held back with it.
        while reaching := [
            at for text in awaited if 0 <= (at := written.find(text, max(0, end - len(text) + 1))) < end
        ]:
            end = min(reaching)
        return written[:end]

    @cached_property
    def _tags(self) -> tuple[str, ...]:
        return (*(tag for kind in self.reasoning for tag in (kind.opener, kind.closer)), *self.special_tokens)

    @cached_property
    def _tag(self) -> re.Pattern[str]:
        return _pattern(self._tags)


def _trimmed(reply: str, stops: Sequence[str]) -> str:
    """Takes the white space from both ends, except the indent of code. A reply of one line is no code."""
    words = reply.strip()
    indent = reply[: len(reply) - len(reply.lstrip())].rpartition("\n")[2]
    return indent + words if words and "\n" not in stops and len(indent.expandtabs(4)) >= 4 else words


def _after(written: str, closer: str, position: int) -> int:
    found = written.find(closer, position)
    return len(written) if found < 0 else found + len(closer)


@lru_cache(maxsize=64)
def _pattern(tags: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(any_of(tags))


@lru_cache(maxsize=64)
def _beginnings(texts: tuple[str, ...]) -> frozenset[str]:
    return frozenset(text[:length] for text in texts for length in range(1, len(text)))
