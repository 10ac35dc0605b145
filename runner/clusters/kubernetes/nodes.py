"""The cluster's GPUs, node by node. Other namespaces' pods are out of sight, so fewer may be free than it seems."""

from collections import Counter
from collections.abc import Iterator, Sequence

from runner.clusters.cluster import Check
from runner.clusters.kubernetes.api import Api, Refusal
from runner.clusters.kubernetes.manifests import Object
from runner.clusters.service import Service
from runner.config.cluster import KubernetesCluster
from runner.units import counted

_DRIVER_FOR_CUDA_13 = 580
_DRIVER_LABELS = ("nvidia.com/cuda.driver-version.major", "nvidia.com/cuda.driver.major")
_MOST_NAMED = 8


def list_nodes(api: Api) -> list[Object] | None:
    """Returns those that take pods, or None if this account may not see them."""
    try:
        return [node for node in api.call("GET", "/api/v1/nodes")["items"] if not node["spec"].get("unschedulable")]
    except Refusal:
        return None


def free_gpus(api: Api, cluster: KubernetesCluster) -> int | None:
    nodes = list_nodes(api)
    if nodes is None:
        return None
    used = _in_use(api)
    return sum(_offered(node, cluster) - used[_name(node), cluster.gpu.resource] for node in _suitable(nodes, cluster))


def shortage(api: Api, services: Sequence[Service]) -> str | None:
    """Puts each replica on the fullest node that has room for all of its GPUs."""
    nodes = list_nodes(api) if services else None
    if nodes is None:
        return None
    used = _in_use(api)
    for service in sorted(services, key=lambda service: -service.gpus):
        cluster = service.cluster
        assert isinstance(cluster, KubernetesCluster)
        for _ in range(service.replicas):
            resource = cluster.gpu.resource
            free = {
                _name(node): _offered(node, cluster) - used[_name(node), resource] for node in _suitable(nodes, cluster)
            }
            roomy = [name for name, count in free.items() if count >= service.gpus]
            if not roomy:
                return _no_room(service, services, resource, max(free.values(), default=0))
            used[min(roomy, key=free.__getitem__), resource] += service.gpus
    return None


def gpu_checks(nodes: list[Object] | None, cluster: KubernetesCluster) -> Iterator[Check]:
    """None of these fails, since an autoscaler may bring other nodes."""
    gpu = cluster.gpu
    if nodes is None:
        yield Check("gpus", "warning", "This account may not list nodes, so GPUs were not counted.")
        return
    selected, suitable = _selected(nodes, cluster), _suitable(nodes, cluster)
    if not selected:
        fix = "Check the device plugin and cluster.engine.node_selector, unless an autoscaler will add one."
        yield Check("gpus", "warning", f"No node offers {gpu.resource}.", fix)
    elif not suitable:
        fix = (
            f"Choose another cluster.gpu.type, or add the nodes' {gpu.product_label} to its products. "
            "For nodes with no such label, set cluster.gpu.match_nodes=false."
        )
        yield Check("gpus", "warning", f"No node is labelled as {gpu.type}: {_listed(selected, cluster)}.", fix)
    else:
        total = sum(_offered(node, cluster) for node in suitable)
        yield Check("gpus", "ok", f"{total} of {gpu.resource}: {_listed(suitable, cluster)}")
        if others := [node for node in suitable if _is_another_type(node, cluster)]:
            detail = f"The plan is for the {gpu.type} of {gpu.memory_gib:g} GiB, but: {_listed(others, cluster)}."
            yield Check("gpu type", "warning", detail, "Correct cluster.gpu.type, or set cluster.gpu.match_nodes=true.")
        yield from _driver_check(suitable, cluster) if gpu.vendor == "nvidia" else ()


