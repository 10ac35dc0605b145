"""Whatever PEFT saves is served as it was trained, or refused."""

import json
import shutil
from pathlib import Path

import peft
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from runner.checkpoint.source import FolderSource
from runner.checkpoint.trained import read_trained
from runner.errors import InputError
from runner.uploader.upload import upload
from testbed import families, tiny
from tests.adapters import train
from tests.references import sketch
from tests.uploads import edit_config, edit_weights, logits, manifest, stored, tensors

WEIGHTS = "adapter_model.safetensors"
FAMILIES = {
    **{name: families.TEXT[name] for name in ("llama", "qwen2", "qwen3", "qwen3_moe", "mixtral", "gemma3_text", "phi")},
    "starcoder2": {},
}
ATTENTION = ["q_proj", "v_proj"]
TARGETS = [ATTENTION, "all-linear", r".*\.1\..*[qk]_proj", [*ATTENTION, "embed_tokens"], [*ATTENTION, "lm_head"]]
EXTRAS = [
    {},
    {"use_dora": True},
    {"use_rslora": True, "rank_pattern": {"q_proj": 4}, "alpha_pattern": {"q_proj": 3}},
    {"modules_to_save": ["embed_tokens", "lm_head"]},
    {"modules_to_save": ["embed_tokens", "lm_head"], "ensure_weight_tying": True},
    {"modules_to_save": ["embed_tokens"]},
    {"modules_to_save": ["lm_head", "input_layernorm"]},
    {"trainable_token_indices": [301, 320]},
    {"bias": "all"},
    {"exclude_modules": ["layers.0.self_attn.q_proj"]},
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")

    def saved(family="llama", tied=False):
        path = folder / f"{family}-{tied}"
        if not path.exists():
            torch.manual_seed(0)
            config = tiny.config(family, **FAMILIES[family] | {"tie_word_embeddings": tied})
            tiny.save(AutoModelForCausalLM.from_config(config), path, "float32", shard_size="1MB")
        return path

    return saved


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    assert (ours - theirs).norm() / theirs.norm() < 1e-4


@pytest.mark.long
@settings(max_examples=150)
@given(
    family=st.sampled_from(list(FAMILIES)),
    tied=st.booleans(),
    targets=st.sampled_from(TARGETS),
    extra=st.sampled_from(EXTRAS),
    tokens=st.sampled_from([None, None, 648, 632]),
)
def test_the_artifacts_logits_are_those_of_pefts_merge(base, tmp_path_factory, family, tied, targets, extra, tokens):
    folder, of_the_vocabulary = tmp_path_factory.mktemp("trained"), {"embed_tokens", "lm_head"}.intersection(targets)
    if extra.keys() & {"modules_to_save", "trainable_token_indices"} and of_the_vocabulary:
        targets, of_the_vocabulary = ATTENTION, set()  # PEFT does not train one layer in two ways
    if extra.get("use_dora") and targets == "all-linear" and family in ("mixtral", "qwen3_moe"):
        extra = {}  # nor does it have DoRA for experts
    live, merged = train(base(family, tied), folder / "adapter", tokens, target_modules=targets, **extra)
    try:
        ours = logits(stored(folder / "adapter", folder / "out", "none", base=base(family, tied)))
    except InputError as error:
        # After a resize PEFT saves only the layers that it has adapted, so the others' new rows are lost.
        assert (bool(tokens), bool(of_the_vocabulary)) == (True, True), error.cause
        assert "embed_tokens" in error.cause or "lm_head" in error.cause
        assert not tied or family == "phi"  # whose head has a bias
    else:
        assert_close(ours, live)
        if not (tied and of_the_vocabulary):  # there PEFT's merge adds one layer's change to both
            assert_close(ours, merged)
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("tokens", "extra", "stays_tied"),
    [
        (None, {"use_dora": True}, True),
        (648, {}, True),
        (648, {"modules_to_save": ["embed_tokens", "lm_head"]}, False),
        (None, {"modules_to_save": ["embed_tokens", "lm_head"], "ensure_weight_tying": True}, True),
        (None, {"target_modules": ["lm_head"]}, False),
    ],
)
def test_these_are_streamed_and_verified_from_the_hub(base, hub, tmp_path, monkeypatch, tokens, extra, stays_tied):
    monkeypatch.setattr("runner.checkpoint.hub.HubSource.read_size", 50_000)
    hub.repos |= {"org/base": base(tied=True), "org/adapter": tmp_path / "adapter"}
    live, _ = train(base(tied=True), tmp_path / "adapter", tokens, **{"target_modules": ATTENTION, **extra})
    out = stored("org/adapter", tmp_path / "out", "none", base="org/base")
    assert_close(logits(out), live)
    assert "peft" not in manifest(out).libraries
    assert json.loads((out / "config.json").read_text())["tie_word_embeddings"] == stays_tied
    assert ("lm_head.weight" in tensors(out)) != stays_tied
    quantized = stored("org/adapter", tmp_path / "fp8", base="org/base")
    assert (logits(quantized) - live).norm() / live.norm() < 0.1


