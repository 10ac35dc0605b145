"""Which services are asleep, and the steps by which one falls asleep and wakes."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, cast

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.leases import holder, submission_lease
from runner.registry.tables import HoldRow, ServiceRow
from runner.registry.usage import charge
from runner.runtime.clock import now

Power = Literal["awake", "stopping", "asleep", "waking"]


def gpus_taken(row: ServiceRow) -> int:
    return 0 if row.power == "asleep" else row.gpus


def set_power(session: Session, row: ServiceRow, power: Power) -> None:
    charge(session, [row.name])
    row.power, row.replicas_seen = power, None


@dataclass(frozen=True)
class Powers:
    database: Database

    @reads
    def not_awake(self, session: Session) -> dict[str, Power]:
        rows = session.execute(select(ServiceRow.name, ServiceRow.power).where(ServiceRow.power != "awake"))
        return {name: cast(Power, power) for name, power in rows}

    def is_resting(self, service: str) -> bool:
        """Whether it is meant to have no engine just now."""
        return self.not_awake().get(service) in ("stopping", "asleep")

    @reads
    def last_used(self, session: Session) -> dict[str, datetime | None]:
        return {row.name: row.last_used for row in session.execute(select(ServiceRow.name, ServiceRow.last_used))}

    @writes
    def note_use(self, session: Session, services: Collection[str]) -> None:
        session.execute(update(ServiceRow).where(ServiceRow.name.in_(services)).values(last_used=now()))

    @writes
    def begin_stopping(self, session: Session, service: str, unused_since: datetime, leases: Collection[str]) -> bool:
        """Returns False if it has been used after all, or a run or one of the `leases` of a test is using it."""
        row = session.get(ServiceRow, service)
        if row is None or row.removing or (row.power, row.last_used) != ("awake", unused_since):
            return False
        if _has_a_run(session, service) or any(holder(session, lease) for lease in leases):
            return False
        set_power(session, row, "stopping")
        return True

    @writes
    def has_stopped(self, session: Session, service: str) -> None:
        """A run that has come meanwhile counts on the GPUs, so they stay taken."""
        row = session.get(ServiceRow, service)
        if row and row.power == "stopping":
            set_power(session, row, "waking" if _has_a_run(session, service) else "asleep")

    @writes
    def begin_waking(self, session: Session, services: Collection[str]) -> dict[str, Power]:
        """Takes the GPUs for all that are asleep, or for none. Returns the services that are not awake."""
        rows = session.scalars(select(ServiceRow).where(ServiceRow.name.in_(services))).all()
        asleep = [row for row in rows if row.power == "asleep"]
        if asleep:
            neighbours = session.scalars(select(ServiceRow).filter_by(cluster=asleep[0].cluster))
            wanted, cap = sum(row.gpus for row in asleep), asleep[0].spec["cluster"]["max_gpus"]
            has_room = not cap or not wanted or sum(map(gpus_taken, neighbours)) + wanted <= cap
            for row in asleep if has_room else ():
                set_power(session, row, "waking")
        for row in rows:
            row.last_used = now()
        return {row.name: cast(Power, row.power) for row in rows if row.power != "awake"}

    @writes
    def end_waking(self, session: Session, service: str, power: Literal["awake", "asleep"]) -> None:
        row = session.get(ServiceRow, service)
        if row and row.power == "waking":
            set_power(session, row, power)
            row.last_used = now()


def _has_a_run(session: Session, service: str) -> bool:
    holders = session.scalars(select(HoldRow.submission_id).filter_by(service=service)).all()
    return any(holder(session, submission_lease(name)) for name in holders)
