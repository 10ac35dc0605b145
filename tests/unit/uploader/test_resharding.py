"""One large file becomes several shards, and an upload of it resumes. The sizes are scaled down to a tiny model's."""

import hashlib
import json

import pytest

from runner.artifacts.store import Artifact, Receipt
from runner.checkpoint.source import FolderSource
from runner.checkpoint.trained import read_trained
from runner.errors import ModelyardError
from runner.storage.location import Location
from runner.uploader import digests, resharding
from runner.uploader.reproducing import reproduces
from testbed import families, tiny
from tests.uploads import assert_same_bits, logits, manifest, stored, tensors


@pytest.fixture
def in_pieces(monkeypatch):
    def in_pieces():
        monkeypatch.setattr(resharding, "LARGEST_WHOLE_FILE", 100_000)
        monkeypatch.setattr(resharding, "SMALLEST_PIECE", 70_000)

    return in_pieces


@pytest.fixture
def interrupted(hub, tmp_path, in_pieces, monkeypatch):
    """Leaves half an artifact of the Hub's org/model, and returns the model's folder."""

    def interrupted(target):
        keep, kept = Artifact.keep, []

        def keep_until_half_way(artifact, name, receipt):
            keep(artifact, name, receipt)
            kept.append(name)
            if len(kept) == int(name.split("-")[3][:5]) // 2:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Artifact, "keep", keep_until_half_way)
            stored("org/model", target)
        hub.reads.clear()

    in_pieces()
    hub.repos["org/model"] = tiny.chat_model(tmp_path / "model", num_hidden_layers=12)
    return interrupted


def share_read(hub):
    size = (hub.repos["org/model"] / "model.safetensors").stat().st_size
    return sum(end - start for name, start, end in hub.reads if name == "model.safetensors") / size


@pytest.mark.parametrize(
    ("family", "mode"), [("llama", "none"), ("llama4", "nvfp4a16"), ("gpt_oss", "mxfp4"), ("gemma4", "fp8")]
)
def test_the_pieces_hold_the_same_model(tmp_path, in_pieces, family, mode):
    source = families.family_model(tmp_path / "source", family)
    whole = stored(source, tmp_path / "whole", mode)
    in_pieces()
    pieces = stored(source, tmp_path / "pieces", mode)
    files = {path.name for path in pieces.glob("*.safetensors")}
    assert len(files) > 5
    assert set(json.loads((pieces / "model.safetensors.index.json").read_text())["weight_map"].values()) == files
    assert_same_bits(tensors(pieces), tensors(whole))
    assert logits(pieces).equal(logits(whole))
    assert [reproduces(read_trained(FolderSource(source)), manifest(one)) for one in (whole, pieces)] == [True, True]


def test_half_of_a_file_is_not_read_again(interrupted, hub, tmp_path):
    interrupted(tmp_path / "out")
    resumed = manifest(stored("org/model", tmp_path / "out")).files
    assert 0.4 < share_read(hub) < 0.6
    assert resumed == manifest(stored("org/model", tmp_path / "at once")).files


def test_wrong_bytes_in_an_earlier_attempt_are_found_and_leave_nothing(interrupted, hub, tmp_path, monkeypatch):
    from runner.checkpoint.hub import HubSource

    read = HubSource.read

    def read_wrongly(source, name, start, length):
        data = bytearray(read(source, name, start, length))
        if start < 300_000 < start + length:
            data[(300_000 - start) & ~1] ^= 1
        return bytes(data)

    with monkeypatch.context() as patch:
        patch.setattr(HubSource, "read", read_wrongly)
        interrupted(tmp_path / "out")
    with pytest.raises(ModelyardError, match="does not match its hash"):
        stored("org/model", tmp_path / "out")
    assert Artifact(Location(uri=f"{tmp_path}/out/")).receipts() == {}
    assert (
        manifest(stored("org/model", tmp_path / "out")).files == manifest(stored("org/model", tmp_path / "right")).files
    )


def test_without_a_hash_to_carry_on_the_file_is_read_whole(interrupted, hub, tmp_path, monkeypatch):
    interrupted(tmp_path / "out")
    monkeypatch.setattr(digests, "_openssl", lambda: None)
    assert manifest(stored("org/model", tmp_path / "out"))
    assert share_read(hub) >= 1


def test_a_hash_is_carried_on_from_any_byte():
    data = bytes(range(256)) * 3
    for cut in (0, 1, 63, 64, 700):
        first = digests.ResumableSha256()
        first.update(data[:cut])
        second = digests.ResumableSha256(first.state)
        second.update(memoryview(data)[cut:])
        assert second.hexdigest() == hashlib.sha256(data).hexdigest()


def test_a_shard_that_another_route_left_is_not_kept(tiny_model, tmp_path):
    artifact, other = Artifact(Location(uri=f"{tmp_path}/out/")), (tiny_model / "model.safetensors").read_bytes()
    artifact.folder.create()
    artifact.folder.write("model.safetensors", [other])
    artifact.keep("model.safetensors", Receipt(size=len(other), sha256=hashlib.sha256(other).hexdigest()))
    written, afresh = (stored(tiny_model, tmp_path / name) / "model.safetensors" for name in ("out", "afresh"))
    assert written.read_bytes() == afresh.read_bytes()
