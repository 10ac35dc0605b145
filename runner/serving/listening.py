"""Serves an app on a thread of this process, and keeps the machine's other users out of one that has no tokens."""

import gc
import os
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from runner.errors import InputError
from runner.registry.database import waits_out_outages
from runner.runtime.processes import listen
from runner.serving.refusals import refusal

SECONDS_TO_CLOSE = 7
"""After its last request, a gateway has so long to write its log."""
Address = tuple[str, int]
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _ANY = 4, 20, 0xFFFFFFFF


class OwnUserOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or user_at(scope["client"], scope["server"]) in (os.geteuid(), 0):
            await self._app(scope, receive, send)
        else:
            cause = "With no tokens, the gateway answers only the user who started it."
            await refusal(403, cause, "Start it with MODELYARD_ADMIN_TOKEN and MODELYARD_CHAT_TOKEN.")(
                scope, receive, send
            )


def user_at(client: Address, server: Address) -> int | None:
    """Returns who holds the client's end of a connection on this machine, or None if nobody can be seen to."""
    with suppress(AttributeError, OSError):  # only Linux can be asked
        return _by_the_kernel(client, server)
    return _by_the_processes(client, server)


def _by_the_kernel(client: Address, server: Address) -> int | None:
    """The messages are those of sock_diag(7)."""
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    ends = struct.pack(
        "!HH16s16s", client[1], server[1], *(socket.inet_pton(family, end[0]) for end in (client, server))
    )
    question = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _ANY) + ends + struct.pack("=III", 0, _ANY, _ANY)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(question), _SOCK_DIAG_BY_FAMILY, 1) + question)
        answer = kernel.recv(1024)
    kind, error = struct.unpack_from("=4xH10xi", answer)
    if kind != _SOCK_DIAG_BY_FAMILY:
        raise OSError(-error, os.strerror(-error))
    user, inode = struct.unpack_from("=II", answer, 80)
    return user if inode else None  # a socket that has been closed reads as root's


def _by_the_processes(client: Address, server: Address) -> int | None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any((end.laddr, end.raddr) == (tuple(client), tuple(server)) for end in process.net_connections("tcp")):
                return int(process.uids().effective)
    return None


def bound(host: str = "127.0.0.1", port: int = 0) -> socket.socket:
    try:
        return listen(port, host)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}.", "Choose another --host or --port."
        ) from None


def url_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


@contextmanager
def listening(
    app: ASGIApp, host: str = "127.0.0.1", port: int = 0, drain: int = 1, shared: socket.socket | None = None
) -> Iterator[str]:
    """Yields its URL. Open requests get `drain` seconds at the end. A worker is given a `shared` socket."""
    listener = shared or bound(host, port)
    gc.set_threshold(min(gc.get_threshold()[0], 50_000))  # a collection holds up every request, so each has to be short
    settings = uvicorn.Config(
        app,
        loop="uvloop",
        http="zttp",  # httptools takes headers of any size, and drops the body of a request that offers HTTP/2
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
    url = url_of(host, listener)
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(timeout=drain + SECONDS_TO_CLOSE + 2)
