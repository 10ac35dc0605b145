"""Whether a model can be split over some GPUs, and whether it then fits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from runner import units
from runner.artifacts.manifest import Recipe
from runner.checkpoint.facts import text_config
from runner.checkpoint.families import family_of
from runner.config.cluster import Gpu, KubernetesCluster
from runner.errors import InputError, ModelyardError
from runner.formats.catalog import format_named
from runner.formats.declaration import read_declaration
from runner.runtime.install import NeedsFullInstall, is_full_install
from runner.sizing.cache_size import bytes_for_a_sequence
from runner.sizing.splitting import Splitter
from runner.sizing.weights import Sizable, bytes_not_on_the_gpu

COUNTS = (1, 2, 4, 8)
SEQUENCES = 8
"""The plan prefers the fewest GPUs whose KV cache holds this many full-length sequences."""
WORKING_BYTES = 3 * 2**30
"""Each GPU keeps this much memory free for activations and captured graphs."""
_LARGE_GPU_GIB = 70
"""From this size vLLM batches more tokens, and its working memory is about twice as much."""
_VLLMS_OWN_SHARE = 0.92
"""Left to itself, vLLM takes at least this share of a GPU."""
_BATCHES_IN_FLIGHT = 2
_WHOLE_EXPERTS = {"--enable-expert-parallel", "--enable_expert_parallel", "-ep"}
_NEWER_FORMATS = {"int8", "mxfp4", "nvfp4a16"}
"""Release 0.1 left a checkpoint in one of these to the engine, and a site's own GPU types do not list them."""
_NOT_COUNTED = re.compile(
    r"--(cpu-offload-gb|offload-[\w-]+|kv-cache-memory-bytes|kv-cache-dtype(?![= ](fp8|auto|b?float16))"
    r"|(pipeline|decode-context)-parallel-size)"
)
_METHODS_OF_VLLM = (
    *("auto-round", "awq", "compressed-tensors", "deepseek_v4_fp8", "experts_int8", "fbgemm_fp8", "fp8", "gptq"),
    *("humming", "inc", "modelopt", "moe_wna16", "mxfp4", "quark", "torchao", "w4afp8"),
)


class CannotRun(InputError):
    """The model cannot run on these GPUs in this format. In another it may."""


@dataclass(frozen=True)
class GpuPlan:
    type: str
    count: int
    fits: bool | None = None
    kv_cache_tokens: int | None = None
    shortfall: str | None = None
    caution: str | None = None
    fitting_types: tuple[str, ...] = ()
    """On a workstation, every kind of its GPUs that will do."""


def plan_gpus(artifact: Sizable, cluster: KubernetesCluster, max_model_len: int, adapter_bytes: int = 0) -> GpuPlan:
    working = working_bytes(cluster.gpu)
    usual = fit(artifact, cluster.gpu, cluster.engine.args, max_model_len, working=working, adapter_bytes=adapter_bytes)
    if usual.fits is not False:
        return usual
    # The estimate is no measurement, and such a model may be running already.
    tight = fit(
        artifact, cluster.gpu, cluster.engine.args, max_model_len, working=WORKING_BYTES, adapter_bytes=adapter_bytes
    )
    caution = f"It fits {tight.count} x {tight.type} only if vLLM works in 3 GiB, and there it usually takes 6."
    return replace(tight, caution=caution) if tight.fits else usual


def working_bytes(gpu: Gpu) -> int:
    return WORKING_BYTES * (2 if gpu.memory_gib >= _LARGE_GPU_GIB else 1)


def fit(
    artifact: Sizable,
    gpu: Gpu,
    engine_flags: Sequence[str],
    max_model_len: int,
    most: int = COUNTS[-1],
    working: int | None = None,
    adapter_bytes: int = 0,
) -> GpuPlan:
    """Half of each adapter is whole on every GPU, so all of `adapter_bytes` is counted on each."""
    check_model_format(artifact.checkpoint.config, artifact.format, gpu, artifact.spec.recipe)
    if artifact.size is None:
        return GpuPlan(gpu.type, gpu.count or 1)
    loaded = artifact.size - bytes_not_on_the_gpu(artifact.checkpoint, artifact.spec.recipe)
    if not family_of(artifact.checkpoint.config) and not is_full_install():
        return _by_the_weights_alone(artifact.origin.repo, loaded, gpu)
    splitter = Splitter(artifact, whole_experts=not _WHOLE_EXPERTS.isdisjoint(engine_flags))
    problems = {count: splitter.problem(count) for count in (*COUNTS, gpu.count or 1)}
    possible = [count for count in COUNTS if count <= most and not problems[count]]
    # The user's count has to be possible. If the user gave none, any possible count will do.
    problem = problems[gpu.count or 1]
    if problem and (gpu.count or not possible):
        choices = ", ".join(map(str, possible))
        raise CannotRun(
            f"{artifact.origin.repo} cannot run on {gpu.count or 1} x {gpu.type}: {problem}.",
            f"Set cluster.gpu.count to one of {choices}." if possible else "Use quantization=fp8.",
        )
    candidates = [gpu.count] if gpu.count else possible
    budget = gpu.memory_gib * 2**30 * (gpu.memory_utilization or _VLLMS_OWN_SHARE)
    budget -= (working or working_bytes(gpu)) + adapter_bytes
    kv_tokens = {
        count: _kv_tokens(artifact, gpu, engine_flags, max_model_len, count, budget - loaded / count)
        for count in candidates
    }
    for sequences in (SEQUENCES, 1):
        for count in candidates:
            if kv_tokens[count] >= sequences * max_model_len:
                caution = caution_about_the_method(artifact.checkpoint.config)
                return GpuPlan(gpu.type, count, fits=True, kv_cache_tokens=kv_tokens[count], caution=caution)
    count = max(candidates)
    if flag := flag_that_is_not_counted(engine_flags):
        return GpuPlan(gpu.type, count, caution=f"It would not fit without {flag}, which the plan does not count.")
    adapters = f", {units.size(adapter_bytes)} for serving.adapters_per_batch" if adapter_bytes else ""
    shortfall = (
        f"{units.size(loaded)} of weights{adapters} and a KV cache of {max_model_len} tokens do not fit "
        f"{count} x {gpu.type} of {gpu.memory_gib:g} GiB."
    )
    return GpuPlan(gpu.type, count, fits=False, kv_cache_tokens=kv_tokens[count], shortfall=shortfall)


