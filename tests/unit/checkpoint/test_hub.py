"""A Hub that is slow, or that may not be asked."""

import shutil
import time

import pytest
from huggingface_hub import HfApi, constants, snapshot_download

from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.hub import HubSource, ask_hub
from runner.checkpoint.source import read_whole
from runner.errors import ModelyardError

REPO = "org/tiny"


@pytest.fixture(autouse=True)
def repo(hub, tiny_model, tmp_path, monkeypatch):
    hub.repos[REPO] = tiny_model
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))


@pytest.mark.long
@pytest.mark.parametrize("call", [HfApi.model_info, HfApi.list_repo_files])
def test_a_call_that_meets_silence_is_tried_again(hub, monkeypatch, call):
    def stall_once(path):
        asked.append(path)
        time.sleep(30 if len(asked) == 1 else 0)

    asked, hub.refusal = [], stall_once
    monkeypatch.setattr("runner.checkpoint.hub._SECONDS_OF_SILENCE", 2)
    assert ask_hub(lambda: call(HfApi(), REPO), REPO)
    assert len(asked) == 2


@pytest.mark.parametrize(("pinned", "copied"), [(False, False), (True, False), (False, True)])
def test_a_cached_commit_is_the_same_source_offline(hub, monkeypatch, tmp_path, pinned, copied):
    online = Checkpoint.read(HubSource(REPO, None))
    snapshot_download(REPO)
    if copied:
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(shutil.copytree(tmp_path / "cache", tmp_path / "copy")))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.refusal = lambda path: pytest.fail("the Hub was asked")
    offline = Checkpoint.read(HubSource(REPO, hub.commit(REPO) if pinned else None))
    assert (offline.source.commit, offline.digest) == (hub.commit(REPO), online.digest)


def test_a_file_that_was_not_downloaded_is_not_left_out_offline(monkeypatch):
    snapshot_download(REPO, ignore_patterns="chat_template.jinja")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelyardError, match="jinja of org/tiny is not in the Hub's cache"):
        Checkpoint.read(HubSource(REPO, None)).companion("chat_template.jinja")


def test_a_small_file_is_downloaded_once_and_a_wrong_copy_is_never_used(hub, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("MODELYARD_CACHE", str(tmp_path / "own"))
    source, text, asked = HubSource(REPO, None), (tiny_model / "config.json").read_bytes(), []
    hub.refusal = asked.append
    assert read_whole(source, "config.json") == text
    asked.clear()
    assert (read_whole(source, "config.json"), asked) == (text, [])
    (kept,) = (tmp_path / "own").iterdir()
    kept.write_bytes(text.replace(b"llama", b"gemma"))
    assert read_whole(source, "config.json") == text


def test_a_small_file_that_arrives_damaged_is_not_blamed_on_the_repo(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("MODELYARD_CACHE", str(tmp_path / "own"))
    hub.fault = lambda name, start: "corrupt"
    with pytest.raises(ModelyardError, match=r"org/tiny/config\.json does not match its hash"):
        read_whole(HubSource(REPO, None), "config.json")
