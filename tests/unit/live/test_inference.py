"""What the log makes of a user's requests, with none of their words."""

import random
from copy import deepcopy
from datetime import timedelta
from pathlib import Path

import pytest

from runner import api
from runner.live import tables
from runner.live.writing import drop_expired, write
from tests.unit.live.log import A, B


def test_the_reply_that_a_conversation_goes_on_from_is_chosen_even_if_it_was_retried(log):
    for text in ("one", "two", "three"):
        log.ask("ann", "Hi", text)
    log.ask("ann", "Hi", " two\n", "And?", "four")
    assert (log.having("retried"), log.having("chosen")) == ({"one", "two"}, {"two"})
    assert log.having("rejected") == {"one", "three"}
    assert (log.value("retry_rate"), log.value("conversation_length")) == (0.5, 2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"status": 502, "failed": True}, {}),
        ({"status": 499}, {}),
        ({"seconds": 20}, {}),
        ({}, {"after": 3601}),
        ({"system": "Translate into French."}, {"system": "Translate into German."}),
        ({}, {"user": "bob"}),
        ({"user": None}, {"user": None}),
        ({}, {"app": "game"}),
    ],
    ids=[
        "an error",
        "a stop",
        "still being written",
        "an hour later",
        "other instructions",
        "somebody else",
        "nobody",
        "another app",
    ],
)
def test_what_is_no_retry(log, first, second):
    for text, facts in (("one", dict(first)), ("two", dict(second))):
        log.ask(facts.pop("user", "ann"), "Hi", text, **facts)
    assert log.having("retried") == set()


@pytest.mark.parametrize("days", [("first", "second"), ("same", "same")])
def test_a_new_conversation_may_open_as_the_last_did(log, days):
    for day in days:
        log.ask("ann", "Hi", day)
        log.ask("ann", "Hi", day, "Bye", f"end of the {day}")
    assert (log.having("retried"), log.having("rejected"), log.value("conversation_length")) == (set(), set(), 2)


def test_with_no_name_a_retry_is_known_once_the_conversation_is_under_way(log):
    log.ask(None, "Hi", "one")
    log.ask(None, "Hi", "a stranger's")
    log.ask(None, "Hi", "one", "And?", "two")
    log.ask(None, "Hi", "one", "And?", "three")
    assert (log.having("retried"), log.having("rejected"), log.value("retry_rate")) == ({"two"}, set(), 0.5)


def test_a_user_who_keeps_saying_the_same_word_retries_only_when_the_history_is_the_same(log):
    log.ask("ann", "more", "one")
    log.ask("ann", "more", "one", "more", "two")
    log.ask("ann", "more", "one", "more", "three")
    log.ask("ann", "more", "one", "more", "three", "more", "four")
    assert (log.having("retried"), log.having("chosen"), log.having("rejected")) == ({"two"}, {"one", "three"}, {"two"})


def test_a_conversation_is_followed_through_dropped_messages_edits_and_a_clock_in_its_prompt(log):
    log.ask("ann", "1", "one", system="It is 10:00.")
    log.ask("ann", "1", "one", "2", "two", system="It is 10:01.")
    log.ask("ann", "2", "two", "3", "three and a ha", system="It is 10:02.")
    log.ask("ann", "3", "three", "4", "four", system="It is 10:03.")
    assert (log.value("conversation_length"), log.having("chosen")) == (4, {"one", "two"})


def test_a_retry_is_found_although_the_system_prompt_changes_each_time(log):
    log.ask("ann", "1", "one", system="10:00")
    log.ask("ann", "1", "one", "2", "poor", system="10:01")
    log.ask("ann", "1", "one", "2", "two", system="10:02")
    log.ask("ann", "1", "one", "2", "two", "3", "three", system="10:03")
    assert (log.having("retried"), log.having("rejected"), log.value("conversation_length")) == ({"poor"}, {"poor"}, 3)


def test_a_conversation_is_followed_although_only_its_newest_message_has_retrieved_context(log):
    for said, text in ((["Context: 1"], "poor"), (["Context: 1"], "one"), (["1", "one", "Context: 2"], "two")):
        log.ask("ann", *said, text)
        log.write()
    assert (log.having("chosen"), log.having("rejected"), log.value("conversation_length")) == ({"one"}, {"poor"}, 2)


