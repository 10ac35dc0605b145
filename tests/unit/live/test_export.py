import json
from datetime import timedelta
from pathlib import Path

import pytest

from runner import api
from runner.config.compose import compose
from runner.evaluation.cases import case_set
from tests.unit.live.log import A, B, messages


def exported(log, form, **options):
    log.write()
    return api.export_replies(form, **options).rows


def labels(log, **options):
    return {row["completion"][0]["content"]: row["label"] for row in exported(log, "kto", **options)}


def retry_and_go_on(log, user, **facts):
    log.ask(user, "Hi", f"bad for {user}", system="Be kind.", **facts)
    good = log.ask(user, "Hi", f"good for {user}", system="Be kind.", **facts)
    log.ask(user, "Hi", f"good for {user}", "Bye", f"last for {user}", system="Be kind.", **facts)
    return good


def test_each_format_of_a_retry_that_went_on(log):
    good = retry_and_go_on(log, "ann")
    assert exported(log, "pairs") == [
        {
            "prompt": messages("Hi", system="Be kind."),
            "chosen": [{"role": "assistant", "content": "good for ann"}],
            "rejected": [{"role": "assistant", "content": "bad for ann"}],
            "id": good,
            "user": log.hashes.user("ann"),
            "chosen_model": A,
            "rejected_model": A,
        }
    ]
    assert labels(log) == {"bad for ann": False, "good for ann": True}
    whole = messages("Hi", "good for ann", "Bye", "last for ann", system="Be kind.")
    assert [row["messages"] for row in exported(log, "messages")] == [whole]


def test_a_thumb_outweighs_going_on_and_nothing_after_a_bad_reply_is_trained_on(log):
    log.ask("ann", "1", "fine")
    log.rate(log.ask("ann", "1", "fine", "2", "rude"), False, "thumbs")
    log.ask("ann", "1", "fine", "2", "rude", "3", "later")
    assert labels(log) == {"fine": True, "rude": False}
    assert [row["messages"] for row in exported(log, "messages")] == [messages("1", "fine")]


def test_a_reply_that_came_twice_gets_one_label_and_is_no_pair(log):
    for _ in range(2):
        log.ask("ann", "Hi", "same")
    log.ask("ann", "Hi", "same", "And?", "next")
    assert [row["label"] for row in exported(log, "kto")] == [True]
    with pytest.raises(api.ModelyardError, match="1 repeat another word for word"):
        exported(log, "pairs")


def test_a_scale_needs_its_threshold(log):
    for stars in (1, 3, 5):
        log.rate(log.ask(f"user {stars}", "Hi", f"{stars} stars"), stars, "stars")
    retry_and_go_on(log, "ann")
    with pytest.raises(api.InputError, match="stars runs from 1 to 5"):
        labels(log, score="stars")
    assert labels(log, score="stars", min_score=3) == {"1 stars": False, "3 stars": True, "5 stars": True}
    assert len(exported(log, "messages", score="stars", min_score=4)) == 1
    with pytest.raises(api.InputError, match="needs a number"):
        labels(log, score="stars", min_score=float("nan"))
    assert api.export_replies("kto").unused_scores == ["stars"]


@pytest.mark.parametrize("log", ["sqlite", "postgres"], indirect=True)
def test_it_is_filtered_by_time_and_model(log):
    retry_and_go_on(log, "ann")
    middle = log.time + timedelta(seconds=1)
    log.rate(retry_and_go_on(log, "bob", member=B, after=3000), 1)
    assert labels(log, alias="chat", app="web", score="rating") == {"good for bob": True}
    assert labels(log, until=middle).keys() == {"good for ann", "bad for ann"}
    assert (
        labels(log, since=middle.isoformat()).keys() == labels(log, model=B).keys() == {"good for bob", "bad for bob"}
    )
    with pytest.raises(api.InputError, match="no alias 'caht'"):
        labels(log, alias="caht")


