"""Shows a page's failure as a page. The API's failures stay JSON."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import cast

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse

from runner.dashboard.rendering import note_viewer, render
from runner.errors import ModelyardError
from runner.serving.access import role

Handler = Callable[[Request, Exception], Awaitable[Response]]


def show_failures_as_pages(app: FastAPI) -> None:
    """Wraps the app's handlers, so that a page gets the status and the words that the API would."""
    for kind, as_json in list(app.exception_handlers.items()):
        app.add_exception_handler(kind, _for_pages_too(cast(Handler, as_json)))


def _for_pages_too(as_json: Handler) -> Handler:
    async def handle(request: Request, error: Exception) -> Response:
        refusal = await as_json(request, error)
        if not _is_for_a_page(request):
            return refusal
        if refusal.status_code == 303:
            return RedirectResponse(refusal.headers["location"], 303)
        problem = json.loads(bytes(refusal.body))
        cause, fix = problem["detail"], problem["fix"]
        if isinstance(error, RequestValidationError):
            fix = "Correct the address, or start again from the menu."
        elif refusal.status_code == 405 or "route" not in request.scope:
            cause = "There is no page at this address."
        caller = None
        with suppress(ModelyardError):  # the failure may be that the registry is away
            caller = await role(request, None)
        note_viewer(request, caller)
        headers = {name: refusal.headers[name] for name in ("allow", "retry-after") if name in refusal.headers}
        status = refusal.status_code
        return HTMLResponse(render("error", status=status, cause=cause, fix=fix), status, headers)

    return handle


def _is_for_a_page(request: Request) -> bool:
    path = request.scope["path"]
    is_a_lost_browser = "route" not in request.scope and "text/html" in request.headers.get("accept", "")
    return path in ("/", "/docs", "/login", "/logout") or path.startswith("/ui/") or is_a_lost_browser
