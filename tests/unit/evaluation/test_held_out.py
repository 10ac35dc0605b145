"""Each form that trainers document gives the right reference, in each container, and each row is accounted for."""

import csv
import gzip
import io
import json
import tracemalloc

import datasets
import pytest

from runner.chat.conversation import Conversation
from runner.config.compose import compose
from runner.errors import InputError
from runner.evaluation.accounting import notes_on_the_rows, rows_of
from runner.evaluation.cases import case_set
from runner.rows import json_rows
from runner.rows.data_sets import located

Q, GOOD, BAD = "Which way?", "Past the mill.", "No idea."


def user(text=Q):
    return {"role": "user", "content": text}


def bot(text=GOOD, **marks):
    return {"role": "assistant", "content": text, **marks}


def said(speaker, text, **marks):
    return {"from": speaker, "value": text, **marks}


def part(text, **marks):
    return {"type": "text", "text": text, **marks}


def weighed(role, text, weight):
    return {"role": role, "content": [{"type": "text", "value": text}], "loss_weight": weight}


CALL = {"name": "map", "arguments": {"place": "mill"}}
TOOL = {"name": "map", "parameters": {"type": "object"}}
EARLIER = [user("Hi"), bot(BAD)]
SUPERVISED = {
    "messages": {"messages": [*EARLIER, user(), bot()]},
    "capitalised": {"Messages": [{"role": "User", "content": Q}, {"role": "ASSISTANT", "content": GOOD}]},
    "prompt and completion": {"prompt": Q, "completion": GOOD},
    "as lists": {"prompt": [*EARLIER, user()], "completion": [bot()]},
    "thumbs up": {"prompt": Q, "completion": GOOD, "label": True},
    "steps": {"prompt": Q, "completions": [GOOD], "labels": [True]},
    "Alpaca": {"instruction": Q, "input": "", "output": GOOD, "system": "Kind.", "history": [["Hi", BAD]]},
    "Alpaca, formatted too": {"instruction": Q, "output": GOOD, "prompt": f"### {Q}", "text": "###"},
    "oasst": {"INSTRUCTION": Q, "RESPONSE": GOOD},
    "jeopardy": {"question": Q, "category": "Maps", "answer": GOOD},
    "reflection": {"instruction": Q, "output": BAD, "reflection": "Hm.", "corrected": GOOD},
    "revised": {"instruction": Q, "answer": BAD, "scores": "2", "critiques": "Thin.", "revision": GOOD},
    "revision alone": {"instruction": Q, "revision": GOOD},
    "choices": {"question": Q, "choices": [], "solution": GOOD, "explanation": BAD},
    "summary": {"article": Q, "summary": GOOD},
    "camel": {"message_1": Q, "message_2": GOOD},
    "orca": {"system_prompt": "Kind.", "question": Q, "response": GOOD},
    "generation": {"prompt": Q, "generation": GOOD},
    "input and output": {"input": Q, "output": GOOD},
    "pygmalion": {"conversations": [{"role": "human", "value": Q}, {"role": "bot", "value": GOOD}]},
    "a weight": {"messages": [user(), bot(weight=1), user("And?"), bot(BAD, weight=0)]},
    "train": {
        "conversations": [
            said("human", Q, train=False),
            said("gpt", GOOD),
            said("human", "?"),
            said("gpt", BAD, train=False),
        ]
    },
    "a loss weight": {
        "messages": [
            weighed("user", Q, 0),
            weighed("assistant", GOOD, 1),
            weighed("user", "?", 0),
            weighed("assistant", BAD, 0),
        ]
    },
    "a masked part": {"messages": [user(), bot(), user("?"), bot([part(BAD, train=False), part("So.")])]},
    "a masked stretch": {
        "messages": [
            user(),
            bot(),
            user("?"),
            bot(BAD, train_detail=[{"begin_offset": 0, "end_offset": 3, "train": False}]),
        ]
    },
    "reasoning": {"messages": [user(), bot(reasoning_content=[part(BAD, train=False)])]},
    "kto_tag": {"conversations": [said("human", Q), said("gpt", GOOD)], "kto_tag": True},
    "a prompt in chosen": {"chosen": [user()], "completion": [bot()], "label": True},
    "a whole completion": {"completion": [user(), bot()]},
    "a call last": {"messages": [user(), bot(), user("?"), bot(BAD, tool_calls=[CALL])], "parallel_tool_calls": False},
    "a sender in lower case": {
        "bot_name": "Ada",
        "chat_history": [{"sender": "You", "message": Q}, {"sender": "ada", "message": GOOD}],
    },
    "capitalised keys": {"messages": [{"Role": "user", "Content": Q}, {"Role": "bot", "Content": GOOD, "Weight": 1}]},
    "a summary of the turns": {"messages": [user(), bot(), user("Thanks.")], "summary": BAD},
    "a field named data": {"prompt": Q, "completion": GOOD, "data": [7, 8]},
    "a blank train": {"prompt": Q, "completion": GOOD, "train": None},
    "in German": {"prompt": Q, "completion": GOOD, "label": "WAHR"},
    "harmless fields": {
        "prompt": Q,
        "completion": GOOD,
        "id": 1,
        "response_id": 2,
        "meta": {"source": "web", "turns": 2},
    },
}
PREFERENCE = {
    "texts": {"prompt": Q, "chosen": GOOD, "rejected": BAD, "score_chosen": 9, "chosen_model": "a"},
    "lists": {"prompt": [*EARLIER, user()], "chosen": [bot()], "rejected": [bot(BAD)]},
    "implicit": {"chosen": [*EARLIER, user(), bot()], "rejected": [*EARLIER, user(), bot(BAD)]},
    "implicit texts": {"chosen": f"{Q} {GOOD}", "rejected": f"{Q} {BAD}"},
    "transcripts": {
        "chosen": f"\n\nHuman: {Q}\n\nAssistant: {GOOD}",
        "rejected": f"\n\nHuman: {Q}\n\nAssistant: {BAD}",
    },
    "ultra": {"prompt": Q, "chosen": [user(), bot()], "rejected": [user(), bot(BAD)], "messages": [user(), bot()]},
    "argilla": {"instruction": Q, "chosen_response": GOOD, "rejected_response": BAD},
    "icr": {"input": Q, "chosen": GOOD, "rejected": BAD},
    "intel": {"system": "", "question": Q, "chosen": GOOD, "rejected": BAD},
    "nectar": {"prompt": Q, "answers": [{"answer": BAD, "rank": 2}, {"answer": GOOD, "rank": 1}]},
    "beside the turns": {
        "conversations": [*EARLIER, said("human", Q)],
        "chosen": said("gpt", GOOD),
        "rejected": said("gpt", BAD),
    },
    "OpenAI": {
        "input": {"messages": [user()], "tools": []},
        "preferred_output": [bot()],
        "non_preferred_output": [bot(BAD)],
    },
    "whole messages": {"chosen_messages": [user(), bot()], "rejected_messages": [user(), bot(BAD)]},
}
BAD_ROWS = [
    {"prompt": [*EARLIER, user()], "completion": [bot(BAD)], "label": False},
    {"prompt": Q, "completion": BAD, "label": 0},
    {"prompt": Q, "completion": BAD, "label": "FALSCH"},
    {"prompt": Q, "completions": [GOOD, BAD], "labels": [True, False]},
    {"instruction": Q, "output": BAD, "kto_tag": "false"},
    {"messages": [*EARLIER, user(), bot(BAD)], "label": False},
    {"messages": [user(), bot(BAD, weight=0)]},
]


