"""What a stage is handed."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from runner.clusters.cluster import Cluster
from runner.clusters.service import Deployment, Service
from runner.config.config import Config
from runner.errors import ModelyardError
from runner.operations.reporter import Reporter
from runner.planning.artifact import ArtifactPlan
from runner.planning.plan import Plan
from runner.registry.registry import Registry
from runner.registry.stored import stored_deployment
from runner.registry.tables import SubmissionRow
from runner.results.statuses import command_to_restore


@dataclass(frozen=True)
class Subject:
    """A submission with the settings and services that it should have. That is enough to judge its results."""

    submission_id: str
    config: Config
    deployment: Deployment
    registry: Registry

    @staticmethod
    def of(submission_id: str, plan: Plan, registry: Registry) -> "Subject":
        return Subject(submission_id, plan.config, plan.deployment(registry.id), registry)


@dataclass(frozen=True)
class Trial(Subject):
    """A subject whose services answer, which is enough to test it."""

    reporter: Reporter
    gateway_url: Callable[[], str]
    on_trial: bool = field(default=False, kw_only=True)
    """A run is trying these services. Otherwise they are the submission's own."""
    afresh: bool = field(default=False, kw_only=True)
    """What was measured on earlier engines does not count."""
    baseline: str | None = field(default=None, kw_only=True)
    """The fingerprint of the submission that `evaluation.baseline` stands for, if `decide` has named one."""

    @staticmethod
    def of_a_stored(
        name: str, config: Config, registry: Registry, reporter: Reporter, url: Callable[[], str]
    ) -> "Trial":
        row = registry.submissions.get(name)
        if (deployment := stored_deployment(row)) is None:
            raise not_served(row)
        return Trial(name, config, deployment, registry, reporter, url)

    def located(self) -> Deployment:
        return self.deployment


@dataclass(frozen=True)
class Context(Trial):
    """Everything that a run knows."""

    plan: Plan
    cluster: Cluster
    companions: frozenset[str] = frozenset()
    """The fingerprints of the variants that this same command moves to the same services, and tests there."""
    displaced: list[tuple[Service, Service]] = field(default_factory=list)
    """Each service that was stopped to make room, with the one that took its GPUs."""
    held: ExitStack = field(default_factory=ExitStack)
    """The leases of the displaced services, which keep anyone from starting them again before the run has ended."""

    def located(self) -> Deployment:
        """Returns the planned deployment with what shows only later: which attempt to load, and in which engine."""

        def locate(service: Service, planned: ArtifactPlan) -> Service:
            location = service.artifact if service.remote else planned.find(service.artifact).location
            known = self.registry.holds.service(service.name) if service.shape else None
            found = {"artifact": location, "server": self.cluster.server, "engine": known and known.engine}
            return service.model_copy(update=found)

        model, reward, guard = self.deployment.model, self.deployment.reward, self.deployment.guard
        return Deployment(
            model=locate(model, self.plan.loaded),
            reward=locate(reward, self.plan.reward) if reward and self.plan.reward else None,
            guard=locate(guard, self.plan.guard) if guard and self.plan.guard else None,
        )


def not_served(row: SubmissionRow) -> ModelyardError:
    return ModelyardError(
        f"It is {row.status}, so it cannot be measured.", f"`{command_to_restore(row)}` brings it back."
    )
