"""Starting, recognising and stopping processes, the same way on Linux and macOS."""

import math
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

GRACE_SECONDS = 5


@dataclass(frozen=True)
class ProcessId:
    """A process is known by its pid and its start time, since pids are used again."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        started: float = psutil.Process(pid).create_time()
        # Linux derives the start from the boot time, which moves whenever the clock is set.
        return cls(pid, started - psutil.boot_time() if psutil.LINUX else started)

    @classmethod
    def load(cls, path: Path) -> "ProcessId | None":
        try:
            pid, started = path.read_text().split()
        except (FileNotFoundError, ValueError):
            return None
        return cls(int(pid), float(started))

    def save(self, path: Path) -> None:
        path.write_text(f"{self.pid} {self.started}\n")

    def alive(self) -> bool:
        try:
            same = abs(ProcessId.of(self.pid).started - self.started) < 2
            return same and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def stopped(self) -> bool:
        """Says whether the process is alive and has been suspended, as by Ctrl-Z."""
        with suppress(psutil.Error):
            return self.alive() and psutil.Process(self.pid).status() == psutil.STATUS_STOPPED
        return False

    def stop(self) -> None:
        for request in (signal.SIGTERM, signal.SIGKILL):
            if self.alive():
                with suppress(ProcessLookupError):
                    os.kill(self.pid, request)
            deadline = time.monotonic() + GRACE_SECONDS
            while self.alive() and time.monotonic() < deadline:
                time.sleep(0.05)


def python_module(module: str, *arguments: str) -> list[str]:
    """-P keeps a folder in the working directory from standing in for a package."""
    return [sys.executable, "-P", "-m", module, *arguments]


@contextmanager
def child(
    command: Sequence[str], cwd: Path | None = None, environment: Mapping[str, str] | None = None
) -> Iterator["subprocess.Popen[str]"]:
    """Starts a process that ends with the block. Its standard error is merged into its output."""
    with ExitStack() as stack:
        with _signals_held_back():  # or Ctrl-C could fall between its start and the promise to stop it
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=os.environ | dict(environment or {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # Ctrl-C reaches the parent alone, which then stops its children in order
            )
            stack.callback(_stop, process)
        yield process


def _stop(process: "subprocess.Popen[str]") -> None:
    process.terminate()
    try:
        process.wait(timeout=GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def _signals_held_back() -> Iterator[None]:
    caught: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {stop: signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in caught:
            signal.raise_signal(number)


_ahead: dict[str, "subprocess.Popen[str]"] = {}


@contextmanager
def started_ahead(module: str) -> Iterator[None]:
    """Lets a job's program do its imports on another core, while this one works out the spec."""
    with job_process(module) as _ahead[module]:
        try:
            yield
        finally:
            if unused := _ahead.pop(module, None):
                unused.kill()


def job_process(module: str) -> AbstractContextManager["subprocess.Popen[str]"]:
    """The process waits for its spec on standard input."""
    if module in _ahead:
        return nullcontext(_ahead.pop(module))
    return child(python_module(module, "--attached", "-"))


def end_with_parent() -> None:
    """A `child` calls this: its standard input closes when the parent dies, even by `kill -9`."""
    threading.Thread(target=watch_the_parent, daemon=True).start()


def watch_the_parent() -> None:
    """Stops this process as its parent would have. An interruption can be swallowed, or leave a lock held for ever."""
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)


def allow_many_files() -> None:
    """A server needs two for each open request, and macOS starts a process with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(hard, 10_240) if hard > 0 else 10_240
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def listen(port: int, host: str = "127.0.0.1") -> socket.socket:
    """Port 0 is any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


def who() -> str:
    """Names the person behind this command: whoever started the workflow on GitHub, or else the account."""
    if actor := os.environ.get("GITHUB_TRIGGERING_ACTOR") or os.environ.get("GITHUB_ACTOR"):
        return f"{actor} on GitHub"
    return f"{psutil.Process().username()}@{socket.gethostname()}"


def cores() -> int:
    """Returns how many cores this process may use, within a container's CPU limit."""
    given = os.environ.get("MODELYARD_CORES", "")
    if given.isdecimal():
        return max(1, int(given))
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, math.ceil(int(quota) / int(period)))
    return count