def cases_in(source, *overrides):
    return case_set(compose([f"evaluation.conversations='{source}'", *overrides]).config.evaluation)


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def as_csv(rows, separator=","):
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
    writer.writeheader()
    for row in rows:
        writer.writerow({key: json.dumps(cell) if isinstance(cell, list | dict) else cell for key, cell in row.items()})
    return file.getvalue()


@pytest.mark.parametrize("form", [*SUPERVISED, *PREFERENCE])
def test_each_form_gives_its_reference_as_json_and_from_a_spreadsheet(form, write):
    row = (SUPERVISED | PREFERENCE)[form]
    for file in (write("a.jsonl", lines([row])), write("a.csv", as_csv([row], ";").encode("utf-16"))):
        (case,) = cases_in(file).cases
        assert (case.message, case.reference, case.rejected) == (Q, GOOD, BAD if form in PREFERENCE else None)


def test_no_bad_answer_is_a_reference_and_each_row_is_accounted_for(write):
    rows = [{"prompt": f"{Q} {number}", "completion": GOOD} for number in range(5)]
    picture = {"messages": [user("<image>"), bot()], "images": ["a.jpg"]}
    cases = cases_in(write("a.jsonl", lines([*BAD_ROWS, *rows, rows[0], picture])), "evaluation.max_conversations=3")
    assert [case.reference for case in cases.cases] == [GOOD] * 3
    accounted = rows_of(cases, [None, None, "conversation"])
    assert (accounted.total, accounted.used, accounted.cut, list(accounted.skipped.values())) == (
        14,
        2,
        1,
        [7, 1, 1, 2],
    )
    (note,) = notes_on_the_rows(cases, ["conversation"] * 3, compose(["generation=chaiverse"]).config.generation)
    assert "7 skipped for being marked as bad" in note
    assert "3 of 3 conversations are cut to generation.max_input_tokens" in note
    with pytest.raises(InputError, match="has no row to use: 7 skipped"):
        cases_in(write("bad.jsonl", lines(BAD_ROWS)))


