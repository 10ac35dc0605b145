"""Finds the back end for a cluster's settings."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

from runner.agent.key_check import KEY_FILE, KEY_HEADER
from runner.clusters.cluster import Cluster, Endpoint
from runner.clusters.service import Job, Placed, Service
from runner.config.cluster import ClusterConfig
from runner.runtime.home import home
from runner.runtime.textfile import read_text


def _real_back_end(settings: ClusterConfig, server: str | None) -> Cluster:
    if settings.kind == "local":
        from runner.clusters.local import LocalProcesses

        return LocalProcesses(home())
    if settings.kind == "external":
        from runner.clusters.external import External

        return External(home())
    if settings.kind == "workstation":
        from runner.clusters.workstation.backend import Workstation

        return Workstation(settings, home())
    from runner.clusters.kubernetes.backend import Kubernetes  # its client is slow to import

    return Kubernetes(settings, server)


back_end: ContextVar[Callable[[ClusterConfig, str | None], Cluster]] = ContextVar("back_end", default=_real_back_end)
"""Tests of orchestration hand in a stand-in here."""


def connect(settings: ClusterConfig, server: str | None = None) -> Cluster:
    return back_end.get()(settings, server)


def cluster_of(placed: Placed) -> Cluster:
    return connect(placed.cluster, placed.server)


def on_another_machine(placed: Placed) -> bool:
    """Only a team's registry can hold such a process: one machine's name and home may change."""
    if isinstance(placed, Service) and placed.remote:
        return False
    return not placed.cluster.runs_pods and cluster_of(placed).server != placed.server


def endpoint_of(service: Service) -> Endpoint:
    """With `cluster.url` and the key in a file, as a job has them, the API server is not needed."""
    url, key_file = service.configured_url, os.environ.get(KEY_FILE)
    if url and not service.has_a_key:
        return Endpoint(url)
    if url and key_file:
        return Endpoint(url, {KEY_HEADER: read_text(Path(key_file)).strip()})
    return cluster_of(service).endpoint(service)


def replicas_of(service: Service) -> dict[str, str]:
    """A site that sets `cluster.url` has a way of its own to the replicas."""
    return {} if service.configured_url else cluster_of(service).replicas(service)


def render(work: Job | Service) -> str:
    """Returns what would be started, as text. It needs no cluster."""
    if isinstance(work, Service) and work.remote:
        return f"{work.remote.model} at {work.remote.url}"
    if work.cluster.kind == "workstation" and isinstance(work, Service):
        from runner.clusters.workstation import backend

        return backend.command_line(work)
    if work.cluster.kind != "kubernetes":
        from runner.clusters.local import command_line

        return command_line(work)
    from runner.clusters.kubernetes.manifests import as_yaml, manifests

    return as_yaml(manifests(work))


def way_to_engines(cluster: ClusterConfig) -> str | None:
    """Says what to check when an engine is ready and cannot be reached."""
    if cluster.kind != "kubernetes":
        return "Check model.url." if cluster.kind == "external" else None
    policy = " Also check cluster.network_policy.allow." if cluster.network_policy.names_its_clients else ""
    if cluster.url:
        return f"Check cluster.url.{policy}"
    return (
        "From outside the cluster, the API server has to reach the pods' port 8080, which many clouds' firewalls "
        f"block. Open it, or set cluster.url.{policy}"
    )
