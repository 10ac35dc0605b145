"""Finds retries and continuations among replies, by their hashes alone.

It only ever adds to what has been found. So it can look at a reply again, and gateways may log the requests of one
conversation in any order.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from runner.live.entries import Reply

FOUND = ("repeats", "continues", "retried", "chosen", "rejected", "went_on")
MOST_AT_A_TURN = 32
"""Of the requests that end on the same words, so many are looked back on."""
_LATEST_RETRY = timedelta(hours=1)


def infer(replies: Iterable[Reply]) -> None:
    at_turn = defaultdict[int | None, list[Reply]](list)
    for reply in sorted(replies, key=lambda reply: reply.time):
        if reply.turn is None:
            continue
        before = [other for other in at_turn[reply.follows][-MOST_AT_A_TURN:] if other.asked != reply.asked]
        chosen, recent = _go_on(reply, before) if before else None, at_turn[reply.turn][-MOST_AT_A_TURN:]
        # A user who starts over may get the same replies, and then say the same.
        for earlier in _same_question(reply, [other for other in recent if not chosen or other.time > chosen.time]):
            reply.repeats = True
            earlier.retried |= earlier.is_whole and (reply.time - earlier.time).total_seconds() >= (
                earlier.seconds or 0
            )
        at_turn[reply.turn].append(reply)


def _go_on(reply: Reply, before: Sequence[Reply]) -> Reply | None:
    """Returns the chosen reply. There is none if the client has edited it, or stopped it."""
    reply.continues = True
    if chosen := next((other for other in reversed(before) if other.text == reply.follows_text), None):
        chosen.chosen = True
        for other in _same_question(chosen, before):
            other.rejected |= other.is_whole and other.text != chosen.text
    for other in before:
        other.went_on = min(other.went_on or reply.time, reply.time)
    return chosen


def _same_question(reply: Reply, others: Sequence[Reply]) -> list[Reply]:
    """The same words are a new question once the conversation has moved past them, or after an hour."""

    def are_of_one_moment(first: Reply, second: Reply) -> bool:
        return second.time - first.time < _LATEST_RETRY and (first.went_on is None or first.went_on > second.time)

    alike = [other for other in others if other.asked == reply.asked] if reply.is_one_persons else []
    return [other for other in alike if are_of_one_moment(*sorted((reply, other), key=lambda one: one.time))]
