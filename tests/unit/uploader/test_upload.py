import hashlib
import importlib
import json
import os
import shutil

import pytest
import torch
import xxhash

from runner.artifacts.manifest import MANIFEST
from runner.engine.loading import load
from runner.errors import ModelyardError
from testbed import tiny
from tests.uploads import assert_same_bits, by_llmcompressor, manifest, stored, tensors


def test_the_manifest_vouches_for_every_file(tiny_model, tmp_path):
    out = stored(tiny_model, tmp_path / "out")
    files = {path.name: path.read_bytes() for path in out.iterdir() if path.name != MANIFEST}
    expected = {name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()} for name, data in files.items()}
    weights = files["model.safetensors"]
    expected["model.safetensors"] = {"size": len(weights), "xxh3_128": xxhash.xxh3_128_hexdigest(weights)}
    assert json.loads((out / MANIFEST).read_text())["files"] == expected
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        assert files[name] == (tiny_model / name).read_bytes()


def test_none_is_a_copy(tmp_path):
    source = tiny.chat_model(tmp_path / "source", shard_size="200kB")
    out = stored(source, tmp_path / "out", "none")
    assert {name: (out / name).read_bytes() for name in manifest(out).files} == {
        path.name: path.read_bytes() for path in source.iterdir()
    }


def test_a_finished_artifact_is_not_written_again(tiny_model, tmp_path):
    out = stored(tiny_model, tmp_path / "out")
    times = {path: path.stat().st_mtime_ns for path in out.iterdir()}
    assert {path: path.stat().st_mtime_ns for path in stored(tiny_model, out).iterdir()} == times


@pytest.mark.parametrize("name", [MANIFEST, "model.safetensors"])
def test_a_damaged_artifact_does_not_exist_and_is_made_again(tiny_model, tmp_path, name):
    out = stored(tiny_model, tmp_path / "out")
    files = manifest(out).files
    os.truncate(out / name, 10)
    assert manifest(out) is None
    assert manifest(stored(tiny_model, out)).files == files


def test_an_artifact_of_a_newer_format_is_left_alone(tiny_model, tmp_path):
    out = stored(tiny_model, tmp_path / "out")
    newer = json.dumps(json.loads((out / MANIFEST).read_text()) | {"format_version": 99})
    (out / MANIFEST).write_text(newer)
    with pytest.raises(ModelyardError, match="newer Modelyard"):
        stored(tiny_model, out)
    assert (out / MANIFEST).read_text() == newer


def test_a_quantized_source_is_not_quantized_again(tiny_model, tmp_path):
    once = stored(tiny_model, tmp_path / "once")
    twice = manifest(stored(once, tmp_path / "twice")).files
    assert twice == {name: file for name, file in manifest(once).files.items() if name != "modelyard-errors.json"}


def test_the_hub_and_a_folder_give_the_same_artifact(hub, tiny_model, tmp_path):
    hub.repos["org/model"] = tiny_model
    found = manifest(stored("org/model", tmp_path / "hub"))
    assert found.files == manifest(stored(tiny_model, tmp_path / "folder")).files
    assert found.source.commit == hub.commit("org/model")


def test_an_unknown_family_goes_through_llmcompressor(tmp_path):
    source = tiny.chat_model(tmp_path / "source", "starcoder2")
    out = stored(source, tmp_path / "out")
    assert "llmcompressor" in manifest(out).libraries
    assert_same_bits(tensors(out), tensors(by_llmcompressor(source, tmp_path / "theirs")))
    assert (out / "tokenizer.json").read_bytes() == (source / "tokenizer.json").read_bytes()


@pytest.mark.parametrize(("mode", "recipe", "error"), [("fp8", {}, 0.06), ("w4a16", {"group_size": 64}, 0.2)])
def test_the_result_loads_and_is_near_the_source(tiny_model, tmp_path, mode, recipe, error):
    out = stored(tiny_model, tmp_path / "out", mode, **recipe)
    tokens = torch.arange(300, 340)[None]
    with torch.inference_mode():
        ours, exact = (load(folder, False, False)[0](tokens).logits for folder in (out, tiny_model))
    assert 0 < (ours - exact).norm() / exact.norm() < error


def test_code_in_a_repo_does_not_run(tmp_path):
    source = shutil.copytree(tiny.chat_model(tmp_path / "plain", "starcoder2"), tmp_path / "source")
    (source / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((source / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    (source / "config.json").write_text(json.dumps(config))
    out = stored(source, tmp_path / "out", "w4a16", group_size=64)
    load(out, False, False)
    assert not (tmp_path / "ran").exists()
    assert not (out / "custom.py").exists()


def test_auto_round_without_data_opens_no_connection_and_compiles_nothing(tmp_path, monkeypatch):
    importlib.import_module("runner.uploader.libraries")  # the libraries wrap some functions on import
    importlib.import_module("auto_round")
    source, attempts = tiny.chat_model(tmp_path / "source", "starcoder2"), []
    monkeypatch.setattr("socket.getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    monkeypatch.setattr("torch.compile", lambda work, **_: attempts.append(work) or work)
    assert "auto-round" in manifest(stored(source, tmp_path / "out", "w4a16", group_size=64)).libraries
    assert attempts == []
