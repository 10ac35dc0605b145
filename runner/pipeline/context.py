"""What a stage is handed."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from runner.clusters.cluster import Cluster
from runner.clusters.service import Deployment, Service
from runner.config.config import Config
from runner.pipeline.reporter import Reporter
from runner.planning.artifact import ArtifactPlan
from runner.planning.plan import Plan
from runner.registry.registry import Registry


@dataclass(frozen=True)
class Subject:
    """A submission with the settings and services that it should have. That is enough to judge its results."""

    submission_id: str
    config: Config
    deployment: Deployment
    registry: Registry
    baseline_fingerprint: str | None = field(default=None, kw_only=True)
    """The submission that a fleet's run would compare it with. A run itself reads that from its plan."""

    @staticmethod
    def of(submission_id: str, plan: Plan, registry: Registry) -> "Subject":
        return Subject(submission_id, plan.config, plan.deployment(registry.id), registry)


@dataclass(frozen=True)
class Trial(Subject):
    """A subject whose services answer, which is enough to test it."""

    reporter: Reporter
    gateway_url: Callable[[], str]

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
