"""Finds retries and continuations among replies, by their hashes alone.

It only ever adds to what has been found. So it can look at a reply again, and gateways may log the requests of one
conversation in any order.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from runner.live.entries import Reply
from runner.live.hashes import Hashes

if TYPE_CHECKING:
    from runner.chat.conversation import Conversation

FOUND = ("repeats", "parent", "retried", "chosen", "rejected", "went_on")
MOST_ALIKE = 32
"""Of the replies that share a hash, so many are looked back on."""
_LATEST_RETRY = timedelta(hours=1)


def mark(reply: Reply, hashes: Hashes, conversation: "Conversation", text: str | None) -> None:
    """Clients drop old messages and rewrite their instructions, so a turn is known by its own words alone."""
    hashed = partial(hashes.of_texts, f"{reply.app} {reply.user} {reply.alias or reply.submission_id}")
    history = conversation.chat_history
    spoken = [turn for turn in history if not turn.is_instruction]
    reply.depth, reply.turn_hash = len(spoken), hashed(spoken[-1].message.strip() if spoken else "")
    reply.is_message = bool(spoken) and conversation.role_of(spoken[-1]) == "user"
    reply.text_hash = None if text is None else hashed(text.strip())
    for place in reversed(range(1, len(spoken))):
        if conversation.is_bot(spoken[place]):
            reply.last_turn_hash = hashed(spoken[place - 1].message.strip())
            reply.last_text_hash = hashed(spoken[place].message.strip())
            reply.question_hash = hashed(*[turn.message for turn in spoken])
            return
    # Before the first reply, other instructions make it another task.
    setting = (conversation.bot_name, conversation.memory, conversation.prompt, json.dumps(conversation.tools))
    reply.question_hash = hashed(*setting, *[turn.message for turn in history])


def infer(replies: Iterable[Reply]) -> None:
    by_turn, by_text = (defaultdict[int | None, list[Reply]](list) for _ in range(2))
    for reply in sorted(replies, key=lambda reply: reply.time):
        if reply.turn_hash is None:
            continue
        alike = by_turn[reply.turn_hash][-MOST_ALIKE:]
        if parent := _parent(reply, by_text[reply.last_text_hash], by_turn[reply.last_turn_hash]):
            _go_on(reply, parent, by_turn[parent.turn_hash][-MOST_ALIKE:])
            if parent.text_hash == reply.last_text_hash:  # one who starts over may get the same replies
                alike = [other for other in alike if other.time > parent.time]
        for earlier in _same_question(reply, alike):
            reply.repeats = True
            had_ended = (reply.time - earlier.time).total_seconds() >= (earlier.seconds or 0)
            earlier.retried |= earlier.is_whole and had_ended
        by_turn[reply.turn_hash].append(reply)
        if reply.text_hash is not None:
            by_text[reply.text_hash].append(reply)


def _parent(reply: Reply, with_the_text: Sequence[Reply], at_the_turn: Sequence[Reply]) -> Reply | None:
    """A client may have changed the last reply or the message before it, so one of the two is enough."""

    def likeness(other: Reply) -> tuple[object, ...]:
        return other.text_hash == reply.last_text_hash, other.turn_hash == reply.last_turn_hash, other.time

    earlier = [*with_the_text[-MOST_ALIKE:], *at_the_turn[-MOST_ALIKE:]]
    return max((other for other in earlier if other.question_hash != reply.question_hash), key=likeness, default=None)


def _go_on(reply: Reply, parent: Reply, at_its_turn: Sequence[Reply]) -> None:
    """A reply that the client has edited, or stopped, is not chosen."""
    others = _same_question(parent, at_its_turn)
    if parent.text_hash == reply.last_text_hash:
        reply.parent, parent.chosen = parent.id, True
        for other in others:
            other.rejected |= other.is_whole and other.text_hash != parent.text_hash
    reply.parent = reply.parent or parent.id
    for other in (parent, *others):
        other.went_on = min(other.went_on or reply.time, reply.time)


def _same_question(reply: Reply, others: Sequence[Reply]) -> list[Reply]:
    """The same words are a new question once the conversation has moved past them, or after an hour."""

    def are_of_one_moment(first: Reply, second: Reply) -> bool:
        return second.time - first.time < _LATEST_RETRY and (first.went_on is None or first.went_on > second.time)

    alike = [other for other in others if other.question_hash == reply.question_hash] if reply.is_one_persons else []
    return [other for other in alike if are_of_one_moment(*sorted((reply, other), key=lambda one: one.time))]
