"""Runs the gateway in several processes, which take their connections from one socket."""

import logging
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from prometheus_client.multiprocess import mark_process_dead

from runner.errors import ModelyardError
from runner.runtime.processes import python_module
from runner.serving.listening import bound, url_of
from runner.serving.metrics import METRICS_FOLDER

_SECONDS_BESIDES_THE_DRAIN = 25  # for a worker's own runs to clean up
_log = logging.getLogger(__name__)


@contextmanager
def running_workers(count: int, arguments: Sequence[str], host: str, port: int, drain: int) -> Iterator[str]:
    """Yields the URL once each worker answers. Each runs `serve` with these arguments, and is replaced if it ends."""
    with bound(host, port) as listener, tempfile.TemporaryDirectory(prefix="modelyard-metrics-") as folder:
        command = python_module("runner", "serve", f"--host={host}", f"--worker-of={listener.fileno()}", *arguments)
        stop, workers = threading.Event(), list[subprocess.Popen[bytes]]()

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command,
                env=os.environ | {METRICS_FOLDER: folder},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # Ctrl-C reaches this process alone, which then stops them in order
            )

        def replace_those_that_end() -> None:
            while not stop.wait(1):
                for place, worker in enumerate(workers):
                    if worker.poll() is not None:
                        _log.warning("A worker ended with status %d, and another is started.", worker.returncode)
                        mark_process_dead(worker.pid, folder)  # type: ignore[no-untyped-call]
                        workers[place] = start()

        watcher = threading.Thread(target=replace_those_that_end, daemon=True)
        try:
            workers += (start() for _ in range(count))
            if not all(worker.stdout and worker.stdout.readline() for worker in workers):
                raise ModelyardError("A worker of the gateway did not start.", "Its error is above.")
            watcher.start()
            yield url_of(host, listener)
        finally:
            stop.set()
            if watcher.is_alive():
                watcher.join()
            listener.close()
            _stop(workers, drain + _SECONDS_BESIDES_THE_DRAIN)


def _stop(workers: Sequence[subprocess.Popen[bytes]], seconds: float) -> None:
    for worker in workers:
        worker.terminate()
    for worker in workers:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(seconds)
        worker.kill()
