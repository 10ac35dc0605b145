"""Hands what the gateway logs to the log's own process, in batches. A request never waits for it."""

import logging
import pickle
import subprocess
import threading
import time
from collections import deque

from sqlalchemy import URL

from runner.live.entries import Entry, Score
from runner.runtime.processes import python_module
from runner.serving.metrics import Metrics

MOST_BYTES = 200_000_000
"""While the database is away, so much waits in memory. What comes after that is dropped, and counted."""
_BYTES_OF_THE_FACTS = 2000
_LARGEST_BATCH = 1000
_SECONDS_BETWEEN_BATCHES = 0.25
_log = logging.getLogger(__name__)


class LogQueue:
    def __init__(self, url: URL, measures: Metrics) -> None:
        self._url, self._measures = url, measures
        self._waiting = deque[tuple[Entry | Score, int]]()
        self._bytes_added = self._bytes_done = 0  # each has one thread that changes it
        self._closing, self._thread = threading.Event(), threading.Thread(target=self._keep_writing, daemon=True)
        self._has_given_up = False
        self._writer: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self._thread.start()

    def add(self, entry: Entry | Score, characters: int = 0) -> bool:
        """Returns False if there is no room."""
        size = _BYTES_OF_THE_FACTS + characters
        if self._bytes_added - self._bytes_done + size > MOST_BYTES:
            self._measures.log_dropped.inc()
            return False
        self._bytes_added += size
        self._waiting.append((entry, size))
        return True

    def close(self, seconds: float) -> None:
        """Waits so long for what is left to be written."""
        self._closing.set()
        if self._waiting:  # with nothing to write, a writer that is still starting is not waited for
            self._thread.join(seconds)
        if lost := len(self._waiting):
            _log.warning("%d entries of the reply log were not written.", lost)
        self._has_given_up = True
        if self._writer:
            _end(self._writer)

    def _keep_writing(self) -> None:
        told = ""
        while not self._has_given_up and (self._waiting or not self._closing.is_set()):
            batch = [self._waiting[place] for place in range(min(len(self._waiting), _LARGEST_BATCH))]
            is_done, problem = self._write([entry for entry, _ in batch])
            if problem and problem != told and not self._has_given_up:
                _log.warning("The reply log cannot be written, and chat goes on. %s", problem)
            told = problem or ("" if batch else told)
            if is_done:
                self._bytes_done += sum(self._waiting.popleft()[1] for _ in batch)
                (self._measures.log_dropped if problem else self._measures.log_written).inc(len(batch))
            if not is_done:
                time.sleep(_SECONDS_BETWEEN_BATCHES)
            elif len(batch) < _LARGEST_BATCH:
                self._closing.wait(_SECONDS_BETWEEN_BATCHES)
        if self._writer:
            _end(self._writer)

    def _write(self, batch: list[Entry | Score]) -> tuple[bool, str]:
        """Even an empty batch lets the writer delete what has expired."""
        try:
            if self._writer is None:
                self._writer = subprocess.Popen(
                    python_module("runner.live.writer"),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,  # Ctrl-C must leave it to write the last requests
                )
                _send(self._writer, self._url)
            _send(self._writer, batch)
            assert self._writer.stdout
            answer: tuple[bool, str] = pickle.load(self._writer.stdout)
            return answer
        except (OSError, EOFError, pickle.UnpicklingError):
            if self._writer:
                _end(self._writer)
            self._writer = None
            return False, "Its process ended, and another is started."


def _send(writer: subprocess.Popen[bytes], message: object) -> None:
    assert writer.stdin
    writer.stdin.write(pickle.dumps(message))
    writer.stdin.flush()


def _end(writer: subprocess.Popen[bytes]) -> None:
    writer.kill()
    writer.wait()
