import json
import os
import shutil

import pytest
from transformers import AutoModelForCausalLM

from runner.checkpoint.checkpoint import INDEX, Checkpoint
from runner.checkpoint.facts import count_parameters
from runner.checkpoint.source import open_source
from runner.errors import InputError, ModelyardError
from testbed import tiny

WEIGHTS = "model.safetensors"


def read(repo, revision=None, **options):
    return Checkpoint.read(open_source(str(repo), revision), **options)


@pytest.fixture
def model(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def index_naming(folder, name):
    (folder / WEIGHTS).unlink()
    (folder / INDEX).write_text(json.dumps({"weight_map": {"a": name}}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: os.truncate(m / WEIGHTS, 100_000), "is truncated"),
        (lambda m: os.truncate(m / WEIGHTS, 20), "is truncated"),
        (lambda m: os.truncate(m / WEIGHTS, 0), "not a valid safetensors file"),
        (lambda m: (m / WEIGHTS).write_text("version https://git-lfs.github.com/spec/v1"), "Git LFS pointer"),
        (lambda m: (m / WEIGHTS).rename(m / "model.gguf"), "only GGUF"),
        (lambda m: (m / WEIGHTS).rename(m / "pytorch_model.bin"), "only pickled"),
        (lambda m: (m / WEIGHTS).unlink(), "no model weights"),
        (lambda m: index_naming(m, "gone.safetensors"), "which is missing"),
        (lambda m: index_naming(m, "../other.safetensors"), "outside the model's folder"),
        (lambda m: (m / "config.json").unlink(), "has no config.json"),
        (lambda m: (m / "config.json").write_text("{"), "not valid JSON"),
        (lambda m: (m / "config.json").write_text("{}"), "no model_type"),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_damaged_checkpoint_is_named(model, damage, message):
    damage(model)
    with pytest.raises(InputError, match=message):
        read(model)


def test_other_copies_of_the_weights_and_code_are_left_behind(model):
    for name in ("consolidated.safetensors", "pytorch_model.bin", "model.onnx", "modeling.py"):
        (model / name).write_text("x")
    found = read(model)
    assert list(found.shards) == [WEIGHTS]
    assert set(found.companions) == {
        "chat_template.jinja",
        "generation_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
    }
    assert "modeling.py" in read(model, trust_remote_code=True).companions


@pytest.mark.parametrize("settings", [{"head_dim": 48}, {"tie_word_embeddings": True}])
def test_parameters_are_counted_from_the_shapes(tmp_path, settings):
    found = read(tiny.chat_model(tmp_path / "m", "mistral", shard_size="200kB", **settings))
    expected = AutoModelForCausalLM.from_pretrained(tmp_path / "m").num_parameters()
    assert count_parameters(found.config, found.tensors) == expected


def test_a_readme_commit_changes_the_commit_and_not_the_digest(hub, model):
    hub.repos["org/model"] = model
    before = read("org/model")
    (model / "README.md").write_text("Hello")
    after = read("org/model")
    assert before.source.commit != after.source.commit
    assert before.digest == after.digest
    (model / "chat_template.jinja").write_text("{{ messages }}")
    assert read("org/model").digest != before.digest


def test_reading_a_repo_fetches_headers_and_no_weights(hub, model):
    hub.repos["org/model"] = model
    assert read("org/model").shards == read(model).shards
    assert sum(end - start for name, start, end in hub.reads if name == WEIGHTS) <= 1 << 16


@pytest.mark.parametrize(
    ("repo", "revision", "message"),
    [
        ("org/nothing", None, "has no repo org/nothing"),
        ("org/model", "v9", "has no revision 'v9'"),
        ("org/gated", None, "is gated"),
        ("not a/repo id", None, "neither a Hub repo nor a folder"),
    ],
)
def test_the_hubs_refusals_are_explained(hub, model, repo, revision, message):
    hub.repos |= {"org/model": model, "org/gated": model}
    hub.gated.add("org/gated")
    with pytest.raises(InputError, match=message):
        read(repo, revision)


def test_a_mirror_that_lacks_a_commit_is_not_taken_for_a_mistyped_repo(hub, model):
    hub.repos["org/model"] = model
    hub.refusal = lambda path: (404, "Not cached") if "/tree/" in path else None
    with pytest.raises(
        ModelyardError, match=f"cannot list the files of its commit {hub.commit('org/model')}"
    ) as caught:
        read("org/model")
    assert "HF_ENDPOINT" in caught.value.fix
    assert caught.value.exit_status == 2, "release 0.1 exits so"


def test_a_hub_out_of_reach_is_not_the_users_mistake(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelyardError, match="HF_HUB_OFFLINE") as caught:
        read("org/model")
    assert caught.value.exit_status == 1
