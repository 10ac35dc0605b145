"""What a dialogue costs as it grows, and whether `repetition` agrees with people."""

import gzip
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import correlation, fmean

from benchmarks.measure import Lacking, Target
from runner import api
from runner.chat.conversation import Conversation, Turn
from runner.evaluation.dialogues import Exchange, Played, figures_of
from runner.evaluation.users import User
from testbed import smollm

_BRIEF = ["evaluation.replies=0", "evaluation.dialogue.turns=1", "stress.requests=1", "safety=none"]


def run(folder: Path) -> Iterator[Target]:
    """Replies are short, since the history then has the largest part in the cost."""
    (record,) = api.run([f"model.repo={smollm.download()}", "generation.max_output_tokens=24", *_BRIEF])
    try:
        short, long = (_seconds(record.submission_id, turns) for turns in (10, 20))
    finally:
        api.teardown(all=True)
    yield Target("20 turns, over 10", long / short, at_most=2.5)
    rated = Path(os.environ.get("MODELYARD_TEST_DATA", "-"), "chats/rated-chats.jsonl.gz")
    if not rated.exists():
        raise Lacking("the rated chats in MODELYARD_TEST_DATA")
    yield Target(
        "correlation of repetition with people's ratings of ten bots", agreement_with_people(rated), at_least=0.9
    )


def _seconds(name: str, turns: int) -> float:
    started = time.perf_counter()
    api.evaluate(name, [f"evaluation.dialogue.turns={turns}"])
    seconds = time.perf_counter() - started
    print(f"{f'4 dialogues of {turns} turns':<52}{seconds:8.2f} s", flush=True)
    return seconds


def agreement_with_people(rated: Path) -> float:
    """A high `repetitive` rating means little repetition. One more bot was degraded on purpose, to test the raters."""
    user = User(Conversation(bot_name="Bot", chat_history=()), ())
    dialogues, ratings = defaultdict[str, list[Played]](list), defaultdict[str, list[float]](list)
    for row in map(json.loads, gzip.decompress(rated.read_bytes()).splitlines()):
        replies = [message["content"] for message in row["messages"] if message["role"] == "assistant"]
        if row["model"] != "QualityControl":
            dialogues[row["model"]].append(
                Played(user, [Exchange(said=(Turn("You", ""),), reply=one) for one in replies])
            )
            ratings[row["model"]].append(100 - row["ratings"]["repetitive"])
    assert len(dialogues) == 10
    return correlation([figures_of(own).repetition for own in dialogues.values()], list(map(fmean, ratings.values())))
