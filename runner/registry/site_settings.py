"""What the registry keeps of a site's settings: its policy, its cap and its prices."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from runner.clusters.service import Deployment
from runner.config.lenient import read_leniently
from runner.config.site import Policy
from runner.registry.database import Database, reads, writes
from runner.registry.tables import PolicyRow, ServiceRow
from runner.registry.usage import charge, price


@dataclass(frozen=True)
class Policies:
    database: Database

    @reads
    def all(self, session: Session) -> dict[str, Policy]:
        """Returns each cluster's, by its name."""
        rows = session.scalars(select(PolicyRow))
        stored = {row.cluster: read_leniently(Policy, row.policy, f"the policy of {row.cluster}") for row in rows}
        return {cluster: Policy.of(policy.arena, policy.grace) for cluster, policy in stored.items()}

    @writes
    def record(self, session: Session, cluster: str, policy: Policy) -> None:
        session.merge(PolicyRow(cluster=cluster, policy=policy.model_dump(mode="json")))


def follow_the_site(session: Session, deployment: Deployment) -> None:
    """The cap and the prices name no service, so a run that changes them starts nothing. They count from now on."""
    set_the_cap(session, deployment.model.cluster.name, deployment.model.cluster.max_gpus)
    for service in deployment.services:
        row, gpu = session.get(ServiceRow, service.name), service.stored()["cluster"].get("gpu")
        if row and gpu and price(row) != gpu["cost_per_hour"]:
            charge(session, [row.name])
            repriced = row.spec["cluster"]["gpu"] | {"cost_per_hour": gpu["cost_per_hour"]}
            row.spec = row.spec | {"cluster": row.spec["cluster"] | {"gpu": repriced}}


def set_the_cap(session: Session, cluster: str, cap: int | None) -> None:
    """A service wakes under the cap of the cluster's latest run, and not of its own."""
    for row in session.scalars(select(ServiceRow).filter_by(cluster=cluster)):
        if "cluster" in row.spec and row.spec["cluster"]["max_gpus"] != cap:
            row.spec = row.spec | {"cluster": row.spec["cluster"] | {"max_gpus": cap}}
