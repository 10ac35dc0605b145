"""Calls one service's engine, and wakes it if it has gone to sleep."""

import asyncio
import json
import math
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext
from typing import Any

import aiohttp

from runner.agent.settings import ASKS_AGAIN, STILL_LOADING
from runner.chat.replicas import Replicas
from runner.chat.reply import Counted, Deadline
from runner.chat.reply_errors import BadEngineRequest, CutShort, ReplyError
from runner.chat.tools import Json
from runner.clusters.cluster import Endpoint, Unreachable
from runner.clusters.connect import endpoint_of
from runner.clusters.service import Service
from runner.config.served import SHORT_REPLY
from runner.errors import ModelyardError, first_line
from runner.runtime.diagnosis import redacted
from runner.runtime.threads import in_daemon_thread, interruptibly

_LOGS = "See the engine's log: `logs ID --engine`."
_SETTINGS = "Check model.url, model.repo and model.key_variable."
_LONGEST_EVENT = 2**26  # one may echo a whole prompt, with the likeliest tokens at each place
_ABOUT_THE_REQUEST = (400, 413, 422, 429)
_HAS_DIED = "EngineCore encountered an issue"  # vLLM's answer to all that was open then
_NO_CONNECTION = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


class _BrokeOff(ReplyError, CutShort):
    """Any client is told of it."""


class _NotReached(Unreachable):
    """No connection was made, or the API server's proxy answered in the engine's place."""


class EngineClient:
    """It sets no deadline of its own. Cancelling a call closes its connection, which stops the engine's work."""

    def __init__(self, service: Service) -> None:
        self._service, self._connecting = service, asyncio.Lock()
        self._endpoint: Endpoint | None = None
        self._session: aiohttp.ClientSession | None = None
        self._replicas: Replicas | None = None
        self._has_renamed_max_tokens = False

    @property
    def may_have_another_replica(self) -> bool:
        return self._service.may_have_several_replicas or bool(self._replicas and self._replicas.are_known)

    async def connect(self, instead_of: Endpoint | None = None) -> Endpoint:
        async with self._connecting:
            if self._endpoint is None or self._endpoint is instead_of:
                try:
                    self._endpoint = await in_daemon_thread(lambda: endpoint_of(self._service))
                except ModelyardError as error:
                    raise Unreachable(error.cause, error.fix) from None
            return self._endpoint

    async def post(
        self, route: str, body: Json, routing_key: str | None = None, deadline: Deadline | None = None
    ) -> Json:
        """Requests with the same `routing_key` go to the same replica."""
        async with self._open(route, body, routing_key, deadline or Deadline(None)) as response:
            return await self._whole(response)

    async def choices(
        self,
        route: str,
        body: Json,
        stream: bool,
        deadline: Deadline,
        counted: Counted,
        routing_key: str | None = None,
    ) -> AsyncGenerator[Json, None]:
        """Yields each choice, whole or in pieces, and adds the tokens to `counted`.

        A long reply is streamed whatever the caller needs, since only so can a slow engine be told from a hung one.
        """
        if stream or body.get("max_tokens", math.inf) > SHORT_REPLY:
            body = body | {"stream": True, "stream_options": {"include_usage": True}}
        earlier, has_replied = counted.tokens_written, False
        async with (
            self._open(route, body, routing_key, deadline) as response,
            aclosing(self._events(response)) as events,
        ):
            async for event in events:
                counted.tokens_written += len(event["choices"])  # in case the caller hangs up before the usage
                if usage := event.get("usage"):
                    counted.tokens_read = int(usage.get("prompt_tokens") or 0)
                    counted.tokens_written = earlier + int(usage.get("completion_tokens") or 0)
                    if not earlier:  # a further request for the same reply would find its own input cached
                        details = usage.get("prompt_tokens_details") or {}
                        counted.tokens_cached = int(details.get("cached_tokens") or 0)
                for choice in event["choices"]:
                    has_replied = True
                    deadline.extend()
                    yield choice
        if not has_replied:
            raise ModelyardError(f"{self._service.name} answered with no reply.", _LOGS)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _whole(self, response: aiohttp.ClientResponse) -> Json:
        answer = _parsed(await response.read())
        if not isinstance(answer, dict):
            raise ModelyardError(f"{self._service.name} did not answer with JSON.", _LOGS)
        if answer.get("choices") == []:
            raise ModelyardError(f"{self._service.name} answered with no reply.", _LOGS)
        self._refuse_a_cut_reply(answer)
        return answer

    async def _events(self, response: aiohttp.ClientResponse) -> AsyncGenerator[Json, None]:
        """A whole answer is a single event."""
        if response.content_type != "text/event-stream":
            yield await self._whole(response)
            return
        has_finished = False
        while line := await response.content.readline(max_line_length=_LONGEST_EVENT):
            if not line.startswith(b"data:"):
                continue
            if line[5:].strip() == b"[DONE]":
                if not self._service.remote:
                    await response.content.read()  # or the connection would be closed, and not kept for the next
                return
            match event := _parsed(line[5:]):
                case {"error": {"code": int(status)}}:  # vLLM checks some fields only once it has answered 200
                    raise _refusal(self._service, status, line[5:], {})
                case {"error": {"message": str()}}:
                    raise _refusal(self._service, 500, line[5:], {})
                case {"usage": dict()} if not event.get("choices"):
                    yield event | {"choices": []}
                case {"choices": list()}:
                    self._refuse_a_cut_reply(event)
                    has_finished = has_finished or any(choice.get("finish_reason") for choice in event["choices"])
                    yield event
                case _:
                    has_finished = False
                    break
        if not (has_finished and self._service.remote):  # not every other server sends the last line
            raise _BrokeOff(502, f"The stream from {self._service.name} broke off.", _LOGS)

    def _refuse_a_cut_reply(self, answer: Json) -> None:
        """vLLM answers HTTP 200 for a request that it aborts as it stops, with the text that it had so far."""
        for choice in answer.get("choices") or ():
            if isinstance(choice, dict) and choice.get("finish_reason") in ("abort", "error"):
                raise CutShort(f"{self._service.name} stopped before the reply was finished.", _LOGS)

    @asynccontextmanager
    async def _open(
        self, route: str, body: Json, routing_key: str | None, deadline: Deadline
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A replica that the request never got to is passed over. After the last, the service's own URL is asked."""
        while True:
            try:
                async with (
                    await self._replica(routing_key, deadline) as url,
                    self._ask(url, route, body, deadline) as response,
                ):
                    yield response
                return
            except _NotReached:
                if url is None:
                    raise

    async def _replica(self, routing_key: str | None, deadline: Deadline) -> AbstractAsyncContextManager[str | None]:
        if routing_key is None or not self._service.cluster.runs_pods:
            return nullcontext()
        self._replicas = self._replicas or Replicas.of(self._service, (await self.connect()).url)
        return self._replicas.serving(routing_key, deadline)

    @asynccontextmanager
    async def _ask(
        self, url: str | None, route: str, body: Json, deadline: Deadline
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            response = await self._reach(url, route, body)
            while response.status == STILL_LOADING and self._service.adapter:
                response.release()
                deadline.hold(f"{self._service.name} is still loading the adapter.")
                response = await self._reach(url, route, body)
            async with response:
                if response.status != 200:
                    raise _refusal(self._service, response.status, await response.read(), response.headers, url)
                yield response
        except aiohttp.ClientError as error:
            kind = _NotReached if isinstance(error, _NO_CONNECTION) else Unreachable
            raise kind(f"Cannot reach {self._service.name}: {first_line(error)}.", _LOGS) from None

    async def _reach(self, url: str | None, route: str, body: Json) -> aiohttp.ClientResponse:
        endpoint = await self.connect()
        try:
            response = await self._send(endpoint, url, route, body)
            if response.status != 401:  # the API server's token has expired, or the engine has a new key
                return response
            response.close()
        except aiohttp.ClientConnectionError as error:
            if url and isinstance(error, _NO_CONNECTION):
                raise
        return await self._send(await self.connect(instead_of=endpoint), url, route, body)

    async def _send(self, endpoint: Endpoint, url: str | None, route: str, body: Json) -> aiohttp.ClientResponse:
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4)  # uvicorn closes at 5 s
            self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(sock_connect=5))
        remote, adapter, headers = self._service.remote, self._service.adapter, dict(endpoint.headers)
        options: Json = {"headers": headers, "ssl": endpoint.tls, "proxy": endpoint.proxy}
        options |= {"server_hostname": endpoint.server_name, "chunked": endpoint.wants_chunks or None}
        if url is None and self._service.may_have_several_replicas:  # a connection that is kept stays on its replica
            headers["Connection"] = "close"
        if adapter:
            headers[ASKS_AGAIN] = "1"
        body = {"model": self._service.asked_as, **body}
        if adapter and adapter.end_tokens:
            body["stop_token_ids"] = [*body.get("stop_token_ids", ()), *adapter.end_tokens]
        if self._has_renamed_max_tokens and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        response = await self._session.post((url or endpoint.url) + route, json=body, allow_redirects=False, **options)
        # OpenAI's newer models refuse the older name, which is the only one that many other servers know.
        if (
            remote
            and response.status == 400
            and "max_tokens" in body
            and b"max_completion_tokens" in await response.read()
        ):
            self._has_renamed_max_tokens = True
            return await self._send(endpoint, url, route, body)
        return response


