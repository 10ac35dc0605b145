"""Jobs that a run does not wait for. They need no database: whoever looks next brings their results in."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Unpack

from runner.clusters.cluster import JobOutput, Say
from runner.clusters.connect import cluster_of, on_another_machine
from runner.clusters.service import Deployment, Job
from runner.config.lenient import read_leniently
from runner.errors import ModelyardError
from runner.operations.reporter import Reporter
from runner.operations.services import advance_waking, wake
from runner.registry.jobs import JobFilter, result_waiting_for
from runner.registry.leases import Taken
from runner.registry.registry import Registry
from runner.registry.statuses import LIVE
from runner.registry.tables import JobRow, Json
from runner.results.stages import JobResult, PublishResult, SafetyResult
from runner.runtime.clock import monotonic
from runner.runtime.jobs import Event
from runner.runtime.threads import pause
from runner.safety.scoring import SafetySpec, Verdict, summarise

PATIENCE_SECONDS = 300
_SECONDS_TO_WAKE = 1800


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


def queue_job(
    registry: Registry,
    job: Job,
    purpose: str,
    lease: str,
    submission_id: str | None,
    running: JobResult | None = None,
    on_trial: bool = False,
) -> None:
    """The caller holds the lease, and `advance_jobs` starts the job. The record shows `running` until it ends."""
    job = job.model_copy(update={"server": cluster_of(job).server})
    row = JobRow(
        name=job.name,
        purpose=purpose,
        lease=lease,
        submission_id=submission_id,
        spec=job.stored(),
        waiting=True,
        progress=[],
    )
    registry.jobs.add(row, running or JOB_KINDS[purpose].result_type(status="running", job=job.name), on_trial)


def advance_jobs(registry: Registry, start: bool = True, **which: Unpack[JobFilter]) -> ModelyardError | None:
    """Collects the jobs that have ended, and starts those that wait. Returns why one had to be left for later."""
    problem = None
    for listed in registry.jobs.all(**which):
        if listed.purpose in JOB_KINDS:
            try:
                _advance(registry, listed, start)
            except ModelyardError as error:
                problem = error
    return problem


def wait_for_jobs(registry: Registry, **which: Unpack[JobFilter]) -> None:
    """Rides out a short outage, and raises after a long one."""
    last_in_reach = monotonic()
    while (problem := advance_jobs(registry, True, **which)) or registry.jobs.all(**which):
        if problem is None:
            last_in_reach = monotonic()
        elif monotonic() - last_in_reach > PATIENCE_SECONDS:
            raise problem
        pause(1)


def jobs_that_need_services(registry: Registry, **which: Unpack[JobFilter]) -> list[JobRow]:
    return [row for row in registry.jobs.all(**which) if _load_leases(row)]


def services_that_jobs_need(registry: Registry) -> set[str]:
    return {name for row in registry.jobs.all() if (services := _services(row)) for name in services.names}


@contextmanager
def exclusive_load_lease(
    registry: Registry, deployment: Deployment, reporter: Reporter, *others: Deployment
) -> Iterator[None]:
    """Wakes these services, and keeps other load tests and background jobs off them. Such a job carries on later."""
    services = {service.name: service for each in (deployment, *others) for service in each.answering}
    leases = sorted({lease for each in (deployment, *others) for lease in each.load_leases})
    awaken = partial(wake, registry, list(services.values()), _SECONDS_TO_WAKE, partial(reporter.log, important=True))
    awaken()  # not under the lease, which may keep awake the very engine that has to make room
    with registry.leases.hold_all(leases, reporter.waiting_for("a load test")):
        awaken()
        for listed in registry.jobs.all():
            shares_services = set(_load_leases(listed)) & set(leases)
            if shares_services and not listed.waiting and not _runs_elsewhere(registry, listed):
                with registry.leases.hold(listed.lease, reporter.waiting_for(listed.name)):
                    for row in registry.jobs.all(name=listed.name):
                        if not row.waiting and _collect(registry, row, pause=True):
                            reporter.log(f"{row.name} pauses for this load test")
        yield
        registry.powers.note_use([name for each in (deployment, *others) for name in each.names])


def stop_job(registry: Registry, row: JobRow) -> None:
    """The caller holds the job's lease."""
    job = Job.of(row.spec)
    cluster_of(job).remove_job(job)
    _conclude(registry, row, JobResult(status="failed", message="It was stopped before its end."))
    registry.jobs.forget(row.name)


