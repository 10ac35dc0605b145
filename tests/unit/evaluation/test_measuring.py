import json
import math
import random
import re
import threading

import pytest
import torch

from runner.chat.conversation import Conversation, Turn
from runner.chat.tools import SAMPLE_CALL, SAMPLE_TOOL
from runner.config.compose import compose
from runner.engine.completion import Completer
from runner.engine.loading import load
from runner.engine.protocol import CompletionRequest
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import case_set
from runner.evaluation.flags import flags_of
from runner.evaluation.held_out import Case
from runner.evaluation.items import Item, preference
from runner.evaluation.ranking import Entrant, rank
from runner.evaluation.scoring import score
from runner.evaluation.task_files import tasks_digest
from runner.evaluation.tasks import run_tasks
from runner.evaluation.win_rate import ModelJudge
from runner.results.stages import MEASURE, EvaluationResult
from tests.references import sketch
from tests.unit.chat.templates import (
    CHANNELS,
    CHATML,
    TEMPLATES,
    WITH_TOOLS,
    formatter_for,
    formatter_of,
    tokenizer_for,
)

ASKED = Conversation(memory="Kind.", bot_name="Ada", chat_history=[Turn(sender="You", message="Where is the harbour?")])
REPLY = "There is a path behind the orchard."


@pytest.fixture(scope="module")
def engine(tiny_model):
    model, tokenizer = load(tiny_model, False, False)
    completer = Completer(model, tokenizer, 2048)
    return model, tokenizer, lambda body: completer.complete(CompletionRequest(**body), threading.Event())


def logprob(model, tokenizer, before, text):
    start, tokens = len(tokenizer.encode(before)), torch.tensor(tokenizer.encode(before + text))
    with torch.no_grad():
        return -float(
            torch.nn.functional.cross_entropy(
                model(tokens[None]).logits[0, start - 1 : -1], tokens[start:], reduction="sum"
            )
        )


def test_the_loss_is_transformers_on_the_formatters_layout(tiny_model, engine):
    model, tokenizer, complete = engine
    item = score(Case(ASKED, REPLY), formatter_of(tiny_model, "formatter=pygmalion"), 2048, complete)
    before = "Ada's Persona: Kind.\n####\n\n<START>\nYou: Where is the harbour?\nAda:"
    assert tokenizer.decode(item.tokens) == f" {REPLY}\n"
    assert -item.nats == pytest.approx(logprob(model, tokenizer, before, f" {REPLY}\n"), rel=1e-4)


@pytest.mark.parametrize("room", [2048, 90])
@pytest.mark.parametrize(
    ("template", "before"), [(CHANNELS, "final<|message|>"), (TEMPLATES["always thinking"], "</think>")]
)
def test_a_reference_is_scored_where_the_answer_goes(template, before, room, tmp_path):
    answered = formatter_for(template, tmp_path).with_a_reply(ASKED, REPLY * 2, room)
    tokens, start, decode = answered.tokens, answered.start, tokenizer_for(template).decode
    assert decode(tokens[:start]).endswith(before)
    assert decode(tokens[start : len(tokens) - answered.ending]) == answered.reply
    assert len(tokens) <= room
    assert (answered.reply == REPLY * 2, answered.ending) == ((True, 1) if room == 2048 else (False, 0))


def test_the_end_of_the_turn_counts_unless_the_reference_was_cut(tiny_model, engine):
    model, tokenizer, complete = engine
    formatter = formatter_of(tiny_model)
    item = score(Case(ASKED, REPLY, rejected="No."), formatter, 2048, complete)
    before = formatter.format(ASKED).text.removeprefix("<s>")
    assert -item.nats == pytest.approx(logprob(model, tokenizer, before, f"{REPLY}<|im_end|>"), rel=1e-4)
    rejected = logprob(model, tokenizer, before, "No.<|im_end|>") / len(tokenizer.tokenize("No.<|im_end|>"))
    assert (item.cut, item.ending, item.rejected_loss) == (None, 1, pytest.approx(-rejected, rel=1e-4))
    long = score(Case(ASKED, REPLY * 60), formatter, 2048, complete)
    assert (long.cut, long.ending, long.bytes) == ("answer", 0, 2000)


