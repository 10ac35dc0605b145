"""The dashboard's routes. Pages are rendered here; the scripts in static/ only add what needs one."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from runner.dashboard import aliases, api_reference, conversations, overview, ratings, replies, sign_in, submissions
from runner.reports.document import STYLE

router = APIRouter(include_in_schema=False)
for _view in (ratings, submissions, aliases, replies, conversations, overview, api_reference, sign_in):
    router.include_router(_view.router)

_FOLDER = Path(__file__).parent / "static"
_STATIC = {"style.css": [STYLE, _FOLDER / "dashboard.css"]} | {path.name: [path] for path in _FOLDER.glob("*.js")}


@router.get("/static/{name}")
def static(name: str) -> Response:
    if name not in _STATIC:
        raise HTTPException(404, "There is no such file.")
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response("".join(path.read_text(encoding="utf-8") for path in _STATIC[name]), media_type=kind)
