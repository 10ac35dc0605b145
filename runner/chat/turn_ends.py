"""Works out the form of a model's replies from what its formatter writes around one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.chat.reply_form import ReplyForm, left_open_by, reasoning_of
from runner.chat.tokenizer import Tokenizer

_SHORTEST_PLAIN_END = 3  # a lone bracket or quotation mark is also at home inside a reply


@dataclass(frozen=True)
class AroundAReply:
    prompting: str
    """The model's input ends with this."""
    opening: str
    """This comes between the model's input and the reply."""
    endings: Sequence[str]
    """Each of these may follow the reply."""


def reply_form(tokenizer: Tokenizer, around: AroundAReply, plain_ends: bool) -> ReplyForm:
    """With `plain_ends`, the end of a turn need not be a control token."""
    its_own = left_open_by(around.prompting, tokenizer.chat_template or "", "".join(around.endings))
    reasoning = tuple(dict.fromkeys([*reasoning_of(tokenizer), *filter(None, [its_own])]))
    tags = [tag for kind in reasoning for tag in (kind.opener, kind.closer)]
    has_special_tags = any(token in tag for token in tokenizer.special_tokens for tag in tags)
    ends = [end for ending in around.endings for end in _ends_in(ending, tokenizer, plain_ends)]
    opened = (kind for kind in reasoning if around.prompting.rfind(kind.opener) > around.prompting.rfind(kind.closer))
    return ReplyForm(
        opened=next(opened, None),
        reasoning=reasoning,
        turn_ends=tuple(dict.fromkeys(ends)),
        opening=ReplyForm(reasoning, special_tokens=tokenizer.special_tokens).read(around.opening, ()).text,
        special_tokens=tokenizer.special_tokens if has_special_tags else frozenset(),
    )


def end_of_a_turn(tokenizer: Tokenizer, around: AroundAReply) -> str:
    """Returns what a model has to write after its reply: all up to the first control token, if one follows."""
    splits = [tokenizer.split_at_markers(ending) for ending in around.endings]
    marked = next(("".join(pieces[:2]) for pieces in splits if len(pieces) > 1), "")
    return marked or "".join(around.endings[:1]) or tokenizer.named_tokens.get("eos_token", "")


def _ends_in(ending: str, tokenizer: Tokenizer, plain_ends: bool) -> Iterator[str]:
    plain, *rest = tokenizer.split_at_markers(ending)
    words = plain.strip().partition("\n")[0].strip()
    if plain_ends and len(words) >= _SHORTEST_PLAIN_END:
        starts_a_line = plain[: plain.index(words)].endswith("\n")
        yield f"\n{words}" if starts_a_line else words
    yield from rest[:1]
