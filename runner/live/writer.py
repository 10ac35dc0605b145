"""The process that writes a gateway's log, so that neither the database nor the search for flaws holds up a request.

It reads the database's URL and then batches from its standard input, as pickles, and answers each batch with
whether that is done with, and what went wrong.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from runner.errors import ModelyardError
from runner.evaluation.flags import flags_of
from runner.live.entries import Entry, Score
from runner.live.writing import drop_expired, write
from runner.registry.connections import RegistryAway, RegistryLocked
from runner.registry.database import Database, waits_out_outages
from runner.runtime.clock import monotonic

_SECONDS_BETWEEN_SWEEPS = 5


def main() -> None:
    waits_out_outages.set(False)
    database, next_sweep = cache(partial(Database, pickle.load(sys.stdin.buffer))), 0.0
    while True:
        pickle.dump(_written(database, pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.flush()
        if monotonic() > next_sweep:
            next_sweep = monotonic() + _SECONDS_BETWEEN_SWEEPS
            with suppress(ModelyardError):  # the manager deletes them too, and says what fails
                next_sweep = 0 if drop_expired(database()) else next_sweep


def _written(database: Callable[[], Database], batch: list[Entry | Score]) -> tuple[bool, str]:
    try:
        for entry in batch:
            if isinstance(entry, Entry) and entry.to_examine:
                entry.reply.flaws = " ".join(flags_of(*entry.to_examine))
        if batch:
            write(database(), batch)
    except ModelyardError as error:
        return not isinstance(error, RegistryAway | RegistryLocked), error.cause
    except Exception as error:  # its message may quote a conversation
        return True, f"It met an unexpected {type(error).__name__}."
    return True, ""


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the gateway has ended
        main()
