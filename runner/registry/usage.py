"""GPU hours and their cost, by submission. A service's time is split evenly between the submissions that hold it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, astuple, dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.tables import HoldRow, ServiceRow, SubmissionRow, UsageRow
from runner.runtime.clock import now


@dataclass(frozen=True)
class Used:
    gpu_hours: float = 0
    priced_cost: float = 0
    unpriced_hours: float = 0
    """Of the hours, these were on a GPU with no price."""

    @property
    def cost(self) -> float | None:
        return None if self.unpriced_hours and not self.priced_cost else self.priced_cost

    def __add__(self, other: "Used") -> "Used":
        return Used(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


def charge(session: Session, services: Collection[str]) -> None:
    """Whoever changes a service's holders, size or power calls this first, in the same transaction."""
    for row in session.scalars(select(ServiceRow).where(ServiceRow.name.in_(services))).all():
        for name, share in _uncharged(session, row).items():
            stored = session.get(UsageRow, name)
            total = share + Used(stored.gpu_hours, stored.priced_cost, stored.unpriced_hours) if stored else share
            session.merge(UsageRow(submission_id=name, **asdict(total)))
        if row.spec.get("gpus"):
            row.charged_until = max(now(), row.charged_until or now())  # this machine's clock may be behind
    session.flush()


def running_gpus(row: ServiceRow) -> int:
    each: int = row.spec.get("gpus", 0)
    return each * int(row.replicas_seen or row.spec["replicas"]) if each and row.power != "asleep" else 0


def price(row: ServiceRow) -> float | None:
    """Returns the cost of one of its GPUs for an hour."""
    cost: float | None = row.spec["cluster"].get("gpu", {}).get("cost_per_hour")
    return cost


@dataclass(frozen=True)
class Usage:
    database: Database

    @reads
    def by_submission(self, session: Session) -> dict[str, Used]:
        """Includes the time up to now. A submission that never had a GPU is left out."""
        return _by_submission(session)

    @reads
    def by_owner(self, session: Session, used: Mapping[str, Used]) -> dict[str | None, Used]:
        """Adds up what `by_submission` gave. Letter case makes no other owner, and the first spelling is shown."""
        totals, spellings = defaultdict[str | None, Used](Used), dict[str, str]()
        owners = select(SubmissionRow.id, SubmissionRow.owner).order_by(SubmissionRow.number)
        for name, owner in session.execute(owners) if used else ():
            if name in used:
                totals[owner and spellings.setdefault(owner.lower(), owner)] += used[name]
        return dict(totals)

    @writes
    def saw_replicas(self, session: Session, service: str, replicas: int) -> None:
        row = session.get(ServiceRow, service)
        if row and row.replicas_seen != replicas:
            charge(session, [service])
            row.replicas_seen = replicas


def _by_submission(session: Session) -> dict[str, Used]:
    totals = defaultdict[str, Used](Used)
    columns = UsageRow.submission_id, UsageRow.gpu_hours, UsageRow.priced_cost, UsageRow.unpriced_hours
    for name, *figures in session.execute(select(*columns)):
        totals[name] = Used(*figures)
    for row in session.scalars(select(ServiceRow)).all():
        for name, share in _uncharged(session, row).items():
            totals[name] += share
    return dict(totals)


def _uncharged(session: Session, row: ServiceRow) -> dict[str, Used]:
    seconds = (now() - row.charged_until).total_seconds() if row.charged_until else 0
    if seconds <= 0 or not running_gpus(row):
        return {}
    holders = session.scalars(select(HoldRow.submission_id).filter_by(service=row.name)).all()
    hours, each = running_gpus(row) * seconds / 3600 / max(1, len(holders)), price(row)
    return dict.fromkeys(holders, Used(hours, 0, hours) if each is None else Used(hours, hours * each))
