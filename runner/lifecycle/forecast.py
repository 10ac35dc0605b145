"""What a run of each plan would do, given the registry, the store and the cluster as they are now."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from runner.checkpoint.facts import architecture
from runner.clusters.connect import connect
from runner.clusters.service import Service
from runner.config.cluster import KubernetesCluster
from runner.errors import ModelyardError
from runner.planning.artifact import ArtifactPlan
from runner.planning.gpus import GpuPlan
from runner.planning.hub_copies import matching_copy
from runner.planning.plan import Plan
from runner.registry.ids import submission_id
from runner.registry.registry import Registry
from runner.registry.stored import live_deployment
from runner.registry.tables import SubmissionRow
from runner.results.record import Action, Problem
from runner.results.result import Gate
from runner.results.review import Forecast, PlannedArtifact, PlannedGpus, PlannedService, PlannedSharing

if TYPE_CHECKING:
    from runner.pipeline.assessment import Assessment

T = TypeVar("T")
_NO_GPUS = PlannedGpus(type=None, count=0, fits=None, kv_cache_tokens=None)


class Forecaster:
    """Each plan is taken to follow those before it, so a second variant reuses what the first makes."""

    def __init__(self, registry: Registry, assumed_live: Sequence[Plan] = ()) -> None:
        self._registry = registry
        self._answers: dict[str, Any] = {}
        self._coming = {stored.spec.destination.uri for plan in assumed_live for stored in (plan.model, plan.loaded)}
        self._coming |= {name for plan in assumed_live for name in plan.deployment(registry.id).names}
        self._assumed = {plan.fingerprint for plan in assumed_live}
        self._versions: dict[str, int] = {}
        self._ids: dict[str, str] = {}

    def forecast(self, plan: Plan) -> Forecast:
        config, model, gpu, unchecked = plan.config, plan.model, plan.gpu, list(plan.unchecked)
        deployment = plan.deployment(self._registry.id)
        row = self._registry.submissions.newest(plan.fingerprint)
        row = None if row and row.status == "torndown" else row
        artifact = None if deployment.model.remote else self._artifact(plan, model, unchecked)
        service = self._service(deployment.model, gpu, unchecked)
        reward = self._service(deployment.reward, plan.reward_gpu, unchecked) if deployment.reward else None
        action, gate_warnings = self._action(plan, row, service)
        warnings = [
            *plan.warnings,
            *gate_warnings,
            *self._replacement(row, deployment.model, service.reused, unchecked),
        ]
        if row is None or row.status != "deployed":  # a replacement has a warning of its own
            warnings += self._shortage(deployment.services, unchecked)
        return Forecast(
            submission_id=row.id if row else self._next_id(plan),
            action=action,
            model_repo=config.model.repo,
            model_revision=model.origin.commit,
            model_architecture=architecture(model.checkpoint.config) if model.parameters else None,
            model_num_parameters=model.parameters,
            quantization=config.quantization.mode,
            cluster=config.cluster.name,
            generation_params=config.generation,
            formatter=config.formatter,
            artifact=artifact,
            sharing=self._sharing(plan, unchecked),
            service=service,
            reward_service=reward,
            guard_service=self._service(deployment.guard, plan.guard_gpu, unchecked) if deployment.guard else None,
            gpu=PlannedGpus(type=gpu.type, count=gpu.count, fits=gpu.fits, kv_cache_tokens=gpu.kv_cache_tokens)
            if gpu
            else _NO_GPUS,
            refusal=Problem(cause=plan.refusal.cause, fix=plan.refusal.fix) if plan.refusal else None,
            notes=[f"{config.model.repo} is served at {config.model.url}"] if config.model.url else _notes(plan),
            warnings=[*warnings, *(f"Not checked: {reason}" for reason in dict.fromkeys(unchecked))],
        )

    def _action(self, plan: Plan, row: SubmissionRow | None, service: PlannedService) -> tuple[Action, list[str]]:
        """Returns what a run would do, and a warning if it would fail on a gate."""
        if row is None or row.status != "deployed":
            return "create" if row is None else "resume", []
        assessment = assess_as_planned(self._registry, plan, row)
        if gate := assessment.failed_gate:
            return "keep", [f"A run would fail, and leave {row.id} deployed as it is. {reason_for_a_review(gate)}"]
        return "keep" if assessment.is_current and service.reused is not False else "resume", []

    def _artifact(self, plan: Plan, planned: ArtifactPlan, unchecked: list[str]) -> PlannedArtifact:
        spec, hub = planned.spec, plan.config.hub
        uri = spec.destination.uri
        stored = copy = None
        if planned.parameters:
            where = f"store {plan.config.storage.uri}"
            stored = self._ask(where, uri, lambda: bool(planned.find(spec.destination).manifest()), unchecked)
        if planned.parameters and not stored:
            copy = self._ask("hub", f"{uri} {hub}", lambda: matching_copy(spec.source, spec.recipe, hub), unchecked)
        reused = self._comes(uri) or stored
        return PlannedArtifact(uri=uri, bytes=planned.size, reused=reused, hub_copy=copy.repo if copy else None)

    def _sharing(self, plan: Plan, unchecked: list[str]) -> PlannedSharing | None:
        if plan.sharing is None:
            return None
        slots = plan.sharing.slots
        return PlannedSharing(
            base=self._artifact(plan, plan.sharing.base, unchecked),
            rank=slots.rank,
            max_adapters=slots.capacity,
            adapters_per_batch=slots.per_batch,
            gpu_bytes=plan.sharing.gpu_bytes,
        )

    def _service(self, service: Service, gpu: GpuPlan | None, unchecked: list[str]) -> PlannedService:
        def exists() -> bool:
            if service.name in self._registry.powers.not_awake():
                return True
            known = self._registry.holds.service(service.name) if service.shape else None
            return connect(service.cluster).state(known or service) != "gone"

        is_running = self._ask(f"cluster {service.cluster.name}", service.name, exists, unchecked)
        reused, gpus = self._comes(service.name) or is_running, service.total_gpus
        return PlannedService(
            name=service.name,
            reused=reused,
            gpus=gpus,
            cost_per_hour=service.cost_per_hour,
            gpu_type=gpu.type if gpu else None,
        )

    def _shortage(self, services: list[Service], unchecked: list[str]) -> list[str]:
        cluster, names = services[0].cluster, " ".join(service.name for service in services)
        shortage = self._ask(
            f"cluster {cluster.name}", f"room for {names}", lambda: connect(cluster).shortage(services), unchecked
        )
        return [shortage] if shortage else []

    def _replacement(
        self, row: SubmissionRow | None, new: Service, there: bool | None, unchecked: list[str]
    ) -> list[str]:
        live = live_deployment(row) if row else None
        old = live.model if live else None
        if old is None or old.name == new.name or there or not new.gpus:
            return []
        free = self._ask(f"cluster {new.cluster.name}", "free", lambda: connect(new.cluster).free_gpus(), unchecked)
        if free is not None and free >= new.gpus:
            return [f"{new.name} replaces {old.name}: beside it, or in place if other namespaces have the free GPUs."]
        outlook = "It"
        if isinstance(new.cluster, KubernetesCluster):
            outlook = f"Unless a node comes within {new.cluster.scheduling_timeout:g} s it"
        return [
            f"{new.name} replaces {old.name}, and no GPU is seen to be spare. "
            f"{outlook} is replaced in place, and is down while it loads."
        ]

    def _next_id(self, plan: Plan) -> str | None:
        """Returns None for a variant that is taken to be live under an id which this registry does not know."""
        if plan.fingerprint in self._assumed:
            return None
        if plan.fingerprint not in self._ids:
            name = plan.config.model.id_stem
            version = self._versions.get(name) or self._registry.submissions.next_version(name)
            self._versions[name], self._ids[plan.fingerprint] = version + 1, submission_id(name, version)
        return self._ids[plan.fingerprint]

    def _comes(self, name: str) -> bool:
        earlier = name in self._coming
        self._coming.add(name)
        return earlier

    def _ask(self, whom: str, what: str, question: Callable[[], T], unchecked: list[str]) -> T | None:
        """Something that is out of reach is asked once."""
        if whom not in self._answers and f"{whom} {what}" not in self._answers:
            try:
                self._answers[f"{whom} {what}"] = question()
            except ModelyardError as error:
                self._answers[whom] = error.cause
        unchecked += [self._answers[whom]] if whom in self._answers else []
        answer: T | None = self._answers.get(f"{whom} {what}")
        return answer


def assess_as_planned(registry: Registry, plan: Plan, row: SubmissionRow) -> "Assessment":
    """Judges a submission's stored results as a run of this plan would."""
    # The stages are slow to import, and most plans are of something new.
    from runner.pipeline.assessment import assess
    from runner.pipeline.context import Subject

    subject = replace(Subject.of(row.id, plan, registry), baseline_fingerprint=plan.baseline_fingerprint)
    return assess(subject, row)


def reason_for_a_review(gate: Gate) -> str:
    """A reason's later lines quote conversations, which must not be posted on a pull request."""
    return (gate.reason or "").partition("\n")[0]


def _notes(plan: Plan) -> list[str]:
    timeout = plan.config.serving.idle_timeout
    sleep = [f"it may sleep after {timeout} with no request, while `serve` runs"] if timeout else []
    return list(dict.fromkeys([*plan.model.notes, *plan.loaded.notes, *sleep]))
