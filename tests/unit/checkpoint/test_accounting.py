import json
import shutil

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from runner.checkpoint import empty_model, plain_families
from runner.checkpoint.auto_tokenizer import tokenizer_from_files
from runner.checkpoint.families import FAMILIES
from runner.checkpoint.plain_families import needed_shapes, tied_pair
from runner.checkpoint.source import FolderSource
from runner.checkpoint.tokenizer_class import PASS_OVER_THE_CLASS
from runner.checkpoint.trained import read_trained
from runner.errors import InputError
from testbed import families, tiny
from tests.uploads import assert_same_bits, edit_config, edit_weights, logits, manifest, stored, tensors

NOT_STREAMED = "starcoder2"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")

    def saved(family):
        if not (folder / family).exists():
            build = tiny.chat_model if family == NOT_STREAMED else families.family_model
            build(folder / family, family)
        return folder / family

    return saved


@pytest.fixture
def model(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def rename_all(folder, new_name):
    edit_weights(folder, lambda weights: weights.update({new_name(name): weights.pop(name) for name in list(weights)}))


def test_every_family_has_a_tiny_model():
    assert sorted(name for family in FAMILIES for name in family.model_types.split()) == sorted(families.FAMILIES)


@pytest.mark.parametrize("family", families.FAMILIES)
def test_the_table_lists_what_transformers_needs(original, family):
    """That holds too when a setting is left to its default."""
    config = json.loads((original(family) / "config.json").read_text())
    found = {name: tuple(tensor.shape) for name, tensor in tensors(original(family)).items()}
    assert plain_families.audit(config, found) == empty_model.audit(config, found)
    text = config.get("text_config", config)
    for changed, value in [
        ("tie_word_embeddings", None),
        ("head_dim", None),
        ("attention_bias", True),
        ("layer_types", None),
    ]:
        for section in (config, text):
            section.pop(changed, None) if value is None else section.update(
                {changed: value} if changed in section else {}
            )
        nesting = next(name for name in found if name.endswith("embed_tokens.weight")).removesuffix(
            "embed_tokens.weight"
        )
        towers = {name: shape for name, shape in found.items() if plain_families.TOWER.match(name)}
        audit = empty_model.audit(config, needed_shapes(config, nesting=nesting) | towers)
        assert (changed, audit.described(), audit.tied) == (changed, "", tied_pair(config, nesting))


def test_the_table_lists_what_transformers_needs_for_published_configs(test_data):
    for path in test_data.glob("models/*/config.json"):
        config = json.loads(path.read_text())
        needed = needed_shapes(
            config,
            "fused" if "moe" in config["model_type"] else None,
            "model.language_model." if "vision_config" in config else "model.",
        )
        audit = empty_model.audit(config, needed)
        audit.missing = [name for name in audit.missing if not plain_families.TOWER.match(name)]
        assert (path.parent.name, audit.described()) == (path.parent.name, "")


@pytest.mark.parametrize("family", families.FAMILIES)
def test_the_table_knows_where_llamas_tokenizer_class_garbles(tiny_model, family):
    files = {
        "tokenizer.json": (tiny_model / "tokenizer.json").read_bytes(),
        "config.json": json.dumps({"model_type": family}).encode(),
    }
    tokenizer = tokenizer_from_files(files | {"tokenizer_config.json": b'{"tokenizer_class": "LlamaTokenizerFast"}'})
    decoded = tokenizer.decode(tokenizer.encode("hello my friend", add_special_tokens=False))
    assert (decoded.strip() == "hello my friend") == (family in PASS_OVER_THE_CLASS)


@pytest.mark.long
@settings(max_examples=150)
@given(
    family=st.sampled_from([*families.FAMILIES, NOT_STREAMED]),
    harm=st.sampled_from(["drop", "rename", "renumber", "wrap", "shorten", "transpose", "flatten", "copy"]),
    mode=st.sampled_from(["none", "fp8"]),
    chance=st.randoms(use_true_random=True),
)
def test_a_harmed_tensor_gives_the_right_model_or_a_refusal_that_names_it(
    original, tmp_path_factory, family, harm, mode, chance
):
    folder = tmp_path_factory.mktemp("harmed")
    source = shutil.copytree(original(family), folder / "source")
    weights = tensors(source)
    name = chance.choice(sorted(weights))
    tensor = weights[name]
    new_name, new_tensor = {
        "drop": (None, None),
        "rename": (f"{name}_old", tensor),
        "renumber": (name.replace(".0.", ".7.").replace(".1.", ".7."), tensor),
        "wrap": (f"module._orig_mod.{name}", tensor),
        "shorten": (name, tensor[1:]),
        "transpose": (name, tensor.mT if tensor.dim() > 1 and tensor.mT.shape != tensor.shape else tensor[None]),
        "flatten": (name, tensor.flatten()),
        "copy": (f"ema.{name}", tensor.clone()),
    }[harm]

    def change(weights):
        if harm != "copy":
            del weights[name]
        if new_name:
            weights[new_name] = new_tensor.contiguous()

    edit_weights(source, change)
    try:
        result = stored(source, folder / "result", mode)
    except InputError as error:
        assert harm != "wrap"
        assert name in error.cause or new_name in error.cause
        assert not (folder / "result").exists()
    else:
        assert torch.equal(logits(result), logits(stored(original(family), folder / "expected", mode)))
    shutil.rmtree(folder)


@pytest.mark.parametrize("family", ["llama", NOT_STREAMED])
@pytest.mark.parametrize("mode", ["none", "fp8"])
def test_a_compiled_models_prefix_is_dropped_with_a_note(original, tmp_path, family, mode):
    source = shutil.copytree(original(family), tmp_path / "source")
    rename_all(source, lambda name: f"_orig_mod.{name}")
    ours = stored(source, tmp_path / "ours", mode)
    assert_same_bits(tensors(ours), tensors(stored(original(family), tmp_path / "plain", mode)))
    assert "_orig_mod." in manifest(ours).notes[0]


@pytest.mark.parametrize(
    "new_name",
    [
        lambda name: f"module.{name}",
        lambda name: name.replace(".mlp.", "._checkpoint_wrapped_module.mlp."),
        lambda name: f"base_model.model.{name}".replace("q_proj.", "q_proj.base_layer."),
        lambda name: name.removeprefix("model."),
    ],
)
def test_other_wrappers_names_are_dropped_in_the_index_too(tmp_path, new_name):
    trained = AutoModelForCausalLM.from_config(tiny.config("llama"))
    state = trained.state_dict()
    trained.save_pretrained(
        tmp_path / "source", state_dict={new_name(name): state[name] for name in state}, max_shard_size="300kB"
    )
    out = stored(tmp_path / "source", tmp_path / "out", "none")
    assert_same_bits(tensors(out), state)
    assert json.loads((out / "model.safetensors.index.json").read_text())["weight_map"].keys() == state.keys()


def test_a_tensor_that_is_there_under_two_names_is_refused(model):
    edit_weights(model, lambda weights: weights.update({"module.lm_head.weight": weights["lm_head.weight"] + 1}))
    with pytest.raises(InputError, match=r"holds lm_head\.weight twice"):
        read_trained(FolderSource(model))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"num_hidden_layers": 1}, r"no place for model\.layers\.1\."),
        ({"num_hidden_layers": 3}, r"lacks model\.layers\.2\."),
        ({"vocab_size": 700}, r"embed_tokens\.weight is \[640, 128\], not \[700, 128\]"),
        ({"hidden_size": "wide"}, "cannot build"),
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "none of its weights is"),
    ],
)
def test_a_config_that_does_not_belong_to_the_weights_is_refused(model, setting, message):
    edit_config(model, **setting)
    with pytest.raises(InputError, match=message):
        read_trained(FolderSource(model))


