import hashlib
import json

import pytest

from runner.artifacts.manifest import MANIFEST
from runner.artifacts.store import Artifact
from runner.artifacts.verifying import damaged_files
from runner.storage import hashes
from runner.storage.location import Location
from tests.uploads import flip_a_bit, stored

WEIGHTS = "model.safetensors"


def as_release_0_2_wrote_it(artifact):
    manifest = json.loads(artifact.read(MANIFEST)) | {"format_version": 1}
    weights = artifact.read(WEIGHTS)
    manifest["files"][WEIGHTS] = {"size": len(weights), "sha256": hashlib.sha256(weights).hexdigest()}
    artifact.folder.write(MANIFEST, [json.dumps(manifest).encode()])


@pytest.fixture(params=["folder", "bucket"])
def artifact(request, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)
    location = request.getfixturevalue("bucket") if request.param == "bucket" else Location(uri=f"{tmp_path}/out/")
    return Artifact(stored(tiny_model, location))


@pytest.mark.parametrize("reading", ["changed", "unverified", "all"])
def test_a_file_that_was_written_over_is_found(artifact, reading):
    assert damaged_files(artifact, artifact.manifest(), reading) == []
    flip_a_bit(artifact)
    assert damaged_files(artifact, artifact.manifest(), reading) == [WEIGHTS]
    artifact.folder.remove("config.json")
    assert damaged_files(artifact, artifact.recorded(), reading) == ["config.json", WEIGHTS]


def test_weights_with_a_sha256_are_checked_by_it_whatever_else_is_remembered_of_them(artifact):
    assert damaged_files(artifact, artifact.manifest()) == []
    as_release_0_2_wrote_it(artifact)
    assert damaged_files(artifact, artifact.manifest(), "changed") == []
    flip_a_bit(artifact)
    assert damaged_files(artifact, artifact.manifest()) == [WEIGHTS]


def test_a_manifest_that_lacks_a_files_hash_vouches_for_nothing(artifact):
    manifest = json.loads(artifact.read(MANIFEST))
    del manifest["files"][WEIGHTS]["xxh3_128"]
    artifact.folder.write(MANIFEST, [json.dumps(manifest).encode()])
    assert artifact.manifest() is None


def test_what_has_not_changed_is_read_only_on_request_and_the_finding_is_kept(artifact, monkeypatch):
    """The bytes rot under the store, which gives no sign of it."""
    manifest, rotten = artifact.manifest(), hashlib.sha256(b"rot")
    assert damaged_files(artifact, manifest) == []
    with monkeypatch.context() as patch:
        patch.setattr("hashlib.file_digest", lambda *_: rotten)
        patch.setattr("runner.artifacts.verifying._pieces", lambda *_: [b"rot"])
        assert damaged_files(artifact, manifest) == []
        assert WEIGHTS in damaged_files(artifact, manifest, "all")
    assert WEIGHTS in damaged_files(artifact, manifest, "changed")


def test_a_buckets_artifact_of_release_1_is_read_once(tiny_model, bucket):
    artifact = Artifact(stored(tiny_model, bucket))
    artifact.folder.remove(".hashes")
    flip_a_bit(artifact)
    assert [
        damaged_files(artifact, artifact.manifest(), reading) for reading in ("changed", "unverified", "changed")
    ] == [[], [WEIGHTS], [WEIGHTS]]
