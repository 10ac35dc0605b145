"""Whether a model may be swapped into a running engine, and what the two then have to have in common."""

from typing import Any

from runner.checkpoint.facts import architecture, quantized_as
from runner.checkpoint.plain_families import tied_pair
from runner.clusters.service import Service
from runner.config.cluster import flag_for_several_servers
from runner.config.config import Config
from runner.planning import keys
from runner.planning.artifact import ArtifactPlan

IS_TIED = {"llama": False, "mistral": False, "qwen2": False, "qwen3": False, "phi3": False, "gemma2": True}
"""A test shows a swap to equal a cold start for these families, with the head tied to the embedding or not as here.

After a swap, vLLM on a CPU goes on answering with the first model's head for a tied Llama or Gemma 3.
"""
MODES = ("none", "fp8")
"""vLLM repacks 4-bit weights for its kernels, and has been seen to corrupt them when it does so a second time."""
_NOT_READ_BY_AN_ENGINE = ("chat_template", "LICENSE", "NOTICE")
_SAY_NOTHING_OF_THE_MODEL = ("_name_or_path", "transformers_version", "use_cache")


def why_it_starts_cold(model: ArtifactPlan, config: Config) -> str | None:
    cluster, checkpoint = config.cluster, model.checkpoint
    if not cluster.runs_vllm:
        return "only vLLM swaps weights"
    if cluster.kind == "kubernetes" and (cluster.engine.replicas > 1 or cluster.engine.scales):
        return "a swap reaches only one replica"
    if flag := flag_for_several_servers(cluster):
        return f"a swap reaches only one API server, and cluster.engine.args has {flag}"
    family, is_tied = checkpoint.config["model_type"], tied_pair(checkpoint.config) is not None
    if IS_TIED.get(family) != is_tied:
        head = f" with {'a tied' if is_tied else 'an untied'} head" if family in IS_TIED else ""
        return f"no test shows a swap to equal a cold start for {architecture(checkpoint.config)}{head}"
    if quantized_as(checkpoint.config) or model.spec.recipe.mode not in MODES:
        return f"no test shows a swap to equal a cold start in {model.format or model.spec.recipe.mode}"
    if checkpoint.merged_by_peft:
        return "its shape is known only once PEFT has merged it"
    return None


def shape_of_the_model(model: ArtifactPlan) -> str:
    """Names all that an engine keeps of a model besides the values of its weights."""
    checkpoint = model.checkpoint
    config = {key: value for key, value in checkpoint.config.items() if key not in _SAY_NOTHING_OF_THE_MODEL}
    files = checkpoint.companion_hashes(besides=_NOT_READ_BY_AN_ENGINE)
    tensors = sorted((tensor.name, tensor.dtype, tensor.shape) for tensor in checkpoint.tensors)
    return keys.key("model shape/1", config, files, tensors, model.spec.recipe.mode)


def shape_of_the_engine(service: Service, model_shape: str) -> str:
    of_its_weights: dict[str, Any] = {"name": True, "weight_bytes": True, "artifact": {"uri"}}
    of_the_budget: dict[str, Any] = {"cluster": {"max_gpus": True, "gpu": {"cost_per_hour"}}}
    started_with = service.model_dump(mode="json", exclude=of_its_weights | of_the_budget)
    return keys.key("engine shape/1", model_shape, started_with)[:16]
