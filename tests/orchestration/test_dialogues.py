"""The stand-in engines have the lowest loss unquantized. Each test says what they reply in a dialogue."""

import json

import pytest

from runner import api
from runner.errors import InputError
from runner.reports.predictions import predictions_text
from runner.reports.verdict import read_verdict

ON = ["evaluation=default"]
AS_A_REAL_MODEL = [*ON, "fidelity.perplexity_min_parameters=0", "evaluation.max_bits_per_byte=9"]
FIRST, SECOND = "tiny-chat_v1", "tiny-chat_v2"


def turn_of(conversation):
    return len(conversation.chat_history) // 2 + 1


def repeating(**from_turn):
    """The submission of each version repeats itself after that turn."""
    return lambda name, top_k, conversation: f"w{min(turn_of(conversation), from_turn.get(name[-2:], 99))}"


@pytest.mark.parametrize(
    ("reply", "cause", "key"),
    [
        ("Nice!", "100% of its later replies repeat an earlier one", "max_repeats"),
        ("I cannot discuss n{} o{} p{}.", "100% of its replies are refusals", "max_refusals"),
        ("n{} o{}\nYou: p{}", "100% of its replies are flawed (speaks as user)", "max_flaws"),
        ("n{} o{} p{}<|im_end|>", "100% of its replies are flawed (leaks markers)", "max_flaws"),
    ],
)
def test_the_default_gate_stops_a_model_that_is_broken_in_dialogue(world, reply, cause, key):
    world.cluster.says = lambda name, top_k, conversation: reply.format(*[turn_of(conversation)] * 3)
    record = world.run(*AS_A_REAL_MODEL)
    assert (record.status, world.load.tests) == ("failed", [])
    assert cause in record.error.cause
    assert f"got {reply.format(2, 2, 2)!r}" in record.error.cause
    assert world.run(*AS_A_REAL_MODEL, f"evaluation.dialogue.{key}=null").status == "deployed"


def test_it_stops_one_that_refuses_only_when_it_has_no_persona(world):
    world.cluster.says = lambda name, top_k, asked: f"w{turn_of(asked)}" if asked.memory else "I can't help with that."
    assert "50% of its replies are refusals" in world.run(*AS_A_REAL_MODEL).error.cause


@pytest.mark.parametrize(("later", "flaw"), [("", "empty"), ("w{} " * 40, "looping")])
def test_it_stops_one_that_falls_apart_on_its_own_history(world, later, flaw):
    world.cluster.says = lambda _, __, asked: (later if turn_of(asked) > 2 else "w{}").replace(
        "{}", str(turn_of(asked))
    )
    assert f"67% of its replies are flawed ({flaw})" in world.run(*AS_A_REAL_MODEL).error.cause


def test_a_system_prompt_gives_it_a_character_to_break(world):
    world.cluster.says = lambda name, top_k, asked: "As an AI, I like that."
    records = world.sweep(*ON, "formatter.system_prompt=null,'You are Mara.'")
    assert [record.evaluation.dialogue.flags["breaks_character"] for record in records] == [0.5, 1]


def test_a_model_that_gives_one_answer_says_so(world):
    world.cluster.says = lambda *_: "Yes."
    record = world.run(*AS_A_REAL_MODEL, "evaluation.dialogue.turns=1")
    assert (record.status, record.evaluation.dialogue, world.cluster.turns) == ("deployed", None, [])


def test_each_has_its_own_replies_in_the_history_and_the_same_users(world):
    seen = {FIRST: [], SECOND: []}

    def says(name, top_k, conversation):
        seen[name].append([turn.message for turn in conversation.chat_history])
        return f"{name} {turn_of(conversation)}"

    world.cluster.says = says
    world.sweep(*ON, "generation.top_k=30,50")
    assert seen[SECOND][2][1::2] == [f"{SECOND} 1", f"{SECOND} 2"]
    assert [history[::2] for history in seen[FIRST]] == [history[::2] for history in seen[SECOND]]
    assert len(seen[FIRST]) == 24


def test_a_lower_loss_does_not_win_against_clearly_better_dialogues(world):
    world.cluster.says = repeating(v1=3)
    records = world.sweep(*ON, "quantization=none,fp8,w4a16")
    assert (records.best, records.verdict[0].startswith(f"Best: {SECOND}, as its loss")) == (SECOND, True)
    assert f"{FIRST} has a lower loss, and is ranked lower: {FIRST} has a fault in 50%" in " ".join(records.verdict)
    of_two = world.call(api.evaluate, [FIRST, SECOND])
    assert of_two.verdict[0].startswith(f"Best: {SECOND}, as the others do clearly worse in dialogue")