@pytest.mark.parametrize(("template", "is_offered"), [(WITH_TOOLS, True), (CHATML, False)])
def test_a_reference_is_scored_with_its_rows_tools_if_the_template_takes_them(template, is_offered, tmp_path):
    def complete(body):
        assert (SAMPLE_CALL.name in tokenizer_for(template).decode(body["prompt"])) == is_offered
        return {"choices": [{"prompt_logprobs": [{str(token): {"logprob": -1}} for token in body["prompt"]]}]}

    assert (
        score(Case(ASKED, REPLY, tools=(SAMPLE_TOOL,)), formatter_for(template, tmp_path), 2048, complete).ending == 1
    )


def test_an_engine_that_gives_no_number_fails(tiny_model):
    def complete(body):
        return {"choices": [{"prompt_logprobs": [{str(token): {"logprob": math.nan}} for token in body["prompt"]]}]}

    with pytest.raises(ModelyardError, match="did not score"):
        score(Case(ASKED, REPLY), formatter_of(tiny_model), 2048, complete)


def test_the_reference_is_the_last_answer_and_the_order_of_a_file_is_nothing(write):
    rows = [
        [("gpt", "Welcome."), ("human", "Hi")],
        [("human", "Hi"), ("gpt", "<think>Hm.</think>Hello."), ("human", "Bye")],
    ]
    lines = [json.dumps({"conversations": [{"from": who, "value": text} for who, text in row]}) for row in rows]
    files = [write("a.jsonl", "\n".join(lines)), write("b.jsonl", "\n".join([*reversed(lines), lines[0]]))]
    one, other = (case_set(compose([f"evaluation.conversations={file}"]).config.evaluation) for file in files)
    assert one == other
    assert {(case.message, case.reference) for case in one.cases} == {("Hi", None), ("Hi", "Hello.")}


@pytest.mark.parametrize(
    ("reply", "flags"),
    [
        ("Thank you: that is kind. Hahaha.", []),
        (" ", ["empty"]),
        ("com com com com com com", ["looping"]),
        ("Well. I do not know what to say. I do not know what to say. I do not know what to say.", ["looping"]),
        ("Good night. Ann: Good night!", ["speaks_as_user"]),
        ("Hello<|im_end|>", ["leaks_markers"]),
    ],
)
def test_flags(reply, flags):
    assert flags_of(reply, False, "Ann") == flags


def test_the_shortcuts_to_a_loop_miss_none_that_its_patterns_find():
    chance, loops = random.Random(0), 0

    def noise(most):
        return "".join(chance.choices("abcdefgh \n", k=chance.randint(0, most)))

    for _ in range(1500):
        text = (noise(80) + noise(chance.choice([5, 20, 45])) * chance.randint(2, 12) + noise(30)).strip()
        looped = sum(len(match[0]) for match in re.finditer(r"(?s)(.{1,40}?)\1{4,}", text))
        is_a_loop = looped >= max(16, 0.75 * len(text)) or bool(re.search(r"(?s)(\S.{15,200}?)(?:\s*\1){2,}", text))
        assert ("looping" in flags_of(text, False, "Ann")) == is_a_loop, text
        loops += is_a_loop
    assert 300 < loops < 1200


@pytest.mark.parametrize(
    ("said", "share"),
    [
        ("A", 1),
        ("**B**", 0),
        ("Tie.", 0.5),
        ("<think>A or B?</think>\nB", 0),
        ("Reply B is better.", 0),
        ("So: [[A]]", 1),
        ("A hard choice.", None),
        ("A is worse than B.", None),
        ("Reply A is off-topic, so B is better.", None),
        ("Reply A: rude. Reply B: kind. Verdict: [[B]]", 0),
        ("The better reply is B.", 0),
    ],
)
def test_a_judges_words(said, share):
    class Client:
        def complete(self, messages, **options):
            return said, {}

    if share is None:
        with pytest.raises(ModelyardError, match="not A, B or tie"):
            ModelJudge(Client()).prefers(ASKED, "one", "two")
    else:
        assert ModelJudge(Client()).prefers(ASKED, "one", "two") == share


