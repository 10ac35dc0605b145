"""Serves an app on a thread of this process."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from runner.errors import InputError
from runner.registry.database import waits_out_outages
from runner.runtime.processes import listen
from runner.serving.own_user import OwnUserOnly


@contextmanager
def listening(app: ASGIApp, host: str = "127.0.0.1", port: int = 0, drain: int = 1) -> Iterator[str]:
    """Yields its URL. Open requests get `drain` seconds at the end."""
    try:
        listener = listen(port, host)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}.", "Choose another --host or --port."
        ) from None
    gc.set_threshold(min(gc.get_threshold()[0], 50_000))  # a collection holds up every request, so each has to be short
    settings = uvicorn.Config(
        app,
        proxy_headers=not isinstance(app, OwnUserOnly),  # or a client could give another's address as its own
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=drain,
        timeout_keep_alive=75,
        log_level="error",
    )
    server = uvicorn.Server(settings)

    def serve() -> None:
        waits_out_outages.set(False)
        server.run([listener])

    thread = threading.Thread(target=serve, daemon=True)
    url_host = f"[{host}]" if ":" in host else host
    url = f"http://{url_host}:{listener.getsockname()[1]}"
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(timeout=drain + 2)