def stop_jobs_that_need_services(registry: Registry, submission_id: str, say: Say) -> None:
    for listed in jobs_that_need_services(registry, submission_id=submission_id):
        with registry.leases.hold(listed.lease, lambda holder: say(f"waiting for {holder}")):
            for row in registry.jobs.all(name=listed.name):
                stop_job(registry, row)


def _advance(registry: Registry, listed: JobRow, start: bool) -> None:
    if _runs_elsewhere(registry, listed):
        raise ModelyardError(f"{listed.name} runs on {Job.of(listed.spec).server}.", "Run `status` there.")
    with suppress(Taken), registry.leases.hold(listed.lease):
        for row in registry.jobs.all(name=listed.name):  # it may have ended before the lease was taken
            if not row.waiting and not _collect(registry, row):
                continue
            if _is_orphaned(registry, row):
                stop_job(registry, row)
            elif row.waiting and start:
                _start(registry, row)


def _runs_elsewhere(registry: Registry, row: JobRow) -> bool:
    return registry.database.is_shared and on_another_machine(Job.of(row.spec))


def _is_orphaned(registry: Registry, row: JobRow) -> bool:
    """Whether the job needs the services of a submission that no longer waits for it, as after a failed trial."""
    if row.submission_id is None or not _load_leases(row):
        return False
    submission = registry.submissions.get(row.submission_id)
    awaited = result_waiting_for(row, JOB_KINDS[row.purpose].result_type, submission)
    return submission.status not in LIVE or awaited is None


def _services(row: JobRow) -> Deployment | None:
    return JOB_KINDS[row.purpose].services(Job.of(row.spec)) if row.purpose in JOB_KINDS else None


def _load_leases(row: JobRow) -> list[str]:
    services = _services(row)
    return services.load_leases if services else []


def _start(registry: Registry, row: JobRow) -> None:
    """A job cannot wake what it needs, so it waits until that is awake."""
    if (needed := _services(row)) and advance_waking(registry, needed.services):
        return
    with registry.leases.hold_all(_load_leases(row)):
        job = JOB_KINDS[row.purpose].resumed(Job.of(row.spec), row.progress)
        try:
            cluster_of(job).start_job(job)
        except ModelyardError as error:
            _conclude(registry, row, JobResult(status="failed", message=f"{error.cause} {error.fix}"))
            stop_job(registry, row)
        else:
            row.waiting = False
            registry.jobs.add(row)


def _collect(registry: Registry, row: JobRow, pause: bool = False) -> bool:
    """Returns whether the job was still running."""
    job = Job.of(row.spec)
    cluster = cluster_of(job)
    output = cluster.job_output(job)
    events = [event for line in output.lines if (event := Event.parse(line))]
    row.progress = [*row.progress, *(event.result for event in events if event.result and not event.message)]
    if output.running and pause:
        row.waiting = True
        registry.jobs.add(row)
        cluster.remove_job(job)
    elif not output.running:
        _conclude(registry, row, _outcome(row, events[-1] if events else Event(), output))
        stop_job(registry, row)
    return output.running


def _outcome(row: JobRow, last: Event, output: JobOutput) -> JobResult:
    """A job that does its work ends on an event with a message and a result."""
    if last.message and last.result is not None:
        return JOB_KINDS[row.purpose].success(last, row.progress)
    reason = f"{last.message} {last.full_fix()}" if last.fix else output.problem or "It was killed before its end."
    return JobResult(status="failed", message=reason)


def _conclude(registry: Registry, row: JobRow, outcome: JobResult) -> None:
    if row.purpose in JOB_KINDS:
        registry.jobs.conclude(row, JOB_KINDS[row.purpose].result_type, outcome)
