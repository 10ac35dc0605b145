"""Every failure as one JSON shape, which OpenAI's clients also read."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.types import Receive, Scope, Send

from runner.chat.reply_errors import ReplyError
from runner.errors import HUNG_UP, InputError, ModelyardError
from runner.registry.leases import Taken
from runner.registry.statuses import Conflict
from runner.runtime.diagnosis import as_known_error
from runner.runtime.web import describe_invalid

_log = logging.getLogger(__name__)
_OPENAI_CODES = {
    401: "invalid_api_key",
    403: "permission_denied",
    404: "not_found",
    413: "request_too_large",
    422: "invalid_value",
    429: "rate_limit_exceeded",
    502: "engine_failed",
    503: "model_waking",
    504: "timeout",
}
_USE_THE_CHAT_API = (
    "Use the chat API, /v1/chat/completions. In Vercel's AI SDK that is openai.chat(MODEL), and in LangChain "
    "use_responses_api=False."
)


class Problem(BaseModel):
    detail: str
    fix: str | None
    error: dict[str, str | int | None]


class Refused(HTTPException):
    """A refusal that can tell OpenAI's clients its kind, and which field is at fault."""

    def __init__(self, status: int, cause: str, code: str | None = None, param: str | None = None) -> None:
        super().__init__(status, cause)
        self.code, self.param = code, param


def problem(status: int, cause: str, fix: str | None = None) -> dict[str, Any]:
    cause = cause.encode(errors="replace").decode()
    kind = "invalid_request_error" if status < 500 else "server_error"
    error: dict[str, str | int | None] = {"message": f"{cause} {fix or ''}".strip(), "type": kind, "code": status}
    return Problem(detail=cause, fix=fix, error=error).model_dump()


def openai_problem(
    status: int, cause: str, fix: str | None = None, code: str | None = None, param: str | None = None
) -> dict[str, Any]:
    """In OpenAI's errors the code is a word, and `param` is always there."""
    body = problem(status, cause, fix)
    body["error"] |= {"code": code or _OPENAI_CODES.get(status, body["error"]["type"]), "param": param}
    return body


class _Failure(JSONResponse):
    """It takes OpenAI's form when it answers one of OpenAI's routes."""

    def __init__(
        self,
        status: int,
        cause: str,
        fix: str | None = None,
        headers: Mapping[str, str] | None = None,
        code: str | None = None,
        param: str | None = None,
    ) -> None:
        super().__init__(problem(status, cause, fix), status, headers)
        if code == "model_not_found":
            status = 404  # OpenAI's clients send a request again after a 409
        self._for_openai = JSONResponse(openai_problem(status, cause, fix, code, param), status, headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._for_openai if scope["path"].startswith("/v1/") else super().__call__
        await respond(scope, receive, send)


def refusal(status: int, cause: str, fix: str | None = None, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return _Failure(status, cause, fix, headers)


def status_of(error: BaseException) -> int:
    if isinstance(error, AnyHTTPException):
        return error.status_code
    if isinstance(error, ReplyError):
        return error.status
    if isinstance(error, InputError):
        return 422
    if isinstance(error, Taken | Conflict):
        return 409
    return 502 if isinstance(error, Exception) else HUNG_UP


def words_for(request: Request, error: ModelyardError | HTTPException) -> tuple[str, str | None]:
    """Returns the cause and the fix. Those of the server's own faults may name paths and hosts, so few are told."""
    if isinstance(error, HTTPException):
        return error.detail, None
    if isinstance(error, ReplyError) or status_of(error) < 500 or getattr(request.state, "role", None) == "admin":
        return error.cause, error.fix
    if error is not (failures := request.app.state.dispatcher.failures).last:
        failures.note("the gateway", error)
    return "The gateway could not get an answer.", "Its log has the reason."


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(ModelyardError)
    async def failed(request: Request, error: ModelyardError) -> JSONResponse:
        if isinstance(error, ReplyError):
            headers = {"Retry-After": error.retry_after} if error.retry_after else None
            return _Failure(error.status, error.cause, error.fix, headers, error.code, error.param)
        return refusal(status_of(error), *words_for(request, error))

    @app.exception_handler(Exception)
    async def crashed(_: Request, raised: Exception) -> JSONResponse:
        error = as_known_error(raised)
        _log.error("%s %s", error.cause, error.fix)
        return refusal(500, "The gateway met an unexpected error.", "Its log names the file with the traceback.")

    @app.exception_handler(AnyHTTPException)
    async def refused(request: Request, error: AnyHTTPException) -> JSONResponse:
        if "route" not in request.scope and request.scope["path"].startswith("/v1/") and error.status_code == 404:
            return refusal(404, "This gateway has no such route.", _USE_THE_CHAT_API)
        if isinstance(error, Refused):
            return _Failure(error.status_code, error.detail, code=error.code, param=error.param)
        unreadable = error.status_code == 400  # FastAPI's word for a body that is not even text
        return refusal(422 if unreadable else error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        field = _field_at_fault(error)
        fix = "/docs describes each field." if field else "Send JSON as /docs describes it, as application/json."
        return _Failure(422, f"{describe_invalid(error)}.", fix, param=field)


def _field_at_fault(error: RequestValidationError) -> str | None:
    match error.errors()[0]["loc"]:
        case (_, str(field), *_):
            return field.encode(errors="replace").decode()
    return None
