import json
import random
from pathlib import Path

import pytest
import torch

from load_tests.role_play import conversation
from runner.engine.loading import load
from runner.planning.services import upload_job
from tests.command import QUICK
from tests.references import sketch
from tests.uploads import assert_same_bits, manifest, tensors

pytestmark = pytest.mark.long
GPTQ = """
quant_stage:
  quant_modifiers:
    GPTQModifier:
      targets: [Linear]
      ignore: [lm_head]
      scheme: W4A16
"""


@pytest.fixture
def overrides(tiny_model, modelyard, write):
    chance = random.Random(0)
    path = write(modelyard.cwd / "chats.jsonl", "\n".join(json.dumps(conversation(chance, 64)) for _ in range(6)))
    write(modelyard.cwd / "gptq.yaml", GPTQ)
    return [f"model.repo={tiny_model}", f"quantization.calibration={{conversations:'{path}',samples:8,tokens:64}}"]


@pytest.mark.parametrize(
    ("mode", "library"),
    [
        (["quantization=w4a16_opt"], "auto-round"),
        pytest.param(
            ["quantization=w4a16_tuned", "quantization.iterations=4"], "auto-round", marks=pytest.mark.exhaustive
        ),
    ],
)
def test_each_attempt_has_its_own_folder_and_the_first_is_reused(modelyard, overrides, tiny_model, mode, library):
    first, second = (modelyard.json("upload", *mode, *overrides)["artifact"] for _ in range(2))
    folder = Path(first["uri"])
    assert (folder.name[:8], second["uri"], second["reused"]) == ("attempt-", first["uri"], True)
    assert [path.name for path in folder.parent.iterdir()] == [folder.name], "the conversations are not kept"
    assert library in manifest(folder).libraries
    with torch.inference_mode():
        ours, exact = (load(f, False, False)[0](torch.arange(300, 340)[None]).logits for f in (folder, tiny_model))
    assert 0.01 < (ours - exact).norm() / exact.norm() < 0.25


def test_a_recipe_file_runs_to_deployed(modelyard, overrides):
    record = modelyard.record("quantization=recipe", "quantization.file=gptq.yaml", *overrides, *QUICK)
    assert record["status"] == "deployed"
    assert Path(record["artifact"]["uri"], "recipe.yaml").read_text() == GPTQ
    assert [each["kept_because"] for each in modelyard.json("gc")["artifacts"]] == ["is used by tiny-chat_v1"]


@pytest.mark.parametrize(
    "mode",
    [
        ["quantization=recipe", "quantization.file=gptq.yaml"],
        pytest.param(["quantization=w4a16_opt"], marks=pytest.mark.exhaustive),
        pytest.param(["quantization=w4a16_tuned", "quantization.iterations=4"], marks=pytest.mark.exhaustive),
    ],
)
def test_a_calibrated_mode_gives_the_same_weights_each_time(modelyard, overrides, mode):
    settings = [*mode, *overrides, "quantization.calibration.samples=32"]
    first, second = (
        Path(modelyard.json("upload", *settings, f"storage.uri={modelyard.cwd / store}")["artifact"]["uri"])
        for store in ("one", "another")
    )
    assert first != second
    assert_same_bits(tensors(first), tensors(second))


def test_the_conversations_are_part_of_the_key_and_the_job_gets_a_gpu(hub, tiny_model, overrides, modelyard):
    hub.repos["org/tiny"] = tiny_model
    settings = ["quantization=w4a16_opt", *overrides, "model.repo=org/tiny", "cluster=nvidia", "reward=likelihood"]
    plan = sketch(*settings)
    assert upload_job(plan.model, plan.model.spec, plan.config, "r").gpus == 1
    path = modelyard.cwd / "chats.jsonl"
    path.write_text(path.read_text().replace("the", "a"))
    assert sketch(*settings).model.key != plan.model.key


@pytest.mark.parametrize(("mode", "message"), [("w4a16_opt", "your own conversations"), ("recipe", "names no file")])
def test_missing_inputs_are_asked_for(modelyard, tiny_model, mode, message):
    assert message in modelyard("upload", f"model.repo={tiny_model}", f"quantization={mode}", status=2).stderr
