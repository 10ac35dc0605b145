"""History is dropped in steps, so that an engine's cache of the last turn's input serves the next."""

import random
from itertools import pairwise, takewhile
from operator import eq

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.chat.conversation import Conversation
from runner.chat.remote_responder import _fitted
from runner.chat.rewards import Preference
from runner.chat.window import Window
from runner.config.compose import compose
from runner.planning.keys import fingerprint
from tests.unit.chat.templates import WITH_TOOLS, formatter_for, formatter_of, tokenizer_for

WORDS = [" river", " stone", " lamp", " and", " the", " old"]
WINDOW, STEP = 1024, 0.3


@pytest.fixture(scope="module")
def formatter(tmp_path_factory):
    """Each byte is a token."""
    return formatter_for(WITH_TOOLS, tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def of_words(tmp_path_factory):
    """Each of the words is a token too."""
    folder = tmp_path_factory.mktemp("words")
    tokenizer_for(WITH_TOOLS, [*WORDS, "assistant", "user"]).save_pretrained(folder)
    return formatter_of(folder)


def turn_by_turn(earlier, words=WORDS, length=12):
    """Yields a conversation as it is at each of 40 turns, after so many earlier exchanges."""
    chance = random.Random(0)
    messages = [{"role": "system", "content": "Be Wren."}]
    for number in range(2 * (earlier + 40)):
        text = "".join(chance.choices(words, k=length))
        messages.append({"role": ("user", "assistant")[number % 2], "content": text})
        if number % 2 == 0 and number >= 2 * earlier:
            yield Conversation.from_messages(messages)


def cached_share(inputs):
    shared = [len(list(takewhile(bool, map(eq, *pair)))) for pair in pairwise(inputs)]
    return sum(shared) / sum(map(len, inputs[1:]))


@given(
    st.lists(
        st.tuples(st.sampled_from(["user", "assistant"]), st.sampled_from(".é語🙂"), st.integers(0, 40)), max_size=80
    ),
    st.integers(260, 900),
    st.floats(0, 0.5),
    st.booleans(),
)
def test_a_stepped_input_fits_and_has_the_system_prompt_and_the_newest_turn(formatter, history, tokens, step, cuts):
    turns = [(role, f"({number}{letter * count})") for number, (role, letter, count) in enumerate(history)]
    turns = [("system", "Be Wren."), *turns, ("assistant", "(Well?)"), ("user", "(newest)")]
    conversation = Conversation.from_messages([{"role": role, "content": text} for role, text in turns])
    stepped, least = (
        formatter.with_window(Window(tokens, tokens, cuts, step=each)).format(conversation) for each in (step, 0)
    )
    assert len(stepped.token_ids) <= tokens
    assert ("Be Wren." in stepped.text, "(newest)" in stepped.text) == (True, True)
    kept = [text in stepped.text for _, text in turns[1:]]
    assert kept == sorted(kept), "the oldest go first"
    assert stepped.was_cut == least.was_cut == (not all(kept))
    assert stepped == least or len(stepped.token_ids) >= tokens * (1 - step) ** 2
    assert ("(Well?)" in stepped.text) == ("(Well?)" in least.text)


@pytest.mark.parametrize("cuts", [False, True])
@pytest.mark.parametrize("step", [STEP, 0.5])
def test_a_long_newest_message_keeps_the_one_that_it_refers_to(of_words, cuts, step):
    stepping = of_words.with_window(Window(WINDOW, WINDOW, cuts, step=step))
    for earlier in range(40):
        said = [*[" lamp" * 10] * 2 * earlier, "(first)" + " river" * 400, "Got it.", " stone" * 400]
        messages = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(said)]
        assert "(first)" in stepping.format(Conversation.from_messages(messages)).text


def test_beside_a_long_system_prompt_the_steps_are_shares_of_what_is_left(of_words):
    stepping = of_words.with_window(Window(WINDOW, WINDOW, False, step=STEP))
    inputs = [stepping.format(each.model_copy(update={"memory": " the" * 750})) for each in turn_by_turn(40, length=6)]
    assert min(len(each.token_ids) for each in inputs) > 750 + (WINDOW - 750) * (1 - STEP) ** 2
    assert cached_share([each.token_ids[750:] for each in inputs]) > 0.5


@pytest.mark.parametrize("cuts", [False, True])
@pytest.mark.parametrize("earlier", [40, 600], ids=["past the window", "far past it"])
def test_most_of_an_input_is_the_start_of_the_last_one(of_words, cuts, earlier):
    def inputs(step):
        stepping = of_words.with_window(Window(WINDOW, WINDOW, cuts, step=step))
        return [stepping.format(conversation).token_ids for conversation in turn_by_turn(earlier)]

    stepped = inputs(STEP)
    assert cached_share(inputs(0)) < 0.1 < 0.8 < cached_share(stepped)
    assert min(map(len, stepped)) > WINDOW * (1 - STEP) - 40


def test_text_with_many_tokens_to_a_letter_loses_no_more_history(formatter):
    stepping = formatter.with_window(Window(WINDOW, WINDOW, False, step=STEP))
    inputs = [stepping.format(conversation).token_ids for conversation in turn_by_turn(40, "語言模型", 3)]
    assert min(map(len, inputs)) >= WINDOW * (1 - STEP) ** 2
    assert cached_share(inputs) > 0.7


@pytest.mark.parametrize("earlier", [40, 600])
def test_the_reward_models_input_moves_in_steps_whatever_the_replies(of_words, earlier):
    def inputs(step):
        model, chance = Preference(of_words.tokenizer, WINDOW, step), random.Random(0)
        return [
            model.request(conversation, [" lamp" * chance.randint(5, 20)]).body["input"][0]
            for conversation in turn_by_turn(earlier)
        ]

    stepped = inputs(STEP)
    assert cached_share(inputs(0)) < 0.3 < 0.75 < cached_share(stepped)
    assert max(map(len, stepped)) <= WINDOW


@pytest.mark.parametrize("overflow", ["refuse", "cut"])
def test_another_server_is_sent_the_same_start_too(overflow):
    overrides = [f"generation.max_input_tokens={WINDOW}", f"generation.overflow={overflow}"]
    generation = compose(["model.repo=a/b", *overrides]).config.generation
    starts = [_fitted(conversation, generation, False).chat_history[0] for conversation in turn_by_turn(40)]
    assert 4 <= len(set(starts)) <= 7


def test_it_is_on_by_default_and_part_of_a_submissions_identity():
    default, off, preset = (
        compose(["model.repo=a/b", *more]).config
        for more in ([], ["generation.window_step=0"], ["generation=chaiverse"])
    )
    assert [Window.of(config.generation, 4096).step for config in (default, off, preset)] == [STEP, 0, 0]
    assert fingerprint(default, "key", None) != fingerprint(off, "key", None)
