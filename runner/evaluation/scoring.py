"""Has an engine score a reference reply."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from runner.chat.completions import MOST_LIKELIEST
from runner.chat.formatter import Answered, InputFormatter
from runner.chat.truncation import first_tokens
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import built_in_set
from runner.evaluation.held_out import Case
from runner.evaluation.items import Cut, Item, bits_per_byte, loss
from runner.evaluation.passage import PASSAGE

_FLOOR = -100.0
_LONGEST_ANSWER = 2000  # characters, so that every tokenizer scores the same text
Complete = Callable[[dict[str, Any]], dict[str, Any]]
"""Sends a body to the engine's /v1/completions, and returns the answer."""


def score(case: Case, formatter: InputFormatter, context_length: int, complete: Complete, likeliest: int = 0) -> Item:
    cut = cut_of(case, formatter, context_length)
    if case.reference is None:
        return Item(cut=cut)
    item = _scored(_answered(case, case.reference, formatter, context_length), likeliest, complete)
    rejected = (
        [_scored(_answered(case, case.rejected, formatter, context_length), 0, complete)] if case.rejected else []
    )
    return item.model_copy(update={"cut": cut, "rejected_loss": loss(rejected)})


def cut_of(case: Case, formatter: InputFormatter, context_length: int) -> Cut | None:
    if case.reference is None:
        return "conversation" if formatter.format(case.conversation).was_cut else None
    answered = _answered(case, case.reference, formatter, context_length)
    return "conversation" if answered.was_cut else "answer" if answered.reply != case.reference else None


def _answered(case: Case, answer: str, formatter: InputFormatter, context_length: int) -> Answered:
    """A template that cannot offer the case's tools is given the conversation without them."""
    rest = answer[:_LONGEST_ANSWER], context_length - 1, len(answer) <= _LONGEST_ANSWER
    if case.tools and formatter.sample_call():
        with suppress(InputError):
            return formatter.with_a_reply(case.conversation.model_copy(update={"tools": case.tools}), *rest)
    return formatter.with_a_reply(case.conversation, *rest)


def score_the_built_in_set(formatter: InputFormatter, context_length: int, complete: Complete) -> Iterator[Item]:
    """Yields an item for each conversation, and last one for the passage."""
    for case in built_in_set().cases:
        yield score(case, formatter, context_length, complete, MOST_LIKELIEST)
    passage = first_tokens(formatter.tokenizer, PASSAGE, context_length - 2)
    yield _scored(Answered(formatter.tokenizer.encode_input(passage), 1, passage), MOST_LIKELIEST, complete)


def bits_for_english(built_in: Sequence[Item]) -> float | None:
    """Returns the bits a byte of the replies or of the passage, whichever is lower.

    A fine-tune with a strong voice finds ordinary replies unlikely, and some chat models find any text outside their
    template so. Only a broken model is bad at both.
    """
    return min(filter(None, map(bits_per_byte, (built_in[:-1], built_in[-1:]))), default=None)


def _scored(answered: Answered, likeliest: int, complete: Complete) -> Item:
    tokens, start = answered.tokens, answered.start
    places = prompt_logprobs(tokens, likeliest, complete)[start - 1 :]
    return Item(
        tokens=tokens[start:],
        logprobs=[place[token] for token, place in zip(tokens[start:], places, strict=True)],
        bytes=len(answered.reply.encode()),
        ending=answered.ending,
        context=hashlib.sha256(str(tokens[:start]).encode()).hexdigest()[:8],
        likeliest=places if likeliest else [],
    )


def prompt_logprobs(tokens: list[int], likeliest: int, complete: Complete) -> list[dict[int, float]]:
    """Returns, for each token but the first, its log-probability and those of the likeliest tokens in its place."""
    answer = complete({"prompt": tokens, "max_tokens": 1, "temperature": 0, "prompt_logprobs": likeliest})
    try:
        places = [
            {int(token): round(max(float(entry["logprob"]), _FLOOR), 5) for token, entry in place.items()}
            for place in answer["choices"][0]["prompt_logprobs"][1:]
        ]
        # A NaN would pass every limit.
        if not any(math.isnan(place[token]) for token, place in zip(tokens[1:], places, strict=True)):
            return places
    except (LookupError, TypeError, ValueError, AttributeError):
        pass
    raise ModelyardError("The engine did not score a reference reply.", "See `logs ID --engine`.")
