import json

import pytest
import torch
from compressed_tensors import QuantizationConfig

from runner.checkpoint.source import FolderSource
from runner.engine.loading import load
from runner.errors import InputError
from testbed import tiny
from tests.uploads import (
    assert_same_bits,
    by_library,
    by_llmcompressor,
    edit_weights,
    manifest,
    stored,
    tensors,
)

RECIPES = [{"mode": "fp8"}, {"mode": "fp8_block"}, {"mode": "w4a16", "group_size": 64}]
RECIPES += [{"mode": mode} for mode in ("int8", "mxfp4", "nvfp4a16")]
LAYER = "model.layers.0.mlp.up_proj.weight"


def hard_cases(weights):
    """Every 16-bit pattern in two orders, rows of zeros and of tiny values, and a wide spread of sizes."""
    dtype = weights[LAYER].dtype
    patterns = torch.arange(-(2**15), 2**15, dtype=torch.int16)
    values = patterns.view(torch.float16 if dtype == torch.float16 else torch.bfloat16).to(dtype)
    values = values.nan_to_num(0, 0, 0)
    shuffled = values[torch.randperm(2**16, generator=torch.Generator().manual_seed(0))]
    names = [name for name in weights if name.endswith(("up_proj.weight", "gate_proj.weight"))]
    for name, part in zip(names, torch.cat([values, shuffled]).view(4, 256, 128), strict=True):
        weights[name] = part.clone()
    down = weights["model.layers.0.mlp.down_proj.weight"]
    down *= torch.logspace(-9, 0, 256).to(dtype)
    down[0], down[1], down[2] = 0, -0.0, torch.finfo(dtype).tiny


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize(("mode", "scheme"), [("fp8", "FP8_DYNAMIC"), ("fp8_block", "FP8_BLOCK"), ("int8", "W8A8")])
def test_equal_to_llmcompressor_bit_for_bit(tmp_path, dtype, mode, scheme):
    source = tiny.chat_model(tmp_path / "source", dtype=dtype)
    edit_weights(source, hard_cases)
    theirs = by_llmcompressor(source, tmp_path / "theirs", scheme)
    assert_same_bits(tensors(stored(source, tmp_path / "ours", mode)), tensors(theirs))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize(("mode", "scheme"), [("mxfp4", "MXFP4"), ("nvfp4a16", "NVFP4A16")])
def test_four_bit_floats_equal_llmcompressors_bit_for_bit(tmp_path, dtype, mode, scheme):
    def below_the_largest_power_of_two(weights):
        hard_cases(weights)
        weights["model.layers.0.self_attn.o_proj.weight"].zero_()
        weights["model.layers.1.self_attn.o_proj.weight"].mul_(1e-3)
        for weight in weights.values():
            weight.clamp_(-0.8 * torch.finfo(weight.dtype).max, 0.8 * torch.finfo(weight.dtype).max)

    source = tiny.chat_model(tmp_path / "source", dtype=dtype)
    edit_weights(source, below_the_largest_power_of_two)
    theirs = by_llmcompressor(source, tmp_path / "theirs", scheme)
    assert_same_bits(tensors(stored(source, tmp_path / "ours", mode)), tensors(theirs))


@pytest.mark.parametrize(("dtype", "size"), [("bfloat16", 128), ("float16", 64), ("float32", 32)])
def test_equal_to_auto_round_bit_for_bit(tmp_path, dtype, size):
    def within_a_float16_scale(weights):
        hard_cases(weights)
        for weight in weights.values():
            weight.clamp_(-60_000, 60_000)

    source = tiny.chat_model(tmp_path / "source", dtype=dtype)
    edit_weights(source, within_a_float16_scale)
    theirs = by_library(source, tmp_path / "theirs", "w4a16", group_size=size)
    assert_same_bits(tensors(stored(source, tmp_path / "ours", "w4a16", group_size=size)), theirs)


def test_blocks_need_not_divide_a_layer(tmp_path):
    source = tiny.chat_model(tmp_path / "source", hidden_size=192, intermediate_size=320)
    theirs = by_llmcompressor(source, tmp_path / "theirs", "FP8_BLOCK")
    assert_same_bits(tensors(stored(source, tmp_path / "ours", "fp8_block")), tensors(theirs))


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_tensors_error_is_measured(tiny_model, tmp_path, recipe):
    out = stored(tiny_model, tmp_path / "out", **recipe)
    served, exact = load(out, False, False)[0].state_dict(), tensors(tiny_model)
    errors = json.loads((out / "modelyard-errors.json").read_text())
    expected = {name: float((served[name] - exact[name]).norm() / exact[name].float().norm()) for name in errors}
    assert len(errors) == 14
    tolerance = 4e-4 if recipe["mode"] == "nvfp4a16" else 2e-4  # transformers rounds those weights to bfloat16
    assert errors == pytest.approx(expected, abs=tolerance)
    assert manifest(out).weight_error.worst == max(errors.values())


@pytest.mark.long
@pytest.mark.parametrize(
    ("mode", "scheme"),
    [
        ("fp8", "FP8_DYNAMIC"),
        *(
            pytest.param(*case, marks=pytest.mark.exhaustive)
            for case in [("int8", "W8A8"), ("mxfp4", "MXFP4"), ("nvfp4a16", "NVFP4A16")]
        ),
    ],
)
def test_a_real_model_is_equal_to_llmcompressor(smollm, tmp_path, mode, scheme):
    ours, theirs = stored(smollm, tmp_path / "ours", mode), by_llmcompressor(smollm, tmp_path / "theirs", scheme)
    assert_same_bits(tensors(ours), tensors(theirs))
    ours, theirs = (json.loads((f / "config.json").read_text())["quantization_config"] for f in (ours, theirs))
    assert ("scale_dtype" in json.dumps(ours)) == ("fp4" in mode)
    ours, theirs = (QuantizationConfig(**config).config_groups["group_0"] for config in (ours, theirs))
    for part in ("weights", "input_activations"):
        calibration = {"observer", "zp_dtype"}  # a symmetric scheme is loaded without these
        ours_, theirs_ = (each.model_dump(include={part}, exclude={part: calibration}) for each in (ours, theirs))
        assert ours_ == theirs_


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_size_of_blocks_and_shards_changes_nothing(tiny_model, tmp_path, monkeypatch, recipe):
    whole = tensors(stored(tiny_model, tmp_path / "whole", **recipe))
    monkeypatch.setattr(FolderSource, "read_size", 1000)
    sharded = tiny.chat_model(tmp_path / "source", shard_size="1kB")
    assert_same_bits(tensors(stored(sharded, tmp_path / "pieces", **recipe)), whole)


@pytest.mark.parametrize("bad", [float("nan"), -float("nan"), float("inf"), -float("inf")])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", [LAYER, "model.embed_tokens.weight"])
def test_a_weight_that_is_not_finite_is_refused_by_name(tmp_path, bad, dtype, name):
    source = tiny.chat_model(tmp_path / "source", dtype=dtype)
    edit_weights(source, lambda weights: weights[name][3, 5].fill_(bad))
    for recipe in [*RECIPES, {"mode": "none"}]:
        with pytest.raises(InputError, match=name):
            stored(source, tmp_path / "out", **recipe)
        assert not (tmp_path / "out").exists()
