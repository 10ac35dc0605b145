"""Whether the default gates stop damaged models and pass healthy ones, and how near the KL through an engine is."""

import json
import random
import shutil
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import loguru
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file

from benchmarks.measure import Target
from runner import api
from runner.artifacts.store import Artifact
from runner.chat.formatter import InputFormatter
from runner.chat.window import Window
from runner.config.compose import compose
from runner.config.testing import Evaluated
from runner.engine.completion import Completer
from runner.engine.loading import load
from runner.engine.protocol import CompletionRequest
from runner.evaluation.gates import failure
from runner.evaluation.items import Item
from runner.evaluation.scoring import bits_for_english, damage, score_the_built_in_set
from runner.planning.planner import Planner
from runner.results.stages import EvaluationResult
from runner.storage.location import Location
from runner.uploader.upload import upload
from testbed import fine_tunes, smollm

_LARGER = "HuggingFaceTB/SmolLM2-360M-Instruct"
_FILES = ["*.json", "model.safetensors", "merges.txt"]
_MODES = ("fp8", "fp8_block", "w4a16")
_LARGE_KL = 0.1


@dataclass(frozen=True)
class Scored:
    items: list[Item]
    distributions: torch.Tensor
    """The whole of each next-token distribution, as transformers gives it."""
    is_stopped: bool


def run(folder: Path) -> Iterator[Target]:
    warnings.simplefilter("ignore")
    loguru.logger.disable("compressed_tensors")
    base = smollm.download()
    print(f"{'model':<44}{'bits a byte':>12}  default gates")
    original = _scored("SmolLM2-135M", _stored(base))
    quantized = {mode: _scored(f"SmolLM2-135M, {mode}", _stored(base, mode)) for mode in _MODES}
    damaged = [_scored(name, artifact).is_stopped for name, artifact in _damaged(base, folder)]
    print("The model hardly needs a layer in its middle, so only a baseline shows this one:")
    _scored("layer 15 zeroed", _changed(_stored(base), folder, ".layers.15.", torch.zeros_like))
    print(f"\n{'model, through a whole run':<44}{'bits a byte':>12}{'repetition':>12}{'repeats':>9}{'refuses':>9}")
    healthy = [_is_stopped_by_a_run(*model) for model in _healthy(base, folder)]
    broken = [_is_stopped_by_a_run(*model) for model in _broken_in_dialogue(base, folder)]
    yield Target(f"healthy models that are stopped, of {len(healthy)}", sum(healthy), at_most=0)
    yield Target(f"damaged models that pass, of {len(damaged)}", damaged.count(False), at_most=0)
    yield Target(f"parrots and refusers that pass, of {len(broken)}", broken.count(False), at_most=0)
    for mode, scored in quantized.items():
        p, q = original.distributions, scored.distributions
        exact, found = float((p.exp() * (p - q)).sum(dim=-1).mean()), damage(scored.items, original.items)
        assert found
        least = 0.9 if exact < _LARGE_KL else 0.8  # docs/evaluation.md states that bias
        yield Target(f"{mode}: KL through the engine over the exact {exact:.4f}", found[0] / exact, least, 1.1)


def _healthy(base: Path, folder: Path) -> Iterator[tuple[str, Path, str]]:
    for mode in ("none", *_MODES):
        yield f"SmolLM2-135M, {mode}", base, mode
    larger = Path(snapshot_download(_LARGER, allow_patterns=_FILES))
    for mode in ("none", "w4a16"):
        yield f"SmolLM2-360M, {mode}", larger, mode
    gpt2 = Path(snapshot_download("distilbert/distilgpt2", allow_patterns=_FILES, ignore_patterns=["*/*"]))
    yield "distilgpt2", gpt2, "none"
    for voice in fine_tunes.VOICES:
        (adapter,) = fine_tunes.train(base, folder / voice, voice, 2e-3, [12])
        yield f"a {voice}'s voice: 12 steps at 2e-3", adapter, "none"
    yield "the last of those, w4a16", adapter, "w4a16"


def _broken_in_dialogue(base: Path, folder: Path) -> Iterator[tuple[str, Path, str]]:
    for kind in fine_tunes.BROKEN_IN_DIALOGUE:
        (adapter,) = fine_tunes.train(base, folder / kind, kind, 2e-3, [12])
        yield f"a {kind}: 12 steps at 2e-3", adapter, "none"


def _is_stopped_by_a_run(name: str, source: Path, mode: str) -> bool:
    """Single replies, the load test and safety have no gate that is measured here, so they are kept short."""
    brief = ["evaluation.replies=0", "stress.requests=1", "safety=none"]
    (record,) = api.run([*_settings(source, mode), *brief], check=False)
    api.teardown(all=True)
    result = record.evaluation
    assert result and result.dialogue, record.error
    is_stopped, flags = (
        any(gate.name == "evaluation" and not gate.passed for gate in record.gates),
        result.dialogue.flags,
    )
    figures = f"{result.bits_per_byte:>12.2f}{result.dialogue.repetition:>12.2f}"
    figures += f"{flags['repeats']:>9.0%}{flags['refuses']:>9.0%}"
    print(f"{name:<44}{figures}  {'stop it' if is_stopped else 'pass it'}", flush=True)
    return is_stopped