def test_what_transformers_computes_or_passes_over_is_no_fault(tmp_path):
    source = families.family_model(tmp_path / "source", "deepseek_v3")
    edit_config(source, num_nextn_predict_layers=1)
    extra = {
        "model.layers.2.eh_proj.weight": torch.ones(128, 256),
        "model.layers.0.self_attn.rotary_emb.inv_freq": torch.ones(16),
    }
    edit_weights(source, lambda weights: weights.update(extra))
    assert extra.keys() < tensors(stored(source, tmp_path / "out", "none")).keys()


def test_an_architecture_that_transformers_does_not_know_is_stored_with_a_note(model, tmp_path):
    edit_config(model, model_type="next_year")
    (note,) = manifest(stored(model, tmp_path / "out", "none")).notes
    assert "were not checked" in note


@pytest.mark.parametrize("mode", ["fp8", "w4a16"])
def test_a_quantized_source_is_accounted_for_too(tiny_model, tmp_path, mode):
    source = stored(tiny_model, tmp_path / "source", mode, **({"group_size": 128} if mode == "w4a16" else {}))
    assert read_trained(FolderSource(source)).notes == ()
    edit_weights(source, lambda weights: weights.pop("model.layers.1.mlp.up_proj.weight_scale"))
    with pytest.raises(InputError, match=r"no scale for model\.layers\.1\.mlp\.up_proj"):
        read_trained(FolderSource(source))
    edit_config(source, quantization_config=None)
    with pytest.raises(InputError, match=r"down_proj"):
        read_trained(FolderSource(source))


