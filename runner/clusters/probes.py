"""Asks an engine on this machine how it is."""

import json
import re
from collections.abc import Mapping

from runner.clusters.service import Service

_TOKEN_COUNTERS = re.compile(r"^vllm:(?:prompt|generation)_tokens_total\b.*", re.MULTILINE)


def status_of(port: int, route: str, seconds: float) -> int | None:
    """Returns None if no answer came in time."""
    return _ask(port, route, seconds, {})[0]


def serves(port: int, key: Mapping[str, str], service: Service) -> bool:
    """Another program may have taken the port before vLLM got to it."""
    status, text = _ask(port, "/v1/models", 2, key)
    return status == 200 and json.dumps(service.loaded_as) in text


def vllm_is_stuck(port: int, key: Mapping[str, str], service: Service, seconds: float) -> bool:
    """Its /health passes while the process that runs the model hangs. An engine that is only busy is not stuck."""
    status = status_of(port, f"/health_generate?timeout_s={seconds:g}", seconds + 5)
    if status != 404:
        return status != 200
    # Releases with no such route are sent a request. If that waits in a queue, others' tokens show that it moves.
    route, body = service.smallest_request
    before = _tokens_so_far(port)
    if _ask(port, route, seconds, key, {"model": service.loaded_as, **body})[0] == 200:
        return False
    return _tokens_so_far(port) in (before, [])


def _tokens_so_far(port: int) -> list[str]:
    return _TOKEN_COUNTERS.findall(_ask(port, "/metrics", 10, {})[1])


def _ask(
    port: int, route: str, seconds: float, key: Mapping[str, str], body: Mapping[str, object] | None = None
) -> tuple[int | None, str]:
    import httpx2  # a command that asks no engine need not wait for it

    try:
        with httpx2.Client(trust_env=False, verify=False, timeout=seconds, headers=key) as client:  # it is plain HTTP
            response = client.request("POST" if body else "GET", f"http://127.0.0.1:{port}{route}", json=body)
    except httpx2.HTTPError:
        return None, ""
    return response.status_code, response.text
