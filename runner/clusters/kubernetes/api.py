"""The API server, through the official client, with objects as plain JSON."""

import json
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3
from kubernetes import client, config
from kubernetes.client.exceptions import ApiException
from kubernetes.client.rest import should_bypass_proxies
from kubernetes.config.kube_config import KubeConfigMerger

from runner.clusters.kubernetes.manifests import REGISTRY, Object
from runner.errors import InputError, ModelyardError, first_line
from runner.runtime.diagnosis import quiet_unless_verbose
from runner.runtime.fencing import confirm_leases
from runner.runtime.threads import interruptible, pause

WITHOUT_A_CLUSTER = (
    "Without one, `plan` with the same settings shows what would happen, and `submission=demo` runs here."
)
PATIENCE = 120
"""An API server that has answered before may be away for this many seconds."""
_BUSY = (429, 502, 503, 504)
_BROKEN = (urllib3.exceptions.HTTPError, ApiException, OSError)
_PLURALS = {"NetworkPolicy": "networkpolicies", "Ingress": "ingresses"}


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


class Refusal(ModelyardError):
    def __init__(self, status: int, message: str) -> None:
        fixes = {
            401: "Sign in to the cluster again.",
            403: "Have an administrator apply what `plan --rbac` prints.",
        }
        super().__init__(
            f"The API server answered HTTP {status}: {message[:600].rstrip('.')}.",
            fixes.get(status, "Compare the cluster's settings with what `plan --manifests` prints."),
        )
        self.status = status


