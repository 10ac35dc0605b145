"""The back end for one machine's CPU: our own engine, in processes in place of Jobs and Pods."""

import os
import shlex
import shutil
import socket
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from runner import __version__, units
from runner.clusters.cluster import Check, Endpoint, Say, State, start_failed
from runner.clusters.engine_folder import Engine, EngineFolder, status_of
from runner.clusters.local_jobs import LocalJobs
from runner.clusters.service import Job, Service
from runner.clusters.vllm import KEY_CHECK_FLAG, with_an_agent
from runner.config.cluster import LocalCluster
from runner.errors import ModelyardError
from runner.runtime.fencing import confirm_leases
from runner.runtime.install import NeedsFullInstall, is_full_install
from runner.runtime.processes import cores, listen, python_module
from runner.runtime.threads import pause

_SECONDS_TO_ANSWER = 30


def command_line(work: Job | Service) -> str:
    words = [work.module, work.spec] if isinstance(work, Job) else ["runner.engine", *work.engine_arguments()]
    return shlex.join(["python", "-m", *words])


def machine_check() -> Check:
    return Check("machine", "ok", f"{cores()} cores, {units.size(psutil.virtual_memory().available)} of memory free")


class LocalProcesses(LocalJobs):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._home = home

    def checks(self) -> list[Check]:
        if is_full_install():
            return [machine_check()]
        lacking = NeedsFullInstall.since("The engine of cluster=local runs on torch")
        return [machine_check(), Check("torch", "failed", lacking.cause, lacking.fix)]

    def addresses(self, service: Service) -> list[str]:
        return []

    def free_gpus(self) -> None:
        return None

    def shortage(self, services: Sequence[Service]) -> None:
        return None

    def wait_until_ready(self, service: Service, say: Say) -> dict[str, float]:
        started = time.monotonic()
        self.endpoint(service)
        return {"model_load": time.monotonic() - started}

    def deploy(self, service: Service) -> None:
        folder = self._folder(service)
        with folder.lock():
            confirm_leases()
            folder.path.mkdir(exist_ok=True)
        self._wake(service)

    def endpoint(self, service: Service) -> Endpoint:
        assert isinstance(service.cluster, LocalCluster)
        deadline = time.monotonic() + service.cluster.startup_timeout
        folder, engine = self._folder(service), self._wake(service)
        while status_of(engine.port, "/health", 1) != 200:
            if not engine.process.alive():
                raise start_failed(
                    f"The engine of {service.name} stopped while loading.",
                    "Check the checkpoint, and that this machine has 4 bytes of memory for each parameter.",
                    folder.lines_of_the_last_start(),
                )
            if time.monotonic() > deadline:
                raise ModelyardError(
                    f"{service.name} did not load in {service.cluster.startup_timeout:g} s.",
                    "Raise cluster.startup_timeout, or choose a smaller model.",
                )
            pause(0.1)
        folder.note_that_it_answers(engine)
        return Endpoint(engine.url, folder.key_header())

    def state(self, service: Service) -> State:
        folder = self._folder(service)
        if not folder.path.is_dir():
            return "gone"
        if folder.running_engine():
            return "ready"
        last = "".join(deque(folder.lines(), 1))
        return "failing" if last.startswith("cannot load the model") else "asleep"

    def is_hung(self, service: Service) -> bool:
        assert isinstance(service.cluster, LocalCluster)
        folder = self._folder(service)
        engine = folder.running_engine()
        if engine is None:
            return False
        if engine.process.stopped():
            return True
        may_be_loading = (
            not folder.has_answered(engine) and folder.seconds_since_start() < service.cluster.startup_timeout
        )
        if status_of(engine.port, "/health", 1 if may_be_loading else _SECONDS_TO_ANSWER) == 200:
            folder.note_that_it_answers(engine)
            return False
        return not may_be_loading and engine.process.alive()

    def restart(self, service: Service) -> None:
        folder = self._folder(service)
        with folder.lock():
            self._stop(folder)
        self._wake(service)

    def sleep(self, service: Service) -> None:
        folder = self._folder(service)
        with folder.lock():
            self._stop(folder)

    def logs(self, service: Service, follow: bool) -> Iterator[str]:
        return self._folder(service).lines(follow)

    def remove(self, service: Service) -> None:
        folder = self._folder(service)
        with folder.lock():
            self._stop(folder)
            shutil.rmtree(folder.path, ignore_errors=True)

    def _folder(self, service: Service) -> EngineFolder:
        return EngineFolder(self._home, service.name)

    def _stop(self, folder: EngineFolder) -> None:
        confirm_leases()
        if engine := folder.last_engine():
            engine.process.stop()

    def _wake(self, service: Service) -> Engine:
        assert isinstance(service.cluster, LocalCluster)
        folder = self._folder(service)
        with folder.lock():
            folder.require()
            earlier = folder.last_engine()
            release = folder.path / "release"
            if earlier and earlier.process.alive():
                if release.exists() and release.read_text() == __version__:
                    return earlier
                earlier.process.stop()  # it still runs another release's code, which takes other requests
            release.write_text(__version__)
            # The socket is opened here and handed over, so no other program can take the port meanwhile.
            with listen_again(earlier) as listener:
                command = python_module(
                    "runner.engine",
                    *service.engine_arguments(),
                    KEY_CHECK_FLAG,
                    f"--listen-fd={listener.fileno()}",
                    f"--idle-timeout={service.cluster.idle_timeout}",
                    f"--pid-file={folder.pid_file}",
                )
                environment = with_an_agent(service, folder, os.environ | service.artifact.environment())
                return folder.start(command, environment, listener.getsockname()[1], [listener.fileno()])


def listen_again(earlier: Engine | None) -> socket.socket:
    """Takes the earlier engine's port if that is free, so that the service keeps its URL."""
    try:
        return listen(earlier.port if earlier else 0)
    except OSError:
        return listen(0)
