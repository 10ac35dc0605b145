"""An OpenAI-compatible server with a known service time and a known number of slots. It also plays an engine."""

import asyncio
import json
import ssl
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from runner.runtime.processes import listen


def _greeting(body: dict[str, Any]) -> str:
    """The gates fail a server that has one reply for everything, so a long request changes the last word."""
    asked = json.dumps(body.get("messages") or body.get("prompt"))
    friend = (
        f"friend{zlib.crc32(asked.encode()) % 1000}" if len(asked) > 1000 or asked.count('"assistant"') else "friend"
    )
    return f"Hello there, my old {friend}."


@dataclass
class Slots:
    url: str = ""
    seconds: float = 0
    spread: float = 0
    """Service times run evenly from `seconds` to this much more, in a fixed order."""
    slots: int = 10_000
    reply: Callable[[dict[str, Any]], str] = field(default=_greeting)
    writes_candidates: bool = False
    """It then honours `n`, with made-up log-probabilities."""
    stall: tuple[int, float] | None = None
    """From this request on, everything waits for so many seconds."""
    status: int = 200
    refusal: dict[str, str] = field(default_factory=dict)
    """With another status, its error has these fields too, and it asks for a wait of seven seconds."""
    refuses: tuple[str, ...] = ()
    """A request with one of these fields gets a 400 that names it, as from a model that reasons."""
    says_besides: list[dict[str, Any]] = field(default_factory=list)
    """A chat's stream has these deltas after its text."""
    stream_ends_in: str = "[DONE]"
    finish_reason: str | None = "stop"
    """With None it answers with no choices at all."""
    bodies: list[dict[str, Any]] = field(default_factory=list)
    cached_tokens: int = 0
    connections: set[object] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)
    open: int = 0
    most_open: int = 0
    _free: list[float] = field(default_factory=list)
    _stalled_until: float = 0

    async def complete(self, request: web.Request) -> web.StreamResponse:
        body, now = await request.json(), asyncio.get_running_loop().time()
        self.bodies.append(body)
        self.connections.add(request.transport)
        self.keys.add(request.headers.get("Authorization", ""))
        if self.stall and len(self.bodies) == self.stall[0]:
            self._stalled_until = now + self.stall[1]
        # Reckoned, not queued, so that the service time is exact however late this loop runs.
        self._free = sorted(end for end in self._free if end > now)
        start = max(now, self._stalled_until, self._free.pop(0) if len(self._free) >= self.slots else now)
        extra = self.spread * (len(self.bodies) * 0.618034 % 1)
        self._free.append(start + self.seconds + extra)
        self.open += 1
        self.most_open = max(self.open, self.most_open)
        try:
            return await self._answer(request, body, start - now + extra)
        finally:
            self.open -= 1

    def _candidate(self, body: dict[str, Any], index: int) -> dict[str, Any]:
        logprobs = {"text_offset": [0], "token_logprobs": [-0.5 - (len(self.bodies) + index) * 0.618034 % 1]}
        return {"index": index, "text": self.reply(body), "finish_reason": "stop", "logprobs": logprobs}

    async def _answer(self, request: web.Request, body: dict[str, Any], wait: float) -> web.StreamResponse:
        def choice(text: str, part: str) -> dict[str, Any]:
            return {
                "index": 0,
                **({part: {"role": "assistant", "content": text}} if "messages" in body else {"text": text}),
            }

        words = [f" {word}" for word in self.reply(body).split(" ")]
        counts = {"prompt_tokens": 1, "completion_tokens": len(words), "total_tokens": len(words) + 1}
        details = {"prompt_tokens_details": {"cached_tokens": self.cached_tokens}} if self.cached_tokens else {}
        usage = {"usage": counts | details}
        if refused := [name for name in self.refuses if name in body]:
            return web.json_response({"error": {"message": f"Unsupported parameter: '{refused[0]}'"}}, status=400)
        if self.status != 200:
            error = {"message": f"refused {self.keys}", **self.refusal}
            return web.json_response({"error": error}, status=self.status, headers={"Retry-After": "7"})
        if self.writes_candidates and body.get("n", 1) > 1:
            await asyncio.sleep(wait + self.seconds)
            answer = {"choices": [self._candidate(body, index) for index in range(body["n"])]} | usage
            stream = f"data: {json.dumps(answer)}\n\ndata: [DONE]\n\n"
            return (
                web.Response(text=stream, content_type="text/event-stream")
                if body.get("stream")
                else web.json_response(answer)
            )
        if not body.get("stream"):
            await asyncio.sleep(wait + self.seconds)
            whole = choice("".join(words), "message") | {"finish_reason": self.finish_reason}
            return web.json_response({"choices": [whole] if self.finish_reason else []} | usage)
        response, clock = (
            web.StreamResponse(headers={"Content-Type": "text/event-stream"}),
            asyncio.get_running_loop().time,
        )
        start = clock() + wait
        await response.prepare(request)
        for number, word in enumerate(words if self.finish_reason else (), 1):
            await asyncio.sleep(start + self.seconds * number / len(words) - clock())
            piece = choice(word, "delta") | {"finish_reason": self.finish_reason if number == len(words) else None}
            await response.write(f"data: {json.dumps({'choices': [piece]})}\n\n".encode())
        for delta in self.says_besides:
            await response.write(f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta}]})}\n\n".encode())
        await response.write(f"data: {json.dumps({'choices': []} | usage)}\n\ndata: {self.stream_ends_in}\n\n".encode())
        return response


@contextmanager
def serving_slots(
    tls: ssl.SSLContext | None = None, host: str = "127.0.0.1", port: int = 0, **settings: Any
) -> Iterator[Slots]:
    server, app, loop = Slots(**settings), web.Application(), asyncio.new_event_loop()

    async def models(_: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "slots"}]})

    app.add_routes([web.get("/v1/models", models), web.get("/health", models)])
    app.add_routes(web.post(route, server.complete) for route in ("/v1/completions", "/v1/chat/completions"))
    runner, listener = (
        web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None),
        listen(port, host),
    )
    server.url = f"http{'s' * bool(tls)}://{host}:{listener.getsockname()[1]}"
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
    asyncio.run_coroutine_threadsafe(
        web.SockSite(runner, listener, backlog=2048, ssl_context=tls).start(), loop
    ).result()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
