"""The engine's HTTP routes. The model does one request at a time, on a thread of its own."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse

from runner.engine.adapters import LoadedAdapters, Updates
from runner.engine.classification import Classifier
from runner.engine.completion import Completer
from runner.engine.lifetime import Activity
from runner.engine.protocol import (
    ClassifyRequest,
    CompletionRequest,
    EngineRequest,
    LoadAdapterRequest,
    ScoreRequest,
    UnloadAdapterRequest,
)
from runner.errors import InputError, first_line
from runner.runtime.web import describe_invalid, while_connected

Body = TypeVar("Body", bound=EngineRequest)
Answer = dict[str, Any]


def create_app(
    model: Completer | Classifier, name: str, activity: Activity, adapters: LoadedAdapters | None = None, root: str = ""
) -> FastAPI:
    app = FastAPI(title="Modelyard engine", docs_url=None, redoc_url=None)
    worker, loaded = ThreadPoolExecutor(1), adapters.by_name if adapters else {}
    last_applied: Updates | None = None

    def submit(body: EngineRequest, work: Callable[[], Answer]) -> "asyncio.Future[Answer]":
        def as_asked(updates: Updates) -> Answer:
            nonlocal last_applied
            if (updates or None) is not last_applied and isinstance(model, Completer):
                model.forget_the_last_prompt()  # other weights have read it
            last_applied = updates or None
            with adapters.applied(updates) if adapters else nullcontext():
                return work()

        return asyncio.wrap_future(
            worker.submit(as_asked, {} if body.model in (None, name) else loaded[str(body.model)])
        )

    async def answer(request: Request, body: Body, work: Callable[[Body, threading.Event], Answer]) -> Any:
        if body.model not in (None, name, *loaded):
            return _error(404, f"The model `{body.model}` does not exist. This engine serves `{name}`.")
        cancelled, started = threading.Event(), time.monotonic()
        try:
            with activity.request():
                result = await while_connected(request, submit(body, partial(work, body, cancelled)))
                response = JSONResponse(result | {"model": body.model or name})
        except InputError as error:
            response = _error(400, f"{error.cause} {error.fix}")
        except HTTPException:
            raise
        except Exception as error:
            response = _error(500, f"The model failed: {first_line(error)}.")
        finally:
            cancelled.set()
        print(f"{request.url.path} {response.status_code} {time.monotonic() - started:.3f} s", flush=True)
        return response

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return _error(400, describe_invalid(error))

    @app.get("/health")
    async def health() -> Answer:
        return {}

    @app.get("/v1/models")
    async def models() -> Answer:
        return {
            "object": "list",
            "data": [{"id": served, "object": "model", "root": root} for served in (name, *loaded)],
        }

    if isinstance(model, Completer):

        @app.post("/v1/completions")
        async def completions(body: CompletionRequest, request: Request) -> Any:
            if body.stream and body.model in (None, name, *loaded):
                return StreamingResponse(events(body), media_type="text/event-stream")
            return await answer(request, body, model.complete)

        async def events(body: CompletionRequest) -> AsyncIterator[str]:
            choices, cancelled = asyncio.Queue[Answer | None](), threading.Event()
            loop = asyncio.get_running_loop()

            def on_choice(choice: Answer) -> None:
                loop.call_soon_threadsafe(choices.put_nowait, choice)

            work = submit(body, partial(model.complete, body, cancelled, on_choice))
            work.add_done_callback(lambda _: choices.put_nowait(None))
            try:
                with activity.request():
                    while (choice := await choices.get()) is not None:
                        yield _event({"choices": [choice]})
                    yield _event(work.result()) + "data: [DONE]\n\n"
            except InputError as error:
                yield _event({"error": {"message": f"{error.cause} {error.fix}", "code": 400}})
            except Exception as error:
                yield _event({"error": {"message": f"The model failed: {first_line(error)}.", "code": 500}})
            finally:
                cancelled.set()

    else:

        @app.post("/classify")
        async def classify(body: ClassifyRequest, request: Request) -> Any:
            return await answer(request, body, model.classify)

        @app.post("/score")
        async def score(body: ScoreRequest, request: Request) -> Any:
            return await answer(request, body, model.score)

    if adapters:
        _add_adapter_routes(app, adapters)
    return app


def _add_adapter_routes(app: FastAPI, adapters: LoadedAdapters) -> None:
    @app.post("/v1/load_lora_adapter")
    def load(body: LoadAdapterRequest) -> Any:
        try:
            adapters.load(body.lora_name, Path(body.lora_path))
        except FileNotFoundError:
            return _error(404, f"There is no adapter at {body.lora_path}.")
        except InputError as error:
            return _error(400, f"{error.cause} {error.fix}")
        return PlainTextResponse(f"Loaded {body.lora_name}.")

    @app.post("/v1/unload_lora_adapter")
    async def unload(body: UnloadAdapterRequest) -> Any:
        if adapters.by_name.pop(body.lora_name, None) is None:
            return _error(404, f"The adapter {body.lora_name} is not loaded.")
        return PlainTextResponse(f"Unloaded {body.lora_name}.")


def _error(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": {"message": message, "code": status}}, status)


def _event(value: Answer) -> str:
    return f"data: {json.dumps(value)}\n\n"