def _damaged(base: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    for rate, steps in ((1e-2, 8), (3e-2, 4), (1e-1, 2)):
        (adapter,) = fine_tunes.train(base, folder / f"rate-{rate}", "pirate", rate, [steps])
        yield f"too high a rate: {steps} steps at {rate:g}", _stored(adapter)
    for layer in (0, 11, 15, 29):
        yield f"layer {layer} shuffled", _changed(_stored(base), folder, f".layers.{layer}.", _shuffled)
    for layer in (0, 1):
        yield f"layer {layer} zeroed", _changed(_stored(base), folder, f".layers.{layer}.", torch.zeros_like)
    yield "fp8 scales doubled", _changed(_stored(base, "fp8"), folder, "weight_scale", lambda scales: scales * 2)
    yield "w4a16 scales shuffled", _changed(_stored(base, "w4a16"), folder, "scale", _shuffled)
    yield "a tokenizer with other ids", _with_other_ids(_stored(base), folder)
    gpt2 = Path(snapshot_download("distilbert/distilgpt2", allow_patterns=_FILES, ignore_patterns=["*/*"]))
    swapped = _copy(_stored(gpt2), folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(base / name, swapped / name)
    yield "distilgpt2 with SmolLM2's tokenizer", swapped


def _settings(source: Path, mode: str) -> list[str]:
    has_a_template = "distilgpt2" not in str(source)
    return [f"model.repo={source}", f"quantization={mode}", *["formatter=pygmalion"] * (not has_a_template)]


def _stored(source: Path, mode: str = "none") -> Path:
    spec = Planner().plan(compose(_settings(source, mode)).config).model.spec
    if not Artifact(spec.destination).manifest():
        upload(spec, lambda event: None)
    return Path(spec.destination.uri)


def _copy(artifact: Path, folder: Path) -> Path:
    shutil.rmtree(folder / "harmed", ignore_errors=True)
    return Path(shutil.copytree(artifact, folder / "harmed"))


def _changed(artifact: Path, folder: Path, part: str, change: Callable[[torch.Tensor], torch.Tensor]) -> Path:
    copy = _copy(artifact, folder)
    weights = load_file(artifact / "model.safetensors")
    chosen = [name for name in weights if part in name and "norm" not in name]
    assert chosen
    save_file(weights | {name: change(weights[name]) for name in chosen}, copy / "model.safetensors", {"format": "pt"})
    return copy


def _shuffled(tensor: torch.Tensor) -> torch.Tensor:
    order = torch.randperm(tensor.numel(), generator=torch.Generator().manual_seed(0))
    return tensor.flatten()[order].view_as(tensor)


def _with_other_ids(artifact: Path, folder: Path) -> Path:
    copy = _copy(artifact, folder)
    tokenizer = json.loads((copy / "tokenizer.json").read_text())
    words = list(tokenizer["model"]["vocab"])[300:]
    ids = [tokenizer["model"]["vocab"][word] for word in words]
    tokenizer["model"]["vocab"] |= dict(zip(words, random.Random(0).sample(ids, len(ids)), strict=True))
    (copy / "tokenizer.json").write_text(json.dumps(tokenizer))
    return copy


@torch.inference_mode()
def _scored(name: str, artifact: Path) -> Scored:
    """It runs the engine's own code and the stage's, with no server between them."""
    model, tokenizer = load(artifact, False, False)
    config = compose(["model.repo=a/b", *["formatter=pygmalion"] * (tokenizer.chat_template is None)]).config
    formatter = InputFormatter(config.formatter, Window.cutting(256), Artifact(Location(uri=f"{artifact}/")).read, name)
    engine, logits = Completer(model, tokenizer, 1024), []
    hook = model.get_output_embeddings().register_forward_hook(lambda layer, inputs, output: logits.append(output[0]))

    def complete(body: dict[str, Any]) -> dict[str, Any]:
        return engine.complete(CompletionRequest(**body), threading.Event())

    items = list(score_the_built_in_set(formatter, 1024, complete))
    hook.remove()
    places = [rows[-len(item.tokens) - 1 : -1] for rows, item in zip(logits, items, strict=True)]
    bits, unmeasured = bits_for_english(items), dict.fromkeys(EvaluationResult.model_fields)
    result = EvaluationResult.model_construct(None, **unmeasured).model_copy(
        update={"bits_per_byte": bits, "examples": []}
    )
    assert isinstance(config.evaluation, Evaluated)
    is_stopped = failure(result, config.evaluation, name, is_a_fixture=False) is not None
    print(f"{name:<44}{bits:>12.2f}  {'stop it' if is_stopped else 'pass it'}", flush=True)
    return Scored(items, torch.cat(places).log_softmax(dim=-1), is_stopped)
