"""Chaiverse's chat route."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from runner.chat.conversation import Conversation, Text
from runner.chat.reply import ReplyOptions
from runner.runtime.web import while_connected
from runner.serving.access import Caller, Role, administrator, chatter
from runner.serving.dispatch import Dispatch, Dispatcher
from runner.serving.recording import ItsExchange

Limit = Annotated[int, Field(ge=1)] | None
router = APIRouter(dependencies=[Depends(chatter)], tags=["chat"])


class PlainRequest(BaseModel):
    """A body in OpenAI's form has these keys. A chat request gives them in the query."""

    model: Text | None = None
    user: Text | int | None = None
    safety_identifier: Text | None = None
    prompt_cache_key: Text | None = None
    max_tokens: Limit = None
    max_completion_tokens: Limit = None
    tools: Any = None
    response_format: Any = None

    @property
    def sender(self) -> str | None:
        return self.person or self.prompt_cache_key

    @property
    def person(self) -> str | None:
        return str(self.user) if self.user is not None else self.safety_identifier

    @property
    def limit(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens


async def _read(
    request: Request, user: str | None = None, max_tokens: Annotated[int | None, Query(ge=1)] = None
) -> PlainRequest:
    body = await request.json() if "json" in request.headers.get("content-type", "") and await request.body() else {}
    in_the_query = {"user": user or None, "max_completion_tokens": max_tokens}
    try:
        asked = PlainRequest.model_validate(body if isinstance(body, dict) else {})
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None
    if asked.tools or asked.response_format not in (None, {}, {"type": "text"}):
        raise HTTPException(422, "This route gives words alone. Ask /v1/chat/completions for calls or JSON.")
    return asked.model_copy(update={name: value for name, value in in_the_query.items() if value})


Asked = Annotated[PlainRequest, Depends(_read)]


class Ranked(BaseModel):
    text: str
    reward: float | None


class Timing(BaseModel):
    seconds_after_first_token: float
    input_tokens: int
    cached_tokens: int


class Reply(BaseModel):
    model_input: str
    reward_input: str
    model_output: str
    model_name: str
    reply_id: str
    candidates: list[Ranked] | None = None
    timing: Timing | None = None


def may_see_the_input(caller: Role | None, dispatcher: Dispatcher, name: str) -> bool:
    row = dispatcher.directory.known.rows.get(name)
    return caller == "admin" or not (row is None or row.config["formatter"].get("system_prompt"))


@router.post("/models/{submission_id}/chat", response_model_exclude_unset=True)
async def chat(
    submission_id: str,
    conversation: Conversation,
    request: Request,
    response: Response,
    dispatcher: Dispatch,
    caller: Caller,
    exchange: ItsExchange,
    asked: Asked,
    candidates: bool = False,
    timed: bool = False,
    trial: bool = False,
    deadline: bool = True,
    test_tokens: Annotated[int | None, Query(ge=1)] = None,
) -> Reply:
    """One reply from a submission or an alias.

    An alias keeps each `user` on one submission: failing that, each user_name or conversation. `candidates` adds
    every reply with its reward, and `timed` how much sooner a stream would have begun and what was cached.
    `test_tokens` asks as a load test does: the reply stops there unless the model
    reasons, and a conversation is cut rather than refused. For administrators, `trial` has the services that a run is
    still checking answer, and `deadline=false` lifts the gateway's own deadline, as `trial` also does. Only they are
    shown the inputs of a submission that has a system prompt.
    """
    if trial or not deadline:
        await administrator(caller)
    exchange.is_a_test = caller == "admin" and bool(trial or test_tokens)
    user = exchange.begin(submission_id, asked, conversation)
    options = ReplyOptions(asked.limit, test_tokens, is_timed=timed)
    answering = dispatcher.answer(submission_id, user, conversation, options, trial, deadline, exchange.course)
    name, answer = await while_connected(request, answering)
    response.headers["Server-Timing"] = ", ".join(
        f"{part};dur={1000 * took:.3f}" for part, took in answer.seconds.items()
    )
    reply = Reply(
        model_input=answer.model_input.text,
        reward_input=answer.reward_input,
        model_output=answer.text,
        model_name=name,
        reply_id=exchange.id,
    )
    if not may_see_the_input(caller, dispatcher, name):
        reply.model_input = reply.reward_input = ""
    if candidates:
        reply.candidates = [Ranked(text=text, reward=reward) for text, reward in answer.candidates]
    if timed:
        after = time.perf_counter() - answer.first_token_at if answer.first_token_at else 0
        reply.timing = Timing(
            seconds_after_first_token=after, input_tokens=answer.tokens_read, cached_tokens=answer.tokens_cached
        )
    return reply
