"""Who may do what, and what a browser on another site may not."""

import asyncio
import hashlib
import hmac
import ipaddress
import os
import secrets
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runner import units
from runner.errors import InputError
from runner.registry.apps import KEY_PREFIX, digest_of
from runner.registry.tables import AppKeyRow
from runner.serving.refusals import refusal

Role = Literal["chat", "admin", "metrics"]
COOKIE = "modelyard"
_SHORTEST_TOKEN = 16
_POLICY = (
    b"default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    b"frame-ancestors 'self'; base-uri 'none'; form-action 'self'"
)
_HEADERS = [(b"content-security-policy", _POLICY), (b"x-content-type-options", b"nosniff")]


@dataclass(frozen=True)
class Tokens:
    """With no tokens, the gateway is on loopback, and the user who started it may do everything."""

    by_role: dict[Role, str] = field(default_factory=dict, repr=False)

    @classmethod
    def for_host(cls, host: str) -> "Tokens":
        roles: tuple[Role, ...] = get_args(Role)
        given = {role: os.environ.get(f"MODELYARD_{role.upper()}_TOKEN", "").strip() for role in roles}
        tokens = {role: token for role, token in given.items() if token}
        fix = f"Set MODELYARD_ADMIN_TOKEN and MODELYARD_CHAT_TOKEN to secrets of {_SHORTEST_TOKEN}+ characters."
        if not is_loopback(host) and not tokens.keys() >= {"admin", "chat"}:
            raise InputError(f"The gateway does not listen on {host} without tokens.", fix)
        if len(set(tokens.values())) < len(tokens) or any(len(token) < _SHORTEST_TOKEN for token in tokens.values()):
            raise InputError("The gateway's tokens are the same, or too short.", fix)
        return cls(tokens)

    def role_of(self, given: str) -> Role | None:
        """Returns the role whose token this is."""
        if not self.by_role:
            return "admin"
        offered = given.encode(errors="replace")
        for role, token in self.by_role.items():
            if hmac.compare_digest(offered, token.encode()):
                return role
        return None

    def session_digests(self, cookie: str) -> dict[Role, str]:
        """Returns what the registry would hold for this cookie, in each role.

        The role's token is the key of the hash, so changing a token ends every session that it began.
        """
        message = b"cookie " + cookie.encode(errors="replace")
        return {role: hmac.digest(token.encode(), message, "sha256").hex() for role, token in self.by_role.items()}

    def marks(self, registry_id: str) -> dict[str, str]:
        """Returns 32 bits of a slow hash for each role, which change with its token."""
        return dict.fromkeys(get_args(Role), "") | {
            role: hashlib.scrypt(token.encode(), salt=registry_id.encode(), n=2**14, r=8, p=1, dklen=4).hex()
            for role, token in self.by_role.items()
        }


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


async def role(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Role | None:
    """Returns None for the metrics' token, which is good for nothing else. An app's key has the chat token's role."""
    tokens: Tokens = request.app.state.tokens
    cookie = request.cookies.get(COOKIE)
    found: Role | None
    if bearer and bearer.credentials.startswith(KEY_PREFIX):
        request.state.key = await request.app.state.dispatcher.directory.app_key(digest_of(bearer.credentials))
        request.state.role = found = "chat" if request.state.key else None
    elif bearer or not cookie or not tokens.by_role:
        request.state.role = found = tokens.role_of(bearer.credentials if bearer else "")
    else:
        digests = tokens.session_digests(cookie)
        current = await asyncio.to_thread(request.app.state.registry.sessions.current, list(digests.values()))
        request.state.role = found = next((role for role, digest in digests.items() if digest in current), None)
    return None if found == "metrics" else found


Caller = Annotated[Role | None, Depends(role)]


def key_of(request: Request) -> AppKeyRow | None:
    return getattr(request.state, "key", None)


def app_of(request: Request) -> str:
    key = key_of(request)
    return key.app if key else f"{request.state.role}-token"


async def chatter(caller: Caller) -> None:
    if caller is None:
        cause = "This needs a token, or an app's key that has not been revoked, as `Authorization: Bearer TOKEN`."
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


async def administrator(caller: Caller) -> None:
    await chatter(caller)
    if caller != "admin":
        raise HTTPException(403, "This needs the admin token.")


async def scraper(request: Request, caller: Caller) -> None:
    if caller == "chat":
        raise HTTPException(403, "This needs MODELYARD_METRICS_TOKEN, or the admin token.")
    if request.state.role != "metrics":
        await administrator(caller)


class Guard:
    """Refuses other sites and large bodies before any route sees them."""

    def __init__(self, app: ASGIApp, tokens: Tokens, max_body_bytes: int) -> None:
        self._app, self._open, self._limit = app, not tokens.by_role, max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        too_large = f"The body is larger than {units.size(self._limit)}."
        if cause := self._foreign(scope["method"], headers):
            return await refusal(403, cause)(scope, receive, send)
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > self._limit:
            return await refusal(413, too_large)(scope, receive, send)

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._limit:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        return await self._app(scope, limited, with_headers)

    def _foreign(self, method: str, headers: Headers) -> str | None:
        host, origin, site = headers.get("host", ""), headers.get("origin"), headers.get("sec-fetch-site")
        try:
            if self._open and not is_loopback(urlsplit(f"//{host}").hostname):  # another site's name, bound to loopback
                return "With no tokens, the gateway answers only as localhost."
            if site:
                same = site in ("same-origin", "none")
            elif origin is None:
                same = True
            else:
                same = urlsplit(origin).netloc == host
        except ValueError:
            return "The Host or Origin header is malformed."
        return None if same or method in ("GET", "HEAD") else "Another site cannot use this gateway from a browser."


async def begin_session(request: Request, role: Role, lifetime: timedelta) -> str:
    """Returns its cookie, which takes the place of the request's own."""
    state, cookie = request.app.state, secrets.token_urlsafe(32)
    await end_session(request)
    await asyncio.to_thread(state.registry.sessions.begin, state.tokens.session_digests(cookie)[role], role, lifetime)
    return cookie


async def end_session(request: Request) -> None:
    if cookie := request.cookies.get(COOKIE):
        digests = request.app.state.tokens.session_digests(cookie)
        await asyncio.to_thread(request.app.state.registry.sessions.end, list(digests.values()))
