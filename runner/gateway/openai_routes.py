"""OpenAI's routes. The submission's own formatter and reward apply, whatever a client asks for."""

import json
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import JSONResponse, StreamingResponse

from runner.chat.responder import Answer
from runner.errors import ModelyardError
from runner.gateway.access import chatter
from runner.gateway.dispatch import Dispatch, Piece
from runner.gateway.openai_request import ChatRequest
from runner.gateway.refusals import Refused, openai_problem, status_of
from runner.registry.tables import Json
from runner.web import while_connected

NOT_APPLIED = "Modelyard-Not-Applied"
_MOST_NAMED, _LONGEST_NAME = 50, 40  # a proxy may refuse more than 4 KB of headers
router = APIRouter(prefix="/v1", dependencies=[Depends(chatter)], tags=["OpenAI"])


@router.get("/models")
async def models(dispatcher: Dispatch) -> Json:
    """The aliases that have a deployed member, and the deployed submissions."""
    serving = await dispatcher.directory.serving()
    created = dict.fromkeys(serving.aliases_that_answer(), 0) | {
        name: int(row.created.timestamp()) for name, row in serving.rows.items()
    }
    return {
        "object": "list",
        "data": [
            {"id": name, "object": "model", "created": at, "owned_by": "modelyard"} for name, at in created.items()
        ],
    }


@router.get("/models/{model}")
async def model(model: str, dispatcher: Dispatch) -> Json:
    """One of them."""
    for listed in (await models(dispatcher))["data"]:
        if listed["id"] == model:
            return dict(listed)
    raise Refused(404, f"There is no deployed submission or alias {model[:80]!r}.", "model_not_found", "model")


@router.post("/completions", include_in_schema=False)
async def plain_completions() -> None:
    raise Refused(404, "This gateway has no text completions. Use /v1/chat/completions, or your client's chat mode.")


@router.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def completions(body: ChatRequest, request: Request, dispatcher: Dispatch) -> Any:
    """Answers a conversation. The reply's `model` is the submission that served it.

    The response header Modelyard-Not-Applied names each field of the request that had no effect. The submission's
    sampling wins, unless the site sets gateway.request_sampling. An alias keeps each `user` on one submission.
    With best_of or `n` above 1, a stream's text comes in one piece.
    """
    options = body.options(request.app.state.site.gateway.request_sampling)
    conversation, limit = body.conversation(), body.max_completion_tokens or body.max_tokens
    user = body.user or conversation.speaker
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time())}
    if body.stream:
        pieces = dispatcher.pieces(body.model, user, conversation, max_tokens=limit, stream=True, options=options)
        first = await while_connected(request, anext(pieces))  # until then, a failure can have its own status
        events = _events(head, first, pieces, bool(body.stream_options and body.stream_options.include_usage))
        return StreamingResponse(events, headers=_naming(body.not_applied(options)), media_type="text/event-stream")
    answering = dispatcher.answer(body.model, user, conversation, max_tokens=limit, options=options)
    name, answer = await while_connected(request, answering)
    choices = [
        {"index": index, "message": {"role": "assistant", "content": reply.text}, "finish_reason": _reason(reply)}
        for index, reply in enumerate((answer, *answer.others))
    ]
    completion = head | {"object": "chat.completion", "model": name, "choices": choices, "usage": _usage(answer)}
    return JSONResponse(completion, headers=_naming(body.not_applied(options)))


def _naming(fields: list[str]) -> dict[str, str]:
    names = [quote(name, safe="", errors="replace")[:_LONGEST_NAME] or "%22%22" for name in fields[:_MOST_NAMED]]
    if len(fields) > _MOST_NAMED:
        names.append(f"and {len(fields) - _MOST_NAMED} more")
    return {NOT_APPLIED: ", ".join(names)} if names else {}


async def _events(head: Json, first: Piece, rest: AsyncGenerator[Piece, None], usage: bool) -> AsyncIterator[str]:
    def event(delta: Json | None, reason: str | None = None, index: int = 0, **more: Any) -> str:
        choices = [] if delta is None else [{"index": index, "delta": delta, "finish_reason": reason}]
        chunk = head | {"object": "chat.completion.chunk", "model": first[0], "choices": choices, **more}
        return f"data: {json.dumps(chunk)}\n\n"

    def ending(answer: Answer) -> str:
        events = [event({}, _reason(answer))]
        for index, other in enumerate(answer.others, 1):
            events.append(event({"role": "assistant", "content": other.text}, index=index))
            events.append(event({}, _reason(other), index))
        return "".join(events) + (event(None, usage=_usage(answer)) if usage else "")

    async with aclosing(rest):
        yield event({"role": "assistant", "content": ""})
        try:
            piece: Piece | None = first
            while piece:
                _, part = piece
                yield ending(part) if isinstance(part, Answer) else event({"content": part})
                piece = await anext(rest, None)
            yield "data: [DONE]\n\n"
        except (ModelyardError, HTTPException) as error:
            yield f"data: {json.dumps(openai_problem(status_of(error), getattr(error, 'detail', str(error))))}\n\n"


def _reason(answer: Answer) -> str:
    return "length" if answer.ran_out else "stop"


def _usage(answer: Answer) -> Json:
    read, written = answer.tokens_read, answer.tokens_written
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
