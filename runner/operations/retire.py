"""Takes submissions out of service, for now or for good. Their records, votes and artifacts stay."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from runner.clusters.cluster import Say
from runner.errors import ModelyardError
from runner.operations.jobs import advance_jobs, stop_job, stop_jobs_that_need_services
from runner.operations.services import remove_unheld
from runner.registry.leases import Taken, submission_lease
from runner.registry.registry import Registry
from runner.registry.statuses import Cause
from runner.registry.stored import stored_config
from runner.registry.submissions import Protections
from runner.runtime.fencing import all_or_nothing, stop_if_lease_lost

_REASON = "an admin request"


def deactivate(
    registry: Registry,
    name: str,
    cause: Cause,
    reason: str,
    say: Say,
    spare: Callable[[Protections], bool] = lambda protections: False,
) -> bool:
    """Returns whether it did. The submission holds its services until `free`, or its teardown.

    `spare` is asked in the transaction that would retire it, so nothing can protect it a moment too late.
    """
    with registry.leases.hold(submission_lease(name)):
        registry.trials.discard_earlier(name)
        line = registry.submissions.deactivate(name, cause, reason, spare)
    if line:
        say(line)
    return line is not None


def is_pinned_or_behind_an_alias(protections: Protections) -> bool:
    return protections.behind_an_alias or stored_config(protections.row).pinned


def free(registry: Registry, name: str, say: Say, keep: Collection[str] = ()) -> None:
    with registry.leases.hold(submission_lease(name)):
        if registry.submissions.get(name).status != "inactive":
            raise ModelyardError(f"{name} was deployed again meanwhile.", "It keeps its services.")
        advance_jobs(registry, start=False, submission_id=name)
        stop_jobs_that_need_services(registry, name, say)
        released = registry.holds.release(name, keep)
    remove_unheld(registry, released, say)


@dataclass
class Teardown:
    torn_down: list[str] = field(default_factory=list)
    removed_services: list[str] = field(default_factory=list)
    errors: list[ModelyardError] = field(default_factory=list)


def tear_down(registry: Registry, names: list[str], everything: bool, say: Say) -> Teardown:
    """One that cannot go stops no other. Services that a crashed run left behind go too."""
    result = Teardown()
    with all_or_nothing():
        advance_jobs(registry, start=False)
        for name in names:
            with _noting_failure(result):
                retire_for_good(registry, name, _REASON, say, by_id=not everything)
                result.torn_down.append(name)
        registry.trials.close_abandoned()
        for job in registry.jobs.all():
            if everything or job.submission_id in result.torn_down:
                with _noting_failure(result), suppress(Taken), registry.leases.hold(job.lease):
                    stop_job(registry, job)
                    say(f"removed {job.name}")
        for service in registry.holds.services():
            with _noting_failure(result):
                result.removed_services += remove_unheld(registry, [service], say)
    return result


def retire_for_good(
    registry: Registry, name: str, reason: str, say: Say, inactive_since: datetime | None = None, by_id: bool = False
) -> bool:
    """Returns whether it did. With `inactive_since`, it spares a submission whose status has changed after that."""
    with registry.leases.hold(submission_lease(name)):
        row = registry.submissions.get(name)
        if inactive_since and (row.status != "inactive" or row.changed > inactive_since):
            return False
        lines = registry.submissions.tear_down(name, reason, by_id)
    for line in lines or [f"{name} is already torn down"]:
        say(line)
    return True


@contextmanager
def _noting_failure(result: Teardown) -> Iterator[None]:
    try:
        yield
    except ModelyardError as error:
        stop_if_lease_lost()
        result.errors.append(error)
