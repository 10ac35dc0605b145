"""A child ends when its parent does, whatever it is doing then."""

import signal
import socket
import sys

import pytest

from runner.config.compose import compose
from runner.runtime.processes import child, python_module
from runner.stress.protocol import LoadTest, Target
from tests.command import ROOT

DEAF = """
import signal, time
from runner.runtime.processes import end_with_parent
signal.signal(signal.SIGTERM, signal.SIG_IGN)
end_with_parent()
time.sleep(600)
"""


@pytest.mark.long
def test_a_job_that_misses_its_interruption_is_killed():
    with child([sys.executable, "-c", DEAF]) as process:
        process.stdin.close()
        assert process.wait(60) == -signal.SIGKILL


def test_locust_ends_while_it_has_nothing_to_tell_its_run(tmp_path):
    stress = compose(["stress.timeout=600"]).config.stress
    test = LoadTest(stress=stress, target=Target(submission="a_v1", input_tokens=96), seed="1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        command = python_module(
            "locust",
            f"--locustfile={ROOT}/load_tests/smoke.py",
            f"--host=http://127.0.0.1:{silent.getsockname()[1]}",
            f"--load-test={test.model_dump_json()}",
            *("--attached", "--headless", "--users=1"),
        )
        silent.settimeout(60)
        with child(command, tmp_path) as process, silent.accept()[0]:
            process.stdin.close()
            assert process.wait(60) is not None
