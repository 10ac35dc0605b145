"""Finds the cluster, and proves who is asking."""

import os
import ssl
from functools import cache
from pathlib import Path
from typing import Any

from kubernetes import client, config
from kubernetes.config.kube_config import KubeConfigMerger

from runner.errors import ModelyardError, first_line
from runner.runtime.diagnosis import quiet_unless_verbose

WITHOUT_A_CLUSTER = (
    "Without one, `plan` with the same settings shows what would happen, and `submission=demo` runs here."
)

quiet_unless_verbose("urllib3")


class NoCluster(ModelyardError):
    pass


def kubeconfig() -> str:
    return os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())


@cache
def sign_in(files: str, context: str | None, server: str | None) -> tuple[Any, str | None]:
    """Returns the client, and the context's name, which a pod's own account lacks."""
    settings = client.Configuration()
    settings.retries, settings.connection_pool_maxsize = False, 32
    try:
        merged = KubeConfigMerger(files).config
        if merged is None and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(settings)
            return client.ApiClient(settings), None
        if merged is None:
            raise NoCluster(
                "There is no Kubernetes cluster to run on: no kubeconfig was found.",
                f"Set KUBECONFIG to a cluster's. {WITHOUT_A_CLUSTER}",
            )
        context = _context(merged, context, server)
        config.load_kube_config(files, context, settings, persist_config=False)
    except ModelyardError:
        raise
    except Exception as error:  # a YAML error would quote the file, and so its keys
        reason = first_line(error) if isinstance(error, config.ConfigException) else "it is not valid"
        raise NoCluster(
            f"Cannot use the kubeconfig {files}: {reason}.", f"Check it with kubectl. {WITHOUT_A_CLUSTER}"
        ) from None
    return client.ApiClient(settings), context


def tls_context(settings: Any) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many clusters' authorities predate its rules
    if not settings.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    return context


def _context(merged: Any, chosen: str | None, server: str | None) -> str:
    clusters = {entry["name"]: entry["cluster"]["server"].rstrip("/") for entry in merged["clusters"]}
    servers = {entry["name"]: clusters.get(entry["context"]["cluster"]) for entry in merged["contexts"]}
    name = chosen or merged.safe_get("current-context")
    if server and servers.get(name) != server:
        name = next((context for context, address in servers.items() if address == server), None)
        if name is None:
            raise NoCluster(f"No context of the kubeconfig reaches {server}.", "Add one for that cluster.")
    if name not in servers:
        raise NoCluster(
            f"The kubeconfig has no context {name!r}." if name else "The kubeconfig has no current context.",
            f"Set cluster.context to one of: {', '.join(servers) or 'none'}. {WITHOUT_A_CLUSTER}",
        )
    return str(name)
