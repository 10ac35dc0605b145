"""What the programs that run as jobs share: a JSON spec in, and JSON lines out."""

import argparse
import logging
import os
import select
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError

from runner.errors import InputError, ModelyardError, first_line
from runner.runtime.diagnosis import configure_logging, is_verbose, redacted, save_traceback
from runner.runtime.install import lacking_library
from runner.runtime.processes import end_with_parent
from runner.runtime.textfile import read_text

Spec = TypeVar("Spec", bound=BaseModel)
_log = logging.getLogger("runner.runtime.jobs")


class Event(BaseModel):
    """One line of a job's output. With a `fix`, the message is why it failed."""

    message: str | None = None
    fix: str | None = None
    done: int | None = None
    total: int | None = None
    result: dict[str, Any] | None = None
    traceback: str | None = None

    def full_fix(self) -> str:
        """Saves the traceback on this machine, since the job's own may be a pod that is about to go."""
        return f"{save_traceback(self.traceback)} {self.fix}" if self.traceback else str(self.fix)

    def line(self) -> str:
        return self.model_dump_json(exclude_none=True)

    @classmethod
    def parse(cls, line: str) -> "Event | None":
        """None for a line that a library or the interpreter wrote."""
        try:
            event = cls.model_validate_json(line)
        except ValidationError:
            return None
        return event if event.model_fields_set else None


Report = Callable[[Event], None]


def run_program(
    module: str,
    description: str,
    kind: type[Spec],
    work: Callable[[Spec, Report], object],
    warm_up: Callable[[], object] = int,
) -> NoReturn:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("spec", help="the spec as JSON, a file that holds it, or - for a line of standard input")
    parser.add_argument("--attached", action="store_true", help="stop when standard input closes")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report, status = _events_only(), 0
    try:
        if arguments.spec == "-":
            if not select.select([sys.stdin], [], [], 0)[0]:  # a spec that is there already may need none of it
                warm_up()
            arguments.spec = sys.stdin.readline() or "{"
        if arguments.attached:
            end_with_parent()
        work(_read_spec(arguments.spec, kind), report)
    except ModelyardError as error:
        _log.debug("the job failed", exc_info=error)
        report(Event(message=error.cause, fix=error.fix))
        status = error.exit_status
    except KeyboardInterrupt:
        status = 130
    except Exception as error:
        report(_failure(error))
        status = 1
    os._exit(status)  # a read that is still waiting on the network must not hold up the exit


def _failure(error: Exception) -> Event:
    if lacking := lacking_library(error):
        return Event(message=lacking.cause, fix=lacking.fix)
    cause = redacted(f"The job failed: {first_line(error)}.")
    return Event(message=cause, fix="Run the command again.", traceback=redacted(traceback.format_exc()))


def _read_spec(argument: str, kind: type[Spec]) -> Spec:
    try:
        return kind.model_validate_json(argument if argument[:1] == "{" else read_text(Path(argument)))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "JSON"
        raise InputError(
            f"Bad spec: {where}: {problem['msg']}.",
            "Check the spec, and that cluster.images.modelyard is this release.",
        ) from None


def _events_only() -> Report:
    """Keeps standard output for events. What libraries print is discarded, unless the run is verbose."""
    events = os.dup(sys.stdout.fileno())
    others = os.dup(sys.stderr.fileno()) if is_verbose() else os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(others, stream.fileno())
    configure_logging(is_verbose())

    line_break = "\n" if is_verbose() else ""

    def report(event: Event) -> None:
        with suppress(BrokenPipeError):
            # A progress bar that shares the pipe may have left its line open.
            os.write(events, f"{line_break}{event.line()}\n".encode())

    return report
