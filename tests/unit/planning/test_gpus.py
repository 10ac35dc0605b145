import json

import pytest

from runner.errors import InputError
from runner.planning.planner import Planner
from runner.sizing.cache_size import bytes_for_a_sequence
from tests.references import sketch
from tests.uploads import stored

MISTRAL, QWEN = "mistralai--Mistral-Small-24B-Instruct-2501", "Qwen--Qwen3-235B-A22B"


@pytest.fixture
def plan(test_data):
    return lambda name, *more: sketch(
        f"model.repo={test_data}/models/{name}", "cluster=nvidia", "reward=likelihood", *more
    )


def test_mistral_24b_from_its_config_alone(plan):
    found = plan(MISTRAL)
    assert found.model.parameters == 23_572_403_200
    assert round(found.model.size / 1e9, 1) == 24.9
    assert (found.gpu.type, found.gpu.count, found.gpu.fits) == ("H100", 1, True)
    assert "has no weights" in found.unchecked[0]


def test_qwen3_235b_from_its_config_alone(plan):
    found = plan(QWEN, "quantization=w4a16")
    assert (found.model.parameters, found.gpu.count) == (235_093_634_560, 2)
    assert round(found.model.size / 1e9) == 123


@pytest.mark.parametrize(
    ("overrides", "count"),
    [(["cluster.gpu.type=l4"], 2), (["cluster.gpu.type=L4", "quantization=none"], 4), (["cluster=amd"], 1)],
)
def test_the_fewest_gpus_that_fit_are_chosen(plan, overrides, count):
    assert plan(MISTRAL, *overrides).gpu.count == count


def test_the_kv_cache_is_what_the_weights_leave(plan):
    found = plan(MISTRAL)
    left = 79 * 2**30 * 0.9 - 6 * 2**30 - found.model.size
    assert found.gpu.kv_cache_tokens == left // (2 * 40 * 8 * 128 * 2)


@pytest.mark.long
def test_too_few_gpus_are_reported_by_a_plan(plan):
    found = plan(QWEN, "cluster.gpu.count=1")
    assert found.gpu.fits is False
    assert "do not fit 1 x H100" in found.warnings[0]


def test_and_refused_by_a_run(tiny_model):
    submission = sketch(
        f"model.repo={tiny_model}", "cluster=nvidia", "reward=likelihood", "cluster.gpu.memory_gib=3"
    ).config
    with pytest.raises(InputError, match="do not fit"):
        Planner().plan(submission)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        (MISTRAL, ["cluster.gpu.count=3"], "3 does not divide its 32 attention heads"),
        (QWEN, ["cluster.gpu.count=8", "quantization=w4a16"], "groups of 128 do not divide a slice of 192"),
        (QWEN, ["cluster.gpu.count=8", "quantization=fp8_block"], "blocks of 128 do not divide a slice of 192"),
        (MISTRAL, ["cluster=amd", "cluster.gpu.type=MI250"], "The MI250 cannot run fp8"),
        (MISTRAL, ["cluster.gpu.type=MI300X"], "which MI300X is not"),
        (MISTRAL, ["cluster.gpu.type=H900"], "no GPU type 'H900'"),
        (MISTRAL, ["storage.uri=/data"], "Pods cannot read /data"),
    ],
)
def test_what_cannot_work_is_refused(plan, name, overrides, message):
    with pytest.raises(InputError, match=message):
        plan(name, *overrides)


def test_whole_experts_need_not_divide(plan):
    overrides = ["cluster.gpu.count=8", "quantization=w4a16", "cluster.engine.args=[--enable-expert-parallel]"]
    assert plan(QWEN, *overrides).gpu.fits


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "billions"), [("Qwen--Qwen3-VL-32B-Instruct", 33), ("zai-org--GLM-5", 744), ("openai--gpt-oss-20b", 21)]
)
def test_other_large_models_are_counted(plan, name, billions):
    assert round(plan(name, "quantization=none").model.parameters / 1e9) == billions


def test_the_planned_size_is_the_artifacts(tiny_model, modelyard):
    planned = modelyard.record("plan", f"model.repo={tiny_model}", "reward=likelihood")
    stored = modelyard.json("upload", f"model.repo={tiny_model}")["artifact"]
    assert planned["artifact"]["uri"] == stored["uri"]
    assert planned["artifact"]["bytes"] == pytest.approx(stored["bytes"], rel=0.01)
    again = modelyard.record("plan", f"model.repo={tiny_model}", "reward=likelihood", "formatter=llama3")
    assert (planned["artifact"]["reused"], again["artifact"]["reused"], again["action"]) == (False, True, "create")
    assert "<|start_header_id|>" in json.dumps(again["warnings"])


