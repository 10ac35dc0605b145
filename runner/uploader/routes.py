"""Chooses how a recipe is carried out: a copy, the streaming kernels, or a library."""

import shutil
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from runner.artifacts.manifest import Recipe
from runner.checkpoint.adapter import ADAPTER_WEIGHTS
from runner.checkpoint.checkpoint import CONFIG, Checkpoint
from runner.checkpoint.facts import architecture, quantized_as
from runner.checkpoint.families import KNOWN_TO_TRANSFORMERS_AS
from runner.checkpoint.plain_lora import why_it_is_not_plain
from runner.checkpoint.source import FolderSource
from runner.checkpoint.trained import read_trained
from runner.errors import InputError, ModelyardError, first_line
from runner.formats.tensor import FLOATS
from runner.runtime.jobs import Event, Report
from runner.storage.folder import open_folder
from runner.storage.location import Location
from runner.uploader.merge import Merger
from runner.uploader.output import Item, Output, Patch, Shard, json_file
from runner.uploader.spec import CALIBRATION, Calibration, UploadSpec
from runner.uploader.writer import write_output


def prepare(checkpoint: Checkpoint, spec: UploadSpec, scratch: Path, report: Report) -> Output:
    if spec.recipe.adapter_alone:
        if reason := why_it_is_not_plain(checkpoint):
            raise InputError(f"{checkpoint.source.repo} has to be merged: {reason}.", "Set serving.adapter=merged.")
        report(Event(message="copying the adapter"))
        return Output.adapter_alone(checkpoint)
    if checkpoint.merged_by_peft:
        merged = prepare(_merged_by_peft(checkpoint, spec, scratch, report), spec, scratch, report)
        return replace(merged, libraries=[*merged.libraries, "peft", "transformers", "torch"], resumable=False)
    recipe, patch = spec.recipe, _adapter(checkpoint, scratch / "adapter", report)
    if recipe.mode == "none" or quantized_as(checkpoint.config):
        report(Event(message="copying the checkpoint"))
        return Output.copy_of(checkpoint, patch)
    if recipe.repeatable and (output := Output.streamed(checkpoint, recipe, patch)):
        count = sum(bool(item.format) for shard in output.shards.values() for item in shard.items)
        report(Event(message=f"quantizing {count} layers to {recipe.mode.upper()}"))
        return output
    report(Event(message=f"quantizing with {library_for(recipe)}"))
    source = _local_copy(checkpoint, spec, patch, scratch / "source", report)
    calibration = _calibration(spec)
    written = _run_library(source, scratch / "quantized", spec, calibration)
    if written is None:
        note = f"{architecture(checkpoint.config)} has no Linear layer to quantize: it is stored unquantized"
        return replace(Output.copy_of(checkpoint, patch), notes=[note])
    output = _gather(checkpoint, Checkpoint.read(FolderSource(source)), Checkpoint.read(FolderSource(written)), recipe)
    if recipe.weight_format:  # a recipe file may choose a format that only a GPU can load
        _check_it_loads(output, written, spec)
    texts = {"recipe.yaml": calibration.recipe.encode()} if calibration and calibration.recipe else {}
    libraries = [library_for(recipe), "compressed-tensors", "transformers", "torch"]
    return replace(output, texts={**output.texts, **texts}, libraries=libraries, resumable=False)


def library_for(recipe: Recipe) -> str:
    """Names the library that can carry out the recipe. A recipe file is always llmcompressor's."""
    return recipe.weight_format.library if recipe.weight_format else "llmcompressor"


def _adapter(checkpoint: Checkpoint, folder: Path, report: Report) -> Patch | None:
    if not checkpoint.changes:
        return None
    report(Event(message=f"merging the adapter into {len(checkpoint.changes)} tensors of {checkpoint.weights.repo}"))
    _download(Output({}, {ADAPTER_WEIGHTS: checkpoint.source}), folder, report)
    return Merger(FolderSource(folder), checkpoint.changes).apply