TASK = """
task: places
dataset_path: json
dataset_kwargs: {{data_files: {{test: {data}}}}}
test_split: test
output_type: multiple_choice
doc_to_text: "{{{{question}}}}"
doc_to_choice: choices
doc_to_target: answer
metric_list: [{{metric: acc, aggregation: mean, higher_is_better: true}}]
"""


def test_a_task_is_scored_by_the_models_own_likelihoods(tiny_model, engine, write, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", write("cache/x", "").parent.absolute())
    model, tokenizer, complete = engine
    choices, rows = ["the orchard", "the harbour", "the captain"], []
    for number, question in enumerate(["Where?", "Who left?", "What is it?", "Tell me."]):
        likeliest = max(range(3), key=lambda index: logprob(model, tokenizer, question, f" {choices[index]}"))
        rows.append({"question": question, "choices": choices, "answer": likeliest if number else (likeliest + 1) % 3})
    task = write("places.yaml", TASK.format(data=write("places.jsonl", "\n".join(map(json.dumps, rows))).absolute()))
    found = run_tasks([str(task.absolute())], None, formatter_of(tiny_model).tokenizer, 2048, complete)
    assert found["places"]["acc"] == 0.75


def test_a_plan_runs_no_code_of_a_task(tiny_model, write, tmp_path):
    write("tasks/code.py", f"open({str(tmp_path / 'ran')!r}, 'w')\ndef docs(data): return data")
    task = write("tasks/a.yaml", "task: a\nprocess_docs: !function code.docs\nx: !!python/object/apply:os.getcwd []\n")
    sketch(f"model.repo={tiny_model}", "reward=likelihood", f"evaluation.tasks=[{task}]")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="names no task"):
        sketch(f"model.repo={tiny_model}", "reward=likelihood", f"evaluation.tasks={write('b.yaml', 'a: b')}")


def test_a_tasks_data_is_part_of_its_key(write):
    task = str(write("a.yaml", TASK.format(data=write("a.jsonl", "{}"))))
    before = tasks_digest([task])
    write("a.jsonl", "[]")
    assert tasks_digest([task]) != before


def entrant(name, *scored, flawed=0, measured_on=f"{MEASURE}/a"):
    items = [
        Item(logprobs=[-nats], bytes=size, reply="Hi", flags=["looping"] * (place < flawed))
        for place, (nats, size) in enumerate(scored)
    ]
    return Entrant(name, EvaluationResult.model_construct(set=measured_on, loss=1, win_interval=None), items)


def test_a_ranking_goes_by_the_text_that_all_have_scored():
    whole, cut = entrant("whole", (10, 10), (12, 10), (500, 100)), entrant("cut", (20, 10), (22, 10), (5, 40))
    ranking = rank([cut, whole])
    assert ([entrant.name for entrant in ranking.ordered], ranking.within_the_noise) == (["whole", "cut"], [])
    assert ranking.figures == {"whole": 11, "cut": 21}


@pytest.mark.parametrize(("low", "high", "best"), [(10, 0, "high"), (6, 2, "high"), (5, 0, "low"), (10, 9, "low")])
def test_one_whose_replies_are_mostly_flawed_does_not_beat_a_sound_one(low, high, best):
    entrants = [entrant("low", *[(1, 10)] * 10, flawed=low), entrant("high", *[(2, 10)] * 10, flawed=high)]
    assert rank(entrants).ordered[0].name == best


def test_a_flaw_that_the_reference_has_too_is_not_held_against_a_model():
    low, high = entrant("low", *[(1, 10)] * 10, flawed=10), entrant("high", *[(2, 10)] * 10)
    excused = [item.model_copy(update={"reference_flags": ["looping"]}) for item in low.items]
    assert rank([Entrant("low", low.result, excused), high]).ordered[0].name == "low"


def test_a_loss_without_the_end_of_the_turn_is_never_ranked():
    old = [entrant(f"old {number}", (number, 10), measured_on="a") for number in range(3)]
    assert [one.name for one in rank([*old, entrant("b", (9, 10)), entrant("a", (8, 10))]).ordered] == ["a", "b"]
    assert rank(old) is None


def test_the_chosen_answer_is_preferred_by_its_loss_for_each_token():
    items = [Item(logprobs=[-1] * 50, rejected_loss=rejected) for rejected in (2, 2, 1, 0.5, None)]
    assert preference(items) == (0.625, 4)