def test_the_larger_working_memory_refuses_nothing_that_the_first_release_ran(plan):
    borderline = ["quantization=none", "cluster.gpu.memory_utilization=0.61"]
    roomier = ["quantization=none", "cluster.gpu.memory_utilization=0.67"]
    assert plan(MISTRAL, *roomier).gpu.count == 2
    on_one = plan(MISTRAL, *borderline, "cluster.gpu.count=1")
    assert (on_one.gpu.fits, "only if vLLM works in 3 GiB" in on_one.warnings[0]) == (True, True)


HYBRID, HYBRID_MOE, GPT_OSS, GLM = "Qwen--Qwen3.5-27B", "Qwen--Qwen3.5-35B-A3B", "openai--gpt-oss-20b", "zai-org--GLM-5"
LONG = ["serving.max_model_len=262144", "cluster.gpu.count=1"]


@pytest.mark.long
def test_a_slice_of_64_is_no_block_and_the_modes_that_fit_are_named(plan):
    with pytest.raises(InputError, match="blocks of 128 do not divide a slice of 64") as refused:
        plan(HYBRID_MOE, "quantization=fp8_block", "cluster.gpu.count=8")
    assert ("quantization=fp8 on 8" in refused.value.fix, "fp8_block on" in refused.value.fix) == (True, False)
    assert plan(HYBRID_MOE, "quantization=fp8_block", "cluster.gpu.count=4").gpu.fits


def test_only_a_quarter_of_a_hybrids_layers_keep_a_cache(plan):
    assert plan(HYBRID, *LONG).gpu.fits
    config = plan(HYBRID).model.checkpoint.config
    assert bytes_for_a_sequence(config, 262_144, 1, 0) == pytest.approx(262_144 * 16 * 2 * 4 * 256 * 2, rel=0.03)


@pytest.mark.long
def test_windows_and_latent_caches(plan):
    config = plan(GPT_OSS, "quantization=mxfp4").model.checkpoint.config
    assert bytes_for_a_sequence(config, 131_072, 2, 4096) == 12 * 2 * 4 * 64 * 2 * (131_072 + 128 + 4096 + 16)
    config = plan(GLM).model.checkpoint.config
    assert bytes_for_a_sequence(config, 4096, 8, 4096) == 78 * 4096 * ((512 + 64) * 2 + 132)


@pytest.mark.parametrize(
    ("name", "mode", "gigabytes"),
    [(GPT_OSS, "mxfp4", 13.8), (GPT_OSS, "none", 13.8), ("Qwen--Qwen3-30B-A3B-FP8", "fp8", 31.2)],
)
def test_a_quantized_config_alone_is_sized(plan, name, mode, gigabytes):
    found = plan(name, f"quantization={mode}")
    assert (found.model.size / 1e9, found.gpu.fits) == (pytest.approx(gigabytes, abs=0.1), True)


def test_a_quantized_config_alone_is_split(plan, test_data, write):
    """vLLM makes the blocks of its own FP8 method finer, and not the groups of compressed-tensors."""
    groups = {"all": {"targets": ["Linear"], "weights": FOUR_BITS | {"group_size": 128}}}
    packed = declared(test_data, write, {"quant_method": "compressed-tensors", "config_groups": groups})
    with pytest.raises(InputError, match="do not divide a slice of 192"):
        sketch(*packed, "cluster.gpu.count=8")
    assert plan("Qwen--Qwen3-30B-A3B-FP8", "cluster.gpu.count=8").gpu.fits
    assert plan(GPT_OSS, "quantization=none", "cluster=amd", "cluster.gpu.count=8").gpu.fits


@pytest.mark.long
def test_a_plan_that_cannot_fit_is_shown_and_fails(modelyard, test_data):
    arguments = [
        "plan",
        f"model.repo={test_data}/models/{QWEN}",
        "cluster=nvidia",
        "reward=likelihood",
        "cluster.gpu.count=2",
    ]
    ended = modelyard(*arguments, status=2)
    assert ("does not fit" in ended.stdout, "These would fit: quantization=w4a16 on 2" in ended.stderr) == (True, True)
    assert modelyard.record(*arguments, status=2)["gpu"]["fits"] is False


@pytest.mark.parametrize(
    ("model_type", "settings", "bytes_for_a_token"),
    [
        ("gpt2", {}, 12 * 2 * 768 * 2),
        ("falcon", {}, 32 * 2 * 64 * 2),
        ("jamba", {}, 4 * 2 * 8 * 128 * 2),
        ("cohere2", {"num_key_value_heads": 8}, 10 * 2 * 8 * 128 * 2),
    ],
)
def test_the_cache_of_a_family_that_is_not_streamed(model_type, settings, bytes_for_a_token):
    """The context is so long that windows and recurrent states hardly count."""
    size = bytes_for_a_sequence({"model_type": model_type, **settings}, 2**22, 1, 0)
    assert size / 2**22 == pytest.approx(bytes_for_a_token, rel=0.01)


