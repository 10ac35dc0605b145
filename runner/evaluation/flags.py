"""Flaws that can be seen in a reply without a judge."""

import re
from collections.abc import Sequence
from statistics import fmean

from runner.evaluation.items import Item

FLAGS = ("empty", "looping", "cut_off", "speaks_as_user", "leaks_markers")
MARKER = re.compile(
    r"<(?:[|\uff5c][^<>]*|[^<>\s]*[|_][^<>\s]*|/?(?:s|bos|eos|pad|unk|[\w:]*think\w*))>(?:assistant|user|system|model)?"
    r"|\[/?(?:INST|THINK|PAD|UNK|CLS|SEP|[A-Z]+_[A-Z_]+)\]"
)
_LOOP = re.compile(r"(.{1,40}?)\1{4,}", re.DOTALL)
_REPEATED_SENTENCE = re.compile(r"(\S.{15,200}?)(?:\s*\1){2,}", re.DOTALL)
_SHORTEST_LOOP = 16  # "hahahahaha" is a reply
_FIVE_OF_THE_LONGEST = 5 * 40  # of the pieces that `_LOOP` repeats
_STRIDE, _PROBE = 5, 12  # a sentence has 16 characters or more, so it holds one whole probe
EXAMINED = 2000


def is_mostly_a_loop(text: str) -> bool:
    if not _LOOP.search(text, 0, len(text) // 4 + _FIVE_OF_THE_LONGEST):  # one has to start in the first quarter
        return False
    looped = sum(len(match[0]) for match in _LOOP.finditer(text))
    return looped >= max(_SHORTEST_LOOP, 0.75 * len(text))


def _repeats_a_sentence(text: str) -> bool:
    """The pattern is slow, so it is tried only where the next few words come three times."""
    likely = (place for place in range(0, len(text), _STRIDE) if text.count(text[place : place + _PROBE], place) >= 3)
    return any(_REPEATED_SENTENCE.match(text, place - back) for place in likely for back in range(_STRIDE))


def shares_of_flags(items: Sequence[Item]) -> dict[str, float] | None:
    replies = [item for item in items if item.reply is not None]
    return {flag: fmean(flag in item.flags for item in replies) for flag in FLAGS} if replies else None


def flags_of(reply: str, ran_out: bool, user_name: str) -> list[str]:
    text = reply.strip()[:EXAMINED]
    as_the_user = rf"(?:^|[\n.!?*\"#]\s*)(?:{re.escape(user_name)}|User|USER|Human|{{{{user}}}}):\**\s"
    found = (
        not text,
        is_mostly_a_loop(text) or _repeats_a_sentence(text),
        ran_out,
        re.search(as_the_user, text),
        MARKER.search(text),
    )
    return [name for name, is_there in zip(FLAGS, found, strict=True) if is_there]
