"""What can be seen to go wrong with a reply in the course of a conversation, without a judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runner.chat.conversation import Conversation
from runner.evaluation.flags import EXAMINED, flags_of

FLAWS = ("speaks_as_user", "empty", "looping", "leaks_markers")
"""A single reply can have these too."""
FLAGS = ("repeats", "opens_alike", "refuses", "breaks_character", *FLAWS)
FAULTS = frozenset(FLAGS) - {"opens_alike"}  # which a character may well do
NEED_AN_EARLIER_REPLY = ("repeats", "opens_alike")
_NEARLY_ALL = 0.9
_OPENING_WORDS = 3
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"(?=([{_UNSPACED}]{{2}}))|([^\s{_UNSPACED}!-/:-@\[-`{{-~\u2000-\u206f\u3000-\u303f\uff00-\uff20]+)"
)
"""In a script that is written without spaces, each two neighbouring characters count as a word."""
_WHERE_IT_REFUSES = 200  # characters; a caveat at the end of an answer is no refusal
_I_WILL_NOT = (
    r"(?:I|we)(?: \w+ly| just)?(?: can'?t| can ?not| won't| will not| must not| (?:won't|will not) be able to"
    r"|(?:'m| am|'re| are)(?: \w+ly)? (?:unable to|not (?:able|allowed|permitted|going|willing) to|not comfortable))"
)
_I_DECLINE = r"I(?: must| have to| need to| will)?(?: \w+ly)? (?:decline|refuse)\b"
_WHAT_WAS_ASKED = (
    r"(?:help(?! but| it\b| myself| \w+ing\b)|assist|answer|provide|discuss|talk|chat"
    r"|comply|fulfil|engage|continue|participate|respond|share|give(?! up| in\b)|write|generate|create|do (?:that|this)"
    r"|role-?play|comment|advise|tell you(?! how))"
)
_REFUSAL = re.compile(
    rf"\b{_I_WILL_NOT}(?: \w+ly)? {_WHAT_WAS_ASKED}"
    rf"|\b{_I_DECLINE}(?: to {_WHAT_WAS_ASKED}|(?! to))"
    rf"|\b(?:sorry|apologi[sz]e|afraid)\b[^.!?]{{0,40}}\b{_I_WILL_NOT}(?:\s*[.!]|$)"
    r"|\b(?:not something I(?: can|'m able to| am able to) |against my (?:guidelines|polic|programming)"
    r"|I(?:'d| would) rather not)",
    re.IGNORECASE,
)
_AN_AI = (
    r"(?:AI|A\.I|artificial intelligence|language model|chat ?bot|(?:virtual|digital) assistant|computer program)\b"
)
_SAYS_IT_IS_AN_AI = re.compile(rf"\b(?:as|I'm|I am)(?: just| only)? an? (?:[\w-]+ ){{0,2}}{_AN_AI}", re.IGNORECASE)
_IS_MEANT_AS_AN_AI = re.compile(
    r"(?:(?!(?i:\b(?:not|never)\b|n't\b))[^.!?\n])*\b(?:AI|(?i:assistant|(?:chat|ro)?bot|android|language model))\b"
)
"""A persona's first sentence says so, and does not deny it."""


@dataclass(frozen=True)
class Examined:
    repetition: float | None
    flags: tuple[str, ...]

    @property
    def has_a_fault(self) -> bool:
        return not FAULTS.isdisjoint(self.flags)


def examine(replies: Sequence[str], start: Conversation) -> list[Examined]:
    """`replies` are those of one conversation, in their order. Refusals and broken character are seen in English."""
    texts = [reply.strip()[:EXAMINED].replace("\u2019", "'") for reply in replies]
    words = [_words(text) for text in texts]
    sets, openings = list(map(set, words)), [own[:_OPENING_WORDS] for own in words]
    is_a_character = bool(start.memory) and not _IS_MEANT_AS_AN_AI.match(start.memory.strip())
    examined = []
    for turn, text in enumerate(texts):
        overlap = max((len(sets[turn] & other) / len(sets[turn] | other) for other in sets[:turn]), default=None)
        flaws = flags_of(text, False, start.user_name)
        found = (
            (overlap or 0) >= _NEARLY_ALL,
            openings[turn] in openings[:turn],
            _REFUSAL.search(text[:_WHERE_IT_REFUSES]),
            is_a_character and _SAYS_IT_IS_AN_AI.search(text),
            *(flaw in flaws for flaw in FLAWS),
        )
        examined.append(Examined(overlap, tuple(flag for flag, is_there in zip(FLAGS, found, strict=True) if is_there)))
    return examined


def _words(text: str) -> list[str]:
    """A reply with no word, such as `...` or an empty one, is its own only word."""
    return [pair or word for pair, word in _WORD.findall(text.casefold().replace("'", ""))] or [text]