def test_two_chats_of_one_user_that_end_on_the_same_words_stay_apart(log):
    log.ask("ann", "hello", "poor", system="Alice")
    log.ask("ann", "hello", "Bob here", system="Bob")
    log.ask("ann", "hello", "Bob here", "And?", "more", system="Bob")
    log.ask("ann", "hello", "Alice here", system="Alice")
    assert log.having("retried") == {"poor"}


def test_a_request_that_failed_over_counts_against_its_own_member_and_for_nothing_else(log):
    log.rate(log.ask("ann", "Hi", "one", member=B, submission_id=A, failed=True), 1)
    log.ask("ann", "Hi", "two", member=B, submission_id=A, failed=True)
    log.rate(log.ask("bob", "Hi", "three"), 0)
    assert [log.value(name, B) for name in ("error_rate", "retry_rate", "latency", "rating")] == [1, None, None, None]
    assert log.value("conversation_length", B) is None
    assert [log.value(name, A) for name in ("error_rate", "retry_rate", "latency", "rating")] == [0, 0, 1, 0]


def some_traffic(log, users, seed=0):
    chance = random.Random(seed)
    for shares in ({A: 90, B: 10}, {A: 60, B: 40}):
        for user in users:
            said, member = [f"Hi {shares[A]}"], chance.choice([A, B])
            for turn in range(chance.randint(1, 6)):
                text = f"{user} {turn} {shares[A]}"
                reply = log.ask(user, *said, text, member=member, shares=shares, seconds=chance.random())
                for _ in range(chance.randint(0, 2)):
                    log.rate(reply, chance.uniform(-1e9, 1e9))
                said += [text, f"And {text}?"] if chance.random() < 0.6 else []


def sums(log):
    return [log.rows(table) for table in (tables.splits, tables.user_counts)]


@pytest.mark.parametrize("log", ["sqlite", "postgres"], indirect=True)
def test_the_sums_are_the_same_in_whatever_order_and_however_often_entries_arrive(log):
    some_traffic(log, ["ann", "bob", "cy"])
    entries = deepcopy(log.waiting)
    assert log.having("retried") and log.having("rejected")
    in_order = sums(log)
    for seed in range(3):
        api.forget_replies(older_than="0s")
        assert [log.rows(table) for table in (tables.texts, tables.scores)] + sums(log) == [[]] * 4
        for entry in random.Random(seed).sample(entries * 2, 2 * len(entries)):
            write(log.database, [deepcopy(entry)])
        assert sums(log) == in_order


def test_forgetting_a_user_leaves_exactly_what_the_others_made_and_none_of_their_words(log):
    some_traffic(log, ["ann", "bob"])
    log.write()
    without = sums(log)
    some_traffic(log, ["marked-name"], seed=1)
    log.write()
    assert sum(member.users for member in api.live("chat").members) > 2
    assert api.forget_replies(user="Marked-Name").replies == 0
    assert api.forget_replies(user="marked-name").replies > 0
    assert sums(log) == without
    assert b"marked-name" not in Path(log.database.url.database).read_bytes()


def test_what_has_expired_is_never_shown_and_then_leaves_the_sums(log):
    log.rate(old := log.ask("ann", "Hi", "old", keep=timedelta(1)), 5)
    log.rate(log.ask("bob", "Hi", "new"), 1)
    assert (log.value("rating"), len(api.replies())) == (3, 1)
    with pytest.raises(api.InputError, match="has no reply"):
        api.reply(old)
    assert drop_expired(log.database) is False
    assert (log.value("rating"), len(log.rows(tables.texts)), len(log.rows(tables.scores))) == (1, 1, 1)


def test_a_user_counts_once_for_a_member_under_any_number_of_shares(log):
    for weight in (1, 2, 3):
        log.ask("ann", f"Hi {weight}", "Hello", shares={A: weight, B: 1})
    log.write()
    assert [(member.users, member.replies) for member in api.live("chat").members] == [(1, 3), (0, 0)]
