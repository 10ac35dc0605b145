"""Runs one profile. Locust gets a process of its own, because gevent patches the interpreter."""

import logging
import secrets
import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import load_tests
from runner.config.testing import Stress
from runner.errors import ModelyardError
from runner.runtime.admin_token import admin_token
from runner.runtime.clock import SystemClock
from runner.runtime.processes import child, python_module
from runner.runtime.suspension import StopWatcher
from runner.runtime.threads import interruptible
from runner.stress.profiles import Step
from runner.stress.protocol import MARK, LoadTest, Target, Update
from runner.stress.statistics import Sample

_log = logging.getLogger(__name__)


class VoidTest(ModelyardError):
    """This process or Locust was stopped, so the times say nothing about the server."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"The load test is void: it was stopped for {seconds:.0f} s.", "Keep the machine awake, and run it again."
        )


@dataclass
class Measured:
    seed: str
    history: list[tuple[Step, list[Sample]]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def run_profile(url: str, stress: Stress, target: Target, on_update: Callable[[Measured], None]) -> Measured:
    """`on_update` is called when a step begins, and whenever it has more samples."""
    measured = Measured(secrets.token_hex(4) if stress.seed is None else str(stress.seed))
    command = python_module(
        "locust",
        f"--locustfile={Path(load_tests.__file__).with_name(stress.profile)}.py",
        f"--host={url}",
        f"--load-test={LoadTest(stress=stress, target=target, seed=measured.seed).model_dump_json()}",
        *("--attached", "--headless", "--users=1", "--only-summary", "--loglevel=ERROR"),
    )
    environment = {"MODELYARD_ADMIN_TOKEN": admin_token()} if target.submission else {}
    last_stray_line, watcher = deque(["no output"], maxlen=1), StopWatcher()
    with (
        tempfile.TemporaryDirectory() as folder,  # there Locust finds no locust.conf or pyproject.toml of the user's
        child(command, Path(folder), environment) as process,
        SystemClock().every(0.2, watcher.look),
    ):
        for line in map(str, interruptible(process.stdout or ())):
            if not line.startswith(MARK):
                _log.debug("locust: %s", line.rstrip())
                if line.strip():
                    last_stray_line.append(line.strip())
                continue
            update = Update.model_validate_json(line.removeprefix(MARK))
            if seconds := update.stopped_for or watcher.look():
                raise VoidTest(seconds)
            if update.error:
                raise ModelyardError(update.error, update.fix)
            if update.finished:
                return measured
            if update.warning:
                measured.warnings.append(update.warning)
            if update.step:
                measured.history.append((update.step, []))
            if update.step or update.samples:
                measured.history[-1][1].extend(update.samples)
                on_update(measured)
    raise ModelyardError(f"Locust stopped before the end: {last_stray_line[0]}", "Run the command again.")
