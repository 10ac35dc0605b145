"""A TCP relay that can delay requests, break connections, and go away for a while."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from runner.runtime.processes import listen

_METHODS = (b"GET /", b"PUT /", b"POST /", b"HEAD /", b"DELETE /")


@dataclass
class Relay:
    port: int
    delay: float = 0
    """Before each plain HTTP request."""
    breaks: Callable[[int], bool] = lambda count: False
    """Asked with the size of each piece that passes, in either direction."""
    broken: int = 0
    down: bool = False
    _open: set[socket.socket] = field(default_factory=set)

    def cut_all(self) -> None:
        for each in list(self._open):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def serve(self, listener: socket.socket, target: tuple[str, int]) -> None:
        with suppress(OSError):
            while client := listener.accept()[0]:
                threading.Thread(target=self._connect, args=(client, target), daemon=True).start()

    def _connect(self, client: socket.socket, target: tuple[str, int]) -> None:
        with suppress(OSError), client, socket.create_connection(target) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._open.add(client)
            threading.Thread(target=self._pump, args=(server, client), daemon=True).start()
            self._pump(client, server)
        self._open.discard(client)

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while (data := source.recv(1 << 20)) and not self.down:
                if self.delay and data.startswith(_METHODS):
                    time.sleep(self.delay)
                if self.breaks(len(data)):
                    self.broken += 1
                    break
                sink.sendall(data)
        for each in (source, sink):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


@contextmanager
def relaying(host: str, port: int) -> Iterator[Relay]:
    with listen(0) as listener:
        relay = Relay(listener.getsockname()[1])
        threading.Thread(target=relay.serve, args=(listener, (host, port)), daemon=True).start()
        try:
            yield relay
        finally:
            relay.down = True
            relay.cut_all()
