"""Keeps a run that has lost a lease from changing anything.

The leases that a run holds travel with its context. Every transaction that writes checks them first, and a back end
checks them before it starts or removes anything. No caller has to remember to pass one along.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from runner.errors import ModelyardError


class LeaseLost(ModelyardError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"This run has lost its lease on {name.partition('/')[2] or name}: it was stopped or cut off for too "
            "long, and another has taken over. It changes nothing more.",
            "`status` shows how things stand. If this is still what you want, run the command again.",
        )


@dataclass(eq=False)
class Lease:
    name: str
    token: str
    registry_id: str
    confirm: Callable[[], None]
    """Asks the registry about every lease of the caller's context, and raises LeaseLost."""
    lost: str | None = None
    """The name of the lease whose loss ended this one. A run that loses one lease gives up all of them."""


_held: ContextVar[tuple[Lease, ...]] = ContextVar("held_leases", default=())


def held_leases() -> tuple[Lease, ...]:
    return _held.get()


@contextmanager
def fenced_by(lease: Lease) -> Iterator[None]:
    _held.set((*_held.get(), lease))
    try:
        yield
    finally:
        _held.set(tuple(other for other in _held.get() if other is not lease))


def all_or_nothing() -> AbstractContextManager[None]:
    """Ties together the parts of a run that take their leases apart, so that all stop when one has lost its lease."""
    return fenced_by(Lease("", "", "", confirm=stop_if_lease_lost))


def give_up(name: str) -> LeaseLost:
    """Returns the error to raise. Code that catches it and carries on meets it again at its next step."""
    for lease in held_leases():
        lease.lost = name
    return LeaseLost(name)


def stop_if_lease_lost() -> None:
    """Goes by what is already known, so it costs nothing."""
    for lease in held_leases():
        if lease.lost:
            raise give_up(lease.lost)


def confirm_leases() -> None:
    """Asks the registry. A back end calls this as the last thing before it starts or removes something."""
    for lease in {lease.registry_id: lease for lease in held_leases()}.values():
        lease.confirm()
