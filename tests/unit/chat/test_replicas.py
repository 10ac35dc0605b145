"""Which replica a conversation goes to."""

from collections import Counter

from runner.chat.conversation import Conversation
from runner.chat.replicas import choose

KEYS = [f"conversation {number}" for number in range(3000)]


def test_conversations_spread_evenly_and_only_a_new_replicas_share_moves():
    before, after = ([choose(key, names, {}) for key in KEYS] for names in ("ab", "cba"))
    assert all(900 < count < 1100 for count in Counter(after).values())
    assert {new for old, new in zip(before, after, strict=True) if old != new} == {"c"}


def test_a_replica_is_passed_over_only_above_a_quarter_and_four_more_than_the_mean():
    own = choose("it", "ab", {})
    (other,) = set("ab") - {own}
    assert [choose("it", "ab", {own: count, other: 6}) for count in (12, 22, 23, 24)] == [own, own, other, other]
    assert choose("it", "ab", {own: 12}) == own
    load = Counter()
    for _ in range(100):
        load[choose("all alike", "abcd", load)] += 1
    assert max(load.values()) == 36


def test_a_conversation_keeps_its_opening_as_it_grows_and_others_have_their_own():
    def opening(*texts):
        turns = [{"role": ("assistant", "user")[place % 2], "content": text} for place, text in enumerate(texts)]
        return Conversation.from_messages([{"role": "system", "content": "Be Wren. " * 50}, *turns]).routing_key

    greeting, long = "Welcome! " * 30, "Well then. " * 10
    assert opening(greeting, long) == opening(greeting, long, "So.", "And?")
    assert opening(greeting, "Hi", long, "So?") == opening(greeting, "Hi", long, "So?", "So.", "And?")
    assert opening(greeting, "Hi", long, "So?") != opening(greeting, "Hi", f"Oh. {long}", "So?")
