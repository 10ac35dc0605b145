"""A real Prometheus on loopback, which scrapes one gateway twice a second."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testbed.minio import free_port


@contextmanager
def serving_prometheus(folder: Path, gateway_url: str, token: str, rules: str) -> Iterator[str]:
    """Yields its URL at once. It takes some seconds to make its first scrape."""
    job = {
        "job_name": "modelyard",
        "authorization": {"credentials": token},
        "static_configs": [{"targets": [gateway_url.removeprefix("http://")]}],
    }
    intervals = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    (folder / "alerts.yaml").write_text(rules)
    (folder / "prometheus.yml").write_text(
        json.dumps({"global": intervals, "rule_files": ["alerts.yaml"], "scrape_configs": [job]})
    )
    address = f"127.0.0.1:{free_port()}"
    process = subprocess.Popen(["prometheus", f"--web.listen-address={address}", "--log.level=warn"], cwd=folder)
    try:
        yield f"http://{address}"
    finally:
        process.kill()
        process.wait()