def test_the_experts_of_a_family_that_is_not_streamed_have_to_split(write):
    folder = write(
        "moe/config.json", json.dumps({"model_type": "qwen2_moe", "architectures": ["Qwen2MoeForCausalLM"]})
    ).parent
    on_four = [f"model.repo={folder}", "cluster=nvidia", "reward=likelihood", "cluster.gpu.count=4"]
    assert sketch(*on_four).gpu.fits
    with pytest.raises(InputError, match="groups of 128 do not divide a slice of 352"):
        sketch(*on_four, "quantization=w4a16")


@pytest.mark.long
def test_where_the_newer_formats_run(plan):
    assert plan(MISTRAL, "quantization=int8", "cluster=amd", "cluster.gpu.type=MI250").gpu.fits
    for name, overrides, message in [
        (MISTRAL, ["quantization=int8", "cluster.gpu.type=B200"], "B200 cannot run int8"),
        (MISTRAL, ["quantization=nvfp4a16", "cluster=amd"], "cannot run nvfp4a16"),
        (QWEN, ["quantization=mxfp4", "cluster=amd", "cluster.gpu.type=MI355X"], "cannot run experts in mxfp4"),
    ]:
        with pytest.raises(InputError, match=message):
            plan(name, *overrides)


def test_a_sites_older_list_of_formats_does_not_refuse_what_is_already_in_a_newer_one(tiny_model, tmp_path):
    older = ["cluster=nvidia", "reward=likelihood", "cluster.gpu.formats=[fp8,w4a16]", "quantization=none"]
    assert sketch(f"model.repo={stored(tiny_model, tmp_path / 'int8', 'int8')}", *older).gpu.fits


def declared(test_data, write, quantization, **settings):
    config = json.loads((test_data / f"models/{QWEN}/config.json").read_text())
    folder = write("declared/config.json", json.dumps(config | {"quantization_config": quantization} | settings)).parent
    return [f"model.repo={folder}", "cluster=nvidia", "reward=likelihood", "quantization=none"]


def test_quantized_weights_do_not_shrink_again_for_a_config_that_says_float32(test_data, write):
    awq = declared(test_data, write, {"quant_method": "awq", "bits": 4, "group_size": 128}, torch_dtype="float32")
    assert sketch(*awq, "cluster.gpu.count=1").gpu.fits is False


def test_vllm_regroups_the_experts_of_gptq_so_that_they_split(test_data, write):
    """A slice is 192 wide, which groups of 64 divide."""
    gptq = declared(test_data, write, {"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": True})
    assert sketch(*gptq, "cluster.gpu.count=8").gpu.fits


FOUR_BITS = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 32, "symmetric": True}
EXPERTS, ATTENTION, THE_REST = 94 * 128 * 3 * 4096 * 1536, 94 * 4096 * 2 * (8192 + 512), 1_295_000_000
"""The parameters of Qwen3-235B."""


@pytest.mark.parametrize(
    ("quantization", "size"),
    [
        (
            {
                "quant_method": "compressed-tensors",
                "config_groups": {"g": {"targets": ["re:.*mlp"], "weights": FOUR_BITS}},
            },
            EXPERTS * (0.5 + 2 / 32) + 2 * ATTENTION,
        ),
        (
            {"quant_method": "modelopt", "quant_algo": "NVFP4", "exclude_modules": ["*self_attn*"], "group_size": 16},
            EXPERTS * (0.5 + 1 / 16) + 2 * ATTENTION,
        ),
        (
            {"quant_method": "quark", "global_quant_config": {"weight": {"dtype": "fp4"}}},
            (EXPERTS + ATTENTION) * 17 / 32,
        ),
    ],
)
def test_a_quantized_config_is_sized_by_what_it_declares(test_data, write, quantization, size):
    planned = sketch(*declared(test_data, write, quantization))
    assert planned.model.size == pytest.approx(size + 2 * THE_REST, rel=0.015)


def test_what_the_plan_cannot_judge_is_a_warning(test_data, write, plan):
    offloaded = plan(QWEN, "cluster.gpu.count=1", "cluster.engine.args=['--cpu-offload-gb=200']")
    assert (offloaded.gpu.fits, offloaded.refusal, "--cpu-offload-gb" in offloaded.gpu.caution) == (None, None, True)
    assert "without a plugin" in sketch(*declared(test_data, write, {"quant_method": "exl2", "bits": 4})).gpu.caution


def test_qwens_window_counts_only_if_it_is_turned_on():
    config = {"model_type": "qwen2", "num_hidden_layers": 2, "hidden_size": 128, "num_attention_heads": 2}
    assert bytes_for_a_sequence(config | {"sliding_window": 16}, 4096, 1, 0) == 4096 * 2 * 2 * 128 * 2
