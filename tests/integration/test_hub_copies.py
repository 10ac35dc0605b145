import hashlib
import shutil
from pathlib import Path

import pytest

from runner.artifacts.manifest import MANIFEST
from tests.command import Modelyard, eventually
from tests.uploads import edit_weights, manifest, stored

pytestmark = pytest.mark.long


@pytest.fixture
def source(hub, tiny_model, tmp_path):
    hub.repos["org/tiny"] = shutil.copytree(tiny_model, tmp_path / "source")
    return hub.repos["org/tiny"]


def upload(command, *overrides):
    return command.json("upload", "model.repo=org/tiny", *overrides)["artifact"]


def test_a_result_is_published_privately_and_reused_elsewhere(modelyard, hub, source, tmp_path):
    modelyard.environment["HF_TOKEN"] = "hf_marked"
    made = upload(modelyard, "hub.org=team")
    eventually(lambda: not modelyard.processes("runner.uploader.publish"))
    assert hub.private == {"team/tiny-FP8"}
    card = (hub.repos["team/tiny-FP8"] / "README.md").read_text()
    assert "base_model: org/tiny" in card
    assert hub.commit("org/tiny") in card
    with Modelyard(tmp_path / "elsewhere") as other:
        planned = other.record("plan", "model.repo=org/tiny", "reward=likelihood", "hub.org=team")
        copied = upload(other, "hub.org=team")
        assert planned["artifact"]["hub_copy"] == copied["hub_copy"] == "team/tiny-FP8"
        expected, weights = manifest(made["uri"].rstrip("/")).files, Path(made["uri"], "model.safetensors")
        as_on_the_hub = {"sha256": hashlib.sha256(weights.read_bytes()).hexdigest()}
        expected[weights.name] = expected[weights.name].model_copy(update=as_on_the_hub)
        assert manifest(copied["uri"].rstrip("/")).files == expected
        assert Path(copied["uri"], weights.name).read_bytes() == weights.read_bytes()
        assert other.processes() == [], "what is there is not published again"


def test_a_copy_of_an_older_commit_is_not_taken_even_on_trust(modelyard, hub, source, tmp_path):
    hub.repos["org/tiny-FP8"] = stored("org/tiny", tmp_path / "copy")
    edit_weights(source, lambda weights: weights["lm_head.weight"].mul_(2))
    made = upload(modelyard, "hub.trust_copies=true")
    assert made["hub_copy"] is None
    assert manifest(made["uri"].rstrip("/")).source.commit == hub.commit("org/tiny")


@pytest.mark.parametrize(
    ("mode", "trust", "taken"), [("fp8", True, True), ("fp8", False, False), ("none", True, False)]
)
def test_a_copy_that_records_nothing_needs_trust_and_the_right_weights(
    modelyard, hub, source, tmp_path, mode, trust, taken
):
    hub.repos["org/tiny-FP8"] = stored(source, tmp_path / "copy", mode)
    (tmp_path / "copy" / MANIFEST).unlink()
    made = manifest(upload(modelyard, f"hub.trust_copies={trust}")["uri"].rstrip("/"))
    assert made.source.repo == ("org/tiny-FP8" if taken else "org/tiny")


@pytest.mark.parametrize("trust", [False, True])
def test_a_copy_that_cannot_be_listed_is_passed_over_for_the_next(modelyard, hub, source, tmp_path, trust):
    hub.repos["team/tiny-FP8"] = hub.repos["org/tiny-FP8"] = stored("org/tiny", tmp_path / "copy")
    hub.refusal = lambda path: (404, "Not cached") if "team/tiny-FP8/tree/" in path else None
    settings = ["model.repo=org/tiny", "reward=likelihood", "hub.org=team", f"hub.trust_copies={trust}"]
    assert modelyard.record("plan", *settings)["artifact"]["hub_copy"] == "org/tiny-FP8"


def test_somebody_elses_repo_is_not_published_over(modelyard, hub, source, tmp_path):
    hub.repos["team/tiny-FP8"] = shutil.copytree(source, tmp_path / "theirs")
    modelyard.environment["HF_TOKEN"] = "hf_marked"
    before = hub.commit("team/tiny-FP8")
    upload(modelyard, "hub.org=team")
    eventually(lambda: not modelyard.processes("runner.uploader.publish"))
    assert hub.commit("team/tiny-FP8") == before
    assert "did not publish" in next(modelyard.home.glob("jobs/*/job.log")).read_text()
