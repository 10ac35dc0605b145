"""`serve --workers`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from runner.registry.registry import Registry
from runner.serving.metrics import METRICS_FOLDER
from testbed.entered import enter
from tests.command import eventually, read_until

pytestmark = pytest.mark.long
IN_A_WORKER = """
from runner.config.compose import compose
from runner.registry.registry import Registry
from runner.serving.dispatch import Dispatcher
registry, settings = Registry.open(create=True), compose([]).config.gateway
teams, private = (Dispatcher(registry, settings, is_private).measures for is_private in (False, True))
teams.requests.labels("chat", 200).inc(2)
private.requests.labels("chat", 200).inc(100)
print(teams.exposition().decode())
"""


def test_workers_count_as_one_gateway_are_replaced_and_finish_their_requests(
    modelyard, server, tiny_model, monkeypatch
):
    def ask(_=None):
        body = {"model": name, "messages": [{"role": "user", "content": "Hi"}]}
        return httpx2.post(f"{url}/v1/chat/completions", json=body, trust_env=False, timeout=60).status_code

    monkeypatch.setenv("MODELYARD_HOME", str(modelyard.home))
    name = enter(Registry.open(), "chat", tiny_model, server.url)
    serve = modelyard.start("serve", "--port=0", "--workers=2", "--no-manager")
    url = read_until(serve, "http://").split("at ")[1].split("/ ")[0]
    workers = modelyard.processes("--worker-of")
    for paused in workers:
        paused.suspend()
        assert [ask(), ask()] == [200, 200]
        paused.resume()
    workers[0].kill()
    eventually(lambda: len(set(modelyard.processes("--worker-of")) - {workers[0]}) == 2)
    counted = f'modelyard_requests_total{{status="200",submission="{name}"}} 4.0'
    assert counted in httpx2.get(f"{url}/metrics", trust_env=False, timeout=60).text
    server.seconds = 2
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(ask, range(4))
        eventually(lambda: server.open == 4)
        serve.terminate()
        assert list(answers) == [200] * 4
    assert (serve.wait(60), modelyard.processes("serve")) == (0, [])


def test_workers_end_with_a_gateway_that_is_killed(modelyard):
    serve = modelyard.start("serve", "--port=0", "--workers=2", "--no-manager")
    read_until(serve, "http://")
    serve.kill()
    eventually(lambda: not modelyard.processes("--worker-of"))
    assert "1 to 64" in modelyard("serve", "--workers=0", status=2).stderr


def test_the_load_test_of_a_run_that_a_worker_started_is_not_counted_as_traffic(tmp_path):
    said = subprocess.check_output(
        [sys.executable, "-c", IN_A_WORKER], env=os.environ | {METRICS_FOLDER: str(tmp_path)}, text=True, timeout=120
    )
    assert [line for line in said.split("\n") if "chat" in line] == [
        'modelyard_requests_total{status="200",submission="chat"} 2.0'
    ]
