"""Runs the uploader in this process, and compares what it stores with what a library writes."""

import hashlib
import json
import os
from pathlib import Path

import torch
import xxhash
from safetensors.torch import load_file, save_file

from runner.artifacts.manifest import Origin, Recipe
from runner.artifacts.store import Artifact
from runner.engine.loading import load
from runner.storage.location import Location
from runner.uploader import libraries
from runner.uploader.spec import UploadSpec
from runner.uploader.upload import upload

TOKENS = torch.arange(300, 340)[None]


def spec(source, target, mode="fp8", base=None, **recipe):
    return UploadSpec(
        source=Origin(repo=str(source)),
        base=base and Origin(repo=str(base)),
        recipe=Recipe(mode=mode, **recipe),
        destination=target if isinstance(target, Location) else Location(uri=f"{target}/"),
    )


def stored(source, target, mode="fp8", **recipe):
    upload(spec(source, target, mode, **recipe), lambda event: None)
    return target


def stored_alone(adapter, base, target):
    upload(spec(adapter, target, "none", base=base, adapter_alone=True), lambda event: None)
    return target


def tensors(folder):
    return {name: t for file in Path(folder).glob("*.safetensors") for name, t in load_file(file).items()}


def edit_weights(folder, change, file="model.safetensors"):
    weights = {name: tensor.clone() for name, tensor in load_file(folder / file).items()}
    change(weights)
    save_file(weights, folder / file, {"format": "pt"})


def save_over(folder, other):
    """Writes another model's bytes into the same files, and puts their times back."""
    for path in folder.iterdir():
        status = path.stat()
        with path.open("r+b") as file:
            file.write((other / path.name).read_bytes())
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def flip_a_bit(artifact):
    data = bytearray(artifact.read("model.safetensors"))
    data[-100] ^= 1
    artifact.folder.write("model.safetensors", [bytes(data)])


def edit_config(folder, name="config.json", **settings):
    (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | settings))


def logits(folder):
    with torch.inference_mode():
        return load(folder, False, False)[0](TOKENS).logits


def assert_same_bits(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name, tensor in ours.items():
        assert (name, tensor.dtype, tensor.shape) == (name, theirs[name].dtype, theirs[name].shape)
        assert torch.equal(tensor.flatten().view(torch.uint8), theirs[name].flatten().view(torch.uint8)), name


def by_library(source, target, mode="fp8", **recipe):
    """What llmcompressor or auto-round writes. They widen some of what they keep, which is undone here."""
    written = tensors(libraries.quantize(source, target, Recipe(mode=mode, **recipe), False))
    before = tensors(source)
    return written | {n: t.to(before[n].dtype) for n, t in written.items() if n in before and t.itemsize > 1}


def manifest(folder):
    return Artifact(Location(uri=f"{folder}/")).manifest()


def by_llmcompressor(source, target, scheme="FP8_DYNAMIC"):
    from llmcompressor import oneshot
    from llmcompressor.modifiers.quantization import QuantizationModifier
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(source, dtype="auto")
    oneshot(model=model, recipe=QuantizationModifier(targets="Linear", scheme=scheme, ignore=["lm_head"]))
    model.save_pretrained(target)
    return target


def digest_of(artifact, name):
    """The hash of what is really stored, of the kind that a new manifest has for such a file."""
    return (xxhash.xxh3_128 if name.endswith(".safetensors") else hashlib.sha256)(artifact.read(name)).hexdigest()
