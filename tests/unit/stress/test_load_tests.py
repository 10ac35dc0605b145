import random

import pytest

from load_tests.replies import flaw
from load_tests.role_play import conversation
from load_tests.supply import nth_conversation
from runner.chat.conversation import Conversation
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.source import FolderSource
from runner.config.compose import compose
from runner.planning.planner import input_formatter
from runner.stress.profiles import Step, passes
from runner.stress.protocol import LoadTest, Target
from runner.stress.statistics import Sample


@pytest.mark.parametrize(
    "reply", ["", " \n", "!!!!", "!" * 64, "the " * 12, "\ufffd\ufffda", "ab" * 20, "\0\0\0", ", , ,;"]
)
def test_a_broken_reply_is_seen(reply):
    assert flaw(reply)


@pytest.mark.parametrize("reply", ["No.", "...", "?!", "Hahahahaha!", "🙂🙂", "你好", "*nods*", "No, no, no!", "42"])
def test_a_short_or_lively_reply_is_not(reply):
    assert flaw(reply) is None


def test_conversations_fill_the_window_and_differ_from_their_first_tokens(smollm):
    submission = compose(["model.repo=org/model", "generation=chaiverse"]).config
    formatter = input_formatter(submission, Checkpoint.read(FolderSource(smollm)))
    chance = random.Random(1)
    inputs = [formatter.format(Conversation(**conversation(chance, 1024))).token_ids for _ in range(30)]
    assert min(map(len, inputs)) >= 1015
    assert len({tuple(tokens[:16]) for tokens in inputs}) == 30, "vLLM caches blocks of 16 tokens"


def test_with_no_limits_a_test_has_the_usual_lengths_and_its_timeout_follows_a_longer_reply(smollm):
    def load_test(*overrides):
        config = compose(["model.repo=org/model", "cluster=nvidia", *overrides]).config
        target = Target(submission="a").sized_by(config.stress, config.generation)
        return config, LoadTest(stress=config.stress, target=target, seed="1")

    config, usual = load_test()
    formatter = input_formatter(config, Checkpoint.read(FolderSource(smollm)))
    lengths = [len(formatter.format(Conversation(**nth_conversation(usual, n))).token_ids) for n in range(10)]
    assert 800 < min(lengths) <= max(lengths) <= 1024
    assert (usual.target.output_tokens, usual.timeout) == (64, 20)
    for key in ("generation.max_output_tokens", "stress.output_tokens"):
        _, long = load_test(f"{key}=1024")
        assert (long.target.output_tokens, long.timeout) == (1024, 320)


def test_a_seed_repeats_them():
    assert conversation(random.Random(1), 99) == conversation(random.Random(1), 99)


@pytest.mark.parametrize(
    "reply", ["<think>", "<think>\n</think>", "<|im_start|>assistant", "</s></s>", "[PAD]", "<turn|>"]
)
def test_markers_alone_are_no_reply(reply):
    assert flaw(reply) == "degenerate reply: only markers"


@pytest.mark.parametrize("reply", ["<sighs>", "[OK]", "I <3 you", "Hi<|im_end|>", "user"])
def test_brackets_are_not_always_markers(reply):
    assert flaw(reply) is None


@pytest.mark.parametrize(
    ("conversations", "replies", "overrides", "passed"),
    [
        (30, 1, [], False),
        (30, 2, [], True),
        (3, 1, [], True),
        (30, 1, ["stress.allow_identical_replies=true"], True),
    ],
)
def test_one_reply_to_many_conversations_fails_the_round(conversations, replies, overrides, passed):
    samples = [
        Sample(seconds=1, ok=True, conversation=str(i % conversations), reply=str(i % replies)) for i in range(30)
    ]
    assert passes(compose(overrides).config.stress, Step(phases=[(None, 30)]), samples) == passed
