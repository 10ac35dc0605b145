"""Which submissions keep which services alive, and how an engine that nobody needs passes to the next service."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from runner.clusters.service import Service
from runner.registry.database import Database, reads, writes
from runner.registry.leases import holder, holder_or_revoke, submission_lease
from runner.registry.power import gpus_taken, set_power
from runner.registry.site_settings import set_the_cap
from runner.registry.statuses import Conflict, apply_changes, put_result, row_to_change
from runner.registry.stored import stored_deployment, stored_result
from runner.registry.tables import HoldRow, Json, ServiceRow, SubmissionRow
from runner.registry.usage import charge
from runner.results.stages import ServiceResult
from runner.runtime.clock import now


@dataclass(frozen=True)
class Use:
    """One submission's use of a service, with the spec that it asked for."""

    submission_id: str
    settled_spec: Json | None
    tried_spec: Json | None
    """The service as a run of the submission is trying it."""

    @property
    def settled(self) -> Service | None:
        """The service as the submission's deployment has it."""
        return None if self.settled_spec is None else Service.of(self.settled_spec)

    @property
    def replicas(self) -> int:
        """A trial may ask for fewer than the submission has, so that it is tested as it would run."""
        spec = self.tried_spec or self.settled_spec
        return int(spec["replicas"]) if spec else 0


class NoSpareGpus(int):
    """Why a reservation was refused: this many GPUs are in use."""


def service_row(service: Service) -> ServiceRow:
    """An adapter belongs to one submission, and is no part of the service that they all share."""
    spec = service.model_copy(update={"adapter": None}).stored()
    return ServiceRow(
        name=service.name, spec=spec, removing=False, cluster=service.cluster.name, gpus=service.footprint
    )