@pytest.mark.parametrize(
    ("family", "extra"),
    [
        ("qwen3_moe", {"target_modules": ["q_proj", "gate_proj", "up_proj", "down_proj"]}),
        ("llama", {"kind": peft.IA3Config}),
        ("llama", {"kind": peft.LoHaConfig, "target_modules": ATTENTION}),
    ],
)
def test_the_rest_go_through_peft_and_are_then_streamed(base, tmp_path, family, extra):
    live, _ = train(base(family), tmp_path / "adapter", **extra)
    assert (
        "this adapter is not streamed" in sketch(f"model.repo={tmp_path}/adapter", "reward=likelihood").model.notes[0]
    )
    assert_close(logits(stored(tmp_path / "adapter", tmp_path / "out", "none", base=base(family))), live)
    assert {"peft", "numba"} <= manifest(
        stored(tmp_path / "adapter", tmp_path / "fp8", base=base(family))
    ).libraries.keys()


@pytest.mark.parametrize("extra", [{}, {"trainable_token_indices": [301]}], ids=["streamed", "by PEFT"])
def test_a_multimodal_base_takes_an_adapter_of_its_text_part(tmp_path, extra):
    whole = tiny.save(families.build("gemma3"), tmp_path / "base", "float32")
    live, _ = train(whole, tmp_path / "adapter", target_modules=r".*language_model.*[qv]_proj", **extra)
    edit_config(tmp_path / "adapter", "adapter_config.json", target_modules=ATTENTION)
    edit_weights(
        tmp_path / "adapter", lambda w: w.update({n.replace("language_model.", ""): w.pop(n) for n in list(w)}), WEIGHTS
    )
    assert_close(logits(stored(tmp_path / "adapter", tmp_path / "out", "none", base=whole)), live)


def test_names_that_wrappers_left_in_an_adapter_are_dropped(base, tmp_path):
    live, _ = train(base(), tmp_path / "adapter", target_modules=ATTENTION)

    def wrap(weights):
        weights.update({f"_orig_mod.{n}".replace(".weight", ".default.weight"): weights.pop(n) for n in list(weights)})

    edit_weights(tmp_path / "adapter", wrap, WEIGHTS)
    assert_close(logits(stored(tmp_path / "adapter", tmp_path / "out", "none", base=base())), live)


Q = "base_model.model.model.layers.1.self_attn.q_proj"


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda w: w.clear(), "holds no tensor"),
        (lambda w: w.update({f"{Q}.lora_A.weight": torch.empty(0)}), r"nothing in .*1\.self_attn\.q_proj\.lora_A"),
        (lambda w: w.pop(f"{Q}.lora_B.weight"), r"lacks .*1\.self_attn\.q_proj\.lora_B"),
        (lambda w: [w.pop(f"{Q}.lora_{part}.weight") for part in "AB"], r"lacks .*1\.self_attn\.q_proj"),
        (lambda w: w.pop("base_model.model.lm_head.weight"), r"lacks .*lm_head"),
        (lambda w: w.update({"base_model.model.v_head.weight": torch.ones(1, 128)}), "no place for v_head"),
        (lambda w: w.update({n.replace("q_", "o_"): w[n].clone() for n in list(w) if Q in n}), "no place for .*o_proj"),
        (
            lambda w: w.update({f"{Q}.lora_A.weight": torch.ones(4, 128), f"{Q}.lora_B.weight": torch.ones(128, 4)}),
            "size mismatch for .*q_proj",
        ),
        (lambda w: w.update({f"module.{Q}.lora_A.weight": torch.ones(8, 128)}), "lora_A.weight twice"),
    ],
)
def test_an_adapter_that_is_not_whole_is_refused_by_name(base, tmp_path, harm, message):
    train(base(), tmp_path / "adapter", target_modules=ATTENTION, modules_to_save=["lm_head"])
    edit_weights(tmp_path / "adapter", harm, WEIGHTS)
    with pytest.raises(InputError, match=message):
        read_trained(FolderSource(tmp_path / "adapter"), base=FolderSource(base()))


def test_an_adapter_beside_whole_weights_is_refused_until_the_user_says_which(base, tmp_path):
    folder = tmp_path / "both"
    live, _ = train(base(), folder, target_modules=ATTENTION)
    shutil.copytree(base(), folder, dirs_exist_ok=True)
    with pytest.raises(InputError, match="both an adapter and whole weights"):
        sketch(f"model.repo={folder}", "reward=likelihood")
    with pytest.raises(InputError, match="both an adapter and whole weights"):
        stored(folder, tmp_path / "out")
    for choice, expected in ((f"model.base_repo={folder}", live), ("model.ignore_adapter=true", logits(base()))):
        spec = sketch(f"model.repo={folder}", "reward=likelihood", "quantization=none", choice).model.spec
        upload(spec, lambda event: None)
        assert_close(logits(Path(spec.destination.uri)), expected)


