"""What a run needs from a back end, and why an engine did not start."""

import re
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from runner.clusters.service import Job, Service
from runner.errors import ModelyardError
from runner.runtime.diagnosis import redacted

State = Literal["ready", "asleep", "starting", "failing", "gone"]
"""A request wakes a service that is `asleep`, and waits for it. It fails on one that is `starting`."""
Say = Callable[[str], None]
_LINES_KEPT = 300
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_VLLMS_PREFIX = re.compile(r"(\(\w[^)]* pid=\d+\) )?((?P<level>[A-Z]+) \d\d-\d\d [\d:]+ \[[^]]*\] ?)?")
_AN_ERROR = re.compile(r"[\w.]*(Error|Exception)(: |$)|[\w .-]+: error: ")


class NoRoom(ModelyardError):
    """No node has the GPUs free."""


class Unreachable(ModelyardError):
    """No engine took the request."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    tls: ssl.SSLContext | bool = True
    proxy: str | None = field(default=None, repr=False)
    server_name: str | None = None
    """The name in the server's certificate, if that is not the URL's."""
    wants_chunks: bool = False
    """The API server's proxy reads once more past a body of stated length, and cuts off an answer that has begun by
    then (golang/go#40747). It reads a chunked body to its end before the engine has all of it."""


@dataclass(frozen=True)
class JobOutput:
    lines: list[str]
    running: bool
    problem: str | None = None
    """This says why the job ended, if it did not finish its work."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None


class Cluster(Protocol):
    """A method that starts or removes something calls `confirm_leases` first, as late as it can."""

    server: str | None

    def checks(self) -> list[Check]:
        """Checks whether a run can work here, and changes nothing."""

    def free_gpus(self) -> int | None:
        """Returns the most that can be free, or None if that cannot be known."""

    def shortage(self, services: Sequence[Service]) -> str | None:
        """Says why those of these services that are not yet there could not all start now, if that can be seen."""

    def run_job(self, job: Job, on_line: Say) -> int:
        """Runs the job, or picks it up, and returns its exit status. The caller removes it."""

    def start_job(self, job: Job) -> None:
        """Starts a job that outlives this process."""

    def job_output(self, job: Job) -> JobOutput:
        """Returns what a started job has said so far."""

    def remove_job(self, job: Job) -> None:
        """Succeeds when the job is already gone."""

    def deploy(self, service: Service) -> None:
        """Starts the service unless it is running. Does not wait for it."""

    def wait_until_ready(self, service: Service, say: Say) -> dict[str, float]:
        """Returns the seconds that each step of its start took. Raises with the reason if it never will be."""

    def endpoint(self, service: Service) -> Endpoint:
        """Wakes a service that has exited when idle."""

    def replicas(self, service: Service) -> dict[str, str]:
        """Returns each ready replica's URL by its name, or nothing if the endpoint is the only one."""

    def addresses(self, service: Service) -> list[str]:
        """Returns the URLs at which a job may find the service, if a job cannot ask for its endpoint."""

    def state(self, service: Service) -> State:
        """Returns the service's state, and never wakes it."""

    def scheduled_replicas(self, service: Service) -> int:
        """Counts the replicas that have their GPUs."""

    def is_hung(self, service: Service) -> bool:
        """Says whether its engine runs but has stopped working. It may take a minute to be sure."""

    def restart(self, service: Service) -> None:
        """Ends a hung engine and starts another. Does not wait for it."""

    def sleep(self, service: Service) -> None:
        """Returns once its GPUs are free, and succeeds if they are already. `deploy` wakes it."""

    def logs(self, service: Service, follow: bool) -> Iterator[str]:
        """Yields the lines of the engine's log."""

    def remove(self, service: Service) -> None:
        """Succeeds when the service is already gone."""


def last_lines(lines: list[str], count: int = 8) -> str:
    shown = "".join(f"\n  {line[:300]}" for line in lines[-count:])
    return f" Its last lines:{shown}" if shown else ""


class StartFailed(ModelyardError):
    """It carries the engine's log, since the engine is about to be removed."""

    def __init__(self, cause: str, fix: str, log: Sequence[str] = ()) -> None:
        super().__init__(cause, fix)
        self.log = list(log)


def start_failed(what_happened: str, fix: str, log: Sequence[str]) -> StartFailed:
    lines = [redacted(_COLOURS.sub("", line)) for line in log]
    found = _first_error(lines)
    if found is None:
        return StartFailed(f"{what_happened}{last_lines(lines)}", fix, lines[-_LINES_KEPT:])
    number, error = found
    around_it = lines[max(0, number - _LINES_KEPT // 2) :][:_LINES_KEPT]
    return StartFailed(f"{what_happened} Its first error: {error[:600]}", fix, around_it)


def _first_error(lines: Sequence[str]) -> tuple[int, str] | None:
    """vLLM's last lines only say "See root cause above". What it logs as a warning, it has survived."""
    texts = []
    for line in lines:
        prefix = _VLLMS_PREFIX.match(line)
        assert prefix
        texts.append("" if prefix["level"] in ("DEBUG", "INFO", "WARNING") else line[prefix.end() :])
    for number, text in enumerate(texts):
        if _AN_ERROR.match(text):
            # Pydantic, and vLLM's choice of a kernel, give the reason on the lines that follow.
            has_more = "validation error" in text or text.rstrip().endswith(":")
            return number, " ".join(part.strip() for part in texts[number : number + (3 if has_more else 1)])
    return None