def _by_the_weights_alone(repo: str, loaded: int, gpu: Gpu) -> GpuPlan:
    """Only transformers knows another family's layers. The count is part of a service's name, so it is not guessed."""
    if not gpu.count:
        raise NeedsFullInstall.since(f"With no cluster.gpu.count, to choose the GPUs for {repo} takes transformers")
    if loaded > gpu.count * gpu.memory_gib * 2**30:
        shortfall = f"{units.size(loaded)} of weights do not fit {gpu.count} x {gpu.type} of {gpu.memory_gib:g} GiB."
        return GpuPlan(gpu.type, gpu.count, fits=False, shortfall=shortfall)
    return GpuPlan(gpu.type, gpu.count, caution=f"The light install does not check the cache or the split of {repo}.")


def check_model_format(config: Mapping[str, Any], format: str | None, gpu: Gpu, recipe: Recipe) -> None:
    """vLLM has kernels of its own for gpt-oss, on GPUs that run no other MXFP4."""
    was_left_to_the_engine = (
        format in _NEWER_FORMATS and recipe.format != format and _NEWER_FORMATS.isdisjoint(gpu.formats)
    )
    if was_left_to_the_engine or (format, config["model_type"]) == ("mxfp4", "gpt_oss"):
        return
    check_format(format, gpu)
    has_experts = any(map(text_config(config).get, ("num_experts", "num_local_experts", "n_routed_experts")))
    if format == "mxfp4" and gpu.vendor == "amd" and has_experts:
        raise CannotRun(f"The {gpu.type} cannot run experts in mxfp4.", "Choose another quantization.")


def check_format(format: str | None, gpu: Gpu) -> None:
    """A format that Modelyard does not make is left to the engine."""
    if format_named(format) and format not in gpu.formats:
        raise CannotRun(
            f"The {gpu.type} cannot run {format}.",
            f"Set quantization to one of {', '.join(['none', *gpu.formats])}, or choose another cluster.gpu.type.",
        )


def check_group_size(format: str | None, group_size: int | None, gpu: Gpu) -> None:
    """Refuses groups that the GPU has no kernel for. Only a recipe file or another tool can have written them."""
    weight_format = format_named(format)
    if gpu.vendor == "amd" and weight_format and not weight_format.runs_on_rocm(group_size):
        *smaller, largest = sorted(weight_format.group_sizes)
        choices = f"{', '.join(map(str, smaller))} or {largest}" if smaller else str(largest)
        raise ModelyardError(f"ROCm has no kernel for groups of {group_size}.", f"Use groups of {choices}.")


def _kv_tokens(artifact: Sizable, gpu: Gpu, flags: Sequence[str], tokens: int, count: int, free: float) -> int:
    """Returns the sequences that fit times their length, which is how vLLM reports its cache."""
    line = as_one_line(flags)
    given = dict(re.findall(r"--([\w-]+)[= ](\w+)", line))
    batch = given.get("max-num-batched-tokens", "")
    in_flight = _BATCHES_IN_FLIGHT * (int(batch) if batch.isdecimal() else _tokens_in_a_batch(gpu))
    if "--disable-hybrid-kv-cache-manager" in line:  # no layer then keeps only a window
        in_flight = tokens
    value_bytes = 1 if given.get("kv-cache-dtype", "").startswith("fp8") else 2
    needed = bytes_for_a_sequence(artifact.checkpoint.config, tokens, count, in_flight, value_bytes)
    return max(0, int(free * tokens // needed))


def _tokens_in_a_batch(gpu: Gpu) -> int:
    if gpu.memory_gib >= 160:
        return 16384
    return 8192 if gpu.memory_gib >= _LARGE_GPU_GIB and "a100" not in gpu.type.lower() else 2048


def as_one_line(engine_flags: Sequence[str]) -> str:
    """vLLM takes an underscore in a flag for a hyphen."""
    return " ".join(engine_flags).replace("_", "-")


def flag_that_is_not_counted(engine_flags: Sequence[str]) -> str | None:
    """Returns one that changes the memory which vLLM needs, in a way that the plan does not follow."""
    found = _NOT_COUNTED.search(as_one_line(engine_flags))
    return found[0] if found else None


def caution_about_the_method(config: Mapping[str, Any]) -> str | None:
    """A site's image may have a plugin for it."""
    declared = read_declaration(config)
    if declared is None or declared.method.startswith(_METHODS_OF_VLLM):
        return None
    return f"The model is quantized with {declared.method}, which vLLM 0.35 does not load without a plugin."
