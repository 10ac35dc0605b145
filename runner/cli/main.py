"""Parses the command line, runs the verb, and prints whatever error it ends in."""

import gc
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from runner.cli.output import Output, program
from runner.cli.parser import VERBS, parse
from runner.errors import ModelyardError
from runner.runtime.diagnosis import as_known_error, configure_logging, is_verbose
from runner.runtime.suspension import delay_ctrl_z

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(500_000)  # or a tenth of the start-up goes on collections that find nothing
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for them reads every installed package
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a reply may hold what the locale cannot show
    argv = sys.argv[1:] if argv is None else argv
    output = Output(json="--json" in argv)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    delay_ctrl_z()
    try:
        arguments = parse(argv, program())
        configure_logging(arguments.verbose or is_verbose())
        if "id" in arguments or "ids" in arguments:
            from runner.cli.short_ids import expand_ids  # other verbs need not wait for the registry's imports

            expand_ids(arguments)
        module, function = VERBS[arguments.verb].function.split(".")
        getattr(importlib.import_module(f"runner.cli.verbs.{module}"), function)(arguments, output)
        sys.stdout.flush()
    except KeyboardInterrupt:
        output.error(ModelyardError("Interrupted.", "The same command carries on from here."))
        return INTERRUPTED
    except BrokenPipeError:  # as in `logs ID | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as raised:
        error = as_known_error(raised)
        if error is raised:
            logging.getLogger(__name__).debug("the command failed", exc_info=error)
        output.error(error)
        return error.exit_status
    finally:
        gc.freeze()  # spares the interpreter a last collection
    return 0
