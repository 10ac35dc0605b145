"""Has a submission reply to conversations, exactly as the gateway would."""

import asyncio
from collections.abc import Callable, Sequence

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

from runner.chat.conversation import Conversation
from runner.chat.remote_responder import responder_for
from runner.chat.reply import Deadline, ReplyOptions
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
        timeout = max(_LEAST_TIMEOUT, responder.timeout)
        turns = asyncio.Semaphore(_AT_ONCE_OFF_A_CPU if deployment.model.gpus or deployment.model.remote else 1)

        async def ask(conversation: Conversation) -> tuple[str, bool]:
            async with turns:
                reply = await _reply(responder, conversation, tokens, timeout)
            on_reply()
            return reply

        try:
            return await asyncio.gather(*map(ask, conversations))
        except TimeoutError:
            raise ModelyardError(f"{name} wrote nothing for {timeout:g} s.", "See `logs ID --engine`.") from None
        finally:
            await responder.close()

    return interruptibly(lambda: asyncio.run(ask_all()))


@retry(
    retry=retry_if_exception(lambda error: isinstance(error, ModelyardError) and not isinstance(error, InputError)),
    stop=stop_after_attempt(len(_WAITS) + 1),
    wait=wait_chain(*map(wait_fixed, _WAITS)),
    reraise=True,
)
async def _reply(responder: Responder, conversation: Conversation, tokens: int, timeout: float) -> tuple[str, bool]:
    deadline = Deadline(timeout)
    async with deadline.enforced():
        answer = await whole(responder.reply(conversation, ReplyOptions(test_tokens=tokens), deadline))
    return answer.text, answer.ran_out
