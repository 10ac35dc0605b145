"""Services as `vllm serve` on loopback. Nothing restarts one that has ended, except a run or the manager."""

import json
import os
import shlex
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import psutil
from filelock import FileLock

from runner.clusters.cluster import Check, Endpoint, NoRoom, Say, State, Unreachable, start_failed
from runner.clusters.engine_folder import Engine, EngineFolder, serves, status_of, vllm_is_stuck
from runner.clusters.local import listen_again, machine_check
from runner.clusters.local_jobs import LocalJobs
from runner.clusters.service import Service
from runner.clusters.vllm import with_an_agent
from runner.clusters.workstation import command
from runner.clusters.workstation.command import Holder, choose_gpus
from runner.clusters.workstation.discovery import find_gpus
from runner.config.cluster import WorkstationCluster
from runner.errors import ModelyardError
from runner.runtime.fencing import confirm_leases
from runner.runtime.threads import pause

_SECONDS_TO_DIE = 60
_HOLDING = "gpus.json"
_SECONDS_TO_EXIT = 10


def processes_of(folder: EngineFolder) -> list[psutil.Process]:
    """They share the server's session. Once that has ended its number may be another's, so the folder has to agree."""
    engine = folder.last_engine()
    if engine is None:
        return []
    is_running, members = engine.process.alive(), []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getsid(pid) == engine.process.pid:
                process = psutil.Process(pid)
                members += [process] if _lives(process) and (is_running or process.cwd() == str(folder.path)) else []
    return members


def end_processes(folder: EngineFolder, seconds_to_drain: float) -> None:
    """Returns once all have gone, and their GPUs are free."""
    members, engine = processes_of(folder), folder.running_engine()
    if engine and seconds_to_drain and not engine.process.stopped():
        with suppress(psutil.NoSuchProcess):
            psutil.Process(engine.process.pid).terminate()
        deadline = time.monotonic() + seconds_to_drain
        while engine.process.alive() and time.monotonic() < deadline:
            time.sleep(0.1)
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while members := [process for process in {*members, *processes_of(folder)} if _lives(process)]:
        if time.monotonic() > deadline:
            raise ModelyardError(
                f"Process {members[0].pid} of {folder.path.name} does not end.",
                "It may be stuck in the GPU's driver. Run `teardown` again once it has gone.",
            )
        for process in members:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.1)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def command_line(service: Service) -> str:
    """Its port and its GPUs are chosen only when it starts."""
    settings = _settings(service)
    words = command.arguments(service, settings, [], 0)
    return shlex.join([settings.engine.command[0], *(word for word in words if word != "--port=0")])