class Api:
    def __init__(self, context: str | None, server: str | None, namespace: str) -> None:
        self.client, self.context = sign_in(kubeconfig(), context, server)
        self.host: str = self.client.configuration.host.rstrip("/")
        self.namespace, self.patient = namespace, False

    @property
    def proxy(self) -> str | None:
        settings = self.client.configuration
        bypassed = not settings.proxy or should_bypass_proxies(self.host, settings.no_proxy or "")
        return None if bypassed else str(settings.proxy)

    def authorization(self) -> dict[str, str]:
        """Renews a token that is about to expire."""
        return {header["key"]: header["value"] for header in self.client.configuration.auth_settings().values()}

    def path(self, version: str, kind: str, name: str = "") -> str:
        root = "/apis" if "/" in version else "/api"
        plural = _PLURALS.get(kind, f"{kind.lower()}s")
        return f"{root}/{version}/namespaces/{self.namespace}/{plural}/{name}".rstrip("/")

    def path_of(self, described: Object) -> str:
        return self.path(described["apiVersion"], described["kind"], described["metadata"]["name"])

    def call(self, method: str, path: str, body: Any = None, accept: str = "application/json", **query: Any) -> Object:
        answer: Object = json.loads(self._request(method, path, body, query, accept, whole=True).data)
        return answer

    def get(self, path: str, accept: str = "application/json") -> Object | None:
        try:
            return self.call("GET", path, accept=accept)
        except Refusal as refusal:
            if refusal.status != 404:
                raise
        return None

    def items(self, kind: str, **query: Any) -> list[Object]:
        return list(self.call("GET", self.path("v1", kind), **query)["items"])

    def own(self, described: Object) -> Object | None:
        """Returns the live object, or None if there is none. Raises if it is somebody else's."""
        live = self.get(self.path_of(described))
        if live and _registry(live) != _registry(described):
            raise InputError(
                f"The {described['kind']} {described['metadata']['name']} in {self.namespace} is not this registry's.",
                "Remove it, or use another namespace.",
            )
        return live

    def apply(self, described: Object, **query: Any) -> Object:
        self.own(described)
        options = {"fieldManager": "modelyard", "force": "true", "fieldValidation": "Strict"}
        return self.call("PATCH", self.path_of(described), described, **options, **query)

    def delete(self, described: Object) -> None:
        """Deletes only an object with this registry's label, and never one that was made after this call looked."""
        path = self.path_of(described)
        live = self.get(path)
        if live and _registry(live) == _registry(described):
            options = {"propagationPolicy": "Background", "preconditions": {"uid": live["metadata"]["uid"]}}
            try:
                self.call("DELETE", path, options)
            except Refusal as refusal:
                if refusal.status not in (404, 409):
                    raise

    def watch_pods(self, labels: Mapping[str, str]) -> Iterator[list[Object]]:
        """Yields all the matching pods, oldest first, after each change and at least once a second."""
        query: dict[str, Any] = {"labelSelector": label_selector(labels)}
        while True:
            listed = self.call("GET", self.path("v1", "Pod"), **query)
            pods = {pod["metadata"]["uid"]: pod for pod in listed["items"]}
            yield _oldest_first(pods)
            version = listed["metadata"]["resourceVersion"]
            changes = self.lines(self.path("v1", "Pod"), watch=1, resourceVersion=version, timeoutSeconds=30, **query)
            for line in interruptible(changes, tick=1):
                if line:
                    change = json.loads(line)
                    if change["type"] == "ERROR":  # 410: the version has expired
                        break
                    pods[change["object"]["metadata"]["uid"]] = change["object"]
                    if change["type"] == "DELETED":
                        del pods[change["object"]["metadata"]["uid"]]
                yield _oldest_first(pods)
            pause(0.2)

    def lines(self, path: str, whole: bool = False, **query: Any) -> Iterator[str]:
        """Yields a stream's lines. It just ends if there is no log yet, or if it breaks and need not be `whole`."""
        try:
            response = self._request("GET", path, None, query, "*/*", whole=False)
        except Refusal as refusal:
            if refusal.status in (401, 403) or (whole and refusal.status >= 500):
                raise
            return
        rest = b""
        try:
            for chunk in response.stream():
                *complete, rest = (rest + chunk).split(b"\n")
                yield from (line.decode(errors="replace") for line in complete)
        except _BROKEN:
            if whole:
                raise NoCluster(f"The connection to {self.host} broke.", "Try again.") from None
        finally:
            response.close()

    def _request(self, method: str, path: str, body: Any, query: Mapping[str, Any], accept: str, whole: bool) -> Any:
        url = f"{self.host}{path}?{urlencode(query)}"
        content = "application/apply-patch+yaml" if method == "PATCH" else "application/json"
        started, delay = time.monotonic(), 0.2
        while True:
            if method in ("PATCH", "DELETE"):  # before every try, since the one before may have been long ago
                confirm_leases()
            headers = {"Accept": accept, "Content-Type": content, **self.authorization()}
            error: ModelyardError
            asked_to_wait = 0
            try:
                response = self.client.call_api(method, url, headers, body, _request_timeout=(5, 60)).response
                if response.status < 300 and (not whole or response.data):
                    self.patient = True
                    return response
                error = Refusal(response.status, _message(response.data))
                # A misspelt field is a 500 too, and asking again will not mend it.
                if response.status not in _BUSY and not (response.status == 500 and "etcd" in error.cause):
                    raise error
                retry_after = response.headers.get("Retry-After", "")
                asked_to_wait = min(int(retry_after), PATIENCE) if retry_after.isdecimal() else 0
            except _BROKEN as broken:
                reason = first_line(broken).rpartition(": ")[2]
                error = NoCluster(
                    f"Cannot reach the cluster at {self.host}: {reason}.",
                    f"Check the network and cluster.context. {WITHOUT_A_CLUSTER}",
                )
            if time.monotonic() > (started + PATIENCE if self.patient or asked_to_wait else started):
                raise error
            delay = min(2 * delay, 5)
            pause(max(delay, asked_to_wait))


def label_selector(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())


def _registry(described: Object) -> str | None:
    owner: str | None = described["metadata"].get("labels", {}).get(REGISTRY)
    return owner


def _oldest_first(pods: Mapping[str, Object]) -> list[Object]:
    return sorted(pods.values(), key=lambda pod: pod["metadata"]["creationTimestamp"])


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, KeyError, TypeError):
        return data.decode(errors="replace").strip()
