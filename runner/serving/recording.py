"""Follows each chat request to its end, and then gives the log an entry for it."""

import asyncio
import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Annotated, Any, Protocol

from fastapi import Depends, Request
from pydantic_core import to_jsonable_python
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runner import units
from runner.chat.conversation import Conversation
from runner.chat.reply import Answer, Completion
from runner.config.site import ReplySettings
from runner.errors import HUNG_UP
from runner.evaluation.flags import EXAMINED
from runner.live.entries import LONGEST_REQUEST_ID, Entry, Reply
from runner.live.hashes import Hashes
from runner.live.inference import mark
from runner.live.tables import url_of_the_log
from runner.registry.registry import Registry
from runner.registry.tables import AppKeyRow
from runner.results.live import PLAYGROUND
from runner.runtime.clock import monotonic, now
from runner.serving.access import app_of, key_of
from runner.serving.allowances import Allowances
from runner.serving.dispatch import Course, Dispatcher
from runner.serving.log_queue import LogQueue
from runner.serving.shadows import Shadows

_TELLS_PROMPTS_APART = 200  # characters or tokens, for a request that names no user
_KINDS = {"/v1/chat/completions": "chatcmpl", "/v1/completions": "cmpl"}


class Sender(Protocol):
    @property
    def sender(self) -> str | None: ...

    @property
    def person(self) -> str | None: ...


@dataclass
class Exchange:
    """One request, from the moment that its caller is known."""

    id: str
    time: datetime
    app: str
    key: AppKeyRow | None
    allowances: Allowances
    is_a_test: bool = False
    model: str | None = None
    user: str | None = None
    is_named: bool = False
    said: Conversation | list[Any] | None = None
    """Its conversation, or a text completion's prompts."""
    is_streamed: bool = False
    course: Course = field(default_factory=Course)

    def begin(self, model: str, by: Sender, said: Conversation | list[Any], is_streamed: bool = False) -> str:
        """Returns the user whom an alias goes by. Refuses what the app's key does not allow."""
        self.model, self.said, self.is_streamed, self.is_named = model, said, is_streamed, bool(by.person)
        if isinstance(said, Conversation):
            self.user = by.sender or said.speaker
            self.is_named |= not by.sender and said.names_its_user
        else:
            self.user = by.sender or str(said[0][:_TELLS_PROMPTS_APART])
        self.allowances.admit(self.key, model)
        return self.user


class Recorder:
    def __init__(self, registry: Registry, settings: ReplySettings, dispatcher: Dispatcher, is_private: bool) -> None:
        """A run's own gateway logs nothing."""
        self.hashes, self.open_requests = Hashes(registry.apps.hash_key()), 0
        self.keep, self._keep_texts = (
            timedelta(seconds=units.seconds(written or "0s")) for written in (settings.keep, settings.keep_texts)
        )
        logs = settings.keep and not is_private
        self.queue = LogQueue(url_of_the_log(registry.database), dispatcher.measures) if logs else None
        self._directory, self._shadows = dispatcher.directory, Shadows(registry, dispatcher)

    async def close(self, seconds: float) -> None:
        """Requests that were cut off at the end of the drain take a moment to end."""
        until = monotonic() + seconds
        self._shadows.close()
        while self.open_requests and monotonic() < until - seconds / 2:
            await asyncio.sleep(0.01)
        if self.queue:
            await asyncio.to_thread(self.queue.close, until - monotonic())

    def record(self, exchange: Exchange, request_id: str | None, status: int) -> None:
        course, conversation = exchange.course, exchange.said
        if course.result:
            exchange.allowances.count_tokens(exchange.key, course.result.tokens_read, course.result.tokens_written)
        if self.queue is None or exchange.is_a_test:
            return
        reply = self._facts(exchange, request_id, course.status if status == 200 else status)
        answer = course.result if isinstance(course.result, Answer) and reply.is_whole else None
        to_examine, texts, characters = None, None, 0
        if isinstance(conversation, Conversation) and course.asked:
            mark(reply, self.hashes, conversation, answer.text if answer else None)
            if reply.alias and reply.user and (reply.failed or (answer and reply.failed is False)):
                self._shadows.offer(reply.alias, reply.user, conversation, course)
            if answer and answer.can_have_flaws:
                to_examine = (answer.text.strip()[:EXAMINED], answer.ran_out, conversation.user_name)
                characters = len(to_examine[0])
        if self._keep_texts and course.asked:
            texts = _texts(conversation, course)
            characters += len(texts)
        self.queue.add(Entry(reply, course.shares, to_examine, texts, exchange.time + self._keep_texts), characters)

    def _facts(self, exchange: Exchange, request_id: str | None, status: int) -> Reply:
        course, model, known = exchange.course, exchange.model, self._directory.known
        reply = Reply(exchange.id, exchange.time, exchange.time + self.keep, exchange.app, status, request_id)
        reply.user, reply.is_named = exchange.user and self.hashes.user(exchange.user), exchange.is_named
        if course.asked or model in known.rows:
            reply.submission_id = course.asked[-1] if course.asked else model
        reply.alias = model if course.assigned or model in known.aliases else None
        reply.seconds = course.seconds or (now() - exchange.time).total_seconds()
        reply.first_token_seconds = course.first_seconds if exchange.is_streamed else None
        if result := course.result:
            reply.input_tokens, reply.output_tokens = result.tokens_read, result.tokens_written
            reply.cached_tokens = result.tokens_cached
        if model and course.shares and exchange.app != PLAYGROUND:
            reply.split, reply.assigned = course.split, course.assigned
            reply.failed = _has_failed(course, status)
        return reply


