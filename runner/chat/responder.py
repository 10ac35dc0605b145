"""What answers for one deployed submission, wherever its model runs."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from typing import TypeVar

from runner.chat.completions import joined
from runner.chat.conversation import Conversation
from runner.chat.engine_client import EngineClient
from runner.chat.reply import Answer, Completion, Deadline, ReplyOptions
from runner.chat.reply_errors import BadEngineRequest, CutShort
from runner.chat.reply_form import ReplyForm
from runner.chat.tools import Json
from runner.clusters.cluster import Unreachable
from runner.clusters.service import Deployment
from runner.config.served import Submission
from runner.errors import ModelyardError

_MORE_TO_REASON = 2048  # tokens
_MOST_REPLICAS_TRIED = 2  # it may be this very request that stops them
_TELLS_PROMPTS_APART = 1000  # characters or tokens
Part = TypeVar("Part")
_log = logging.getLogger(__name__)


class Responder(ABC):
    _completions_route = "/v1/completions"

    def __init__(self, name: str, submission: Submission, deployment: Deployment) -> None:
        self.name, self.timeout = name, deployment.model.cluster.request_timeout
        self._generation, self._engine = submission.generation, EngineClient(deployment.model)
        self._engines = [self._engine]

    def reply(
        self, conversation: Conversation, options: ReplyOptions, deadline: Deadline
    ) -> AsyncGenerator[str | Answer, None]:
        """Yields the reply's text if it is streamed, and last the whole answer."""
        return self._from_any_replica(lambda: self._replies(conversation, options, deadline))

    async def _from_any_replica(self, attempt: Callable[[], AsyncGenerator[Part, None]]) -> AsyncGenerator[Part, None]:
        """If a replica goes away before any text has gone out, it starts again on another."""
        for tries_left in reversed(range(_MOST_REPLICAS_TRIED)):
            began = False
            try:
                async with aclosing(attempt()) as parts:
                    async for part in parts:
                        began = True
                        yield part
                return
            except (Unreachable, CutShort):
                if began or not tries_left or not any(engine.may_have_another_replica for engine in self._engines):
                    raise

    async def _replies(
        self, conversation: Conversation, options: ReplyOptions, deadline: Deadline
    ) -> AsyncGenerator[str | Answer, None]:
        options.not_applied.clear()  # another responder may have been tried first
        with self._reading_an_answer():
            if options.stream and options.count == 1 and options.logprobs is None:
                async with aclosing(self._reply(conversation, options, deadline)) as pieces:
                    async for piece in pieces:
                        yield piece
                return
            answer = await self._answers(conversation, options, deadline)
        if options.stream and answer.text:
            yield answer.text
        yield answer

    async def _answers(self, conversation: Conversation, options: ReplyOptions, deadline: Deadline) -> Answer:
        """Each of several replies is what a request for one would have got."""
        each = replace(options, stream=False).for_each_reply()
        if len(each) == 1:
            return await self._answer(conversation, each[0], deadline)
        asked = [asyncio.ensure_future(self._answer(conversation, one, deadline)) for one in each]
        try:
            first, *others = await asyncio.gather(*asked)
        finally:
            for task in asked:
                task.cancel()
        return replace(first, others=others, tokens_written=sum(one.tokens_written for one in (first, *others)))

    def complete(
        self, asked: Json, options: ReplyOptions, deadline: Deadline
    ) -> AsyncGenerator[Json | Completion, None]:
        """Continues a plain text. Yields the pieces of its choices if they are streamed, and last the counts."""
        return self._from_any_replica(lambda: self._completions(asked, options, deadline))

    async def _completions(
        self, asked: Json, options: ReplyOptions, deadline: Deadline
    ) -> AsyncGenerator[Json | Completion, None]:
        options.not_applied.clear()
        completion, body = Completion(), await self._completion_request(asked, options)
        key = str(asked["prompt"][0][:_TELLS_PROMPTS_APART])
        choices = self._engine.choices(self._completions_route, body, options.stream, deadline, completion, key)
        try:
            with self._reading_an_answer():
                async with aclosing(choices):
                    if options.stream:
                        async for choice in choices:
                            yield choice
                    else:
                        completion.choices = await joined(choices)
        except BadEngineRequest as rejected:
            raise rejected.as_the_clients_fault() from None
        yield completion

    async def close(self) -> None:
        for engine in self._engines:
            await engine.close()

    @abstractmethod
    def _reply(
        self, conversation: Conversation, options: ReplyOptions, deadline: Deadline
    ) -> AsyncGenerator[str | Answer, None]:
        """Writes one reply. It yields text only if `options.stream` is set."""

    @abstractmethod
    async def _completion_request(self, asked: Json, options: ReplyOptions) -> Json:
        """Adds the sampling and the limit to what the client asked for."""

    async def _answer(self, conversation: Conversation, options: ReplyOptions, deadline: Deadline) -> Answer:
        answer = await whole(self._reply(conversation, options, deadline))
        limit = options.test_tokens
        if limit and limit != self._generation.max_output_tokens and answer.ran_out and answer.has_reasoned:
            return await whole(
                self._reply(conversation, replace(options, test_tokens=limit + _MORE_TO_REASON), deadline)
            )
        return answer

    def _has_text_but_for_the_request(self, options: ReplyOptions, form: ReplyForm, written: Iterable[str]) -> bool:
        return bool(options.stop) and any(form.read(text, self._generation.stopping_words).text for text in written)

    @contextmanager
    def _reading_an_answer(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError):
            _log.debug("Cannot read an answer of %s", self.name, exc_info=True)
            raise self._misshapen() from None

    def _misshapen(self) -> ModelyardError:
        return ModelyardError(f"An engine of {self.name} gave an answer of the wrong shape.", "See its log.")


async def whole(pieces: AsyncIterator[str | Answer]) -> Answer:
    """Returns the answer of a reply that is not streamed."""
    (answer,) = [piece async for piece in pieces]
    assert isinstance(answer, Answer)
    return answer
