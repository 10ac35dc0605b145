import json
import re
from itertools import product

import pytest
import torch
from safetensors.torch import save_file

from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.families import KNOWN_TO_TRANSFORMERS_AS, family_of
from runner.checkpoint.source import FolderSource
from runner.errors import InputError
from runner.uploader.families import find_layers
from testbed import families, tiny
from tests.references import sketch
from tests.uploads import assert_same_bits, by_library, edit_config, edit_weights, logits, manifest, stored, tensors

RECIPES = {"fp8": {}, "w4a16": {"group_size": 128}, "fp8_block": {}, "int8": {}, "mxfp4": {}, "nvfp4a16": {}}
LARGEST_ERROR = {"fp8": 0.1, "fp8_block": 0.12, "int8": 0.05, "w4a16": 0.35, "mxfp4": 0.45, "nvfp4a16": 0.45}
"""This is relative to the logits' norm. Weights that are misread are off by more than 1."""
MIXTRAL = {".gate_proj.": ".w1.", ".down_proj.": ".w2.", ".up_proj.": ".w3."}
AUTO_ROUND_SKIPS = {
    "glm4_moe_lite": "layers.0.mlp.",
    "glm_moe_dsa": "layers.0.mlp.|indexer",
    "llama4_text": ".experts.",
}
CASES = [
    pytest.param(family, mode, marks=() if mode == "fp8" or family in ("llama", "mixtral") else pytest.mark.exhaustive)
    for family in families.FAMILIES
    for mode in RECIPES
    if family != "gpt_oss" and mode not in family_of({"model_type": family}).refused_formats
]


@pytest.mark.parametrize(("family", "mode"), CASES)
def test_the_librarys_tensors_and_transformers_runs_them(tmp_path, family, mode):
    source = families.family_model(tmp_path / "source", family)
    folder = stored(source, tmp_path / "ours", mode, **RECIPES[mode])
    assert "numba" in manifest(folder).libraries, "it did not stream"
    exact, ours = logits(source), tensors(folder)
    assert 0 < (logits(folder) - exact).norm() / exact.norm() < LARGEST_ERROR[mode]
    kept = re.compile(r"\.gate\.|router|expert_gate|embed|lm_head|vision|visual|projector|indexer\.(wk|weights)")
    assert not [name for name in ours if name.endswith("weight_scale") and kept.search(name)]
    edit_config(source, model_type=KNOWN_TO_TRANSFORMERS_AS.get(family, family))
    theirs = by_library(source, tmp_path / "theirs", mode, **RECIPES[mode])
    if family in ("mixtral", "minimax_m2"):  # the libraries rename its experts; vLLM reads the source's names
        theirs = {re.sub(r"\.(gate|down|up)_proj\.", lambda m: MIXTRAL[m[0]], n): t for n, t in theirs.items()}
    if mode == "w4a16" and (skipped := AUTO_ROUND_SKIPS.get(family)):
        ours, theirs = (
            {name: t for name, t in side.items() if not re.search(skipped, name)} for side in (ours, theirs)
        )
    assert_same_bits(ours, theirs)


def test_gpt_oss_gets_the_librarys_codes_in_its_publishers_layout(tmp_path):
    source = families.family_model(tmp_path / "source", "gpt_oss")
    edit_weights(source, lambda weights: [t.normal_(0, 0.05) for name, t in weights.items() if name.endswith("_bias")])
    folder = stored(source, tmp_path / "ours", "mxfp4")
    ours, theirs = tensors(folder), by_library(source, tmp_path / "theirs", "mxfp4")
    for layer, expert in product(range(2), range(4)):
        prefix = f"model.layers.{layer}.mlp.experts"
        for part, fused, rows in [
            ("gate", "gate_up", slice(0, None, 2)),
            ("up", "gate_up", slice(1, None, 2)),
            ("down", "down", slice(None)),
        ]:
            for own, named in (("blocks", "packed"), ("scales", "scale")):
                codes = ours[f"{prefix}.{fused}_proj_{own}"][expert, rows].flatten(1)
                assert torch.equal(codes, theirs[f"{prefix}.{expert}.{part}_proj.weight_{named}"])
    exact = logits(source)
    assert 0 < (logits(folder) - exact).norm() / exact.norm() < 0.2
    again = sketch(f"model.repo={folder}", "reward=likelihood", "quantization=mxfp4").model
    assert (again.spec.recipe.mode, again.parameters) == ("none", sum(t.numel() for t in tensors(source).values()))


