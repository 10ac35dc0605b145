"""Settings that are allowed, and that will not do what they seem to."""

from collections.abc import Iterator

import psutil

from runner import units
from runner.clusters.kubernetes.settings_checks import check_the_settings
from runner.config.cluster import KubernetesCluster, WorkstationCluster, overruled_flags
from runner.config.config import Config
from runner.config.normalise import is_on_loopback
from runner.planning.artifact import ArtifactPlan


def cautions_for_pods(config: Config, cluster: KubernetesCluster) -> Iterator[str]:
    for check in check_the_settings(cluster):
        yield f"A run would be refused. {check.detail} {check.fix}"
    for flag, key in overruled_flags(cluster.engine.args).items():
        instead = f" Set {key} instead." if key else ""
        yield f"cluster.engine.args overrules {flag}, and this plan does not take that into account.{instead}"
    endpoint = config.storage.location.from_a_pod().endpoint_url
    if endpoint and is_on_loopback(endpoint):
        yield f"In a pod, {endpoint} is the pod itself. Set storage.pod_endpoint_url."
    reward = cluster.reward
    if not (config.reward_model and reward.gpu and reward.gpu.type != cluster.gpu.type) or reward.node_selector:
        return
    if reward.node_selector is None and cluster.engine.node_selector:
        yield "The reward model keeps the chat model's node selector. Set cluster.reward.node_selector."
    elif not reward.gpu.match_nodes and reward.gpu.resource == cluster.gpu.resource:
        yield f"Nothing sends the reward model to the {reward.gpu.type}. Set cluster.gpu.match_nodes=true."


def cautions_for_a_cpu(model: ArtifactPlan, cluster: WorkstationCluster) -> Iterator[str]:
    unused = f", whatever cluster.gpu.count={cluster.gpu.count} says" if cluster.gpu.count else ""
    yield f"No GPU is to be seen on this machine, so vLLM runs on the CPU{unused}."
    if model.size and model.size > (memory := psutil.virtual_memory().total):
        yield f"{units.size(model.size)} of weights do not fit this machine's {units.size(memory)} of memory."
