"""Real processes that are stopped and continued. `tests/orchestration/` tries many more moments, in process."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
from filelock import FileLock

from runner.errors import ModelyardError
from runner.registry import database
from runner.registry.registry import Registry
from tests.command import QUICK, eventually, read_until

pytestmark = pytest.mark.long
ID = "tiny-chat_v1"


def connect(modelyard, timeout=30):
    return closing(sqlite3.connect(modelyard.home / "registry.db", timeout=timeout, isolation_level=None))


def stop(run):
    """Ctrl-Z lets a transaction end, and then the process sends itself SIGSTOP."""
    run.send_signal(signal.SIGTSTP)
    eventually(lambda: psutil.Process(run.pid).status() == psutil.STATUS_STOPPED)


def test_a_stopped_run_that_wakes_to_a_term_leaves_the_live_submission_alone(modelyard, tiny_model):
    command = [f"model.repo={tiny_model}", *QUICK]
    first = modelyard.start(*command)
    read_until(first, "waiting for tiny-chat")
    stop(first)
    with connect(modelyard) as registry:  # this stands for a minute of waiting
        registry.execute("UPDATE leases SET expires = datetime(expires, '-61 seconds')")
    assert modelyard.record(*command)["status"] == "deployed"
    before = modelyard.json("status", ID), modelyard.json("logs", ID)
    first.terminate()
    first.send_signal(signal.SIGCONT)
    assert first.wait(60) == 1
    assert f"This run has lost its lease on {ID}" in first.stderr.read()
    assert (modelyard.json("status", ID), modelyard.json("logs", ID)) == before
    assert len(modelyard.processes("runner.engine")) == 1


def test_a_load_test_that_was_stopped_is_void_and_starts_again(modelyard, server):
    server.seconds = 0.2
    run = modelyard.start("stress", f"--url={server.url}", "stress.requests=8", "--json")
    eventually(lambda: len(server.bodies) >= 2)
    asleep = [psutil.Process(run.pid), *modelyard.processes("locust")]
    for process in asleep:
        process.suspend()
    time.sleep(4)
    for process in asleep:
        process.resume()
    out, err = run.communicate(timeout=120)
    assert "The load test is void: it was stopped for" in err
    result = json.loads(out)["stress"]
    assert (result["passed"], result["requests"], len(result["rounds"])) == (True, 8, 1)
    assert result["percentiles"]["99"] < 3, "the pause is in no request's time"


WRITER = """
from runner.registry.registry import Registry
from runner.runtime.suspension import delay_ctrl_z
import time

delay_ctrl_z()
database = Registry.open().database
while True:
    with database.write():
        print("writing", flush=True)
        time.sleep(0.2)
"""


@pytest.fixture
def writer():
    """This process is in a transaction nearly all the time."""
    with subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_ctrl_z_never_holds_the_registrys_lock(modelyard, writer):
    for _ in range(3):
        stop(writer)
        with connect(modelyard, timeout=0) as registry:
            assert registry.execute("BEGIN IMMEDIATE").connection.in_transaction
        writer.send_signal(signal.SIGCONT)
        writer.stdout.readline()


def test_a_process_that_is_stopped_with_the_lock_is_named(writer, monkeypatch):
    writer.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(database, "SECONDS_FOR_A_LOCK", 0)
    with pytest.raises(ModelyardError, match=f"locked by process {writer.pid}, which is stopped") as raised:
        Registry.open().fleets.join("prod", "a", "a")
    assert f"kill -CONT {writer.pid}" in raised.value.fix


HOLDS_AN_ENGINES_LOCK = """
import os, signal, sys, time
from pathlib import Path
from runner.clusters.engine_folder import EngineFolder
from runner.runtime.suspension import delay_ctrl_z, not_stopped

delay_ctrl_z()
with EngineFolder(Path(sys.argv[1]), "engine").lock():
    os.kill(os.getpid(), signal.SIGTSTP)
    time.sleep(0.1)
    with not_stopped():  # as a look at the registry does
        pass
time.sleep(60)
"""


def test_ctrl_z_waits_until_an_engines_lock_is_free(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HOLDS_AN_ENGINES_LOCK, str(tmp_path)]) as process:
        try:
            eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
            with FileLock(tmp_path / "locks" / "engine", timeout=0) as lock:
                assert lock.is_locked
        finally:
            process.kill()
