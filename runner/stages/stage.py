"""What a stage is, and what it is handed. `order.py` lists them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar, cast

from runner.clusters.cluster import Cluster
from runner.clusters.service import Deployment, Service
from runner.config.config import Config
from runner.errors import ModelyardError
from runner.operations.reporter import Reporter
from runner.planning.artifact import ArtifactPlan
from runner.planning.plan import Plan
from runner.registry.registry import Registry
from runner.registry.stored import stored_config, stored_deployment, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.record import command_to_restore
from runner.results.result import Result, Verdict

R = TypeVar("R", bound=Result)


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


@dataclass(frozen=True)
class Done:
    """How a stage ended. A stage that cannot do its work raises instead."""

    summary: str = ""
    result: Result | None = None
    """What the run should record, under the stage's key. None if the stage has no result, or has recorded it itself."""
    skipped: bool = field(default=False, kw_only=True)


class Stage(ABC):
    """A step of a run. It must be safe to repeat, so that a crash needs no repair."""

    name: ClassVar[str]
    """What logs and records call it. Neighbours that share a name are shown as one stage."""

    def reason_to_skip(self, subject: Subject) -> str | None:
        """Says why the stage does not apply to this config."""
        return None

    @abstractmethod
    def run(self, context: Context) -> Done: ...


class NeedsTheWeights(Stage):
    """A stage that does not apply to a model that someone else serves."""

    def reason_to_skip(self, subject: Subject) -> str | None:
        return "cluster=external" if subject.deployment.model.remote else None


class ResultStage(Stage, Generic[R]):
    """A stage that leaves a result in the record. Measuring and judging are apart, so a new limit measures nothing."""

    result_type: type[R]
    makes_something: ClassVar[bool] = False
    """Such a stage runs in every trial, and checks what it has made. Any other is spared by a current result."""
    outlives_services: ClassVar[bool] = False
    """Whether its result still counts when a retired submission is deployed again."""

    @abstractmethod
    def key(self, subject: Subject) -> str:
        """Names all that the result depends on, besides the submission's identity. Limits are no part of it."""

    def is_current(self, result: R, subject: Subject) -> bool:
        return result.key == self.key(subject)

    def settings(self, config: Config) -> object:
        """Returns the part of the config that it reads, limits included."""
        return getattr(config, self.result_type.field, None)

    def holds_up_traffic(self, subject: Subject) -> bool:
        """Says whether a submission has to have this result before an alias may point at it."""
        return True

    def judge(self, result: R, subject: Subject) -> Verdict:
        """Holds a result against the config's limits. It measures nothing, and writes nothing."""
        return Verdict()

    def after_trial(self, result: R, trial: Trial) -> None:
        """Is called once the run's results are stored, for a result that bears on other submissions."""


class TestStage(ResultStage[R]):
    """A stage that needs only services which answer. So it can also test a live submission again."""

    needs_a_gateway: ClassVar[bool] = False

    @abstractmethod
    def run(self, context: Trial) -> Done: ...

    def run_again(self, trial: Trial) -> str:
        """Stores the new result, and returns its summary or raises its gate's error.

        With other settings than the submission's own, the verdict says nothing about its gate, and is not stored.
        """
        submissions, done = trial.registry.submissions, self.run(trial)
        measured = done.result or stored_result(submissions.get(trial.submission_id), self.result_type)
        assert isinstance(measured, self.result_type)
        verdict = self.judge(result := measured.model_copy(update={"key": self.key(trial)}), trial)
        result = cast(R, verdict.revised or result)

        def store(row: SubmissionRow) -> list[Verdict]:
            deployment = stored_deployment(row)
            if deployment is None or deployment.names != trial.deployment.names:
                raise ModelyardError(f"{row.id} was moved during the test.", f"See `status {row.id}`.")
            if self.settings(stored_config(row)) == self.settings(trial.config):
                return [Verdict(verdict.gate, result)]
            return [Verdict(revised=self.beside_its_gate(result, stored_result(row, self.result_type)))]

        submissions.revise(trial.submission_id, store)
        self.after_trial(result, trial)
        if verdict.gate and verdict.failed:
            raise verdict.gate.error
        return done.summary

    def beside_its_gate(self, result: R, earlier: R | None) -> R:
        """Returns what to store of a result that was measured with other settings."""
        return result