def _driver_check(nodes: list[Object], cluster: KubernetesCluster) -> Iterator[Check]:
    versions = {_name(node): version for node in nodes if (version := _number(node, *_DRIVER_LABELS))}
    old = [f"{name} has {version}" for name, version in versions.items() if version < _DRIVER_FOR_CUDA_13]
    is_bridged = cluster.engine.env.get("VLLM_ENABLE_CUDA_COMPATIBILITY", "").lower() in ("1", "true")
    if not versions:
        yield Check("driver", "warning", f"No node is labelled with its driver. CUDA 13 needs {_DRIVER_FOR_CUDA_13}.")
    elif old and not is_bridged and "cu12" not in cluster.images.engine:
        detail = f"vLLM's image has CUDA 13, which needs driver {_DRIVER_FOR_CUDA_13}: {', '.join(old[:_MOST_NAMED])}."
        yield Check(
            "driver", "warning", detail, "Upgrade it, or set cluster.engine.env.VLLM_ENABLE_CUDA_COMPATIBILITY=1."
        )
    else:
        yield Check("driver", "ok", ", ".join(map(str, sorted(set(versions.values())))))


def _no_room(service: Service, services: Sequence[Service], resource: str, most_free: int) -> str:
    total = sum(other.total_gpus for other in services)
    what = {"reward": "the reward model ", "guard": "the guard "}.get(service.role, "")
    instead = {"reward": "reward=likelihood", "guard": "safety=default"}.get(service.role)
    advice = f" cluster.reward can place it elsewhere, and {instead} needs none." if instead else ""
    return (
        f"This needs {counted(total, 'more GPU')}, and there is no room for "
        f"{what}{service.name}: it takes {service.gpus} of {resource} on one "
        f"node, where at most {most_free} would be free. It waits for an autoscaler, and then fails.{advice}"
    )


def _in_use(api: Api) -> Counter[tuple[str, str]]:
    """Counts by node and resource. Only the resources that vendors add have a slash in their name."""
    used = Counter[tuple[str, str]]()
    for pod in api.items("Pod", fieldSelector="status.phase!=Succeeded,status.phase!=Failed"):
        for container in pod["spec"]["containers"]:
            for resource, count in container.get("resources", {}).get("limits", {}).items():
                if "/" in resource and count.isdecimal():
                    used[pod["spec"].get("nodeName", ""), resource] += int(count)
    return used


def _selected(nodes: list[Object], cluster: KubernetesCluster) -> list[Object]:
    selector = cluster.engine.node_selector.items()
    return [node for node in nodes if selector <= _labels(node).items() and _offered(node, cluster)]


def _suitable(nodes: list[Object], cluster: KubernetesCluster) -> list[Object]:
    gpu, selected = cluster.gpu, _selected(nodes, cluster)
    return [node for node in selected if not gpu.match_nodes or _labels(node).get(gpu.product_label) in gpu.products]


def _is_another_type(node: Object, cluster: KubernetesCluster) -> bool:
    gpu = cluster.gpu
    product, mebibytes = _labels(node).get(gpu.product_label), _number(node, f"{gpu.resource}.memory")
    is_smaller = bool(mebibytes and mebibytes / 1024 < 0.95 * gpu.memory_gib)
    return is_smaller or bool(product and gpu.products and product not in gpu.products)


def _listed(nodes: list[Object], cluster: KubernetesCluster) -> str:
    label = cluster.gpu.product_label
    named = [
        f"{_name(node)} has {_offered(node, cluster)} x {_labels(node).get(label, 'unlabelled')}" for node in nodes
    ]
    more = f", and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
    return ", ".join(named[:_MOST_NAMED]) + more


def _offered(node: Object, cluster: KubernetesCluster) -> int:
    return int(node["status"].get("allocatable", {}).get(cluster.gpu.resource, 0))


def _number(node: Object, *labels: str) -> int | None:
    values = (_labels(node).get(label, "") for label in labels)
    return next((int(value) for value in values if value.isdecimal()), None)


def _name(node: Object) -> str:
    return str(node["metadata"]["name"])


def _labels(node: Object) -> dict[str, str]:
    return dict(node["metadata"].get("labels", {}))