@pytest.mark.parametrize("rows", [slice(0), slice(None), slice(130, 131)], ids=["no row", "all rows", "one row"])
def test_the_stored_config_ties_the_head_only_if_it_equals_the_embedding(original, tmp_path, rows):
    source = shutil.copytree(original("llama"), tmp_path / "source")
    head = tensors(source)["model.embed_tokens.weight"].clone()
    head[rows] += 1
    edit_weights(source, lambda weights: weights.update({"lm_head.weight": head}))
    assert read_trained(FolderSource(source)).digest == read_trained(FolderSource(source), in_full=True).digest
    for mode in ("none", "fp8"):
        config = json.loads((stored(source, tmp_path / mode, mode) / "config.json").read_text())
        assert config["tie_word_embeddings"] == (rows == slice(0))


def test_a_tied_tensor_that_was_saved_as_the_head_is_stored_as_the_embedding(original, tmp_path):
    source = shutil.copytree(original("llama"), tmp_path / "source")
    rename_all(source, lambda name: name.replace("model.embed_tokens", "lm_head"))
    assert_same_bits(tensors(stored(source, tmp_path / "out", "none")), tensors(original("llama")))


def test_a_few_trained_rows_of_a_tied_head_make_another_artifact_than_release_0_1s(original, tmp_path, monkeypatch):
    monkeypatch.setattr("runner.checkpoint.ties._SAMPLE", 8)
    source = shutil.copytree(original("llama"), tmp_path / "source")
    head = tensors(source)["model.embed_tokens.weight"].clone()
    head[130] += 1
    edit_weights(source, lambda weights: weights.update({"lm_head.weight": head}))
    assert read_trained(FolderSource(source)).corrections == ("untied",)


def test_a_tokenizers_own_code_excuses_no_missing_tensor(model):
    edit_config(model, auto_map={"AutoTokenizer": ["own.Tokenizer", None]})
    edit_weights(model, lambda weights: weights.pop("model.layers.0.mlp.up_proj.weight"))
    with pytest.raises(InputError, match="up_proj"):
        read_trained(FolderSource(model), trust_remote_code=True)


def test_weights_that_the_config_names_in_another_file_are_refused(model):
    edit_config(model, transformers_weights="ema.safetensors")
    with pytest.raises(InputError, match=r"names ema\.safetensors"):
        read_trained(FolderSource(model))
