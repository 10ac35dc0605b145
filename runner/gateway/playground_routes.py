"""The route of the dashboard's playground. It streams a reply, and then says what lay behind it."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import StreamingResponse

from runner.chat.conversation import Conversation
from runner.chat.reply import BEYOND_THE_WINDOW, Answer, ReplyOptions
from runner.errors import ModelyardError
from runner.results.live import PLAYGROUND
from runner.runtime.web import while_connected
from runner.serving.access import Caller, chatter
from runner.serving.chat_routes import Asked, may_see_the_input
from runner.serving.dispatch import Dispatch
from runner.serving.recording import ItsExchange
from runner.serving.refusals import words_for

router = APIRouter(prefix=f"/{PLAYGROUND}", dependencies=[Depends(chatter)], include_in_schema=False)
_NOT_APPLIED = {
    BEYOND_THE_WINDOW: "It did not all fit the model's window, so some of the history or of the persona was cut.",
    "messages.system": "This model's formatter has no place for a persona, so it was not told it.",
}


@router.post("/{model}")
async def reply(
    model: str,
    conversation: Conversation,
    request: Request,
    dispatcher: Dispatch,
    caller: Caller,
    exchange: ItsExchange,
    asked: Asked,
) -> StreamingResponse:
    """Each line is JSON, with a `piece` of the text, or the whole `answer`, or an `error`."""
    options, user = ReplyOptions(stream=True), exchange.begin(model, asked, conversation, is_streamed=True)
    pieces = dispatcher.pieces(
        model, user, lambda one, due: one.reply(conversation, options, due), True, course=exchange.course
    )
    first = await while_connected(request, anext(pieces))  # until then, a failure can have its own status

    def line(name: str, part: str | Answer) -> str:
        if isinstance(part, str):
            return json.dumps({"piece": part, "model": name}) + "\n"
        answer = {
            "id": exchange.id,
            "model": name,
            "message": part.text,
            "input": part.model_input.text if may_see_the_input(caller, dispatcher, name) else None,
            "candidates": part.candidates,
            "notes": list(_notes(part, options)),
        }
        return json.dumps({"answer": answer}) + "\n"

    async def lines() -> AsyncIterator[str]:
        async with aclosing(pieces):
            try:
                yield line(*first)
                async for name, part in pieces:
                    yield line(name, part)
            except (ModelyardError, HTTPException) as error:
                yield json.dumps({"error": " ".join(filter(None, words_for(request, error)))}) + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")


def _notes(answer: Answer, options: ReplyOptions) -> Iterator[str]:
    yield from (sentence for name, sentence in _NOT_APPLIED.items() if name in options.not_applied)
    if answer.refusal or answer.was_filtered:
        yield f"The model's server refused: {answer.refusal}" if answer.refusal else "The model's server filtered it."
    elif answer.ran_out:
        yield "It reached its limit of tokens" + ("." if answer.text else " before it had written a reply.")
    elif not answer.text:
        yield "The reply is empty: the model ended its turn at once, or began with one of its stopping words."
