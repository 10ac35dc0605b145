"""Takes a request to a submission: a bounded queue for each, a deadline, and a second choice."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from runner.chat.conversation import Conversation
from runner.chat.reply_options import ReplyOptions
from runner.chat.responder import Answer, Responder
from runner.config.operations import GatewaySettings
from runner.errors import InputError, ModelyardError
from runner.gateway.directory import Directory
from runner.gateway.metrics import NOBODY, Metrics
from runner.gateway.refusals import status_of
from runner.gateway.waker import Waker
from runner.pipeline.waking import StillWaking
from runner.registry.registry import Registry
from runner.registry.tables import SubmissionRow

Piece = tuple[str, str | Answer]
"""A piece names the submission that answers, with some of its text or, last, its whole answer."""
_Run = Callable[[Responder], AsyncGenerator[str | Answer, None]]
_MOST_TRIES = 3
_SECONDS_PASSED_OVER = 60


class _TimedOut(HTTPException):
    """A target gave no answer by its deadline."""


class Dispatcher:
    def __init__(self, registry: Registry, settings: GatewaySettings) -> None:
        self.directory, self._settings = Directory(registry), settings
        self.measures = Metrics(lambda: self.directory.known)
        self.metrics = self.measures.registry
        self._waker = Waker(registry, settings.wake_timeout, self.measures)
        self._open = Counter[str]()
        self._passed_over_until: dict[str, float] = {}
        self._running = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(settings.max_running))

    async def answer(
        self,
        name: str,
        user: str,
        conversation: Conversation,
        trial: bool = False,
        max_tokens: int | None = None,
        deadline: bool = True,
        options: ReplyOptions | None = None,
    ) -> tuple[str, Answer]:
        pieces = self.pieces(name, user, conversation, trial, max_tokens, deadline=deadline, options=options)
        async with aclosing(pieces):
            ((served_by, answer),) = [piece async for piece in pieces]
        assert isinstance(answer, Answer)
        return served_by, answer

    async def pieces(
        self,
        name: str,
        user: str,
        conversation: Conversation,
        trial: bool = False,
        max_tokens: int | None = None,
        stream: bool = False,
        deadline: bool = True,
        options: ReplyOptions | None = None,
    ) -> AsyncGenerator[Piece, None]:
        """Yields the reply's text if it is streamed, and last the whole answer."""
        tried: list[Responder] = []
        status, started, began = 200, time.monotonic(), False

        def run(responder: Responder) -> AsyncGenerator[str | Answer, None]:
            return _run(responder, conversation, max_tokens, stream, options)

        try:
            async with aclosing(self._from_any_target(name, user, run, tried, trial, deadline)) as pieces:
                async for served_by, part in pieces:
                    if not began:
                        waited, began = time.monotonic() - started, True
                        self.measures.first_token_seconds.labels(served_by, str(stream).lower()).observe(waited)
                    if isinstance(part, Answer):
                        self.measures.input_tokens.labels(served_by).inc(part.tokens_read)
                        self.measures.output_tokens.labels(served_by).inc(part.tokens_written)
                    yield served_by, part
        except BaseException as error:
            status = status_of(error)
            raise
        finally:
            if name in self.directory.known.aliases:
                self.measures.alias_requests.labels(name, tried[-1].name if tried else NOBODY, status).inc()
                self.measures.failovers.labels(name).inc(max(len(tried) - 1, 0))

    async def _from_any_target(
        self, name: str, user: str, run: _Run, tried: list[Responder], trial: bool, deadline: bool
    ) -> AsyncGenerator[Piece, None]:
        """If a target fails before any text has gone out, the registry is asked afresh, and the next gets its turn."""
        names = [name] if trial else await self._candidates(name, user)
        failure: Exception | None = None
        while True:
            responders = [await self.directory.responder(target, trial) for target in names[: len(tried) + 1]]
            untried = [responder for responder in responders if responder not in tried]
            if failure and (not untried or len(tried) == _MOST_TRIES):
                raise failure
            responder = untried[0]
            tried.append(responder)
            has_a_successor = len(tried) < min(len(names), _MOST_TRIES)
            began, was_asleep = False, responder.name in self.directory.known.asleep
            try:
                async with (
                    self._admitted(responder, deadline and not trial, trial) as due,
                    aclosing(run(responder)) as running,
                ):
                    while True:
                        async with asyncio.timeout_at(due):
                            piece = await anext(running, None)
                            if piece is None:
                                return
                        if has_a_successor and _is_blank(piece):
                            raise ModelyardError(f"{responder.name} gave an empty reply.", "Ask again.")
                        began = True
                        yield responder.name, piece
            except (ModelyardError, _TimedOut) as error:
                if began or trial or isinstance(error, InputError):
                    raise
                names, failure = await self._candidates(name, user, fresh=True), error
                names.sort(key=lambda target: target not in {earlier.name for earlier in tried})
                is_asleep = responder.name in self.directory.known.asleep
                if is_asleep and not was_asleep and not has_a_successor:
                    # It fell asleep just as the request went out, so that try does not count.
                    tried.remove(responder)

    async def _candidates(self, name: str, user: str, fresh: bool = False) -> list[str]:
        """A target that has just let a request time out comes last, or each of its users would wait as long.

        So does one that is asleep. If it is this user's own, it is woken for the next request.
        """
        names, now = await self.directory.candidates(name, user, fresh), time.monotonic()
        serving = self.directory.known
        if names[0] in serving.asleep:
            self._waker.begin(serving.rows[names[0]])
        return sorted(
            names, key=lambda target: (target in serving.asleep, now < self._passed_over_until.get(target, 0))
        )

    @asynccontextmanager
    async def _admitted(self, responder: Responder, has_deadline: bool, trial: bool) -> AsyncIterator[float | None]:
        """Yields the deadline. A load test has none here: it has a timeout of its own, and hangs up then."""
        name, status, started = responder.name, 200, time.monotonic()
        serving = self.directory.known
        self._open[name] += 1
        self.measures.open.labels(name).inc()
        try:
            if self._open[name] > self._settings.max_running + self._settings.max_waiting:
                raise HTTPException(429, f"{name} has too many requests waiting.", {"Retry-After": "1"})
            if name in serving.asleep and not trial:  # a trial's services may be others, and its run wakes them
                await self._until_awake(serving.rows[name])
            deadline = asyncio.get_running_loop().time() + responder.timeout if has_deadline else None
            with self._waker.using(serving.rows.get(name)):
                async with asyncio.timeout_at(deadline):
                    with (
                        self.measures.waiting.labels(name).track_inprogress(),
                        self.measures.queue_seconds.labels(name).time(),
                    ):
                        await self._running[name].acquire()
                try:
                    yield deadline
                finally:
                    self._running[name].release()
            self.measures.request_seconds.labels(name).observe(time.monotonic() - started)
        except TimeoutError:
            status = 504
            self._passed_over_until[name] = time.monotonic() + _SECONDS_PASSED_OVER
            raise _TimedOut(504, f"{name} gave no answer in {responder.timeout:g} s.") from None
        except BaseException as error:
            status = status_of(error)
            raise
        finally:
            self._open[name] -= 1
            self.measures.open.labels(name).dec()
            self.measures.requests.labels(name, status).inc()

    async def _until_awake(self, row: SubmissionRow) -> None:
        try:
            await self._waker.until_awake(row)
        except StillWaking as still:
            raise _TimedOut(503, still.cause, {"Retry-After": "30"}) from None
        await self.directory.serving(fresh=True)