def _has_failed(course: Course, status: int) -> bool | None:
    """A request that every member refuses is the client's fault. One that is passed over or asleep is not asked."""
    if course.assigned not in course.asked:
        return None
    if status in (200, HUNG_UP):
        return course.asked[-1] != course.assigned
    return True if status >= 500 or status == 429 else None


def _texts(said: Conversation | list[Any] | None, course: Course) -> str:
    texts: dict[str, Any] = {"conversation" if isinstance(said, Conversation) else "prompts": said}
    if isinstance(answer := course.result, Answer):
        texts |= {"input": answer.model_input.text, "reply": answer.text, "calls": answer.calls}
        texts["candidates"] = [{"text": text, "reward": reward} for text, reward in answer.candidates]
        texts["other_replies"] = [other.text for other in answer.others]
    elif isinstance(course.result, Completion):
        texts["choices"] = [choice.get("text") for choice in course.result.choices]
    return json.dumps(texts, default=to_jsonable_python)


class RecordingMiddleware:
    """Echoes X-Request-Id, or answers with the reply's id in it. A stream is recorded when it has ended."""

    def __init__(self, app: ASGIApp, recorder: Recorder) -> None:
        self._app, self._recorder = app, recorder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        state, status = scope.setdefault("state", {}), HUNG_UP

        async def with_the_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if echoed := given or ("exchange" in state and state["exchange"].id.encode()):
                    message["headers"] = [*message["headers"], (b"x-request-id", echoed)]
            await send(message)

        try:
            return await self._app(scope, receive, with_the_id)
        except asyncio.CancelledError:  # the gateway is stopping, which says nothing of a member
            status = 503
            if "exchange" in state:
                state["exchange"].course.shares = None
            raise
        except Exception as error:
            status = HUNG_UP if isinstance(error, ClientDisconnect) else 500
            raise
        finally:
            if "exchange" in state:
                self._recorder.open_requests -= 1
                self._recorder.record(
                    state["exchange"], given.decode(errors="replace")[:LONGEST_REQUEST_ID] or None, status
                )


async def _exchange(request: Request) -> Exchange:
    recorder: Recorder = request.app.state.recorder
    time, path = now(), request.scope["path"]
    app = PLAYGROUND if path.startswith(f"/{PLAYGROUND}/") and not key_of(request) else app_of(request)
    reply_id = recorder.hashes.new_id(_KINDS.get(path, "reply"), app, time)
    request.state.exchange = exchange = Exchange(reply_id, time, app, key_of(request), request.app.state.allowances)
    recorder.open_requests += 1
    return exchange


ItsExchange = Annotated[Exchange, Depends(_exchange)]
