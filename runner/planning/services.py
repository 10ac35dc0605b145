"""The services and jobs that a plan comes to."""

from collections.abc import Sequence
from typing import Any, Literal

from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import context_length
from runner.clusters.service import Job, Remote, Service
from runner.config.cluster import ClusterConfig, KubernetesCluster, LocalCluster, WorkstationCluster
from runner.config.config import Config
from runner.planning import keys
from runner.planning.artifact import ArtifactPlan, library_memory
from runner.storage.location import Location
from runner.uploader.output import fits_the_light_install
from runner.uploader.spec import PublishSpec, UploadSpec

_THIS_MACHINE = LocalCluster(
    kind="local", name="local", max_gpus=None, request_timeout=1, startup_timeout=1, idle_timeout=1
)
_ENGINE_SPEC: dict[str, Any] = {
    **dict.fromkeys(("namespace", "serving", "service_account", "labels", "annotations"), True),
    "gpu": {"type", "resource", "memory_utilization"},
    "images": {"engine", "pull_secrets"},
    "secrets": {"storage"},
    "engine": {
        *("command", "args", "cpu", "memory_gib", "shared_memory_gib", "cache_claim"),
        *("env", "node_selector", "tolerations", "volumes", "volume_mounts"),
    },
}
_PROCESS_SPEC: dict[str, Any] = {"gpu": {"memory_utilization"}, "engine": {"command", "args", "env"}}


def capped(window: int, checkpoint: Checkpoint) -> int:
    return min(window, context_length(checkpoint.config) or window)


def templates(cluster: ClusterConfig) -> dict[str, str]:
    if not isinstance(cluster, KubernetesCluster) or cluster.templates is None:
        return {}
    from runner.clusters.kubernetes.manifests import site_templates

    return site_templates(cluster)


def served_from(artifact: ArtifactPlan, cluster: ClusterConfig) -> Location:
    site = cluster.site_storage if isinstance(cluster, KubernetesCluster) else None
    return site.location.child(artifact.name) if site else artifact.spec.destination


def store_of(config: Config) -> str:
    """Returns the URI of the store that the engines read."""
    return config.cluster.served_from(config.storage).location.uri


def service(
    artifact: ArtifactPlan,
    cluster: ClusterConfig,
    task: Literal["generate", "classify"],
    window: int,
    gpus: int,
    registry_id: str,
    dedicated_to: str | None = None,
    added_identity: Sequence[object] = (),
    gpu_types: tuple[str, ...] = (),
    is_a_guard: bool = False,
) -> Service:
    """A service whose engine spec changes gets a new name, so it is checked before it takes over."""
    spec, location, length = (
        artifact.spec,
        served_from(artifact, cluster),
        capped(window, artifact.checkpoint),
    )
    own = templates(cluster)
    fields: list[Any] = [
        registry_id,
        dedicated_to,
        location.uri,
        cluster.name,
        task,
        length,
        spec.trust_remote_code,
    ]
    limit, replicas, is_shared_by_the_site = 45, 1, task == "classify" or is_a_guard
    max_replicas = None
    fields += ["guard"] if is_a_guard else []
    if is_shared_by_the_site and isinstance(
        cluster, WorkstationCluster | KubernetesCluster
    ):  # the site's flags are meant for chat models
        cluster = cluster.model_copy(update={"engine": cluster.engine.model_copy(update={"args": ()})})
    if is_shared_by_the_site and isinstance(cluster, KubernetesCluster):
        cluster = cluster.for_the_reward_model()
    if isinstance(cluster, WorkstationCluster):
        fields += [cluster.model_dump(include=_PROCESS_SPEC), gpus, bool(gpu_types), location.environment()]
    if isinstance(cluster, KubernetesCluster):
        tested_with = cluster.images.model_copy(update={"engine": cluster.images.of_this_release().engine})
        cluster = cluster.model_copy(update={"images": tested_with})
        pod_templates = {name: text for name, text in own.items() if not name.startswith(("job.", "rbac.", "gateway."))}
        fields += [
            cluster.model_dump(include=_ENGINE_SPEC),
            gpus,
            location.from_a_pod().environment(),
            pod_templates,
            *([cluster.gpu.products] if cluster.gpu.match_nodes else []),
        ]
        limit = cluster.longest_service_name
        if not is_a_guard:
            replicas = cluster.engine.replicas if task == "generate" else cluster.engine.reward_replicas
        if cluster.engine.scales and not is_shared_by_the_site:
            max_replicas = cluster.engine.max_replicas
            fields += [cluster.engine.model_dump(include={"max_replicas", "queue_per_replica", "prometheus_url"})]
    return Service(
        name=keys.readable(
            artifact.naming_repo, spec.recipe.mode, keys.key("service/1", *fields, *added_identity)[:8], limit
        ),
        registry_id=registry_id,
        cluster=cluster,
        templates=own,
        gpus=gpus,
        task=task,
        artifact=location,
        max_model_len=length,
        trust_remote_code=spec.trust_remote_code,
        replicas=replicas,
        max_replicas=max_replicas,
        weight_bytes=artifact.size or 0,
        largest_tensor_bytes=artifact.largest_tensor_bytes,
        has_vision_tower="vision_config" in artifact.checkpoint.config,
        gpu_types=gpu_types,
        is_a_guard=is_a_guard,
        has_a_key=cluster.runs_pods,
    )


