"""A real S3 server on loopback."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from runner.runtime.processes import listen

MINIO_KEYS = {"AWS_ACCESS_KEY_ID": "marked-key-id", "AWS_SECRET_ACCESS_KEY": "marked-secret-key"}


def free_port() -> int:
    with listen(0) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving_minio(folder: Path, **more_settings: str) -> Iterator[str]:
    address = f"127.0.0.1:{free_port()}"
    user, password = MINIO_KEYS.values()
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "HOME": str(folder), **more_settings}
    process = subprocess.Popen(
        ["minio", "server", str(folder / "data"), "--address", address],
        env=os.environ | settings | {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(600):
            with suppress(httpx2.HTTPError):
                if httpx2.get(f"http://{address}/minio/health/cluster", trust_env=False, verify=False).is_success:
                    break
            time.sleep(0.05)
        yield f"http://{address}"
    finally:
        process.kill()
        process.wait()
