"""Records, logs and the lifecycle, for administrators."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request

from runner import api
from runner.api import browsing
from runner.serving.access import administrator

router = APIRouter(
    prefix="/submissions/{submission_id}", dependencies=[Depends(administrator)], tags=["administration"]
)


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