@dataclass(frozen=True)
class Holds:
    database: Database

    @writes
    def reserve(
        self,
        session: Session,
        submission_id: str,
        services: Sequence[ServiceRow],
        cap: int | None = None,
        replacing: Collection[str] = (),
    ) -> NoSpareGpus | None:
        """Holds all of the services, or none and returns what stands in the way."""
        on_the_cluster = {
            row.name: row for row in session.scalars(select(ServiceRow).filter_by(cluster=services[0].cluster))
        }
        known = {name: gpus_taken(row) for name, row in on_the_cluster.items()}
        used = sum(gpus for name, gpus in known.items() if name not in replacing)
        # One that wakes does so at the size that its other users gave it.
        sizes = {row.name: max(row.gpus, on_the_cluster.get(row.name, row).gpus) for row in services}
        wanted = sum(size - known.get(name, 0) for name, size in sizes.items())
        if cap and wanted and used + wanted > cap:
            return NoSpareGpus(used)
        charge(session, sizes)
        set_the_cap(session, services[0].cluster, cap)
        for row in services:
            if row.name not in known:
                session.merge(_with_a_new_engine(row) if row.spec.get("shape") else row)
                session.flush()
            elif on_the_cluster[row.name].power == "asleep":
                set_power(session, on_the_cluster[row.name], "waking")
            session.merge(HoldRow(submission_id=submission_id, service=row.name))
        return None

    @writes
    def take(self, session: Session, submission_id: str, service: ServiceRow) -> bool:
        """Stores the spec that the caller, who holds the service's lease, is about to start.

        Returns whether the service had been half removed.
        """
        half_removed = _is_half_removed(session, service.name)
        charge(session, [service.name])
        session.merge(service)
        session.flush()
        session.merge(HoldRow(submission_id=submission_id, service=service.name))
        return half_removed

    @writes
    def release(self, session: Session, submission_id: str, keep: Collection[str] = ()) -> list[str]:
        return release(session, submission_id, keep)

    @writes
    def hand_over(self, session: Session, old: str, new: Service | Json) -> list[str]:
        return hand_over(session, old, new if isinstance(new, Service) else Service.of(new))

    @reads
    def is_held(self, session: Session, service: str) -> bool:
        return any(uses_of(session, service))

    @reads
    def is_half_removed(self, session: Session, service: str) -> bool:
        """Whether somebody began to remove it, and has not been heard to finish."""
        return _is_half_removed(session, service)

    @reads
    def in_use(self, session: Session, clusters: Collection[str]) -> list[tuple[str, int, set[str]]]:
        """Returns each service on those clusters, with its GPUs and the submissions that hold it."""
        rows = session.scalars(select(ServiceRow).where(ServiceRow.cluster.in_(clusters))).all()
        return [(row.name, gpus_taken(row), {use.submission_id for use in uses_of(session, row.name)}) for row in rows]

    @writes
    def uses(self, session: Session, service: str) -> list[Use]:
        """The caller may act on the answer: a stopped run that is left out has lost its lease."""
        return list(uses_of(session, service, revoking=True))

    @reads
    def adapters_on(self, session: Session, service: str) -> set[str]:
        """Returns the URIs of the adapters that its submissions ask it for."""
        specs = (spec for use in uses_of(session, service) for spec in (use.settled_spec, use.tried_spec) if spec)
        return {spec["adapter"]["artifact"]["uri"] for spec in specs if spec.get("adapter")}

    def replicas_wanted(self, service: str, besides: str | None) -> int:
        return max((use.replicas for use in self.uses(service) if use.submission_id != besides), default=0)

    @reads
    def has_the_wrong_size(self, session: Session, service: str) -> bool:
        spec = session.scalar(select(ServiceRow.spec).filter_by(name=service))
        wanted = max((use.replicas for use in uses_of(session, service)), default=0)
        return spec is not None and wanted not in (0, spec["replicas"])

    def service(self, name: str) -> Service | None:
        spec = self.spec(name)
        return None if spec is None else Service.of(spec)

    @reads
    def spec(self, session: Session, service: str) -> Json | None:
        return session.scalar(select(ServiceRow.spec).filter_by(name=service))

    @reads
    def specs(self, session: Session) -> list[Json]:
        return list(session.scalars(select(ServiceRow.spec)))

    @writes
    def respecify(self, session: Session, service: ServiceRow) -> None:
        charge(session, [service.name])
        session.merge(service)

    @reads
    def holders(self, session: Session) -> dict[str, list[str]]:
        by_service: dict[str, list[str]] = {}
        for row in session.scalars(select(HoldRow).order_by(HoldRow.submission_id)):
            by_service.setdefault(row.service, []).append(row.submission_id)
        return by_service

    @reads
    def rows(self, session: Session) -> list[ServiceRow]:
        return list(session.scalars(select(ServiceRow).order_by(ServiceRow.name)))

    @reads
    def services(self, session: Session) -> list[str]:
        return list(session.scalars(select(ServiceRow.name).order_by(ServiceRow.name)))

    @writes
    def mark_if_unheld(self, session: Session, service: str) -> Json | None:
        """Returns the service's spec if it may now be removed. Checking and marking are one transaction."""
        row = session.get(ServiceRow, service)
        if row is None or any(uses_of(session, service, revoking=True)):
            return None
        row.removing = True
        return row.spec

    @writes
    def forget(self, session: Session, service: str) -> None:
        if not any(uses_of(session, service, revoking=True)):  # a run may have reserved it, and will start it again
            charge(session, [service])
            session.execute(delete(HoldRow).filter_by(service=service))
            session.execute(delete(ServiceRow).filter_by(name=service))


def release(session: Session, submission_id: str, keep: Collection[str] = ()) -> list[str]:
    """Returns the services that the submission let go of."""
    dropped = HoldRow.submission_id == submission_id, HoldRow.service.not_in(keep)
    services = sorted(session.scalars(select(HoldRow.service).where(*dropped)))
    if services:
        charge(session, services)
        session.execute(delete(HoldRow).where(*dropped))
    return services


def require_held(session: Session, submission_id: str, services: Collection[str]) -> None:
    held = select(HoldRow.service).filter_by(submission_id=submission_id).join(ServiceRow).filter_by(removing=False)
    for missing in sorted(set(services) - set(session.scalars(held))):
        raise Conflict(f"Another run has replaced {missing} meanwhile.", "Run the command again.")


