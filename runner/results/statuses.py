"""What a submission's status, and the cause of its retirement, mean for a run."""

from typing import Protocol


class Retirable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def retired_because(self) -> str | None: ...


def is_stopped(row: Retirable) -> bool:
    """Only `redeploy` or `resubmit` brings such a submission back. It stays stopped if that fails."""
    return row.retired_because == "stopped"


def stays_retired(row: Retirable) -> bool:
    """Says whether a fleet, a race or a search has to leave the submission out."""
    return is_stopped(row) or (row.status in ("inactive", "torndown") and row.retired_because in ("lost", "expired"))


def command_to_restore(row: Retirable) -> str:
    """Returns the command that brings a retired submission back."""
    return f"{'resubmit' if row.status == 'torndown' else 'redeploy'} {row.id}"