def _merged_by_peft(checkpoint: Checkpoint, spec: UploadSpec, scratch: Path, report: Report) -> Checkpoint:
    from runner.checkpoint import through_peft

    assert checkpoint.merged_by_peft
    report(Event(message=f"merging the adapter into {checkpoint.weights.repo} with PEFT"))
    _download(Output({}, {ADAPTER_WEIGHTS: checkpoint.source}), scratch / "adapter", report)
    base, merged = _local_copy(checkpoint, spec, None, scratch / "base", report), scratch / "merged"
    config = through_peft.merge(checkpoint, scratch / "adapter" / ADAPTER_WEIGHTS, base, merged, spec.trust_remote_code)
    shutil.rmtree(base)
    (merged / CONFIG).write_bytes(json_file(config))
    return replace(read_trained(FolderSource(merged), spec.trust_remote_code), companions=checkpoint.companions)


def _local_copy(checkpoint: Checkpoint, spec: UploadSpec, patch: Patch | None, folder: Path, report: Report) -> Path:
    whole, config = Output.copy_of(checkpoint, patch), dict(checkpoint.config)
    config["model_type"] = KNOWN_TO_TRANSFORMERS_AS.get(config["model_type"], config["model_type"])
    if not spec.trust_remote_code:
        config.pop("auto_map", None)  # auto-round trusts remote code in places, whatever it is told
    copied = {name: source for name, source in whole.copied.items() if name != CONFIG}
    _download(Output(whole.shards, copied, {**whole.texts, CONFIG: json_file(config)}), folder, report)
    return folder


def _download(output: Output, folder: Path, report: Report) -> None:
    folder.mkdir()
    write_output(output, open_folder(Location(uri=f"{folder}/")), report, {}, lambda name, receipt: None)


def _calibration(spec: UploadSpec) -> Calibration | None:
    if spec.recipe.calibration is None:
        return None
    try:
        calibration = Calibration.model_validate_json(open_folder(spec.destination).read(CALIBRATION) or b"")
        if calibration.digest == spec.recipe.calibration:
            return calibration
    except ValidationError:
        pass
    raise ModelyardError(f"{spec.destination.uri} lacks this recipe's calibration data.", "Run the command again.")


def _run_library(source: Path, target: Path, spec: UploadSpec, calibration: Calibration | None) -> Path | None:
    from huggingface_hub import constants

    from runner.uploader import libraries

    was_offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True  # it has all that it may use
    try:
        return libraries.quantize(source, target, spec.recipe, spec.trust_remote_code, calibration)
    except Exception as error:
        raise ModelyardError(
            f"{library_for(spec.recipe)} could not quantize this model: {first_line(error)}.",
            "Check the recipe, or try another mode.",
        ) from error
    finally:
        constants.HF_HUB_OFFLINE = was_offline


def _check_it_loads(output: Output, written: Path, spec: UploadSpec) -> None:
    """A library can write what no loader reads back. This loads its tensors under the config that will be stored."""
    from runner.checkpoint.loading import load_whole

    for name, text in output.texts.items():
        (written / name).write_bytes(text)
    try:
        load_whole(written, "auto", spec.trust_remote_code)
    except Exception as error:
        raise InputError(
            f"What {library_for(spec.recipe)} made of this model does not load: {first_line(error)}.",
            "Use quantization=none.",
        ) from error


def _gather(original: Checkpoint, given: Checkpoint, written: Checkpoint, recipe: Recipe) -> Output:
    """Takes the library's tensors, but keeps the source's bytes for those that auto-round only widened."""
    inputs = {tensor.name: tensor for tensor in given.tensors} if library_for(recipe) == "auto-round" else {}
    items: dict[str, list[Item]] = {name: [] for name in written.shards}
    for tensor in written.tensors:
        before = inputs.get(tensor.name)
        if before and before.shape == tensor.shape and tensor.dtype in FLOATS and tensor.dtype != before.dtype:
            items[tensor.file].append(Item(given.source, before))
        else:
            items[tensor.file].append(Item(written.source, tensor))
    config = written.config.get("quantization_config")
    if not config:
        raise ModelyardError("The recipe quantized nothing.", "Give it a quantizing modifier with targets.")
    if "embed_out" in config.get("ignore", ()):  # GPT-NeoX's head has this name only in its files
        config["ignore"].append("lm_head")
    for group in config.get("config_groups", {}).values():
        for scheme in filter(None, (group.get("weights"), group.get("input_activations"))):
            scheme.pop("zp_dtype", None)  # older vLLM releases refuse both keys
            if not scheme.get("scale_dtype"):
                scheme.pop("scale_dtype", None)
    return Output.quantized(original, {name: Shard(shard_items) for name, shard_items in items.items()}, config)