@pytest.mark.parametrize(("sent_back", "second"), [("rude", "fine"), ("Bot: rude", "fine"), ("rude", "fine, edited")])
def test_a_bad_reply_spoils_its_conversation_although_it_is_filtered_out_or_edited(log, sent_back, second):
    log.rate(log.ask("ann", "1", "rude"), False)
    since = log.time
    log.ask("ann", "1", sent_back, "2", "fine")
    log.ask("ann", "1", sent_back, "2", second, "3", "last")
    log.ask("bob", "1", "well")
    assert [row["messages"] for row in exported(log, "messages", since=since)] == [messages("1", "well")]


def test_a_conversation_does_not_end_on_a_flaw_that_nobody_chose(log):
    log.ask("ann", "1", "fine")
    log.ask("ann", "1", "fine", "2", "I am I am", flaws="looping")
    assert [row["messages"] for row in exported(log, "messages")] == [messages("1", "fine")]


def test_between_up_and_down_a_zero_takes_a_thumb_back(log):
    log.rate(retry_and_go_on(log, "ann"), 0)
    assert labels(log)["good for ann"] is False
    log.rate(log.ask("bob", "Hi", "rude"), -1)
    assert labels(log) == {"bad for ann": False, "good for ann": True, "rude": False}


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize("form", ["pairs", "kto", "messages"])
def test_no_user_is_in_both_halves_and_an_evaluation_reads_the_held_out_one(log, monkeypatch, form, ending):
    from datasets import Dataset

    monkeypatch.setattr("runner.live.reading._USERS_AT_ONCE", 7)
    monkeypatch.setattr("runner.rows.saving._ROWS_IN_A_GROUP", 5)
    for number in range(60):
        retry_and_go_on(log, f"user {number}")
    log.write()
    files = api.export_replies(form, f"data.{ending}", held_out=0.3).files
    read = Dataset.from_parquet if ending == "parquet" else Dataset.from_json
    training, held_out = (read(str(path), cache_dir="cache") for path in files)
    assert list(files.values()) == [len(training), len(held_out)]
    assert len(training) + len(held_out) == 60 * (2 if form == "kto" else 1)
    assert set(training["user"]).isdisjoint(held_out["user"])
    cases = case_set(compose([f"evaluation.conversations=data-held-out.{ending}"]).config.evaluation).cases
    assert len(cases) == len(set(held_out["user"]))
    assert {case.reference.split()[0] for case in cases} == {"last" if form == "messages" else "good"}


def test_an_export_that_fails_leaves_the_earlier_file(log):
    retry_and_go_on(log, "ann")
    log.write()
    api.export_replies("pairs", "data.jsonl")
    with pytest.raises(api.ModelyardError, match="too few users"):
        api.export_replies("kto", "data.jsonl", held_out=0.5)
    for name in ("data.csv", "."):
        with pytest.raises(api.InputError, match="which kind of file"):
            api.export_replies("kto", name, held_out=0.5)
    assert ([path.name for path in Path().iterdir()], "chosen" in json.loads(Path("data.jsonl").read_text())) == (
        (["data.jsonl"], True)
    )


@pytest.mark.long
@pytest.mark.parametrize(("form", "name"), [("kto", "KTO"), ("messages", "SFT"), ("pairs", "Reward")])
def test_trls_trainers_take_a_step_on_an_export(log, tiny_model, form, name):
    import trl
    from datasets import Dataset

    for number in range(4):
        retry_and_go_on(log, f"user {number}")
    log.write()
    (count,) = api.export_replies(form, "data.parquet").files.values()
    settings = {"output_dir": "out", "max_steps": 1, "use_cpu": True, "bf16": False, "report_to": "none"}
    trainer = getattr(trl, f"{name}Trainer")(
        str(tiny_model),
        args=getattr(trl, f"{name}Config")(**settings),
        train_dataset=Dataset.from_parquet("data.parquet", cache_dir="cache"),
    )
    assert (len(trainer.train_dataset), trainer.train().training_loss > 0) == (count, True)
