"""Submissions that are entered as deployed, with no run."""

from pathlib import Path
from typing import Any

from runner.clusters.service import Deployment, Service
from runner.config.cluster import ClusterConfig
from runner.config.compose import Composer
from runner.config.folders import Folders
from runner.registry.holds import service_row
from runner.registry.registry import Registry
from runner.runtime.home import built_in
from runner.storage.location import Location

_composer = Composer(Folders((built_in("conf"),)))


def enter(
    registry: Registry,
    name: str,
    tokenizer: Path,
    url: str | None,
    *overrides: str,
    service: str | None = None,
    has_a_key: bool = False,
    **of_the_service: Any,
) -> str:
    """Its engine is whatever answers at `url`; with none, a local one that has not been started."""
    where = ["cluster=nvidia", f"cluster.url={url}"] if url else []
    submission = _composer.compose(
        [f"model.repo=org/{name}", "reward=likelihood", "safety=none", *where, *overrides]
    ).config
    found, _ = registry.submissions.claim(
        name, submission, True, source_digest="", architecture="LlamaForCausalLM", parameters=10**9
    )
    facts = {"name": service or name, "gpus": int(bool(url)), "has_a_key": has_a_key} | of_the_service
    deployment = hold_a_service(registry, found, submission.cluster, tokenizer, **facts)
    registry.submissions.set_status(found, "deployed", "a test", deployment=deployment)
    return found


def hold_a_service(
    registry: Registry, holder: str, cluster: ClusterConfig, tokenizer: Path, **facts: Any
) -> Deployment:
    served = Service(
        registry_id=registry.id,
        cluster=cluster,
        task="generate",
        artifact=Location(uri=f"{tokenizer}/"),
        max_model_len=2048,
        trust_remote_code=False,
        **facts,
    )
    registry.holds.take(holder, service_row(served))
    return Deployment(model=served, reward=None)