def ask(service: Service, route: str, body: Json, timeout: float) -> Json:
    """One request, for code that is not asynchronous."""

    async def once() -> Json:
        engine = EngineClient(service)
        try:
            await engine.connect()
            return await asyncio.wait_for(engine.post(route, body), timeout)
        except TimeoutError:
            raise ModelyardError(f"{service.name} gave no answer in {timeout:g} s.", _LOGS) from None
        finally:
            await engine.close()

    return interruptibly(lambda: asyncio.run(once()))


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return None


def _refusal(
    service: Service, status: int, data: bytes, headers: Mapping[str, str], replica: str | None = None
) -> ModelyardError:
    match answer := _parsed(data):
        case {"error": {"message": str(reason)} as details} | ({"message": str(reason)} as details):
            pass
        case _:
            reason, details = redacted(data.decode(errors="replace"))[:200], {}
    if service.remote:  # its refusal of a key may quote a part of the key
        reason = "it refuses the key." if status in (401, 403) else redacted(reason)[:300]
        cause, retry_after = f"{service.name} answered HTTP {status}: {reason}", headers.get("Retry-After")
        if status not in _ABOUT_THE_REQUEST:
            return ReplyError(502, cause, _SETTINGS, retry_after=retry_after)
        code, param = (word[:100] if isinstance(word := details.get(key), str) else None for key in ("code", "param"))
        fix = "Try again later." if status == 429 else "Change the request."
        return ReplyError(status, cause, fix, code, param, retry_after)
    cause = f"{service.name} answered HTTP {status}: {reason}"
    if isinstance(answer, dict) and answer.get("kind") == "Status" and (status != 403 or replica):
        return _NotReached(cause, _LOGS)
    if reason.startswith(_HAS_DIED):
        return CutShort(cause, _LOGS)
    kind = Unreachable if status in (502, 503) else BadEngineRequest if status == 400 else ModelyardError
    return kind(cause, _LOGS)
