"""Plays as much of an API server as a gateway asks: which pods are ready. Each has a loopback address."""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from runner.clusters.kubernetes.manifests import REGISTRY

PORT = 8080
OVERRIDES = ("cluster=nvidia", "cluster.serving=kserve", "cluster.access=direct")


@dataclass
class PodList:
    kubeconfig: Path
    registry_id: str
    service_url: str = "http://127.0.0.1:1"
    ready: dict[str, str] = field(default_factory=dict)
    """Each pod's address, by its name."""

    def answer(self, path: str) -> dict[str, Any]:
        if "/pods" not in path:
            return {
                "metadata": {"labels": {REGISTRY: self.registry_id}},
                "status": {"address": {"url": self.service_url}},
            }
        conditions = [{"type": "Ready", "status": "True"}]
        pods = list(self.ready.items())
        return {
            "items": [
                {"metadata": {"name": name}, "status": {"podIP": ip, "conditions": conditions}} for name, ip in pods
            ]
        }


def new_address() -> str:
    """Linux answers at all of 127.0.0.0/8."""
    return ".".join(["127", *(str(2 + secrets.randbelow(250)) for _ in range(3))])


@contextmanager
def listing_pods(folder: Path, registry_id: str) -> Iterator[PodList]:
    pods = PodList(folder / "kubeconfig", registry_id)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(pods.answer(self.path)).encode())

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        clusters = [{"name": "it", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}]
        contexts = [{"name": "it", "context": {"cluster": "it"}}]
        pods.kubeconfig.write_text(json.dumps({"current-context": "it", "clusters": clusters, "contexts": contexts}))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield pods
        finally:
            server.shutdown()
