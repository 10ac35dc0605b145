"""A format that is only half added fails here, in a test whose name says what is missing."""

import importlib
import pkgutil
from typing import get_args

import numpy as np
import pytest
import yaml

from runner import formats
from runner.artifacts.manifest import Mode, Recipe
from runner.checkpoint.facts import group_size, quantized_as
from runner.config.cluster import Gpu
from runner.config.served import Calibrated, Quantization
from runner.errors import ModelyardError
from runner.formats.catalog import FORMAT_BY_MODE, FORMATS, original_weight
from runner.formats.declaration import Declaration
from runner.formats.floats import as_bytes, narrow
from runner.formats.tensor import Tensor
from runner.formats.weight_format import WeightFormat
from runner.runtime.home import built_in
from runner.sizing.gpus import check_group_size

MODES = {"none", "recipe", *FORMAT_BY_MODE}
WEIGHT = Tensor("model.layers.0.mlp.up_proj.weight", "BF16", (256, 512))

every_format = pytest.mark.parametrize("weight_format", FORMATS, ids=lambda weight_format: weight_format.name)


def config_models(union):
    """Returns the config models of a union, by the modes that they accept."""
    return {mode: model for model in get_args(union) for mode in get_args(model.model_fields["mode"].annotation)}


CONFIG_MODELS = config_models(get_args(Quantization)[0])


def writers(weight_format):
    return {size: weight_format.writer(size) for size in weight_format.group_sizes or [None]}


def test_every_format_is_in_the_catalog():
    modules = [
        importlib.import_module(f"runner.formats.{module.name}") for module in pkgutil.iter_modules(formats.__path__)
    ]
    defined = {value for module in modules for value in vars(module).values() if isinstance(value, WeightFormat)}
    assert defined == set(FORMATS)


def test_no_two_formats_claim_a_mode():
    assert len(FORMAT_BY_MODE) == sum(len(weight_format.modes) for weight_format in FORMATS)


def test_a_manifest_can_record_every_mode():
    assert set(get_args(Mode)) == MODES


def test_every_mode_has_a_config_model():
    assert set(CONFIG_MODELS) == MODES


def test_every_mode_has_a_config_file():
    files = (built_in("conf") / "quantization").glob("[!_]*.yaml")
    assert {file.stem: yaml.safe_load(file.read_text())["mode"] for file in files} == {mode: mode for mode in MODES}


def test_just_the_modes_without_calibration_are_repeatable():
    assert {mode for mode in MODES if not Recipe(mode=mode).repeatable} == set(config_models(Calibrated))


@pytest.mark.parametrize("mode", FORMAT_BY_MODE)
def test_the_config_offers_the_formats_group_sizes(mode):
    field = CONFIG_MODELS[mode].model_fields.get("group_size")
    offered = get_args(get_args(field.annotation)[0]) if field else ()
    assert set(offered) == set(FORMAT_BY_MODE[mode].group_sizes)


def test_the_gpu_types_list_every_format_and_no_other():
    gpu_types = yaml.safe_load((built_in("conf") / "cluster" / "_gpus.yaml").read_text())["cluster"]["gpu_types"]
    listed = {name for gpu_type in gpu_types.values() for name in gpu_type["formats"]}
    assert listed == {weight_format.name for weight_format in FORMATS}


@every_format
def test_what_a_format_writes_is_detected_as_that_format_alone(weight_format):
    for size, writer in writers(weight_format).items():
        declared = Declaration(writer.config(["lm_head"]))
        assert [other.name for other in FORMATS if other.detect(declared)] == [weight_format.name]
        if size:
            assert group_size({"quantization_config": declared.settings}) == size


@every_format
def test_the_original_weight_is_known_from_what_is_stored(weight_format):
    for writer in writers(weight_format).values():
        originals = filter(None, map(original_weight, writer.outputs(WEIGHT)))
        assert [(weight.name, weight.shape) for weight in originals] == [(WEIGHT.name, WEIGHT.shape)]


@every_format
def test_the_writer_fills_the_tensors_that_it_lists(weight_format):
    values = np.random.default_rng(0).standard_normal(WEIGHT.shape, np.float32)
    for writer in writers(weight_format).values():
        quantized = writer.quantize(WEIGHT, as_bytes(narrow(values, WEIGHT.dtype)), True)
        assert [len(part) for part in quantized.parts] == [output.nbytes for output in writer.outputs(WEIGHT)]


@every_format
def test_the_size_estimate_is_near_what_is_written(weight_format):
    for writer in writers(weight_format).values():
        written = sum(output.nbytes for output in writer.outputs(WEIGHT))
        assert weight_format.bytes_per_weight * WEIGHT.count == pytest.approx(written, rel=0.1)


@every_format
def test_the_alignment_keeps_together_what_shares_a_scale(weight_format):
    for size, writer in writers(weight_format).items():
        alignment = weight_format.alignment(size)
        assert alignment.size % (size or 1) == 0
        assert (alignment.size if alignment.includes_rows else 1) % writer.rows_together == 0


@every_format
def test_rocm_runs_every_group_size_that_is_offered(weight_format):
    assert all(weight_format.runs_on_rocm(size) for size in weight_format.group_sizes)
    assert weight_format.group_sizes or weight_format.rocm_group_sizes is None, "a refusal has to offer other sizes"


@every_format
def test_the_library_knows_the_scheme(weight_format):
    module = {"llmcompressor": "compressed_tensors.quantization.quant_scheme", "auto-round": "auto_round.schemes"}
    assert weight_format.scheme in importlib.import_module(module[weight_format.library]).PRESET_SCHEMES


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, None),
        ({"quant_method": "fp8"}, "fp8"),
        ({"quant_method": "fbgemm_fp8"}, "fp8"),
        ({"quant_method": "fp8", "weight_block_size": [128, 128]}, "fp8_block"),
        ({"quant_method": "awq", "bits": 4}, "w4a16"),
        ({"quant_method": "gptq", "bits": 8}, "gptq"),
        ({"bits": 4}, "an unknown method"),
    ],
)
def test_checkpoints_from_other_tools_are_named(settings, name):
    assert quantized_as({"quantization_config": settings}) == name


def test_groups_that_rocm_has_no_kernel_for_are_refused():
    amd, nvidia = (Gpu.model_construct(vendor=vendor) for vendor in ("amd", "nvidia"))
    with pytest.raises(ModelyardError, match="ROCm has no kernel for groups of 48") as caught:
        check_group_size("w4a16", 48, amd)
    assert (caught.value.fix, caught.value.exit_status) == ("Use groups of 32, 64 or 128.", 1)
    for name, size in [("w4a16", 16), ("w4a16", None), ("fp8", 48), ("gptq", 48), (None, None)]:
        check_group_size(name, size, amd)
    check_group_size("w4a16", 48, nvidia)
