"""The runs that a gateway has started for its administrators, each on a thread of its own."""

import logging
import threading
from concurrent.futures import Future, wait
from typing import Protocol

from fastapi import HTTPException

from runner import api
from runner.runtime.clock import interruption
from runner.runtime.diagnosis import as_known_error

MOST_RUNS = 4
_SECONDS_TO_PLAN = 120
_SECONDS_TO_CLEAN_UP = 20
_log = logging.getLogger(__name__)


class Verb(Protocol):
    def __call__(
        self, submission_id: str, *, check: bool, on_progress: api.OnProgress, registry: api.Registry
    ) -> api.RunResult: ...


class Runs:
    def __init__(self, registry: api.Registry) -> None:
        self._registry, self._lock = registry, threading.Lock()
        self._interruptions: dict[threading.Thread, threading.Event] = {}

    def start(self, verb: Verb, name: str) -> str:
        """Returns once the run has a submission to log to, with that submission's id."""
        begun, stop = Future[str](), threading.Event()
        thread = threading.Thread(target=self._run, args=(verb, name, begun, stop), daemon=True)
        with self._lock:
            # A slot is a living thread, so none can be lost.
            self._interruptions = {other: event for other, event in self._interruptions.items() if other.is_alive()}
            if len(self._interruptions) >= MOST_RUNS:
                raise HTTPException(429, "Four runs that this gateway started are under way.", {"Retry-After": "30"})
            thread.start()
            self._interruptions[thread] = stop
        return begun.result() if wait([begun], _SECONDS_TO_PLAN).done else name

    def close(self) -> None:
        """Interrupts every run, as Ctrl-C would, and gives each some time to clean up."""
        with self._lock:
            for stop in self._interruptions.values():
                stop.set()
            for thread in self._interruptions:
                thread.join(_SECONDS_TO_CLEAN_UP)

    def _run(self, verb: Verb, name: str, begun: Future[str], stop: threading.Event) -> None:
        def follow(event: api.Progress) -> None:
            if event.kind in ("stages", "ended") and event.submission_id and not begun.done():
                begun.set_result(event.submission_id)

        interruption.set(stop)
        try:
            verb(name, check=False, on_progress=follow, registry=self._registry)
            return
        except KeyboardInterrupt:
            problem = "The gateway is stopping."
        except Exception as raised:
            error = as_known_error(raised)
            problem = f"{error.cause} {error.fix}"
        if begun.done():
            _log.warning("The run of %s ended early. %s", begun.result(), problem)
        else:
            begun.set_exception(HTTPException(409, problem))
