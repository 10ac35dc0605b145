"""Expiring locks, so that two runs never do the same work at once and a dead run blocks nobody.

Whoever acts on the end of a lease deletes it in the same transaction. Its holder, if it was only stopped, then finds
out at its next write: see `runner/runtime/fencing.py`.
"""

import os
import socket
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from runner.errors import ModelyardError
from runner.registry.database import LEASE_LIFETIME, Database, database_time, reads, writes
from runner.registry.tables import LeaseRow
from runner.runtime.clock import clock
from runner.runtime.fencing import Lease, fenced_by, held_leases, stop_if_lease_lost
from runner.runtime.processes import ProcessId
from runner.runtime.threads import pause

Waiting = Callable[[str], None]
"""Is told who holds the lease that the caller has to wait for."""


def submission_lease(submission_id: str) -> str:
    return f"submission/{submission_id}"


def service_lease(name: str) -> str:
    return f"service/{name}"


def artifact_lease(name: str) -> str:
    """It goes by the artifact's name, since one store can have several addresses."""
    return f"artifact/{name}"


def new_token() -> str:
    return uuid.uuid4().hex


class Taken(ModelyardError):
    """Somebody else holds the lease."""


@cache
def _this_host() -> str:
    """Containers and CI machines can share a name, and still not see each other's processes."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').stat().st_ino}"
    return f"{socket.gethostname()} {uuid.getnode():x}"


def holder(session: Session, name: str) -> str | None:
    """Says who has the lease, if anyone does. The lease of a dead process on this machine is void at once."""
    lease = session.get(LeaseRow, name)
    if lease is None or _has_lapsed(session, lease):
        return None
    return f"process {lease.pid} on {lease.host.partition(' ')[0]}"


def is_held_by_a_stopped_process(session: Session, name: str) -> bool:
    lease = session.get(LeaseRow, name)
    return lease is not None and lease.host == _this_host() and ProcessId(lease.pid, lease.process_started).stopped()


def holder_or_revoke(session: Session, name: str) -> str | None:
    """Like `holder`, for a transaction that will act on the answer."""
    current = holder(session, name)
    if current is None:
        session.execute(delete(LeaseRow).filter_by(name=name))
    return current


def require_own_or_free(session: Session, name: str) -> None:
    if all(lease.name != name for lease in held_leases()) and (other := holder_or_revoke(session, name)):
        raise _taken(name, other)


def grant(session: Session, name: str, token: str) -> None:
    me = ProcessId.of(os.getpid())
    expires = database_time(session) + LEASE_LIFETIME
    session.merge(
        LeaseRow(name=name, token=token, host=_this_host(), pid=me.pid, process_started=me.started, expires=expires)
    )


def _has_lapsed(session: Session, lease: LeaseRow) -> bool:
    if lease.expires < database_time(session):
        return True
    return lease.host == _this_host() and not ProcessId(lease.pid, lease.process_started).alive()


def _taken(name: str, other: str) -> Taken:
    return Taken(f"{name.partition('/')[2]} is in use by {other}.", "Stop that run, or wait for it.")


@dataclass(frozen=True)
class Leases:
    database: Database

    @contextmanager
    def hold(self, name: str, waiting: Waiting | None = None, granted: str | None = None) -> Iterator[None]:
        """Waits for the lease. With no `waiting`, it raises Taken instead.

        `granted` is the token of a lease that an earlier transaction has already given to the caller.
        """
        lease = Lease(name, granted or new_token(), self.database.id, self._confirm)
        try:
            if not granted:
                self._wait_for(lease, waiting)
            with fenced_by(lease), clock.get().every(LEASE_LIFETIME.total_seconds() / 6, partial(self._renew, lease)):
                yield
        finally:
            with suppress(ModelyardError):  # then it expires
                self.database.with_retries(partial(self._release, lease))

    @contextmanager
    def hold_all(self, names: Iterable[str], waiting: Waiting | None = None) -> Iterator[None]:
        with ExitStack() as held:
            for name in names:
                held.enter_context(self.hold(name, waiting))
            yield

    def _wait_for(self, lease: Lease, waiting: Waiting | None) -> None:
        announced = None
        # It looks first, so that those who wait need not queue to write.
        while other := self._holder(lease.name) or self.database.with_retries(partial(self._take, lease)):
            if waiting is None:
                raise _taken(lease.name, other)
            if other != announced:
                waiting(other)
                announced = other
            pause(0.25)

    @reads
    def _holder(self, session: Session, name: str) -> str | None:
        return holder(session, name)

    def _take(self, lease: Lease) -> str | None:
        """Returns who was quicker, if anyone was."""
        stop_if_lease_lost()
        with self.database.write(fenced=False) as session:
            other = holder(session, lease.name)
            self.database.renew_held_leases(session)
            if other is None:
                grant(session, lease.name, lease.token)
        return other

    @writes
    def _confirm(self, session: Session) -> None:
        """Every write begins with the check, so this one needs to do nothing else."""

    def _renew(self, lease: Lease) -> None:
        if lease.lost:
            return
        with suppress(ModelyardError), self.database.write(fenced=False) as session:
            renewal = (
                update(LeaseRow).filter_by(token=lease.token).values(expires=database_time(session) + LEASE_LIFETIME)
            )
            if session.scalar(renewal.returning(LeaseRow.name)) is None:
                lease.lost = lease.name

    def _release(self, lease: Lease) -> None:
        with self.database.write(fenced=False) as session:
            session.execute(delete(LeaseRow).filter_by(token=lease.token))
