"""The process that writes a gateway's log, so that neither the database nor the search for flaws holds up a request.

It reads the database's URL and then batches from its standard input, as pickles, and answers each batch with
whether that is done with, and what went wrong.
"""

import pickle
import sys
from contextlib import suppress
from functools import cache, partial

from runner.errors import ModelyardError
from runner.evaluation.flags import flags_of
from runner.live.entries import Entry
from runner.live.writing import drop_expired, write
from runner.registry.connections import RegistryAway, RegistryLocked
from runner.registry.database import Database, waits_out_outages
from runner.runtime.clock import monotonic

_SECONDS_BETWEEN_SWEEPS = 5


def main() -> None:
    waits_out_outages.set(False)
    database, next_sweep = cache(partial(Database, pickle.load(sys.stdin.buffer))), 0.0
    while True:
        batch, answer = pickle.load(sys.stdin.buffer), (True, "")
        try:
            for entry in batch:
                if isinstance(entry, Entry) and entry.to_examine:
                    entry.reply.flaws = " ".join(flags_of(*entry.to_examine))
            if batch:
                write(database(), batch)
            if monotonic() > next_sweep and not drop_expired(database()):
                next_sweep = monotonic() + _SECONDS_BETWEEN_SWEEPS
        except ModelyardError as error:
            answer = (not isinstance(error, RegistryAway | RegistryLocked), error.cause)
        except Exception as error:  # its message may quote a conversation
            answer = (True, f"It met an unexpected {type(error).__name__}.")
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the gateway has ended
        main()