@pytest.mark.parametrize("kept_in", ["chat_template.jinja", "tokenizer_config.json", "chat_template.json"])
def test_an_adapters_template_and_tokens_win_in_whichever_file_they_are(base, tmp_path, kept_in):
    older, folder = shutil.copytree(base(), tmp_path / "base"), tmp_path / "adapter"
    (older / "special_tokens_map.json").write_text(json.dumps({"eos_token": "</s>"}))
    train(older, folder, target_modules=ATTENTION)
    shutil.copy(older / "tokenizer_config.json", folder)
    edit_config(folder, "tokenizer_config.json", eos_token="<|im_end|>")
    (folder / "generation_config.json").write_text('{"eos_token_id": 3}')
    template = "{% for m in messages %}{{ m.content }} trained{% endfor %}"
    if kept_in == "tokenizer_config.json":
        edit_config(folder, kept_in, chat_template=template)
    else:
        (folder / kept_in).write_text(
            template if kept_in.endswith("jinja") else json.dumps({"chat_template": template})
        )
    out = stored(folder, tmp_path / "out", base=older)
    tokenizer = AutoTokenizer.from_pretrained(out)
    assert (tokenizer.chat_template, tokenizer.eos_token) == (template, "<|im_end|>")
    assert json.loads((out / "generation_config.json").read_text()) == {"eos_token_id": 3}


@pytest.mark.parametrize("tied", [False, True])
def test_new_tokens_with_trainable_rows_are_planned_and_merged(base, tmp_path, tied):
    origin = base("llama", tied)
    tokenizer = AutoTokenizer.from_pretrained(origin)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|turn|>"]})
    tokenizer.chat_template = "{% for m in messages %}<|turn|>{{ m.content }}{% endfor %}"
    rows = [301, len(tokenizer) - 1]
    live, _ = train(origin, tmp_path / "a", len(tokenizer), target_modules=["q_proj"], trainable_token_indices=rows)
    tokenizer.save_pretrained(tmp_path / "a")
    assert sketch(f"model.repo={tmp_path / 'a'}", "reward=likelihood").model.checkpoint.merged_by_peft
    assert_close(logits(stored(tmp_path / "a", tmp_path / "out", "none", base=origin)), live)


def test_whether_weights_are_transposed_goes_by_the_model_as_in_peft(base, tmp_path):
    config = AutoConfig.for_model("gpt2", n_embd=64, n_layer=1, n_head=2, vocab_size=640, tie_word_embeddings=False)
    gpt2 = tiny.save(AutoModelForCausalLM.from_config(config), tmp_path / "gpt2", "float32")
    for origin, target, said in ((gpt2, "attn.c_proj", False), (base("llama", False), "q_proj", True)):
        live, _ = train(origin, tmp_path / target, target_modules=[target, "lm_head"])
        edit_config(tmp_path / target, "adapter_config.json", fan_in_fan_out=said)
        assert_close(logits(stored(tmp_path / target, tmp_path / f"{target}-out", "none", base=origin)), live)


def test_a_base_that_holds_an_adapter_of_its_own_is_refused(base, tmp_path):
    train(base("llama", False), tmp_path / "first", target_modules=["q_proj"])
    shutil.copytree(base("llama", False), tmp_path / "first", dirs_exist_ok=True)
    train(base("llama", False), tmp_path / "second", target_modules=["v_proj"])
    settings = [f"model.repo={tmp_path / 'second'}", f"model.base_repo={tmp_path / 'first'}", "reward=likelihood"]
    with pytest.raises(InputError, match="holds both an adapter and whole weights"):
        sketch(*settings)
    assert sketch(*settings, "model.ignore_adapter=true").model.spec.ignore_adapter


def test_a_named_adapter_is_listed_and_has_the_template_that_was_saved_beside_it(tiny_model, tmp_path):
    step, tokenizer = tmp_path / "checkpoint-50", AutoTokenizer.from_pretrained(tiny_model)
    tiny.adapter(tiny_model, step / "policy", seed=0)
    tokenizer.chat_template = f"### {tokenizer.chat_template}"
    tokenizer.save_pretrained(step)
    (step / "optimizer.pt").touch()
    with pytest.raises(InputError, match="adapters in the subfolders policy"):
        sketch(f"model.repo={step}")
    checkpoint = sketch(f"model.repo={step / 'policy'}").model.checkpoint
    assert checkpoint.companion("chat_template.jinja").startswith(b"### ")


@pytest.mark.parametrize("names_its_base", [False, True])
def test_an_adapter_in_mlxs_layout_is_told_to_be_fused(tiny_model, write, names_its_base):
    folder = write("mlx/adapter_config.json", json.dumps({"model": str(tiny_model), "lora_parameters": {}})).parent
    with pytest.raises(InputError, match="MLX's layout") as refused:
        sketch(f"model.repo={folder}", *[f"model.base_repo={tiny_model}"] * names_its_base)
    assert "mlx_lm.fuse" in refused.value.fix