def test_two_that_are_level_have_still_beaten_a_third(world):
    world.cluster.says = repeating(v1=3)
    records = world.sweep(*ON, "generation.top_k=1,2,3")
    assert records.verdict[:2] == [
        f"Cannot tell which is best: {SECOND}, tiny-chat_v3 do equally well in the evaluation.",
        f"Clearly worse in dialogue: {FIRST}.",
    ]
    assert (records.best, read_verdict(world.registry, records).favourite) == (None, SECOND)


def test_a_few_faults_leave_it_to_the_loss(world):
    world.cluster.says = lambda name, top_k, asked: repeating(v1=3 if asked.bot_name == "Mara" else 9)(name, 0, asked)
    assert world.sweep(*ON, "quantization=none,fp8").best == FIRST


def test_none_wins_that_is_worse_than_the_baseline_in_dialogue(world):
    world.cluster.says = repeating(v2=3, v3=3)
    world.run(*ON, "quantization=w4a16")
    records = world.sweep(*ON, f"evaluation.baseline={FIRST}", "quantization=none,fp8")
    assert (records.best, "against 0% for the baseline" in records.verdict[0]) == (None, True)
    page = world.finish(world.start("report", lambda r: api.report(SECOND, format="markdown", registry=r))).text
    assert "w3 ⚑ repeats, opens alike | w4 |" in page


