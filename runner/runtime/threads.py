"""Work and waits that can be interrupted on any thread, as Ctrl-C interrupts the main one."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from itertools import pairwise
from typing import TypeVar

from runner.runtime.clock import clock, interruption
from runner.runtime.fencing import stop_if_lease_lost
from runner.runtime.signals import as_they_end

T = TypeVar("T")
Given = TypeVar("Given")
_GLANCE = 0.1


def pause(seconds: float) -> None:
    """Also ends the wait of a run that has lost its lease."""
    clock.get().sleep(seconds)
    stop_if_lease_lost()


def on_threads(order: list[str], work: Callable[[str, Callable[[], None]], None], most: int) -> None:
    """Each piece of work begins once the one before it has called its second argument, or ended.

    Ctrl-C reaches every thread, and each cleans up after itself.
    """
    interruptions = {name: threading.Event() for name in order}
    has_begun = {name: threading.Event() for name in order}
    stopping = threading.Event()
    before = {later: earlier for earlier, later in pairwise(order)}

    def run_in_turn(name: str) -> None:
        interruption.set(interruptions[name])
        try:
            if name in before:
                has_begun[before[name]].wait()
            if stopping.is_set():
                raise KeyboardInterrupt
            work(name, has_begun[name].set)
        finally:
            has_begun[name].set()

    pool = ThreadPoolExecutor(most)
    try:
        # Each thread starts from this one's context, so it is fenced by the same leases.
        running = [pool.submit(copy_context().run, run_in_turn, name) for name in order]
        list(as_they_end(running))
    except KeyboardInterrupt:
        stopping.set()  # work that was cancelled instead would leave the next waiting for its turn
        for event in interruptions.values():
            event.set()
        raise
    finally:
        pool.shutdown()
    for future in running:
        future.result()


def interruptibly(work: Callable[[], T]) -> T:
    future = _start(work)
    while not wait([future], _GLANCE).done:
        pause(0)
    return future.result()


def map_in_threads(work: Callable[[Given], T], given: Iterable[Given]) -> list[T]:
    started = [_start(partial(work, one)) for one in given]
    return [interruptibly(future.result) for future in started]


def interruptible(items: Iterable[T], tick: float = float("inf")) -> Iterator[T | None]:
    """Yields the items of a source that blocks, and None whenever it has been silent for `tick` seconds."""
    passed: queue.Queue[tuple[T] | None] = queue.Queue()  # a SimpleQueue loses its timeout after Ctrl-Z
    wanted = True

    def pump() -> None:
        try:
            for item in items:
                if not wanted:
                    return
                passed.put((item,))
        finally:
            passed.put(None)

    future, last = _start(pump), time.monotonic()
    try:
        while True:
            pause(0)
            try:
                taken = passed.get(timeout=_GLANCE)
                if taken is None:
                    return future.result()
                yield taken[0]
            except queue.Empty:
                if time.monotonic() - last < tick:
                    continue
                yield None
            last = time.monotonic()
    finally:
        wanted = False


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """Works like `asyncio.to_thread`, for long waits: the interpreter does not stay for this one at exit."""
    return await asyncio.wrap_future(_start(work))


def _start(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
