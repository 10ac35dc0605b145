"""Signing in with a token, and signing out."""

import re
from datetime import timedelta
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from runner.dashboard.rendering import page_router, render
from runner.serving.access import COOKIE, Tokens, begin_session, end_session

router = page_router()
SESSION_HOURS = 12
_OWN_PAGE = re.compile(r"(/|/docs|/ui/[\w%./-]*)(\?[!-~]*)?", re.ASCII)


@router.get("/login")
def login_form(destination: Annotated[str, Query(alias="next")] = "/") -> str:
    return render("login", failed=False, destination=_own_page(destination), hours=SESSION_HOURS)


@router.post("/login")
async def login(request: Request) -> Response:
    tokens: Tokens = request.app.state.tokens
    form = parse_qs((await request.body()).decode(errors="replace"))
    role, destination = tokens.role_of(form.get("token", [""])[0].strip()), _own_page(form.get("next", ["/"])[0])
    if role is None or role == "metrics":
        return HTMLResponse(render("login", failed=True, destination=destination, hours=SESSION_HOURS), 401)
    response = RedirectResponse(destination, 303)
    if tokens.by_role:
        lifetime = timedelta(hours=SESSION_HOURS)
        cookie = await begin_session(request, role, lifetime)
        secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        seconds = int(lifetime.total_seconds())
        # A link from mail or chat stays signed in. No GET changes anything, and `Guard` refuses another site's POST.
        response.set_cookie(COOKIE, cookie, max_age=seconds, httponly=True, samesite="lax", secure=secure)
    return response


@router.post("/logout")
async def logout(request: Request) -> Response:
    await end_session(request)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response


def _own_page(destination: str) -> str:
    """A link to the sign-in page must not be able to send somebody on to another site."""
    return destination if _OWN_PAGE.fullmatch(destination) else "/"
