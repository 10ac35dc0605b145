"""OpenAI's routes."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import JSONResponse, StreamingResponse

from runner.chat.reply import Answer, Completion, Counted
from runner.errors import ModelyardError
from runner.gateway.openai_request import ChatRequest, CompletionRequest
from runner.registry.tables import Json
from runner.runtime.web import while_connected
from runner.serving.access import chatter, key_of
from runner.serving.allowances import may_ask
from runner.serving.dispatch import Dispatch, Part
from runner.serving.recording import Exchange, ItsExchange
from runner.serving.refusals import Refused, openai_problem, status_of, words_for

NOT_APPLIED = "Modelyard-Not-Applied"
_MOST_NAMED, _LONGEST_NAME = 50, 40  # a proxy may refuse more than 4 KB of headers
_OPENING: Json = {"role": "assistant", "content": ""}
_MAY_STREAM: dict[int | str, Json] = {200: {"content": {"text/event-stream": {}}}}
router = APIRouter(prefix="/v1", dependencies=[Depends(chatter)], tags=["OpenAI"])


@router.get("/models")
async def models(request: Request, dispatcher: Dispatch) -> Json:
    """The aliases that have a deployed member, and the deployed submissions. A key is shown those that it may ask."""
    serving = await dispatcher.directory.serving()
    created = dict.fromkeys(serving.aliases_that_answer(), 0) | {
        name: int(row.created.timestamp()) for name, row in serving.rows.items()
    }
    return {
        "object": "list",
        "data": [
            {"id": name, "object": "model", "created": at, "owned_by": "modelyard"}
            for name, at in created.items()
            if may_ask(key_of(request), name)
        ],
    }


@router.get("/models/{model}")
async def model(model: str, request: Request, dispatcher: Dispatch) -> Json:
    """One of them."""
    for listed in (await models(request, dispatcher))["data"]:
        if listed["id"] == model:
            return dict(listed)
    raise Refused(404, f"There is no deployed submission or alias {model[:80]!r}.", "model_not_found", "model")


@router.post("/chat/completions", responses=_MAY_STREAM)
async def chat_completions(body: ChatRequest, request: Request, dispatcher: Dispatch, exchange: ItsExchange) -> Any:
    """Answers a conversation, in words, calls of `tools` or JSON. The reply's `model` is the submission that served it.

    The response header Modelyard-Not-Applied names each field of the request that had no effect. Sampling that the
    submission sets wins, unless the site sets gateway.request_sampling. An alias keeps each `user` on one submission.
    With best_of or `n` above 1, or with `logprobs`, a stream's text comes in one piece.
    """
    options, conversation = body.options(request.app.state.site.gateway.request_sampling), body.conversation()
    user = exchange.begin(body.model, body, conversation, options.stream)
    head, course = _head(exchange), exchange.course
    if options.stream:
        pieces = dispatcher.pieces(
            body.model, user, lambda one, due: one.reply(conversation, options, due), True, course=course
        )
        first = await while_connected(request, anext(pieces))  # until then, a failure can have its own status
        head |= {"object": "chat.completion.chunk", "model": first[0]}
        events = _events(request, head, first[1], pieces, _chat_deltas, body.wants_usage, [_delta(_OPENING)])
        return StreamingResponse(events, headers=_naming(body.not_applied(options)), media_type="text/event-stream")
    answering = dispatcher.answer(body.model, user, conversation, options, course=course)
    name, answer = await while_connected(request, answering)
    choices = [_choice(index, reply) for index, reply in enumerate((answer, *answer.others))]
    completion = head | {"object": "chat.completion", "model": name, "choices": choices, "usage": _usage(answer)}
    return JSONResponse(completion, headers=_naming(body.not_applied(options)))


@router.post("/completions", responses=_MAY_STREAM)
async def completions(body: CompletionRequest, request: Request, dispatcher: Dispatch, exchange: ItsExchange) -> Any:
    """Continues a plain text, or scores one with `echo` and `logprobs`.

    The model reads the prompt as it is, with no chat template and no system prompt. No stopping word of the
    submission's applies, and no reward.
    """
    options = body.options(request.app.state.site.gateway.request_sampling)
    asked, user = body.for_an_engine(options), exchange.begin(body.model, body, body.prompt, options.stream)
    pieces = dispatcher.pieces(
        body.model, user, lambda one, due: one.complete(asked, options, due), options.stream, course=exchange.course
    )
    name, first = await while_connected(request, anext(pieces))
    head, headers = _head(exchange) | {"object": "text_completion", "model": name}, _naming(body.not_applied(options))
    if options.stream:
        events = _events(request, head, first, pieces, _text_deltas, body.wants_usage)
        return StreamingResponse(events, headers=headers, media_type="text/event-stream")
    await anext(pieces, None)
    assert isinstance(first, Completion)
    return JSONResponse(
        head | {"choices": [*map(_text_choice, first.choices)], "usage": _usage(first)}, headers=headers
    )


def _head(exchange: Exchange) -> Json:
    return {"id": exchange.id, "created": int(exchange.time.timestamp())}


def _naming(fields: list[str]) -> dict[str, str]:
    names = [quote(name, safe="", errors="replace")[:_LONGEST_NAME] or "%22%22" for name in fields[:_MOST_NAMED]]
    if len(fields) > _MOST_NAMED:
        names.append(f"and {len(fields) - _MOST_NAMED} more")
    return {NOT_APPLIED: ", ".join(names)} if names else {}


async def _events(
    request: Request,
    head: Json,
    first: Part,
    rest: AsyncGenerator[tuple[str, Part], None],
    choices_of: Callable[[Part], list[Json]],
    wants_usage: bool,
    opening: Sequence[Json] = (),
) -> AsyncIterator[str]:
    def event(choices: list[Json], usage: Json | None = None) -> str:
        return f"data: {json.dumps(head | {'choices': choices} | ({'usage': usage} if wants_usage else {}))}\n\n"

    def events_of(part: Part) -> str:
        usage = event([], _usage(part)) if wants_usage and isinstance(part, Counted) else ""
        return "".join(event([choice]) for choice in choices_of(part)) + usage

    async with aclosing(rest):
        try:
            yield "".join(event([choice]) for choice in opening) + events_of(first)
            async for _, part in rest:
                yield events_of(part)
            yield "data: [DONE]\n\n"
        except (ModelyardError, HTTPException) as error:
            yield f"data: {json.dumps(openai_problem(status_of(error), *words_for(request, error)))}\n\n"


def _choice(index: int, answer: Answer) -> Json:
    content = answer.text or (None if answer.calls or answer.refusal else "")
    message = {"role": "assistant", "content": content, "refusal": answer.refusal}
    calls = {"tool_calls": [call.for_openai() for call in answer.calls]} if answer.calls else {}
    ending = {"logprobs": _logprobs(answer), "finish_reason": answer.finish_reason}
    return {"index": index, "message": message | calls, **ending}


def _chat_deltas(part: str | Answer) -> list[Json]:
    """The first reply's text has been streamed. Each call comes whole."""
    if isinstance(part, str):
        return [_delta({"content": part})]
    deltas = []
    for index, answer in enumerate((part, *part.others)):
        said = [_OPENING | {"content": answer.text}] if index else []
        said += [{"tool_calls": [{"index": place} | call.for_openai()]} for place, call in enumerate(answer.calls)]
        said += [{"refusal": answer.refusal}] if answer.refusal else []
        deltas += [_delta(each, index) for each in said]
        deltas.append(_delta({}, index) | {"logprobs": _logprobs(answer), "finish_reason": answer.finish_reason})
    return deltas


def _delta(delta: Json, index: int = 0) -> Json:
    return {"index": index, "delta": delta, "logprobs": None, "finish_reason": None}


def _logprobs(answer: Answer) -> Json | None:
    return None if answer.logprobs is None else {"content": answer.logprobs, "refusal": None}


def _text_deltas(part: Json | Completion) -> list[Json]:
    return [] if isinstance(part, Completion) else [_text_choice(part)]


def _text_choice(choice: Json) -> Json:
    return {key: choice.get(key) for key in ("index", "text", "logprobs", "finish_reason")}


def _usage(counted: Counted) -> Json:
    read, written = counted.tokens_read, counted.tokens_written
    totals = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return totals | {"prompt_tokens_details": {"cached_tokens": counted.tokens_cached}}