class Workstation(LocalJobs):
    def __init__(self, settings: WorkstationCluster, home: Path) -> None:
        super().__init__(home)
        self._settings, self._home = settings, home

    def checks(self) -> list[Check]:
        try:
            program = Check("vllm", "ok", str(command.find_program(self._settings)))
        except ModelyardError as error:
            program = Check("vllm", "failed", error.cause, error.fix)
        kinds = Counter(f"{gpu.name} of {gpu.memory_gib:.0f} GiB" for gpu in find_gpus())
        listed = ", ".join(f"{count} x {kind}" for kind, count in kinds.items())
        return [machine_check(), program, Check("gpus", "ok", listed or "none, so vLLM has to be a CPU build")]

    def free_gpus(self) -> int | None:
        taken = {gpu_id for holder in self._holders() if not holder.shares for gpu_id in holder.gpu_ids}
        gpus = find_gpus()
        return sum(gpu.id not in taken for gpu in gpus) if gpus else None

    def shortage(self, services: Sequence[Service]) -> str | None:
        coming = [service for service in services if service.gpu_types and not self._folder(service).running_engine()]
        found, holders = find_gpus() if coming else [], self._holders()
        try:
            for service in coming:
                gpus = choose_gpus(service, _settings(service).gpu, found, holders)
                holders.append(Holder(service.running_as, [gpu.id for gpu in gpus], service.gpus == 0))
        except NoRoom as error:
            return error.cause
        return None

    def addresses(self, service: Service) -> list[str]:
        return []

    def deploy(self, service: Service) -> None:
        """Raises NoRoom. If it only has to wait its turn, `wait_until_ready` or the manager's next pass starts it."""
        folder = self._folder(service)
        with folder.lock():
            confirm_leases()
            folder.path.mkdir(exist_ok=True)
        self._start(service)

    def wait_until_ready(self, service: Service, say: Say) -> dict[str, float]:
        folder, started, limit = self._folder(service), time.monotonic(), _settings(service).startup_timeout
        while (state := self.state(service)) != "ready":
            if state == "gone":
                self._start(service)
            elif state == "failing":
                raise start_failed(
                    f"vLLM stopped while loading {service.name}.",
                    "Check cluster.engine.args, and that this vLLM is built for this machine.",
                    folder.lines_of_the_last_start(),
                )
            if time.monotonic() - started > limit:
                raise start_failed(
                    f"{service.name} did not load in {limit:g} s.",
                    "Raise cluster.startup_timeout, or choose a smaller model.",
                    folder.lines_of_the_last_start(),
                )
            pause(0.5)
        return {"model_load": time.monotonic() - started}

    def endpoint(self, service: Service) -> Endpoint:
        engine = self._folder(service).running_engine()
        if engine is None:
            raise Unreachable(
                f"The engine of {service.name} is not running.", "`reconcile`, or the same run, starts it again."
            )
        if not self._has_loaded(service, engine):
            raise Unreachable(f"The engine of {service.name} is still loading.", "Try again in a minute.")
        return Endpoint(engine.url, self._folder(service).key_header())

    def state(self, service: Service) -> State:
        """One that has worked and then ended is `gone`, so that it is started again."""
        folder = self._folder(service)
        engine = folder.last_engine()
        if engine and engine.process.alive():
            return "ready" if self._has_loaded(service, engine) else "starting"
        return "failing" if engine and not folder.has_answered(engine) else "gone"

    def is_hung(self, service: Service) -> bool:
        folder, settings = self._folder(service), _settings(service)
        engine = folder.running_engine()
        if engine is None:
            return False
        if not self._has_loaded(service, engine):
            return folder.seconds_since_start() > settings.startup_timeout
        return engine.process.stopped() or vllm_is_stuck(
            engine.port, folder.key_header(), service, settings.hang_timeout
        )

    def restart(self, service: Service) -> None:
        folder = self._folder(service)
        with folder.lock():
            confirm_leases()
            end_processes(folder, seconds_to_drain=0)
            folder.pid_file.unlink(missing_ok=True)
        self.deploy(service)

    def sleep(self, service: Service) -> None:
        """Its folder stays, with its log, its port, and the shell's settings that it was started with."""
        folder = self._folder(service)
        with folder.lock():
            confirm_leases()
            end_processes(folder, _settings(service).engine.drain_seconds + _SECONDS_TO_EXIT)

    def logs(self, service: Service, follow: bool) -> Iterator[str]:
        return self._folder(service).lines(follow)

    def remove(self, service: Service) -> None:
        folder = self._folder(service)
        with folder.lock():
            confirm_leases()
            end_processes(folder, _settings(service).engine.drain_seconds + _SECONDS_TO_EXIT)
            shutil.rmtree(folder.path, ignore_errors=True)

    def _folder(self, service: Service) -> EngineFolder:
        return EngineFolder(self._home, service.running_as)

    def _folders(self) -> list[EngineFolder]:
        return [EngineFolder(self._home, path.name) for path in self._home.glob("services/*/")]

    def _has_loaded(self, service: Service, engine: Engine) -> bool:
        folder = self._folder(service)
        if not folder.has_answered(engine) and serves(engine.port, folder.key_header(), service):
            folder.note_that_it_answers(engine)
        return folder.has_answered(engine)

    def _start(self, service: Service) -> None:
        folder, settings = self._folder(service), _settings(service)
        with folder.lock():
            folder.require()
            if folder.running_engine():
                return
            confirm_leases()
            end_processes(folder, seconds_to_drain=0)  # the workers of an engine that died still hold its GPUs
            with FileLock(self._home / "locks" / ".gpus"):
                shell, holders = command.owners_shell(folder), self._holders()
                program = command.find_program(settings, shell["PATH"])
                gpus = choose_gpus(service, settings.gpu, find_gpus(shell) if service.gpu_types else [], holders)
                ids = [gpu.id for gpu in gpus]
                if any(self._is_loading(holder) for holder in holders if set(holder.gpu_ids) & set(ids)):
                    return  # vLLM measures a GPU's free memory as it starts, which a neighbour must not change
                port = self._free_port(folder)
                (folder.path / _HOLDING).write_text(
                    json.dumps(asdict(Holder(service.running_as, ids, service.gpus == 0)))
                )
                words = [str(program), *command.arguments(service, settings, gpus, port)]
                environment = with_an_agent(service, folder, command.environment(service, settings, gpus, program))
                try:
                    folder.start(words, environment, port)
                except OSError as error:
                    raise ModelyardError(
                        f"Cannot run {program}: {error.strerror}.", "Check cluster.engine.command."
                    ) from None

    def _holders(self) -> list[Holder]:
        holders = []
        for folder in self._folders():
            with suppress(FileNotFoundError):
                holder = Holder(**json.loads((folder.path / _HOLDING).read_text()))
                holders += [holder] if holder.gpu_ids and processes_of(folder) else []
        return holders

    def _is_loading(self, holder: Holder) -> bool:
        folder = EngineFolder(self._home, holder.service)
        engine = folder.running_engine()
        return engine is not None and not folder.has_answered(engine) and status_of(engine.port, "/health", 2) != 200

    def _free_port(self, folder: EngineFolder) -> int:
        """vLLM opens its port only after its imports, so one that looks free may be promised to another engine."""
        others = (other.last_engine() for other in self._folders() if other.path != folder.path)
        promised, earlier = {engine.port for engine in others if engine}, folder.last_engine()
        while True:
            with listen_again(earlier) as listener:
                port: int = listener.getsockname()[1]
            if port not in promised:
                return port
            earlier = None


def _settings(service: Service) -> WorkstationCluster:
    """A service has its own, since a reward model takes none of the site's flags."""
    assert isinstance(service.cluster, WorkstationCluster)
    return service.cluster
