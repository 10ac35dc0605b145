"""The kinds of job that a run does not wait for, by the purpose that the registry keeps with each."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from runner.clusters.connect import cluster_of
from runner.clusters.service import Deployment, Job
from runner.config.lenient import read_leniently
from runner.registry.tables import Json
from runner.results.stages import JobResult, PublishResult, SafetyResult
from runner.runtime.jobs import Event
from runner.safety.scoring import SafetySpec, Verdict, summarise


@dataclass(frozen=True)
class JobKind:
    result_type: type[JobResult]

    def services(self, job: Job) -> Deployment | None:
        """Returns the services that the job sends requests to. Such a job makes way for their load tests."""
        return None

    def resumed(self, job: Job, progress: Sequence[Json]) -> Job:
        """Returns the job to start, given the results that it gave before it was paused."""
        return job

    def success(self, last: Event, progress: Sequence[Json]) -> JobResult:
        return self.result_type(status="succeeded", message=last.message, **last.result or {})


class _SafetyJob(JobKind):
    def services(self, job: Job) -> Deployment:
        return _safety_spec(job).deployment

    def resumed(self, job: Job, progress: Sequence[Json]) -> Job:
        spec, cluster = _safety_spec(job), cluster_of(job)
        spec.done = [Verdict(**verdict).number for verdict in progress]
        addresses = {service.name: cluster.addresses(service) for service in spec.deployment.services}
        spec.addresses = {name: urls for name, urls in addresses.items() if urls}
        return job.model_copy(update={"spec": spec.model_dump_json()})

    def success(self, last: Event, progress: Sequence[Json]) -> JobResult:
        verdicts = {verdict["number"]: Verdict(**verdict) for verdict in progress}
        return summarise(list(verdicts.values()), (last.result or {}).get("topics", ()))


def _safety_spec(job: Job) -> SafetySpec:
    return read_leniently(SafetySpec, json.loads(job.spec), f"the spec of {job.name}")


JOB_KINDS: dict[str, JobKind] = {"publish": JobKind(PublishResult), "safety": _SafetyJob(SafetyResult)}
