"""Records, logs and the lifecycle, for administrators. Each run that they start gets a thread of its own."""

import logging
import threading
from concurrent.futures import Future, wait
from typing import Annotated, Any, Protocol

from fastapi import APIRouter, Depends, HTTPException, Query, Request

from runner import api
from runner.api import browsing
from runner.runtime.clock import interruption
from runner.runtime.diagnosis import as_known_error
from runner.serving.access import administrator

MOST_RUNS = 4
_SECONDS_TO_PLAN = 120
_SECONDS_TO_CLEAN_UP = 20
_log = logging.getLogger(__name__)
router = APIRouter(
    prefix="/submissions/{submission_id}", dependencies=[Depends(administrator)], tags=["administration"]
)


class Verb(Protocol):
    def __call__(
        self, submission_id: str, *, check: bool, on_progress: api.OnProgress, registry: api.Registry
    ) -> api.RunResult: ...


class Runs:
    def __init__(self, registry: api.Registry) -> None:
        self._registry, self._lock = registry, threading.Lock()
        self._interruptions: dict[threading.Thread, threading.Event] = {}

    def start(self, verb: Verb, name: str) -> str:
        """Returns once the run has a submission to log to, with that submission's id."""
        begun, stop = Future[str](), threading.Event()
        thread = threading.Thread(target=self._run, args=(verb, name, begun, stop), daemon=True)
        with self._lock:
            # A slot is a living thread, so none can be lost.
            self._interruptions = {other: event for other, event in self._interruptions.items() if other.is_alive()}
            if len(self._interruptions) >= MOST_RUNS:
                raise HTTPException(429, "Four runs that this gateway started are under way.", {"Retry-After": "30"})
            thread.start()
            self._interruptions[thread] = stop
        return begun.result() if wait([begun], _SECONDS_TO_PLAN).done else name

    def close(self) -> None:
        """Interrupts every run, as Ctrl-C would, and gives each some time to clean up."""
        with self._lock:
            for stop in self._interruptions.values():
                stop.set()
            for thread in self._interruptions:
                thread.join(_SECONDS_TO_CLEAN_UP)

    def _run(self, verb: Verb, name: str, begun: Future[str], stop: threading.Event) -> None:
        def follow(event: api.Progress) -> None:
            if event.kind in ("stages", "ended") and event.submission_id and not begun.done():
                begun.set_result(event.submission_id)

        interruption.set(stop)
        try:
            verb(name, check=False, on_progress=follow, registry=self._registry)
            return
        except KeyboardInterrupt:
            problem = "The gateway is stopping."
        except Exception as raised:
            error = as_known_error(raised)
            problem = f"{error.cause} {error.fix}"
        if begun.done():
            _log.warning("The run of %s ended early. %s", begun.result(), problem)
        else:
            begun.set_exception(HTTPException(409, problem))


def _status(submission_id: str, request: Request) -> str:
    if status := browsing.status_of(request.app.state.registry, submission_id):
        return status
    raise HTTPException(404, f"There is no submission {submission_id[:80]!r}.")


Status = Annotated[str, Depends(_status)]


def _known_id(submission_id: str, _: Status) -> str:
    return submission_id


KnownId = Annotated[str, Depends(_known_id)]


@router.get("")
def record(name: KnownId, request: Request) -> dict[str, Any]:
    """As `status ID --json` prints it."""
    return browsing.record(request.app.state.registry, name, request.app.state.site.arena).as_json()


@router.get("/logs")
def logs(
    name: KnownId, status: Status, request: Request, after: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> dict[str, Any]:
    """The pipeline's lines whose number is above `after`."""
    registry: api.Registry = request.app.state.registry
    lines = [
        {"number": line.number, "time": line.time.isoformat(timespec="seconds"), "text": line.text}
        for line in api.logs(name, after=after, registry=registry)
    ]
    return {"status": status, "lines": lines}


@router.post("/deactivate")
def retire(name: KnownId, status: Status, request: Request) -> dict[str, Any]:
    """It stops answering, and keeps its services for the manager's grace time."""
    if status != "deployed":
        raise HTTPException(409, f"{name} is {status}, not deployed.")
    api.deactivate(name, registry=request.app.state.registry)
    return {"submission_id": name}


@router.post("/redeploy", status_code=202)
def redeploy(name: KnownId, status: Status, request: Request) -> dict[str, Any]:
    """Starts a run that brings it back under its id."""
    if status not in ("inactive", "failed"):
        raise HTTPException(409, f"{name} is {status}: only an inactive or failed one is redeployed.")
    return {"submission_id": request.app.state.runs.start(api.redeploy, name)}


@router.post("/resubmit", status_code=202)
def resubmit(name: KnownId, request: Request) -> dict[str, Any]:
    """Starts a run of its next version."""
    return {"submission_id": request.app.state.runs.start(api.resubmit, name)}
