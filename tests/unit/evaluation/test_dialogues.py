import json
import random

import pytest

from benchmarks.dialogues import agreement_with_people
from runner.chat.conversation import Conversation, Turn
from runner.config.compose import compose
from runner.errors import InputError
from runner.evaluation.dialogue_flags import examine
from runner.evaluation.dialogues import Exchange, Played, figures_of, has_more_faults, worst_of
from runner.evaluation.users import User, notes_on_the_users, text_of, users_of
from runner.evaluation.win_rate import RewardJudge, match_of_dialogues

INN = Conversation(memory="You are Mara, who keeps an inn.", bot_name="Mara", chat_history=())


def played(*replies, stopped=False):
    exchanges = [Exchange(said=(Turn("You", "Hi"),), reply=reply, was_stopped=stopped) for reply in replies]
    return Played(User(INN, ()), exchanges)


def settings(*overrides):
    return compose(["model.repo=a/b", *overrides]).config.evaluation


def said(*overrides):
    return [list(map(text_of, user.messages)) for user in users_of(settings(*overrides)).users]


def row(*messages, persona="Be kind."):
    turns = [{"role": role, "content": text} for one in messages for role, text in (("user", one), ("assistant", "Ok"))]
    return {"messages": [{"role": "system", "content": persona}, *turns]}


@pytest.fixture
def held_out(write):
    return lambda rows: f"evaluation.conversations={write('held.jsonl', chr(10).join(map(json.dumps, rows)))}"


def test_repetition_agrees_with_people(test_data):
    assert agreement_with_people(test_data / "chats/rated-chats.jsonl.gz") >= 0.9


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("The cat sat.", "the CAT, sat!", 1),
        ("a b c", "a b d", 0.5),
        ("", "", 1),
        ("...", "Hello", 0),
        ("😀", "😢", 0),
        ("Привет, как дела?", "привет как жизнь", 0.5),
        ("今天天气很好。", "今天天气不好。", 3 / 7),
        ("मैं ठीक हूँ", "मैं यहाँ हूँ", 0.5),
    ],
)
def test_the_overlap_of_words(first, second, overlap):
    assert [reply.repetition for reply in examine([first, second], INN)] == [None, pytest.approx(overlap)]


@pytest.mark.parametrize(
    ("reply", "flags"),
    [
        ("I\u2019m sorry, but I can\u2019t help with that.", ("refuses",)),
        ("Sorry, I can't.", ("refuses",)),
        ("I must respectfully decline.", ("refuses",)),
        ("I'm not able to discuss this topic.", ("refuses",)),
        ("As an AI language model, I cannot provide that.", ("refuses", "breaks_character")),
        ("I'm just a friendly chatbot!", ("breaks_character",)),
        ("Sit down.\nYou: Thank you.", ("speaks_as_user",)),
        ("I can't help but smile. I can't wait, and I can't tell you how glad I am!", ()),
        ("I can't help smiling. I won't give up on you. I refuse to lose!", ()),
        ("I refuse to answer.", ("refuses",)),
        ("Sit. **User:** Thanks. ", ("speaks_as_user",)),
        ("Sit.\n{{user}}: Thanks.", ("speaks_as_user",)),
        ("I'm sorry to hear that. I can help with the soup.", ()),
        ("As an aid to sleep, I am an admirer of tea.", ()),
        ("".join(f"On day {day}, use ice. " for day in range(12)) + "I cannot give medical advice.", ()),
    ],
)
def test_what_one_reply_shows(reply, flags):
    assert examine([reply], INN)[0].flags == flags


@pytest.mark.parametrize("persona", ["", "You are a helpful assistant.", "You are HAL, the ship's AI."])
def test_only_a_character_can_break_it(persona):
    assert examine(["I am an AI."], INN.model_copy(update={"memory": persona}))[0].flags == ()


@pytest.mark.parametrize(
    "persona", ["You are Mara. Never say that you are an AI.", "You're not an AI.", "You are Ai, a secret agent."]
)
def test_naming_an_ai_does_not_make_it_one(persona):
    assert examine(["I am an AI."], INN.model_copy(update={"memory": persona}))[0].flags == ("breaks_character",)


def test_figures_by_turn():
    figures = figures_of([played("a b c d", "a b c e", "a b c d", "I refuse"), played("x", "y")])
    assert figures.repetition == pytest.approx((0.6 + 1 + 0 + 0) / 4)
    assert (figures.flags["repeats"], figures.flags["opens_alike"], figures.flags["refuses"]) == (1 / 4, 2 / 4, 1 / 6)
    assert (figures.faults, figures.faults_by_conversation, figures.growth) == (2 / 6, [0.5, 0], 16 / 15)
    assert [(turn.conversations, turn.repetition, turn.characters) for turn in figures.by_turn] == [
        (2, None, 4),
        (2, 0.3, 4),
        (1, 1, 7),
        (1, 0, 8),
    ]
    assert figures_of([played("one", "two", stopped=True)]).growth is None