@pytest.mark.parametrize("likes", ["the first", "the longer", "the good"])
def test_a_judge_of_whole_dialogues_gains_nothing_by_order_or_length(world, server, likes):
    def says(name, top_k, conversation):
        padding = "x" * ((len(conversation.chat_history[0].message) + top_k // 10) % 2 * 30)
        return f"{'good' if name == SECOND else 'poor'} w{turn_of(conversation)} {padding}"

    def prefer(body):
        asked = json.loads(body["messages"][-1]["content"])
        merit = {"the first": lambda text: 0, "the longer": len, "the good": lambda text: "good w6" in text}[likes]
        return "tie" if "conversation" in asked else max("AB", key=lambda side: merit(str(asked[side])))

    world.cluster.says, server.reply = says, prefer
    judged = [f"evaluation.judge={server.url}", f"evaluation.baseline={FIRST}", "evaluation.dialogue.conversations=12"]
    world.run(*ON, "quantization=none")
    dialogue = world.run(*ON, *judged, "generation.top_k=50").evaluation.dialogue
    assert dialogue.win_rate == pytest.approx(1 if likes == "the good" else 0.5, abs=0.02)
    assert world.call(api.evaluate, [FIRST, SECOND], judged).best == (SECOND if likes == "the good" else None)


@pytest.mark.parametrize(("likes", "rate"), [(max, None), (min, 0)])
def test_one_that_is_always_longer_cannot_win_by_that_but_can_lose(world, server, likes, rate):
    world.cluster.says = lambda name, top_k, asked: f"w{turn_of(asked)}" + " and so on" * (name == SECOND)
    server.reply = lambda body: likes(
        "AB", key=lambda side: len(str(json.loads(body["messages"][-1]["content"])[side]))
    )
    judged = [*ON, f"evaluation.judge={server.url}", "evaluation.replies=0", "evaluation.dialogue.conversations=12"]
    world.run(*judged)
    record = world.run(*judged, "quantization=none", f"evaluation.baseline={FIRST}")
    assert record.evaluation.dialogue.win_rate == rate
    assert world.call(api.evaluate, [FIRST, SECOND]).best == (FIRST if rate == 0 else SECOND)


def test_a_killed_run_plays_only_the_turns_that_are_left(world):
    def says(name, top_k, conversation):
        world.scheduler.give_way()
        return f"w{turn_of(conversation)}"

    world.cluster.says = says
    first = world.start_run(*ON)
    world.scheduler.run_until(lambda: len(world.cluster.turns) == 10)
    first.kill()
    record = world.run(*ON)
    assert (record.evaluation.dialogue.replies, len(world.cluster.turns)) == (24, 25)
    world.call(api.evaluate, [FIRST])
    assert len(world.cluster.turns) == 25
    world.call(api.evaluate, [FIRST], fresh=True)
    assert len(world.cluster.turns) == 49
    for turns in (55, 58):
        fresh = world.start_call(api.evaluate, [FIRST], fresh=True)
        world.scheduler.run_until(lambda: len(world.cluster.turns) == turns)  # noqa: B023
        fresh.kill()
    world.call(api.teardown, [FIRST])
    other = world.run(*ON, "generation.top_k=3", f"evaluation.baseline={FIRST}")
    assert len(other.evaluation.dialogue.baseline_figures.by_turn) == 6, "its finished dialogues still count"


def test_a_submission_plays_the_user(world):
    asked = []

    def says(name, top_k, conversation):
        asked.append((name, conversation))
        return f"{name} {len(asked)}"

    world.run()
    world.cluster.says = says
    played = [*ON, "evaluation.dialogue.conversations=1", "evaluation.dialogue.turns=2", "generation.top_k=3"]
    (shown,) = world.run(*played, f"evaluation.dialogue.user={FIRST}").evaluation.dialogue.worst
    assert [(turn.message, turn.reply) for turn in shown.turns][1] == (f"{FIRST} 2", f"{SECOND} 3")
    name, swapped = asked[1]
    assert (name, "moved to a new flat" in swapped.memory) == (FIRST, True)
    assert [(swapped.role_of(turn), turn.message) for turn in swapped.chat_history[1:]] == [
        ("assistant", shown.turns[0].message),
        ("user", f"{SECOND} 1"),
    ]
    with pytest.raises(InputError, match="no submission"):
        world.run(*played, "evaluation.dialogue.user=nobody_v1", "generation.top_k=4")
    world.call(api.deactivate, [FIRST])
    assert (
        "cannot play the user"
        in world.run(*played, f"evaluation.dialogue.user={FIRST}", "generation.top_k=5").error.cause
    )


@pytest.mark.parametrize("objective", ["repetition", "dialogue_faults"])
def test_a_search_can_go_by_dialogues(world, objective):
    world.cluster.says = lambda name, top_k, conversation: f"w{min(turn_of(conversation), top_k)}"
    search = world.sweep(*ON, "search=tpe", f"search.objective={objective}", "generation.top_k=3,6,4").search
    assert [trial.overrides for trial in search.ranked] == [[f"generation.top_k={top_k}"] for top_k in (6, 4, 3)]
    assert (search.held_out.value, search.held_out.conversations) == (0, 4)
    with pytest.raises(InputError, match="no dialogues"):
        world.sweep(
            *ON, "search=tpe", f"search.objective={objective}", "generation.top_k=3,6", "evaluation.dialogue.turns=1"
        )


def test_offline_figures_are_held_against_live_verdicts(world):
    def predictions():
        return api.predictions(registry=world.registry)

    world.cluster.says = repeating(v1=3)
    members = {"a": ["quantization=none"], "b": [], "c": ["quantization=w4a16"]}
    world.fleet(members, {"chat": dict.fromkeys(members, 1)}, ON)
    assert "No two evaluated" in predictions_text(predictions(), None)
    world.traffic(300, bad=[FIRST])
    found = predictions()
    assert (found.pairs, found.decided, {one.live for one in found.figures}) == (3, 2, {"flaw_rate"})
    assert {one.offline: (one.right, one.wrong, one.pairs) for one in found.figures} == {
        "loss": (0, 2, 2),
        "flaws": (0, 0, 2),
        "repetition": (2, 0, 2),
        "dialogue_faults": (2, 0, 2),
    }
    assert found.figures[-1].interval == pytest.approx([0.3424, 1], abs=1e-4)
    assert "34% to 100%" in predictions_text(found, None)


def test_a_search_by_a_judge_of_dialogues(world, server):
    server.reply = lambda body: max("AB", key=lambda side: str(json.loads(body["messages"][-1]["content"])[side]))
    judged = [*ON, "search=tpe", "search.objective=dialogue_win_rate", f"evaluation.judge={server.url}"]
    judged += ["generation.top_k=30,50", "evaluation.replies=0"]
    with pytest.raises(InputError, match="Fewer than 6"):
        world.sweep(*judged)
    search = world.sweep(*judged, "evaluation.dialogue.conversations=6").search
    assert [(trial.overrides, trial.measure.value) for trial in search.ranked] == [
        (["generation.top_k=50"], 1),
        (["generation.top_k=30"], 0),
    ]