@pytest.mark.parametrize("mode", RECIPES)
@pytest.mark.parametrize("transposed", [False, True])
def test_fused_experts_give_what_separate_ones_do(tmp_path, transposed, mode):
    separate, fused = (families.family_model(tmp_path / name, "qwen3_moe") for name in ("separate", "fused"))
    weights = families.build("qwen3_moe").bfloat16().state_dict()
    assert weights["model.layers.0.mlp.experts.gate_up_proj"].shape == (4, 256, 128)
    weights = {name: (t.mT if transposed and t.dim() == 3 else t).contiguous() for name, t in weights.items()}
    save_file(weights, fused / "model.safetensors")
    ours, expected = (stored(f, tmp_path / f"{f.name}-out", mode, **RECIPES[mode]) for f in (fused, separate))
    assert_same_bits(tensors(ours), tensors(expected))
    if transposed:
        with pytest.raises(InputError, match="transposed, which no engine loads"):
            sketch(f"model.repo={fused}", "reward=likelihood", "quantization=none")


def test_one_unknown_matrix_makes_the_model_unknown(tmp_path):
    source = tiny.chat_model(tmp_path / "source")
    edit_weights(source, lambda weights: weights.update({"model.layers.0.mixer.weight": torch.ones(8, 8)}))
    assert find_layers(Checkpoint.read(FolderSource(source))) is None


def test_layers_that_vllm_fuses_are_left_alone_together(tmp_path):
    source = tiny.chat_model(tmp_path / "source", head_dim=16, num_attention_heads=8, num_key_value_heads=1)
    out = stored(source, tmp_path / "out", "w4a16", group_size=128)
    ignored = json.loads((out / "config.json").read_text())["quantization_config"]["ignore"]
    assert {name.rpartition(".")[2] for name in ignored} == {"lm_head", "q_proj", "k_proj", "v_proj"}
    assert logits(out).isfinite().all()


def test_gates_that_are_narrower_than_a_block_are_left_alone(tmp_path):
    out = stored(families.family_model(tmp_path / "source", "qwen3_5"), tmp_path / "out", "fp8_block")
    scaled = {name.split(".")[-2] for name in tensors(out) if "linear_attn" in name and name.endswith("_scale")}
    assert scaled == {"in_proj_qkv", "in_proj_z", "out_proj"}
    exact = logits(tmp_path / "source")
    assert (logits(out) - exact).norm() / exact.norm() < 0.1


def test_experts_with_biases_are_refused_by_the_plan_and_by_the_uploader(tmp_path):
    source = tiny.chat_model(tmp_path / "source", "gpt_oss", num_local_experts=4, num_experts_per_tok=2, head_dim=32)
    with pytest.raises(InputError, match="have biases"):
        sketch(f"model.repo={source}", "reward=likelihood")
    with pytest.raises(InputError, match="have biases"):
        stored(source, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert sketch(f"model.repo={source}", "reward=likelihood", "quantization=none").model.format is None


def test_a_head_that_has_another_name_in_its_file_stays_unquantized(tmp_path):
    source = tiny.chat_model(tmp_path / "source", "gpt_neox")
    exact = logits(source)
    assert 0 < (logits(stored(source, tmp_path / "out")) - exact).norm() / exact.norm() < 0.1


def test_experts_in_a_quantizers_own_layout_only_have_to_be_whole(tmp_path):
    source = stored(families.family_model(tmp_path / "plain", "qwen3_moe"), tmp_path / "source")
    edit_weights(source, lambda w: w.update({re.sub(r"(experts\.\d+\.)", r"\1own_", n): w.pop(n) for n in list(w)}))
    assert "a way of its own" in manifest(stored(source, tmp_path / "out", "none")).notes[0]
    edit_weights(source, lambda w: [w.pop(name) for name in list(w) if ".1.mlp.experts.3.own_up" in name])
    with pytest.raises(InputError, match="is not a whole"):
        stored(source, tmp_path / "refused", "none")


def test_groups_that_do_not_divide_a_layer_are_refused_by_the_uploader_too(tmp_path):
    source = tiny.chat_model(tmp_path / "source", intermediate_size=160)
    with pytest.raises(InputError, match=r"do not divide the width of .*down_proj"):
        stored(source, tmp_path / "out", "w4a16", group_size=128)
