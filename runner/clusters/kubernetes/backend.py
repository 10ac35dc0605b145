"""Services on a cluster. Readiness is read from the pods: KServe's own condition can lag or lie."""

import base64
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from runner.agent.key_check import KEY_HEADER
from runner.clusters.cluster import Check, Endpoint, Say, State, start_failed
from runner.clusters.kubernetes import checks, nodes
from runner.clusters.kubernetes.api import Api, Refusal, label_selector, tls_context
from runner.clusters.kubernetes.jobs import KubernetesJobs
from runner.clusters.kubernetes.manifests import Object, selector
from runner.clusters.kubernetes.permissions import KEY_SECRET
from runner.clusters.kubernetes.pod_values import startup_seconds
from runner.clusters.kubernetes.pods import SECONDS_TO_PULL, Pods, is_ready, progress, timings
from runner.clusters.service import Service
from runner.errors import ModelyardError


class Kubernetes(KubernetesJobs):
    def checks(self) -> list[Check]:
        return checks.run_checks(self._api, self._settings)

    def free_gpus(self) -> int | None:
        return nodes.free_gpus(self._api, self._settings)

    def shortage(self, services: Sequence[Service]) -> str | None:
        return nodes.shortage(self._api, [service for service in services if self.state(service) == "gone"])

    def deploy(self, service: Service) -> None:
        """A NetworkPolicy goes first, so that no engine is ever open, and so does what a pod reads as it starts."""
        first = ("NetworkPolicy", "ConfigMap")
        engine_key(self._api)  # its pods mount it
        for described in sorted(self._pods(service).objects, key=lambda each: each["kind"] not in first):
            self._api.apply(described)

    def wait_until_ready(self, service: Service, say: Say) -> dict[str, float]:
        pods, said = self._pods(service), None
        limit = self._settings.scheduling_timeout + SECONDS_TO_PULL + startup_seconds(service)
        deadline, owner = time.monotonic() + limit, None
        for current in pods.watch():
            if ready := [pod for pod in current if is_ready(pod)]:
                return timings(ready[0])
            owner = owner if current and owner else self._api.own(pods.objects[0])
            if owner is None:
                raise ModelyardError(f"The service {service.name} is gone.", "Run the submission again.")
            if failure := pods.failure(current, owner):
                raise failure
            if current and progress(current[-1]) != said:
                said = progress(current[-1])
                say(f"{service.name}: {said}")
            if time.monotonic() > deadline:
                break
        raise start_failed(
            f"{service.name} was still {said} after {limit:.0f} s.",
            "Raise cluster.startup_timeout.",
            list(self.logs(service, False)),
        )

    def endpoint(self, service: Service) -> Endpoint:
        api = self._api
        key = {KEY_HEADER: engine_key(api)} if service.has_a_key else {}
        if url := service.configured_url:
            return Endpoint(url, key)
        if self._goes_by_the_proxy:
            url = f"{api.host}{api.path('v1', 'Service', service.host)}:80/proxy"
            client = api.client.configuration
            headers = api.authorization() | key
            return Endpoint(url, headers, tls_context(client), api.proxy, client.tls_server_name, wants_chunks=True)
        return Endpoint(self._address(service), key)

    def addresses(self, service: Service) -> list[str]:
        return [self._address(service), *list(self._ready_pods(service).values())[:1]]

    def replicas(self, service: Service) -> dict[str, str]:
        api, pods = self._api, self._ready_pods(service)
        if self._goes_by_the_proxy:
            return {name: f"{api.host}{api.path('v1', 'Pod', name)}:8080/proxy" for name in pods}
        return pods

    @property
    def _goes_by_the_proxy(self) -> bool:
        return self._settings.access == "proxy" or (self._settings.access == "auto" and bool(self._api.context))

    def _ready_pods(self, service: Service) -> dict[str, str]:
        """Returns each one's own URL, by its name."""
        pods = filter(is_ready, self._api.items("Pod", labelSelector=label_selector(selector(service))))
        ips = {pod["metadata"]["name"]: pod["status"]["podIP"] for pod in pods}
        return {name: f"http://[{ip}]:8080" if ":" in ip else f"http://{ip}:8080" for name, ip in ips.items()}

    def _address(self, service: Service) -> str:
        """Returns the service's URL inside the cluster."""
        namespace = self._settings.namespace
        if self._settings.serving != "kserve":
            return f"http://{service.host}.{namespace}.svc"
        live = self._api.own(self._pods(service).objects[0]) or {}
        url = live.get("status", {}).get("address", {}).get("url")  # status.url is the ingress's
        return str(url or f"http://{service.host}.{namespace}.svc")

    def state(self, service: Service) -> State:
        pods = self._pods(service)
        live = [self._api.own(described) for described in pods.objects]
        if not live[0] or not all(resource and not resource["metadata"].get("deletionTimestamp") for resource in live):
            return "gone"
        current = pods.now()
        if any(map(is_ready, current)):
            return "ready"
        return "failing" if pods.failure(current, live[0]) else "starting"

    def scheduled_replicas(self, service: Service) -> int:
        """Counts the pods that have their GPUs."""
        pods = self._pods(service).now()
        return sum("nodeName" in pod["spec"] and pod["status"].get("phase") != "Failed" for pod in pods)

    def is_hung(self, service: Service) -> bool:
        """The kubelet finds and restarts a hung engine by its liveness probe, which reaches each replica."""
        return False

    def restart(self, service: Service) -> None:
        self.remove(service)
        self.deploy(service)

    def sleep(self, service: Service) -> None:
        """KServe's Standard mode cannot scale to zero. The registry has all that it takes to make the objects again."""
        self.remove(service)

    def logs(self, service: Service, follow: bool) -> Iterator[str]:
        pods = self._pods(service)
        for current in pods.watch() if follow else [pods.now()]:
            if current:
                yield from pods.new_lines(current[-1], follow)
            elif self._api.own(pods.objects[0]) is None:
                return

    def remove(self, service: Service) -> None:
        self._pods(service).remove()

    def _pods(self, service: Service) -> Pods:
        return Pods(self._api, self._settings, service)


def engine_key(api: Api) -> str:
    path = api.path("v1", "Secret", KEY_SECRET)
    secret = api.get(path) or _create(api, path)
    with suppress(KeyError, ValueError):
        if key := base64.b64decode(secret["data"]["key"]).decode("ascii").strip():
            return key
    raise ModelyardError(f"The Secret {KEY_SECRET} holds no key.", "Delete it, and Modelyard makes another.")


def _create(api: Api, path: str) -> Object:
    """A Role can limit an apply to one name, and not a POST. Of two managers that apply, the second is refused."""
    data = {"key": base64.b64encode(secrets.token_hex(32).encode()).decode()}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": KEY_SECRET}, "data": data}
    try:
        return api.call("PATCH", path, secret, fieldManager=f"modelyard-{secrets.token_hex(4)}")
    except Refusal as refusal:
        if refusal.status != 409:
            raise
    return api.call("GET", path)
