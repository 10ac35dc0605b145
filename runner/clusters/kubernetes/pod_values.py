"""What the templates are told about a pod. Sites' own templates use these names, so none is ever removed."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from runner.agent.key_check import HEALTH_PATH, KEY_FILE
from runner.clusters.kubernetes.permissions import KEY_SECRET
from runner.clusters.service import Job, Service
from runner.clusters.vllm import (
    KEY_CHECK_FLAG,
    PACKAGE,
    agent_files,
    operating_environment,
    operating_flags,
    placement_flags,
    python_path,
    sharing_environment,
)
from runner.config.cluster import Gpu, KubernetesCluster, Pods

Values = dict[str, Any]
WEIGHTS = "MODELYARD_WEIGHTS"
_CACHE = "/var/cache/vllm"
_DISK_FOR_EACH_BYTE_OF_MEMORY = 2
"""PEFT saves an adapter in 32 bits, and the engine holds it in 16."""
_VLLMS_USER = {"runAsUser": 2000, "runAsGroup": 0}
_MAY_WRITE_VOLUMES = {"fsGroup": 2000, "fsGroupChangePolicy": "OnRootMismatch"}
_KNOWN_TO_TAKE_THE_FLAGS = (0, 32)
_ONE_AT_A_TIME = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}  # needs no spare GPU
_MODELYARDS_USER = {"runAsUser": 10001}
_VLLMS_IMAGE = re.compile(r"((^|/)vllm/vllm[\w-]*:|-vllm-openai(-rocm)?-)v(?P<major>\d+)\.(?P<minor>\d+)")
_CODE, _ADAPTERS, _KEY = "/opt/modelyard", "/var/cache/modelyard-adapters", "/etc/modelyard"
SomePods = TypeVar("SomePods", bound=Pods)


def engine_values(service: Service, cluster: KubernetesCluster) -> Values:
    pods = cluster.engine
    release = _vllm_release(cluster)
    is_an_old_vllm = release is not None and release < _KNOWN_TO_TAKE_THE_FLAGS
    user = _VLLMS_USER | (_MAY_WRITE_VOLUMES if pods.cache_claim else {})
    arguments = [
        *service.engine_arguments(),
        *placement_flags(service, "0.0.0.0", 8080, cluster.gpu.memory_utilization),
        *([] if is_an_old_vllm else operating_flags(service, pods.drain_seconds)),
        *pods.args,
        *([KEY_CHECK_FLAG] if service.has_a_key else []),
    ]
    env = {"VLLM_NO_USAGE_STATS": "1", **service.artifact.from_a_pod().environment()}
    if pods.cache_claim:
        env["VLLM_CACHE_ROOT"] = _CACHE
    env |= operating_environment(service, cluster.gpu.vendor)
    if cluster.restricted:  # not every image knows this user, and torch asks for its name and its home
        env |= {"HOME": "/tmp", "USER": "vllm"}
    resources = _resources(cluster, pods.cpu * service.gpus, pods.memory_gib * service.gpus, service.gpus)
    adapters_gib = service.slots.capacity * service.slots.bytes_each / 2**30 if service.slots else 0
    # An engine seldom has as many adapters as it may, or as large, so they raise only its limit on memory.
    most_memory_gib = (pods.memory_gib + adapters_gib) * service.gpus
    started = container(pods, arguments, env, [cluster.secrets.storage])
    if service.shape:  # so that a container which starts again loads the weights that were swapped in
        present = {"configMapKeyRef": {"name": service.running_as, "key": WEIGHTS}}
        started["env"].append({"name": WEIGHTS, "valueFrom": present})
        started["args"][0] = f"$({WEIGHTS})"
    return {
        **started,
        **_security(cluster, user, pods.security_context),
        "affinity": _affinity(cluster.gpu),
        "replicas": service.replicas,
        "strategy": {"type": "Recreate"} if service.has_an_earlier_pod else _ONE_AT_A_TIME,
        "resources": resources | {"memory": _mebibytes(most_memory_gib)},
        "requests": resources
        | {"ephemeral-storage": _mebibytes(pods.disk_gib + _DISK_FOR_EACH_BYTE_OF_MEMORY * adapters_gib)},
        "shared_memory": _mebibytes(pods.shared_memory_gib),
        "startup_seconds": startup_seconds(service),
        "drain_seconds": pods.drain_seconds,
        "health_path": _health_path(cluster),
        "cache_path": _CACHE,
    }


def job_values(job: Job, cluster: KubernetesCluster) -> Values:
    pods, secrets, images = cluster.jobs, cluster.secrets, cluster.images.of_this_release()
    env = {"TMPDIR": "/scratch", "HOME": "/scratch", "MODELYARD_CORES": str(math.ceil(pods.cpu))}
    if job.gpus:
        env["MODELYARD_NEEDS_GPU"] = "1"
    has_a_disk_of_its_own = "TMPDIR" in pods.env
    disk = _mebibytes(max(pods.disk_gib, 0 if has_a_disk_of_its_own else job.disk / 2**30 + 1))
    resources = _resources(cluster, pods.cpu, max(pods.memory_gib, job.memory / 2**30, pods.cpu / 4), job.gpus)
    return {
        **container(pods, ["-m", job.module, job.spec], env, [secrets.storage, secrets.hub]),
        **modelyard_security(cluster, job.gpus),
        "image": (images.light if job.is_light else None) or images.modelyard,
        "affinity": _affinity(cluster.gpu) if job.gpus else {},
        "resources": resources,
        "requests": resources | {"ephemeral-storage": disk},
    }


def container(pods: Pods, arguments: Iterable[str], env: Mapping[str, str], secrets: Iterable[str | None]) -> Values:
    def literal(text: str) -> str:
        return text.replace("$", "$$")  # Kubernetes would expand $(VAR)

    return {
        "command": [literal(word) for word in pods.command],
        "args": [literal(word) for word in arguments],
        "env": [{"name": name, "value": literal(value)} for name, value in {**env, **pods.env}.items()],
        "secrets": [{"secretRef": {"name": name}} for name in secrets if name],
    }


def modelyard_security(cluster: KubernetesCluster, gpus: int = 0) -> Values:
    """For the pods that run Modelyard's own image: the jobs and the gateway."""
    of_the_devices = {"supplementalGroups": cluster.engine.security_context.get("supplementalGroups")} if gpus else {}
    values = _security(cluster, _MODELYARDS_USER, of_the_devices | cluster.jobs.security_context)
    return values | {"container_security": values["container_security"] | {"allowPrivilegeEscalation": False}}


