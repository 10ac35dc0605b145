"""Chaiverse's chat route."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel

from runner.chat.conversation import Conversation
from runner.chat.reply_options import ReplyOptions
from runner.runtime.web import while_connected
from runner.serving.access import Caller, administrator, chatter
from runner.serving.dispatch import Dispatch
from runner.serving.plain_request import Asked

router = APIRouter(dependencies=[Depends(chatter)], tags=["chat"])


class Ranked(BaseModel):
    text: str
    reward: float | None


class Reply(BaseModel):
    model_input: str
    reward_input: str
    model_output: str
    model_name: str
    candidates: list[Ranked] | None = None


@router.post("/models/{submission_id}/chat", response_model_exclude_unset=True)
async def chat(
    submission_id: str,
    conversation: Conversation,
    request: Request,
    response: Response,
    dispatcher: Dispatch,
    caller: Caller,
    asked: Asked,
    candidates: bool = False,
    trial: bool = False,
    deadline: bool = True,
    test_tokens: Annotated[int | None, Query(ge=1)] = None,
) -> Reply:
    """One reply from a submission or an alias.

    An alias keeps each `user` on one submission: failing that, each user_name or conversation. `candidates` adds
    every reply with its reward. `test_tokens` asks as a load test does: the reply stops there unless the model
    reasons, and a conversation is cut rather than refused. For administrators, `trial` has the services that a run is
    still checking answer, and `deadline=false` lifts the gateway's own deadline, as `trial` also does. Only they are
    shown the inputs of a submission that has a system prompt.
    """
    if trial or not deadline:
        await administrator(caller)
    user, options = asked.sender or conversation.speaker, ReplyOptions(asked.limit, test_tokens)
    answering = dispatcher.answer(submission_id, user, conversation, options, trial, deadline)
    name, answer = await while_connected(request, answering)
    response.headers["Server-Timing"] = ", ".join(
        f"{part};dur={1000 * took:.3f}" for part, took in answer.seconds.items()
    )
    reply = Reply(
        model_input=answer.model_input.text, reward_input=answer.reward_input, model_output=answer.text, model_name=name
    )
    row = dispatcher.directory.known.rows.get(name)
    if caller != "admin" and (row is None or row.config["formatter"].get("system_prompt")):
        reply.model_input = reply.reward_input = ""
    if candidates:
        reply.candidates = [Ranked(text=text, reward=reward) for text, reward in answer.candidates]
    return reply