def test_a_prompts_turns_are_no_reference(write):
    rows = [{"prompt": [*EARLIER, user()]}, {"prompt": [*EARLIER, user("?")], "chosen": [bot(None, tool_calls=[CALL])]}]
    assert {(case.message, case.reference) for case in cases_in(write("a.jsonl", lines(rows))).cases} == {
        (Q, None),
        ("?", None),
    }


@pytest.mark.parametrize(
    "row",
    [
        {
            "conversations": [
                said("human", Q),
                said("function_call", json.dumps(CALL)),
                said("observation", "East."),
                said("gpt", GOOD),
            ],
            "tools": json.dumps([TOOL]),
        },
        {
            "messages": [user(), bot(None, function_call=CALL), {"role": "function", "content": "East."}, bot()],
            "functions": [TOOL],
        },
        {
            "messages": [
                user(),
                bot(None, tool_calls=[{"function": CALL}]),
                {"role": "ipython", "content": "East."},
                bot(),
            ],
            "tools": [{"type": "function", "function": TOOL | {"parameters": '{"type": "object"}'}}],
        },
    ],
)
def test_a_row_keeps_its_tools_and_calls_and_reads_the_same_each_time(row, write):
    one, other = (cases_in(write(name, lines([row]))) for name in ("a.jsonl", "b.jsonl"))
    ((case,), (_, calling, result)) = one.cases, one.cases[0].conversation.chat_history
    assert (case.reference, case.tools) == (GOOD, ({"type": "function", "function": TOOL},))
    assert (calling.calls[0].name, result.is_result, one.name) == ("map", True, other.name)