def startup_seconds(service: Service) -> int:
    assert service.cluster.kind != "external"
    return max(2, math.ceil(service.cluster.startup_timeout or 600 + 10 * service.weight_bytes / 1e9))


def _security(cluster: KubernetesCluster, user: Values, from_the_site: Values) -> Values:
    """A site's null removes a field, as OpenShift needs for the user that it picks itself."""
    for_the_pod = {"runAsNonRoot": True, **user, "seccompProfile": {"type": "RuntimeDefault"}}
    for_the_container = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    wanted = (for_the_pod if cluster.restricted else {}) | from_the_site
    return {
        "pod_security": {name: value for name, value in wanted.items() if value is not None},
        "container_security": for_the_container if cluster.restricted else {},
    }


def _affinity(gpu: Gpu) -> Values:
    term = {"matchExpressions": [{"key": gpu.product_label, "operator": "In", "values": list(gpu.products)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"nodeAffinity": required} if gpu.match_nodes else {}


def _vllm_release(cluster: KubernetesCluster) -> tuple[int, int] | None:
    """Returns None unless the image is one of vLLM's own, or `make image-engine` has built it from one."""
    named = _VLLMS_IMAGE.search(cluster.images.engine)
    return (int(named["major"]), int(named["minor"])) if named else None


def _health_path(cluster: KubernetesCluster) -> str:
    """/health passes while the process that runs the model hangs. A route that an image lacks would fail for ever."""
    has_the_better_route = (_vllm_release(cluster) or (0, 0)) >= (0, 35)
    return cluster.engine.health_path or ("/health_generate" if has_the_better_route else "/health")


def _resources(cluster: KubernetesCluster, cpu: float, memory_gib: float, gpus: int) -> dict[str, str]:
    wanted = {"cpu": f"{math.ceil(cpu * 1000)}m", "memory": _mebibytes(memory_gib)}
    return wanted | ({cluster.gpu.resource: str(gpus)} if gpus else {})


def _mebibytes(gib: float) -> str:
    return f"{math.ceil(gib * 1024)}Mi"


def mounted_agent(service: Service, cluster: KubernetesCluster) -> dict[str, str]:
    """Returns the agent's files, unless the pod needs none. KServe takes code only from the image."""
    is_mounted = cluster.serving == "deployment" if service.has_a_key else service.shares_or_swaps
    return agent_files() if is_mounted else {}


def with_the_agent(service: Service, cluster: KubernetesCluster) -> KubernetesCluster:
    pods = cluster.engine
    if mounted_agent(service, cluster):
        source = {"configMap": {"name": service.running_as}}
        pods = _with_a_volume(pods, "modelyard-agent", source, f"{_CODE}/{PACKAGE}", python_path(_CODE, pods.env))
    if service.shares_or_swaps:
        env = sharing_environment(service, _ADAPTERS)
        pods = _with_a_volume(pods, "modelyard-adapters", {"emptyDir": {}}, _ADAPTERS, env)
    if service.has_a_key:
        probed = {HEALTH_PATH: pods.health_path.partition("?")[0]} if pods.health_path else {}
        pods = with_the_key(pods.model_copy(update={"env": pods.env | probed}))
    return cluster.model_copy(update={"engine": pods})


def with_the_key(pods: SomePods) -> SomePods:
    return _with_a_volume(pods, KEY_SECRET, {"secret": {"secretName": KEY_SECRET}}, _KEY, {KEY_FILE: f"{_KEY}/key"})


def _with_a_volume(pods: SomePods, name: str, source: Mapping[str, Any], path: str, env: dict[str, str]) -> SomePods:
    added = {
        "env": pods.env | env,
        "volumes": (*pods.volumes, {"name": name, **source}),
        "volume_mounts": (*pods.volume_mounts, {"name": name, "mountPath": path}),
    }
    return pods.model_copy(update=added)
