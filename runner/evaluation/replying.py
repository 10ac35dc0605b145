"""Has a submission reply to conversations, exactly as the gateway would."""

import asyncio
import zlib
from collections.abc import Callable, Sequence

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

from runner.chat.conversation import Conversation
from runner.chat.remote_responder import responder_for
from runner.chat.reply import Deadline, ReplyOptions
from runner.chat.responder import Responder, whole
from runner.chat.tools import whole_characters
from runner.clusters.service import Deployment
from runner.config.served import Submission
from runner.errors import InputError, ModelyardError
from runner.runtime.threads import interruptibly

_WAITS = (2, 10, 30)
_LEAST_TIMEOUT = 120


def ask_for_replies(
    name: str,
    submission: Submission,
    deployment: Deployment,
    conversations: Sequence[Conversation],
    tokens: int,
    on_reply: Callable[[], None],
    seeded: bool,
) -> list[tuple[str, bool]]:
    """Returns each reply, with whether it ran out of tokens. None is much longer than `tokens`.

    If `seeded`, each history has its own seed, so a model that plays the user says the same to the same replies.
    """

    async def ask_all() -> list[tuple[str, bool]]:
        responder, model = responder_for(name, submission, deployment), deployment.model
        timeout_factor = 1 if model.gpus or model.remote else model.replies_at_once
        timeout, turns = (
            max(_LEAST_TIMEOUT, responder.timeout) * timeout_factor,
            asyncio.Semaphore(model.replies_at_once),
        )

        async def ask(conversation: Conversation) -> tuple[str, bool]:
            seed = zlib.crc32(conversation.model_dump_json().encode()) if seeded else None
            async with turns:
                reply = await _reply(responder, conversation, ReplyOptions(test_tokens=tokens, seed=seed), timeout)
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
async def _reply(
    responder: Responder, conversation: Conversation, options: ReplyOptions, timeout: float
) -> tuple[str, bool]:
    deadline = Deadline(timeout)
    async with deadline.enforced():
        answer = await whole(responder.reply(conversation, options, deadline))
    return whole_characters(answer.text or answer.refusal or ""), answer.ran_out
