"""A folder is its bytes, whatever its path and its times say."""

import os
import shutil

import pytest

from runner.checkpoint.source import BucketSource, FolderSource, open_source
from runner.checkpoint.trained import read_trained
from runner.errors import SourceChanged
from runner.storage import hashes
from runner.storage.folder import open_folder
from testbed import tiny
from tests.uploads import save_over, stored


def digest(folder):
    return read_trained(FolderSource(folder)).digest


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Two models with equal sizes and times, as a container image or `rsync -t` can leave them."""
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)
    folders = [tiny.chat_model(tmp_path / name, seed=seed, shard_size="300kB") for seed, name in enumerate("ab")]
    for path in tmp_path.glob("[ab]/*"):
        os.utime(path, (1, 1))
    return folders


def test_other_bytes_are_another_source_and_the_same_bytes_are_not(models, tmp_path):
    one, other = models
    before = digest(one)
    assert before != digest(other)
    (one / "config.json").touch()
    (one / "optimizer.pt").write_text("x")
    assert before == digest(one) == digest(shutil.copytree(one, tmp_path / "copy", copy_function=shutil.copy))


def test_an_unchanged_folder_is_not_read_again_and_restored_times_do_not_hide_a_change(models, monkeypatch):
    one, other = models
    before, others = digest(one), digest(other)
    with monkeypatch.context() as patch:
        patch.delattr("runner.checkpoint.source.read_hash")
        assert digest(one) == before
    save_over(one, other)
    assert digest(one) == others


def test_a_file_that_was_just_written_is_not_trusted_to_keep_its_stamp(tmp_path):
    (tmp_path / "new").write_text("x")
    hashes.read_hash(tmp_path / "new")
    assert hashes.known_hash(hashes.Stamp.of(tmp_path / "new")) is None


def interrupt_the_reading(monkeypatch, kind, change):
    """Makes the change once, as soon as some weights have been read."""
    read, changes = kind.read, [change]

    def reading(source, name, start, length):
        data = read(source, name, start, length)
        if start > 0 and name.endswith(".safetensors") and changes:
            changes.pop()()
        return data

    monkeypatch.setattr(kind, "read", reading)


@pytest.mark.parametrize("change", ["saved over", "removed", "given a template"])
def test_a_folder_that_changes_during_an_upload_leaves_nothing(models, tmp_path, monkeypatch, change):
    one, other = models
    changes = {
        "saved over": lambda: save_over(one, other),
        "removed": lambda: shutil.rmtree(one),
        "given a template": lambda: (one / "chat_template.json").write_text("{}"),
    }
    interrupt_the_reading(monkeypatch, FolderSource, changes[change])
    with pytest.raises(SourceChanged):
        stored(one, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_log_that_is_written_beside_the_weights_is_no_change(models, tmp_path, monkeypatch):
    interrupt_the_reading(monkeypatch, FolderSource, lambda: (models[0] / "train.log").write_text("done"))
    assert (stored(models[0], tmp_path / "out") / "modelyard-manifest.json").exists()


def test_a_bucket_that_changes_during_an_upload_leaves_nothing(models, bucket, monkeypatch):
    source = open_folder(bucket.child("source"))
    source.create()

    def put(folder):
        for path in folder.iterdir():
            source.write(path.name, [path.read_bytes()])

    put(models[0])
    assert read_trained(open_source(source.uri, None, bucket)).shards
    interrupt_the_reading(monkeypatch, BucketSource, lambda: put(models[1]))
    with pytest.raises(SourceChanged):
        stored(source.uri, bucket.child("out"))
    assert open_folder(bucket.child("out")).files() == {}