async def _run(
    responder: Responder, conversation: Conversation, max_tokens: int | None, stream: bool, options: ReplyOptions | None
) -> AsyncGenerator[str | Answer, None]:
    responders = [responder]
    if options:
        options.not_applied.clear()  # another target may have been tried first
        responders = [responder.with_options(of_a_reply) for of_a_reply in options.for_each_reply()]
    if stream and len(responders) == 1 and responders[0].can_stream:
        async for piece in responders[0].stream(conversation, max_tokens):
            yield piece
        return
    answer = await _replies(responders, conversation, max_tokens)
    if stream and answer.text:
        yield answer.text
    yield answer


def _is_blank(piece: str | Answer) -> bool:
    return isinstance(piece, Answer) and not piece.text and not piece.was_emptied_by_request


async def _replies(responders: list[Responder], conversation: Conversation, max_tokens: int | None) -> Answer:
    """Each reply is the best of its own candidates, so each is what a request for one would have got."""
    if len(responders) == 1:
        return await responders[0].reply(conversation, max_tokens)
    asked = [asyncio.ensure_future(responder.reply(conversation, max_tokens)) for responder in responders]
    try:
        first, *others = await asyncio.gather(*asked)
    finally:
        for task in asked:
            task.cancel()
    return replace(first, others=others)


async def _dispatcher(request: Request) -> Dispatcher:
    dispatcher: Dispatcher = request.app.state.dispatcher
    return dispatcher


Dispatch = Annotated[Dispatcher, Depends(_dispatcher)]
