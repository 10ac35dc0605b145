"""The reply log and the apps' keys, for administrators."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from runner import api
from runner.api import browsing
from runner.dashboard.rendering import ADMIN, SearchText, page_router, render
from runner.errors import InputError
from runner.reports import replies as words

router = page_router()
_PAGE = 50


@router.get("/ui/replies", dependencies=ADMIN)
def search(
    request: Request,
    wanted: Annotated[SearchText, Query(alias="id")] = "",
    user: SearchText = "",
    app: SearchText = "",
    model: SearchText = "",
    since: SearchText = "",
    until: SearchText = "",
) -> Response:
    """What was typed stays in the form if it is refused."""
    registry: api.Registry = request.app.state.registry
    filters = {"user": user, "app": app, "model": model, "since": since, "until": until}
    if wanted:
        with suppress(InputError):  # several requests may have had that X-Request-Id
            return RedirectResponse(f"/ui/replies/{api.reply(wanted, registry=registry).id}", 303)
    asked: dict[str, Any] = filters | {"since": _in_utc(since), "until": _in_utc(until), "request_id": wanted}
    found, problem = list[api.LoggedReply](), None
    try:
        found = api.replies(
            **{name: value for name, value in asked.items() if value}, limit=_PAGE + 1, registry=registry
        )
    except InputError as error:
        problem = f"{error.cause} {error.fix}"
    older = request.url.include_query_params(until=found[_PAGE - 1].time.isoformat()).query if found[_PAGE:] else None
    page = render(
        "replies",
        replies=found[:_PAGE],
        older=older,
        problem=problem,
        filters=filters | {"id": wanted},
        names=browsing.display_names(registry, {one.submission_id for one in found if one.submission_id}),
        keeps_a_log=bool(request.app.state.site.replies.keep),
        words=words,
    )
    return HTMLResponse(page, 422 if problem else 200, {"Cache-Control": "no-store"})


@router.get("/ui/replies/{reply_id}", dependencies=ADMIN)
def one(reply_id: SearchText, request: Request) -> str:
    registry: api.Registry = request.app.state.registry
    try:
        reply = api.reply(reply_id, registry=registry)
    except InputError as error:
        raise HTTPException(404, f"{error.cause} {error.fix}") from None
    names = browsing.display_names(registry, {name for name in (reply.submission_id, reply.assigned) if name})
    return render("reply", reply=reply, names=names, words=words)


@router.get("/ui/keys", dependencies=ADMIN)
def keys(request: Request) -> str:
    return render("keys", keys=sorted(api.keys(registry=request.app.state.registry), key=lambda key: bool(key.revoked)))


def _in_utc(typed: str) -> str:
    """The pages show times in UTC, so one that is typed with no zone is in that too. Anything else may be an age."""
    with suppress(ValueError):
        time = datetime.fromisoformat(typed.removesuffix("UTC").strip())
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).isoformat()
    return typed