def hand_over(session: Session, old: str, new: Service) -> list[str]:
    """Moves the submissions on one service to its successor, and returns them. Each keeps its number of replicas."""
    moved = []
    charge(session, [old, new.name])
    for name in session.scalars(select(HoldRow.submission_id).filter_by(service=old)).all():
        row = row_to_change(session, name)
        deployment = stored_deployment(row)
        if deployment and old in deployment.names:
            engine = next(service.running_as for service in deployment.services if service.name == old)
            apply_changes(row, {"deployment": deployment.replacing(old, new)})
            shown = stored_result(row, ServiceResult)
            if shown and shown.name == old:  # its key stays, since nothing has been measured on the successor
                put_result(
                    row, shown.model_copy(update={"name": new.name, "url": shown.url.replace(engine, new.running_as)})
                )
            session.merge(HoldRow(submission_id=name, service=new.name))
            moved.append(name)
    session.execute(delete(HoldRow).filter_by(service=old))
    return moved


def _with_a_new_engine(row: ServiceRow) -> ServiceRow:
    """The service's own name will not do: its last engine may still run, with another's weights."""
    digest = hashlib.sha256(f"{row.name} {now().isoformat()}".encode()).hexdigest()
    row.spec = row.spec | {"engine": f"warm-{digest[:7]}"}
    return row


def _is_half_removed(session: Session, service: str) -> bool:
    return bool(session.scalar(select(ServiceRow.removing).filter_by(name=service)))


def _spec_in(deployment: Json | None, service: str) -> Json | None:
    return next((spec for spec in (deployment or {}).values() if spec and spec["name"] == service), None)


def uses_of(session: Session, service: str, revoking: bool = False) -> Iterator[Use]:
    """A deployed or inactive submission holds its services for good. A trial's hold lapses with its run's lease."""
    row = SubmissionRow
    holders = select(row.id, row.status, row.deployment, row.trial).join(HoldRow, HoldRow.submission_id == row.id)
    for name, status, deployment, trial in session.execute(holders.where(HoldRow.service == service)).all():
        settled = _spec_in(deployment, service) if status in ("deployed", "inactive") else None
        tried = _spec_in(trial, service)
        running = False
        if (tried or not settled) and status in ("pending", "deployed"):
            running = (holder_or_revoke if revoking else holder)(session, submission_lease(name)) is not None
        if settled or running:
            yield Use(name, settled, tried if running else None)


@dataclass(frozen=True)
class Takeovers:
    database: Database

    @reads
    def spare_engines(self, session: Session, shape: str) -> list[str]:
        """Returns the services of this shape that only retired submissions hold, or nobody."""
        rows = session.scalars(select(ServiceRow).order_by(ServiceRow.name))
        return [row.name for row in rows if row.spec.get("shape") == shape and _is_spare(session, row)]

    @writes
    def take_over(self, session: Session, submission_id: str, spare: str, new: Service) -> list[str] | None:
        """Gives a spare service's engine to a new one. Returns the retired submissions that lose it, if it did."""
        old = session.get(ServiceRow, spare)
        is_there_already = session.get(ServiceRow, new.name) is not None
        if old is None or is_there_already or not _is_spare(session, old, revoking=True):
            return None
        if old.spec["server"] != new.server:
            return None
        charge(session, [spare])
        losers = list(session.scalars(delete(HoldRow).filter_by(service=spare).returning(HoldRow.submission_id)))
        session.add(service_row(new.model_copy(update={"engine": old.spec["engine"]})))
        session.delete(old)
        session.flush()
        session.add(HoldRow(submission_id=submission_id, service=new.name))
        return losers


def _is_spare(session: Session, row: ServiceRow, revoking: bool = False) -> bool:
    users = [
        session.scalar(select(SubmissionRow.status).filter_by(id=use.submission_id))
        for use in uses_of(session, row.name, revoking)
    ]
    return (
        row.power == "awake"
        and not row.removing
        and row.spec["replicas"] == 1
        and all(status == "inactive" for status in users)
    )