def remote_service(config: Config, registry_id: str) -> Service:
    remote = Remote(url=str(config.model.url), model=config.model.repo, key_variable=config.model.key_variable)
    digest = keys.key("remote/1", registry_id, config.cluster.name, remote.model_dump())[:8]
    return Service(
        name=keys.readable(remote.model, "none", digest, 45),
        registry_id=registry_id,
        cluster=config.cluster,
        task="generate",
        artifact=Location(uri=""),
        max_model_len=config.serving.max_model_len,
        trust_remote_code=False,
        remote=remote,
    )


def upload_job(artifact: ArtifactPlan, spec: UploadSpec, submission: Config, registry_id: str) -> Job:
    """A folder is uploaded from this machine, since no pod can read it."""
    origins = () if spec.copy_of else (spec.source, spec.base)
    here = any(origin and origin.repo.startswith("/") for origin in origins)
    spec = spec.model_copy(update={"registry_id": registry_id})
    made = job(
        artifact,
        "uploader",
        "runner.uploader",
        spec,
        _THIS_MACHINE if here else submission.cluster,
        registry_id,
    )
    if spec.copy_of:
        return made.model_copy(update={"is_light": True})
    calibrated = bool(artifact.calibration and artifact.calibration.samples) and made.cluster.runs_pods
    memory = library_memory(artifact.checkpoint, spec.recipe)
    # A library reads a copy of the source from disk, and writes its result beside it. So does PEFT, before it.
    copies = 4 if artifact.checkpoint.merged_by_peft else 2
    disk = copies * sum(tensor.nbytes for tensor in artifact.checkpoint.tensors) if memory else 0
    is_light = fits_the_light_install(artifact.checkpoint, spec.recipe)
    return made.model_copy(update={"gpus": int(calibrated), "memory": memory, "disk": disk, "is_light": is_light})


def job(
    artifact: ArtifactPlan,
    role: str,
    module: str,
    spec: UploadSpec | PublishSpec,
    cluster: ClusterConfig,
    registry_id: str,
) -> Job:
    target = spec.destination.uri if isinstance(spec, UploadSpec) else spec.repo
    digest = keys.key("job/1", registry_id, artifact.key, target)[:8]
    return Job(
        name=f"{keys.readable(artifact.spec.source.repo, artifact.spec.recipe.mode, digest, 45)}-{role}",
        registry_id=registry_id,
        cluster=cluster,
        templates=templates(cluster),
        module=module,
        spec=spec.model_dump_json(exclude_none=True),
    )