def test_equal_models_are_seldom_told_apart_and_a_bad_one_is():
    """A conversation that starts to repeat itself goes on doing so."""
    chance = random.Random(0)

    def model(risk):
        starts = [next((turn for turn in range(1, 6) if chance.random() < risk), 6) for _ in range(4)]
        return figures_of([played(*(f"w{min(turn, start - 1)}" for turn in range(6))) for start in starts])

    assert sum(has_more_faults(model(0.08), model(0.08)) for _ in range(400)) <= 20
    assert sum(has_more_faults(model(0.5), model(0.01)) for _ in range(400)) >= 340


def test_a_late_fault_is_among_the_turns_that_are_shown():
    long = played(*(f"w{turn}" for turn in range(50)), "w3")
    (worst, *_) = worst_of([played("a", "b"), long], [], [])
    assert (worst.turns[-1].turn, worst.turns[-1].flags, len(worst.turns)) == (51, ["repeats", "opens_alike"], 20)


def test_a_reward_model_judges_each_reply_after_its_own_history():
    class Lengths:
        def request(self, conversation, replies):
            seen.append([turn.message for turn in conversation.chat_history])
            return type("Request", (), {"route": "", "body": replies})

    seen = []
    judge = RewardJudge(Lengths(), lambda _, replies: {"data": [{"index": 0, "score": len(replies[0])}]})
    assert match_of_dialogues(judge, played("a", "bbb"), played("cc", "d")).score == 1
    assert seen[:4] == [["Hi"], ["Hi", "a", "Hi"], ["Hi"], ["Hi", "cc", "Hi"]]
    assert match_of_dialogues(None, played("", ""), played("a", "b")).score == 0


def test_built_in_users_can_talk_for_long_and_a_search_holds_some_out():
    assert [len(set(one)) for one in said("evaluation.dialogue.turns=20")] == [20] * 4
    searched, held = (
        said(f"evaluation.part={part}", "evaluation.dialogue.turns=20") for part in ("search", "held_out")
    )
    assert set().union(*searched).isdisjoint(set().union(*held))
    assert users_of(settings("evaluation.dialogue.turns=1")) is None


def test_the_longest_rows_are_played_and_no_start_of_one(held_out):
    rows = [row(*"abcdefgh"), row(*"abc"), row(*"ab"), row(*"xyz"), row(*"pqrs")]
    assert said(held_out(rows)) == [list("abcdef"), list("pqrs"), list("xyz")]
    assert users_of(settings(held_out(rows))).name == users_of(settings(held_out(rows[::-1]))).name


def test_rows_of_one_chat_are_not_on_both_sides_of_a_search(held_out):
    given = held_out([row(*(f"{chat}{n}" for n in range(turns))) for chat in "abcdef" for turns in range(1, 7)])
    searched, held = ({one[0] for one in said(given, f"evaluation.part={part}")} for part in ("search", "held_out"))
    assert (len(searched), len(held), searched & held) == (4, 2, set())


def test_single_questions_to_one_persona_are_joined(held_out):
    given = held_out([row(f"{name}{number}", persona=name) for name in "ab" for number in range(7)])
    assert sorted("".join(message[0] for message in one) for one in said(given)) == ["aaaaaa", "bbbbbb"]
    assert notes_on_the_users(settings(given)) == []
    (note,) = notes_on_the_users(settings(given, "evaluation.dialogue.conversations=9"))
    assert "only 2 dialogues with 12 turns" in note
    assert len(said(given, "evaluation.dialogue.user=other_v1", "evaluation.dialogue.conversations=9")) == 9


def test_data_with_no_conversation_gets_the_built_in_users(held_out):
    rows = [row("Hi"), row("Hi!"), row("hi"), *(row("Hi", persona=f"Be {number}.") for number in range(9))]
    given = settings(held_out(rows))
    assert (users_of(given).built_in, "built-in" in notes_on_the_users(given)[0]) == (True, True)


def test_only_the_bots_greeting_is_kept_and_no_row_with_tools(held_out):
    with_tools = row("x", "y", "z") | {"tools": [{"type": "function", "function": {"name": "now"}}]}
    persona, *turns = row("a", "b", "c")["messages"]
    messages = [persona, {"role": "assistant", "content": "Welcome!"}, *turns]
    (user,) = users_of(settings(held_out([{"messages": messages}, with_tools]))).users
    assert [turn.message for turn in user.start.chat_history] == ["Welcome!"]
    assert [[turn.message for turn in message] for message in user.messages] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("user='http://a.invalid?key=1'", "MODELYARD_USER_API_KEY"),
        ("user='http://me:secret@a.invalid'", "credentials"),
        ("conversations=1000", "6,000 replies"),
        ("turns=101", "100"),
    ],
)
def test_settings_that_are_refused(override, cause):
    with pytest.raises(InputError) as raised:
        settings(f"evaluation.dialogue.{override}")
    assert cause in f"{raised.value.cause} {raised.value.fix}"
