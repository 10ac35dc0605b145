"""The part of the gateway that answers chat requests. A run needs no more than this for its load test."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import PlainTextResponse

from runner import __version__
from runner.config.site import Site
from runner.registry.registry import Registry
from runner.serving import chat_routes
from runner.serving.access import Guard, Tokens, scraper
from runner.serving.allowances import Allowances
from runner.serving.dispatch import Dispatcher
from runner.serving.listening import SECONDS_TO_CLOSE
from runner.serving.live_gauges import LiveGauges
from runner.serving.recording import Recorder, RecordingMiddleware
from runner.serving.refusals import Problem, explain_failures

_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "model": Problem,
        "description": "400 too long, 401 or 403 token, 404 unknown, 409 retired, 413 too large, 429 busy",
    },
    422: {"model": Problem, "description": "Malformed"},
    "5XX": {"model": Problem, "description": "502 the engine failed, 503 it did not wake, 504 past the deadline"},
}


def create_chat_app(
    registry: Registry, site: Site, tokens: Tokens, more_routes: Sequence[APIRouter] = (), is_private: bool = False
) -> FastAPI:
    dispatcher = Dispatcher(registry, site.gateway, is_private)
    recorder = Recorder(registry, site.replies, dispatcher, is_private)
    allowances, verdicts = Allowances(registry), LiveGauges(registry)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if recorder.queue:
            recorder.queue.start()
        yield
        await asyncio.gather(recorder.close(SECONDS_TO_CLOSE), allowances.close(SECONDS_TO_CLOSE))
        await dispatcher.directory.close()

    app = FastAPI(
        title="Modelyard",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses=_FAILURES,
    )
    app.state.registry, app.state.site, app.state.tokens, app.state.dispatcher = registry, site, tokens, dispatcher
    app.add_middleware(Guard, tokens=tokens, max_body_bytes=site.gateway.max_body_bytes)
    app.state.recorder, app.state.allowances = recorder, allowances
    app.add_middleware(RecordingMiddleware, recorder=recorder)
    explain_failures(app)
    for router in (chat_routes.router, *more_routes):
        app.include_router(router)

    @app.get("/health", tags=["operations"])
    async def health() -> dict[str, str]:
        """Healthy once the registry has been read. Needs no token."""
        await dispatcher.directory.serving()
        return {"status": "ok", "registry": registry.id}

    @app.get("/metrics", dependencies=[Depends(scraper)], response_class=PlainTextResponse, tags=["operations"])
    async def metrics() -> PlainTextResponse:
        """For Prometheus. Needs the metrics token, or the admin token."""
        await dispatcher.directory.serving()
        exposition = dispatcher.measures.exposition() + await verdicts.exposition()
        return PlainTextResponse(exposition, media_type="text/plain; version=0.0.4")

    return app