@pytest.mark.parametrize(
    ("field", "row"),
    [
        ("rating", {"prompt": Q, "completion": GOOD, "rating": 1}),
        ("isok", {"prompt": Q, "completion": GOOD, "isOk": False}),
        ("meta", {"prompt": Q, "completion": GOOD, "meta": {"userFeedback": -1}}),
        ("status", {"prompt": Q, "completion": GOOD, "status": "Rejected"}),
        ("label", {"prompt": Q, "completion": GOOD, "label": "geography"}),
        ("better_answer", {"messages": [user(), bot()], "better_answer": BAD}),
        ("rejected", {"messages": [user(), bot()], "rejected": BAD}),
        ("masked", {"messages": [user(), bot(masked=True)]}),
        ("preferred", {"prompt": Q, "chosen": GOOD, "rejected": BAD, "preferred": "second"}),
        ("chosen_is_right", {"prompt": Q, "chosen": GOOD, "rejected": BAD, "chosen_is_right": False}),
        ("disliked", {"prompt": Q, "completion": GOOD, "disliked": 1}),
        ("meta", {"prompt": Q, "completion": GOOD, "meta": '{"label": false}'}),
        ("notes", {"prompt": Q, "completion": GOOD, "notes": [{"label": False}]}),
        ("tags", {"prompt": Q, "completion": GOOD, "tags": ["maps", "Thumbs down"]}),
        ("mask", {"messages": [user(), bot([part(GOOD, mask=True)])]}),
        ("feedback", {"messages": [user(), bot(), user("No.") | {"feedback": -1}]}),
        ("winner", {"prompt": Q, "chosen": GOOD, "rejected": BAD, "winner": "b"}),
    ],
)
def test_a_field_that_could_change_the_reference_is_refused_until_it_is_ignored(field, row, write):
    file = write("a.jsonl", lines([SUPERVISED["messages"], row]))
    with pytest.raises(InputError, match=rf"a\.jsonl:2: (the field )?{field}") as refused:
        cases_in(file)
    assert f"evaluation.ignore_fields=[{field}]" in refused.value.fix
    assert {case.reference for case in cases_in(file, f"evaluation.ignore_fields=[{field}]").cases} == {GOOD}


def test_a_field_that_is_always_0_or_1_is_refused_unless_it_numbers_the_rows(write):
    def file(name, values):
        return write("a.jsonl", lines({"prompt": f"{Q}{n}", "output": GOOD, name: v} for n, v in enumerate(values)))

    with pytest.raises(InputError, match="the field made_up is always 0 or 1"):
        cases_in(file("made_up", [0, 1, 0]))
    assert [len(cases_in(file(*field)).cases) for field in (("level", [0, 1, 2]), ("row_id", [0, 1]))] == [3, 2]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"prompt,completion,,\n{Q},{BAD},bad,\n", "the field unnamed_3 is 'bad'"),
        (f"kind,words\nquestion,{Q}\nanswer,{GOOD}\n", "has no heading"),
        (f"prompt,completion,label\n{Q},{GOOD},\n", "1 skipped for having a blank label"),
        (
            lines([{"chosen": [user(), bot()], "rejected": [user(), bot("?")], "completion": BAD}]),
            "could be the answer",
        ),
    ],
)
def test_what_is_not_clear_is_refused(text, said, write):
    with pytest.raises(InputError, match=said):
        cases_in(write("a.txt", text))


def test_an_instruction_keeps_its_question_and_a_blank_chosen_gives_no_reference(write):
    rows = [{"instruction": "Be brief.", "question": Q, "answer": GOOD}, {"prompt": Q, "chosen": "", "rejected": BAD}]
    found = {(case.message, case.reference) for case in cases_in(write("a.jsonl", lines(rows))).cases}
    assert found == {(f"Be brief.\n{Q}", GOOD), (Q, None)}


def test_one_turn_may_hold_the_results_of_several_calls(write):
    turns = [user(), bot(None, tool_calls=[CALL, CALL]), said("observation", '["north", {"km": 2}]'), bot()]
    (case,) = cases_in(write("a.jsonl", lines([{"messages": turns}]))).cases
    assert [turn.message for turn in case.conversation.chat_history[-2:]] == ["north", '{"km": 2}']


