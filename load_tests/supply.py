"""The conversations that a load test sends, by number."""

import random
from functools import cache
from typing import Any

from load_tests.client import role_of
from load_tests.role_play import conversation, shortened
from runner.chat.conversation_file import read_conversations
from runner.errors import InputError
from runner.stress.protocol import LoadTest


def nth_conversation(test: LoadTest, number: int) -> dict[str, Any]:
    if test.stress.conversations is None:
        target = test.target
        made = conversation(random.Random(f"{test.seed} {number}"), target.input_tokens)
        return made if target.has_that_window else shortened(made, target.input_tokens)
    supplied = own_conversations(test.stress.conversations, test.seed)
    lap, index = divmod(number, len(supplied))
    # One that has to come round again starts differently, so that no cache has seen it.
    return supplied[index] | ({"memory": repeat_mark(test, number) + supplied[index]["memory"]} if lap else {})


def repeat_mark(test: LoadTest, number: int) -> str:
    return f"({test.seed}-{number}) "


@cache
def own_conversations(path: str, seed: str) -> list[dict[str, Any]]:
    conversations = [supplied.without_tools().model_dump(mode="json") for supplied in read_conversations(path)]
    random.Random(seed).shuffle(conversations)
    return conversations


def users_messages(test: LoadTest, number: int, turns: int) -> list[str]:
    """Returns the user's side of that conversation, and then of those after it."""
    messages: list[str] = []
    for following in range(number, number + turns):
        asked = nth_conversation(test, following)
        messages += [turn["message"] for turn in asked["chat_history"] if role_of(turn, asked) == "user"]
        if len(messages) >= turns:
            return messages[:turns]
    raise InputError("Some of stress.conversations have no message of a user.", "Give each at least one.")
