"""What every page shares: who may open it, the templates, paging, and how a failure is shown."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Any, cast
from urllib.parse import quote, urlencode

import jinja2
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup, escape
from pydantic import AfterValidator

from runner import units
from runner.dashboard.setting_meanings import meaning_of
from runner.errors import ModelyardError
from runner.reports import explanations
from runner.reports.text import shown
from runner.runtime.clock import now
from runner.serving.access import Caller, Role, role

PageNumber = Annotated[int, Query(ge=1)]
SearchText = Annotated[str, AfterValidator(lambda text: text.replace("\0", "").strip())]
"""This is what somebody typed into a filter. PostgreSQL would refuse a NUL."""
Handler = Callable[[Request, Exception], Awaitable[Response]]
_IN_BACKTICKS = re.compile(r"`([^`]+)`")
_AN_ID = re.compile(r"`[^`]+`|[a-z0-9_-]+_v\d+")


@dataclass(frozen=True)
class Paging:
    number: int
    size: int
    total: int

    @property
    def start(self) -> int:
        """Counts the lines on the earlier pages."""
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.number * self.size, self.total)


@dataclass(frozen=True)
class Viewer:
    """The navigation bar shows this. A route decides by `Caller` what data it hands to its page."""

    role: Role | None = None
    has_tokens: bool = True


_viewer: ContextVar[Viewer] = ContextVar("viewer")


def note_viewer(request: Request, caller: Role | None) -> None:
    _viewer.set(Viewer(caller, bool(request.app.state.tokens.by_role)))


async def _for_this_viewer(request: Request, response: Response, caller: Caller) -> None:
    note_viewer(request, caller)
    response.headers["Cache-Control"] = "no-store"  # so that Back shows nothing after a sign-out


def page_router() -> APIRouter:
    dependencies = [Depends(_for_this_viewer)]
    return APIRouter(include_in_schema=False, default_response_class=HTMLResponse, dependencies=dependencies)


async def _signed_in(request: Request, caller: Caller) -> None:
    if caller is None:
        asked_for = quote(request.scope["path"]) + (f"?{request.url.query}" if request.url.query else "")
        location = "/login" if asked_for == "/" else f"/login?{urlencode({'next': asked_for})}"
        raise HTTPException(303, "Sign in.", {"Location": location})


async def _as_admin(request: Request, caller: Caller) -> None:
    await _signed_in(request, caller if caller == "admin" else None)


ANYONE, ADMIN = [Depends(_signed_in)], [Depends(_as_admin)]


def render(page: str, /, **values: Any) -> str:
    viewer = _viewer.get(Viewer())
    template = _templates().get_template(f"{page}.html.j2")
    return template.render(page=page, viewer=viewer, admin=viewer.role == "admin", **values)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
        "shown": shown,
        "ago": _ago,
        "moment": _moment,
        "duration": _duration,
        "counted": units.counted,
        "sentence": _sentence,
        "with_code": _with_code,
        "named": named,
    }
    environment.globals |= {"explanations": explanations, "meaning_of": meaning_of}
    return environment


def _ago(time: datetime) -> str:
    age = now() - time
    for unit, length in (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1))):
        if age >= length:
            return f"{units.counted(age // length, unit)} ago"
    return "just now"


def _moment(time: datetime | str) -> str:
    return f"{datetime.fromisoformat(time) if isinstance(time, str) else time:%Y-%m-%d %H:%M} UTC"


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 10 else units.duration(seconds)


def _sentence(text: str) -> str:
    """Ends a stored reason with a full stop. Its first letter stays, since it may begin with an id or a key."""
    return text if text.endswith((".", "?", ":")) else f"{text}."


def _with_code(text: str) -> Markup:
    """Sets what stands between backticks as code."""
    return Markup(_IN_BACKTICKS.sub(r"<code>\1</code>", str(escape(text))))


def named(text: str, names: Mapping[str, str]) -> str:
    """Puts names in place of ids, but not in a command."""
    return _AN_ID.sub(lambda found: f"“{names[found[0]]}”" if found[0] in names else found[0], text)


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
