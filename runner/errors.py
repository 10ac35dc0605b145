"""Errors that a user can fix."""

from collections.abc import Iterable
from difflib import get_close_matches

HUNG_UP = 499
"""The HTTP status of a request whose client left, as nginx has it."""


class ModelyardError(Exception):
    """Carries the cause and the remedy. The command line prints it, with no traceback."""

    exit_status = 1

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix

    def __reduce__(self) -> tuple[object, ...]:
        """Lets an error leave a worker process. The default calls `__init__` with the cause alone, and hangs a pool."""
        return _without_init, (type(self), self.args), vars(self)


def _without_init(kind: type[ModelyardError], arguments: tuple[object, ...]) -> ModelyardError:
    return kind.__new__(kind, *arguments)


class InputError(ModelyardError):
    """A config, argument, checkpoint or request that cannot be used as it is."""

    exit_status = 2


class NoAccess(InputError):
    """The Hub answers alike for a repo that does not exist and one that this token cannot read."""


class SourceChanged(ModelyardError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} changed while it was being read.", "Run again once it is complete.")


class DamagedRecord(ModelyardError):
    """Something in the registry cannot be read."""

    def __init__(self, what: str, problem: str) -> None:
        super().__init__(
            f"The registry is damaged: {what} cannot be read ({problem}).",
            "Restore the registry from a backup, or mend that value.",
        )


def suggest(typed: str, choices: Iterable[str]) -> str:
    """The nearest valid choice, or the choices when none is near."""
    options = sorted(choices)
    if near := get_close_matches(typed.lower(), options, n=1):
        return f"Did you mean {near[0]}?"
    return f"Choose from: {', '.join(options[:30])}." if options else "There are none yet: `init` writes examples."


def place_of(location: Iterable[object]) -> str:
    """Writes out Pydantic's location of a problem, less its names for the kinds of a union."""
    return ".".join(str(part) for part in location if "[" not in str(part))


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__
