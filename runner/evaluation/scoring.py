"""Has an engine score a reference reply or a fixed passage, and says how far quantizing has moved those scores."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import fmean, variance
from typing import Any

from runner.chat.completions import MOST_LIKELIEST
from runner.chat.formatter import Answered, InputFormatter
from runner.chat.truncation import first_tokens
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import built_in_set
from runner.evaluation.held_out import Case
from runner.evaluation.items import Cut, Item, bits_per_byte, loss

# Perplexities are compared between submissions, so a new passage needs a new number.
PASSAGE_VERSION = 1
PASSAGE = (
    "The ferry left the island at seven in the morning, as it had done every day for forty years. "
    "Maria stood at the rail with a cup of coffee and watched the harbour grow smaller behind her. "
    "She had not told anyone that she was leaving, because she knew that they would ask her to stay. "
    '"Is this your first time on the mainland?" asked the old man beside her. "No," she said, "but it is '
    'the first time that I have not bought a ticket back." He nodded, and for a while neither of them spoke. '
    "When they arrived, it was raining. She found a room near the station, opened the window, and began to "
    "write a letter to her brother. She told him where the keys were, how often to water the lemon tree, "
    "and that the money for the roof was in the blue tin under the stairs. Then she went out to look for work."
)
_FLOOR = -100.0
_LONGEST_ANSWER = 2000  # characters, so that every tokenizer scores the same text
Complete = Callable[[dict[str, Any]], dict[str, Any]]
"""Sends a body to the engine's /v1/completions, and returns the answer."""
_LEAST_MASS = 1e-6
_LEADING = 5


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


def damage(quantized: Sequence[Item], original: Sequence[Item]) -> tuple[float, float] | None:
    """Returns the mean KL divergence and the share of equal top tokens, or None if the inputs were not the same."""
    places = [
        pair
        for own, other in zip(quantized, original, strict=True)
        if (own.context, own.tokens) == (other.context, other.tokens)
        for pair in zip(other.likeliest, own.likeliest, strict=True)
    ]
    if not places:
        return None
    agreement = fmean(max(p, key=p.__getitem__) == max(q, key=q.__getitem__) for p, q in places)
    return fmean(_divergence(p, q) for p, q in places), agreement


def _divergence(p: Mapping[int, float], q: Mapping[int, float]) -> float:
    """Tokens that both name count exactly, and all the others as one.

    That misses how the others moved among themselves. For small changes a divergence is half the variance of the
    log-ratio, so that part is estimated from the variance among the less likely of the named tokens.
    """
    shared = sorted(p.keys() & q.keys(), key=p.__getitem__, reverse=True)
    rest_p, rest_q = (max(1 - sum(math.exp(side[token]) for token in shared), _LEAST_MASS) for side in (p, q))
    named = sum(math.exp(p[token]) * (p[token] - q[token]) for token in shared)
    ratios = [p[token] - q[token] for token in shared[_LEADING:]]
    within_the_rest = rest_p * variance(ratios) / 2 if len(ratios) > 1 else 0
    return max(0.0, named + rest_p * math.log(rest_p / rest_q)) + within_the_rest
