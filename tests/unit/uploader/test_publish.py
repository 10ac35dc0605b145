"""The publisher, with the Hub's real client and a stand-in for its server."""

import shutil

import pytest
from huggingface_hub import constants

from runner.artifacts.manifest import MANIFEST
from runner.artifacts.store import Artifact
from runner.config.served import HubSettings
from runner.errors import ModelyardError
from runner.planning.hub_copies import matching_copy, name_to_publish_under
from runner.storage.location import Location
from runner.uploader.publish import publish
from runner.uploader.spec import PublishSpec
from tests.uploads import edit_weights, flip_a_bit, manifest, stored

REPO = "team/model-FP8"


@pytest.fixture
def artifact_of(hub, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_marked")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)

    def artifact_of(repo, scale=1):
        folder = tmp_path / f"{repo.replace('/', '-')}-{scale}"
        hub.repos[repo] = shutil.copytree(tiny_model, folder / "source")
        edit_weights(folder / "source", lambda weights: weights["lm_head.weight"].mul_(scale))
        return stored(repo, folder / "artifact")

    return artifact_of


def published(artifact, repo=REPO, private=True):
    publish(PublishSpec(artifact=Location(uri=f"{artifact}/"), repo=repo, private=private), lambda event: None)


def test_private_weights_never_go_to_a_repo_that_is_public(hub, artifact_of):
    artifact = artifact_of("alice/model")
    hub.repos[REPO] = hub.folder / REPO
    hub.repos[REPO].mkdir(parents=True)
    with pytest.raises(ModelyardError, match=r"is public, and hub\.private is true"):
        published(artifact)
    assert [path for path in hub.folder.rglob("*") if path.is_file()] == []
    published(artifact, private=False)
    assert (hub.repos[REPO] / "model.safetensors").exists()


def test_two_models_of_one_name_do_not_overwrite_each_other(hub, artifact_of):
    alices, bobs = artifact_of("alice/model"), artifact_of("bob/model", scale=2)
    published(alices)
    with pytest.raises(ModelyardError, match="holds a copy of alice/model, not of bob/model"):
        published(bobs)
    settings = HubSettings(org="team", private=True, reuse=True, trust_copies=False)
    for artifact, repo in ((alices, REPO), (bobs, "team/bob-model-FP8")):
        made = manifest(artifact)
        assert name_to_publish_under("team", made.source, made.recipe) == repo
        published(artifact, repo)
        assert matching_copy(made.source, made.recipe, settings).repo == repo


def test_a_published_copy_whose_weights_were_changed_is_not_chosen(hub, artifact_of):
    published(artifact := artifact_of("alice/model"))
    made, settings = manifest(artifact), HubSettings(org="team", private=True, reuse=True, trust_copies=False)
    assert matching_copy(made.source, made.recipe, settings).repo == REPO
    flip_a_bit(Artifact(Location(uri=f"{hub.repos[REPO]}/")))
    assert matching_copy(made.source, made.recipe, settings) is None


def test_damaged_weights_are_not_published(hub, artifact_of):
    artifact = artifact_of("alice/model")
    flip_a_bit(Artifact(Location(uri=f"{artifact}/")))
    with pytest.raises(ModelyardError, match=r"model\.safetensors is damaged"):
        published(artifact)
    assert list(hub.repos[REPO].iterdir()) == []


def test_a_new_version_deletes_only_what_was_published(hub, artifact_of, tiny_model):
    published(artifact_of("alice/model"))
    (hub.repos[REPO] / "results.csv").write_text("added by hand")
    newer = artifact_of("alice/model", scale=2)
    recorded = manifest(newer)
    del recorded.files["generation_config.json"]
    (newer / MANIFEST).write_text(recorded.model_dump_json())
    published(newer)
    assert {path.name for path in hub.repos[REPO].iterdir()} == {*recorded.files, MANIFEST, "README.md", "results.csv"}


@pytest.mark.parametrize("status", [402, 403])
def test_the_hubs_own_explanation_is_passed_on(hub, artifact_of, status):
    artifact = artifact_of("alice/model")
    hub.refusal = lambda path: (status, "Private storage limit reached") if "/commit/" in path else None
    with pytest.raises(ModelyardError, match="It says: Private storage limit reached"):
        published(artifact)


def test_an_upload_through_xet_that_breaks_is_tried_again_and_explained(hub, artifact_of, monkeypatch, waits):
    """Xet is the client's default. The stand-in refuses it a token, and so has no need of its storage server."""
    artifact = artifact_of("alice/model")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_XET_CACHE", str(hub.folder / "xet"))
    hub.refusal = lambda path: (400, "no token") if "xet-write-token" in path else None
    with pytest.raises(ModelyardError, match="Cannot reach 127"):
        published(artifact)
    assert (len(waits), list(hub.repos[REPO].iterdir())) == (6, [])
