"""A real `Trainer`, whose checkpoints go through the real pipeline."""

import json

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainerCallback, TrainingArguments

from runner import api
from runner.errors import InputError
from runner.trainer import SubmitCheckpoints
from tests.command import QUICK

SETTINGS = [*QUICK, "quantization=none", "evaluation.conversations=held-out.jsonl"]


def chat(message):
    return [{"role": "user", "content": message}, {"role": "assistant", "content": "Good night, and sleep well."}]


class Tracker(TrainerCallback):
    """Like MLflow's, it takes the step from the state, and nothing after the training's end."""

    def __init__(self):
        self.logged, self.has_ended = [], False

    def on_log(self, args, state, control, logs=None, **_):
        assert not self.has_ended
        self.logged.append((state.global_step, dict(logs)))

    def on_train_end(self, args, state, control, **_):
        self.has_ended = True

    def values(self, name):
        return {step: logs[name] for step, logs in self.logged if name in logs}


@pytest.fixture
def train(tiny_model, modelyard, monkeypatch, tmp_path, write):
    monkeypatch.setenv("MODELYARD_HOME", str(modelyard.home))
    write("held-out.jsonl", "\n".join(json.dumps({"messages": chat(f"Hi {number}")}) for number in range(6)))

    def train(*callbacks, **arguments):
        tokenizer, tracker = AutoTokenizer.from_pretrained(tiny_model), Tracker()
        tokenizer.pad_token = tokenizer.eos_token
        tokens = tokenizer.apply_chat_template(chat("Hi"), return_dict=False)
        trainer = Trainer(
            AutoModelForCausalLM.from_pretrained(tiny_model),
            TrainingArguments(
                str(tmp_path / "my run, 1"),
                **{"max_steps": 6, "save_steps": 2, "logging_steps": 1, "learning_rate": 1e-3, "use_cpu": True},
                **{"report_to": "none", "disable_tqdm": True, **arguments},
            ),
            train_dataset=[{"input_ids": tokens, "labels": tokens}] * 8,
            processing_class=tokenizer,
            callbacks=[tracker, *callbacks],
        )
        trainer.add_callback(submitter := SubmitCheckpoints(trainer, SETTINGS))
        assert trainer.train().global_step == 6
        assert list(tracker.values("loss")) == [1, 2, 3, 4, 5, 6]
        return submitter, tracker

    return train


@pytest.mark.long
def test_its_checkpoints_end_ranked_although_one_fails(train, capsys):
    class Damage(TrainerCallback):
        def on_save(self, args, state, control, **_):
            if state.global_step == 4:
                with open(f"{args.output_dir}/checkpoint-4/model.safetensors", "r+b") as weights:  # noqa: PTH123
                    weights.truncate(2000)

    submitter, tracker = train(Damage())
    best, other = submitter.result
    assert best.model_repo.endswith("checkpoint-6")
    assert (submitter.result.best, best.status, other.status) == (best.submission_id, "deployed", "inactive")
    losses = {int(record.model_repo[-1]): record.evaluation.loss for record in submitter.result}
    assert (tracker.values("eval_modelyard_loss"), list(tracker.values("eval_modelyard_repetition"))) == (
        losses,
        [2, 6],
    )
    assert (list(submitter.errors), "model.safetensors" in submitter.errors[4].cause) == ([4], True)
    assert f"Best: {best.submission_id}" in capsys.readouterr().out
    first_figure = next(place for place, (_, logs) in enumerate(tracker.logged) if "eval_modelyard_loss" in logs)
    assert first_figure > 5, "the training did not wait for the first checkpoint's run"
    assert other.retired_because == "measured", "a later sweep can bring it back"


@pytest.mark.long
def test_a_checkpoint_that_was_rotated_away_is_named(train, caplog):
    submitter, _ = train(save_total_limit=1)
    assert [record.model_repo[-12:] for record in submitter.result] == ["checkpoint-6"]
    assert "checkpoint-4 failed. It was deleted before Modelyard had stored it" in caplog.text
    assert [error.fix for error in submitter.errors.values()] == ["Raise save_total_limit, or save less often."] * 2
    assert len(api.status()) == 1


@pytest.mark.parametrize(
    "override",
    ["evaluation.convresations=a", "evaluation.conversations=a.jsonl", "evaluation.baseline=a_v1", "model.repo=a/b"],
)
def test_a_mistake_is_refused_before_the_training(override):
    with pytest.raises(InputError):
        SubmitCheckpoints(None, [override])
