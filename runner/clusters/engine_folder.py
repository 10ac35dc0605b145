"""An engine that is a process on this machine. Its folder holds its log, its key, and a file with its pid and port."""

import json
import re
import secrets
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from runner.agent.key_check import KEY_HEADER
from runner.clusters.service import Service
from runner.errors import ModelyardError
from runner.runtime.processes import ProcessId
from runner.runtime.suspension import not_stopped

_TOKEN_COUNTERS = re.compile(r"^vllm:(?:prompt|generation)_tokens_total\b.*", re.MULTILINE)


@dataclass(frozen=True)
class Engine:
    process: ProcessId
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class EngineFolder:
    def __init__(self, home: Path, name: str) -> None:
        self.path, self._locks = home / "services" / name, home / "locks"
        self.pid_file, self._log = self.path / "engine.pid", self.path / "engine.log"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Each service has its own, so a process that is stopped while it holds one blocks no other service."""
        for folder in (self.path.parent, self._locks):
            folder.mkdir(parents=True, exist_ok=True)
        with not_stopped(), FileLock(self._locks / self.path.name):
            yield

    def require(self) -> None:
        if not self.path.is_dir():
            raise ModelyardError(f"The service {self.path.name} is gone.", "Run the submission again.")

    def last_engine(self) -> Engine | None:
        """Returns the one that was started last, which may have ended."""
        try:
            pid, started, port = self.pid_file.read_text().split()
        except (FileNotFoundError, ValueError):
            return None
        return Engine(ProcessId(int(pid), float(started)), int(port))

    def running_engine(self) -> Engine | None:
        engine = self.last_engine()
        return engine if engine and engine.process.alive() else None

    def start(self, command: Sequence[str], env: Mapping[str, str], port: int, pass_fds: Sequence[int] = ()) -> Engine:
        """The engine leads a session of its own, so it outlives this process."""
        with self._log.open("a") as log:
            (self.path / "log.start").write_text(str(log.tell()))
            process = subprocess.Popen(
                command,
                cwd=self.path,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        engine = Engine(ProcessId.of(process.pid), port)
        threading.Thread(target=process.wait, daemon=True).start()
        (self.path / "answered").unlink(missing_ok=True)
        self.pid_file.write_text(f"{process.pid} {engine.process.started} {port}\n")
        return engine

    def new_key(self) -> Path:
        """Returns its file. Another user may have listened on the port since the last engine ended."""
        (path := self.path / "key").touch(0o600)
        path.write_text(secrets.token_hex(32))
        return path

    def key_header(self) -> dict[str, str]:
        """An engine that release 0.2 started has no key."""
        with suppress(FileNotFoundError):
            return {KEY_HEADER: (self.path / "key").read_text()}
        return {}

    def seconds_since_start(self) -> float:
        try:
            return time.time() - self.pid_file.stat().st_mtime
        except FileNotFoundError:
            return 0

    def note_that_it_answers(self, engine: Engine) -> None:
        """From now on its silence means that it hangs, and not that it loads."""
        if not self.has_answered(engine):
            with suppress(FileNotFoundError):
                engine.process.save(self.path / "answered")

    def has_answered(self, engine: Engine) -> bool:
        return ProcessId.load(self.path / "answered") == engine.process

    def lines(self, follow: bool = False, offset: int = 0) -> Iterator[str]:
        if not self._log.exists():
            return
        with self._log.open(errors="replace") as log:
            log.seek(offset)
            while (line := log.readline()) or (follow and self._log.exists()):
                if line:
                    yield line.rstrip("\n")
                else:
                    time.sleep(0.2)

    def lines_of_the_last_start(self) -> list[str]:
        with suppress(FileNotFoundError, ValueError):
            return list(self.lines(offset=int((self.path / "log.start").read_text())))
        return list(self.lines())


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
    import urllib3  # every run and plan asks, and httpx2 takes twice as long to import

    try:
        with urllib3.HTTPConnectionPool("127.0.0.1", port, timeout=seconds, retries=False) as pool:
            response = pool.request("POST" if body else "GET", route, json=body, headers=key)
    except urllib3.exceptions.HTTPError:
        return None, ""
    return response.status, response.data.decode(errors="replace")