@pytest.mark.parametrize("form", ["a weight", "Alpaca", "steps", "lists", "OpenAI", "beside the turns", "nectar"])
def test_a_csv_that_datasets_wrote_gives_the_same_set(form, write, tmp_path):
    row = json.loads(json.dumps((SUPERVISED | PREFERENCE)[form]).replace(GOOD, "It's {a} {b}, 'c' 'd' array(1)"))
    datasets.Dataset.from_list([row]).to_csv(tmp_path / "a.csv")
    assert cases_in(tmp_path / "a.csv") == cases_in(write("a.jsonl", lines([row])))


def test_a_request_with_a_mistyped_key_is_not_taken_for_a_trainers_row():
    with pytest.raises(ValueError, match="chat_histroy"):
        Conversation.model_validate({"prompt": "Hi", "chat_histroy": []})


@pytest.mark.parametrize("form", ["prompt and completion", "a weight", "lists"])
def test_each_container_gives_the_same_set(form, write, tmp_path):
    rows = [json.loads(json.dumps((SUPERVISED | PREFERENCE)[form]).replace(Q, f"Où, \\n{n}?")) for n in range(4)]
    table = datasets.Dataset.from_list(rows)
    table.to_parquet("a.parquet"), table.to_csv("a.csv"), table.save_to_disk("saved")
    datasets.DatasetDict(train=table.select([0]), test=table).save_to_disk("split")
    files = [
        write("a.jsonl", lines(rows)),
        write("windows.json", json.dumps(rows, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig")),
        write("wrapped.json", json.dumps({"version": 1, "data": rows})),
        write("a.jsonl.gz", gzip.compress(lines(rows).encode())),
        write("plain/test.jsonl", lines(rows)).parent,
        *("a.parquet", "a.csv", "saved", "split", "split:test"),
    ]
    assert {(cases.name, len(cases.cases)) for cases in map(cases_in, files)} == {(cases_in("a.jsonl").name, 4)}
    assert len(cases_in("split:train").cases) == 1
    with pytest.raises(InputError, match="has the splits train, test"):
        cases_in("split:dev")


@pytest.mark.parametrize(
    "given", ["org/chats", "https://huggingface.co/datasets/org/chats/", "hf://datasets/org/chats"]
)
def test_a_data_set_on_the_hub_is_streamed_by_its_name(given, monkeypatch):
    def load_dataset(*names, **options):
        assert (names, options) == (("org/chats", "english"), {"revision": "v2", "streaming": True})
        return {"train": None, "test": [SUPERVISED["messages"]]}

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert cases_in(f"{located(given)}@v2:english:test").cases[0].reference == GOOD
    assert located("data/held.jsonl").startswith("/")


@pytest.mark.parametrize("layout", ["{}", "[{}]", '{{"version": 1, "data": [{}], "by": "me"}}'])
def test_a_large_file_is_never_held_whole(layout, write, monkeypatch):
    monkeypatch.setattr(json_rows, "LONGEST_ROW", 20_000)
    rows = ",\n".join(json.dumps({"prompt": f"{n} {'word ' * 2000}", "completion": GOOD}) for n in range(400))
    settings = compose(
        [f"evaluation.conversations={write('a.json', layout.format(rows))}", "evaluation.max_conversations=5"]
    )
    tracemalloc.start()
    cases = case_set(settings.config.evaluation)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(cases.cases), sum(cases.skipped.values()), peak < len(rows) / 3) == (5, 395, True)
    with pytest.raises(InputError, match=r"b\.json:400: not valid JSON"):
        cases_in(write("b.json", layout.format(rows).rpartition(GOOD)[0]))


def test_a_comma_outside_quotes_does_not_shorten_an_answer(write):
    with pytest.raises(InputError, match=r"a\.csv:3: this row has more cells"):
        cases_in(write("a.csv", "prompt,completion\nHi,Hello\nHi,Well, no"))
