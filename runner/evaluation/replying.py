"""Has a submission reply to conversations, exactly as the gateway would."""

import asyncio
from collections.abc import Callable, Sequence

from runner.chat.conversation import Conversation
from runner.chat.deadline import Deadline
from runner.chat.remote_responder import responder_for
from runner.chat.reply_options import ReplyOptions
from runner.chat.responder import Responder, whole
from runner.clusters.service import Deployment
from runner.config.served import Submission
from runner.errors import InputError, ModelyardError
from runner.runtime.threads import interruptibly

_AT_ONCE_OFF_A_CPU = 8
_WAITS = (2, 10, 30)
_LEAST_TIMEOUT = 120


def ask_for_replies(
    name: str,
    submission: Submission,
    deployment: Deployment,
    conversations: Sequence[Conversation],
    tokens: int,
    on_reply: Callable[[], None],
) -> list[tuple[str, bool]]:
    """Returns each reply, with whether it ran out of tokens. None is much longer than `tokens`."""

    async def ask_all() -> list[tuple[str, bool]]:
        responder = responder_for(name, submission, deployment)
        turns = asyncio.Semaphore(_AT_ONCE_OFF_A_CPU if deployment.model.gpus or deployment.model.remote else 1)

        async def ask(conversation: Conversation) -> tuple[str, bool]:
            async with turns:
                reply = await _patiently(responder, conversation, tokens)
            on_reply()
            return reply

        try:
            return await asyncio.gather(*map(ask, conversations))
        finally:
            await responder.close()

    return interruptibly(lambda: asyncio.run(ask_all()))


async def _patiently(responder: Responder, conversation: Conversation, tokens: int) -> tuple[str, bool]:
    timeout, waits = max(_LEAST_TIMEOUT, responder.timeout), list(_WAITS)
    while True:
        try:
            deadline = Deadline(timeout)
            async with deadline.enforced():
                answer = await whole(responder.reply(conversation, ReplyOptions(test_tokens=tokens), deadline))
            return answer.text, answer.ran_out
        except TimeoutError:
            raise ModelyardError(
                f"{responder.name} wrote nothing for {timeout:g} s.", "See `logs ID --engine`."
            ) from None
        except ModelyardError as error:
            if isinstance(error, InputError) or not waits:
                raise
        await asyncio.sleep(waits.pop(0))
