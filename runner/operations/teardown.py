"""Retires submissions for good, and frees what only they used. Records and artifacts stay."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from runner.clusters.cluster import Say
from runner.errors import ModelyardError
from runner.operations.jobs import advance_jobs, stop_job
from runner.operations.services import remove_unheld
from runner.registry.leases import Taken, submission_lease
from runner.registry.registry import Registry
from runner.runtime.fencing import all_or_nothing, stop_if_lease_lost

_REASON = "an admin request"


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
