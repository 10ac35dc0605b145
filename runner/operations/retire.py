"""Takes a submission out of service. It keeps its id and its votes, and can be deployed again."""

from collections.abc import Callable, Collection

from runner.clusters.cluster import Say
from runner.errors import ModelyardError
from runner.operations.jobs import advance_jobs, stop_jobs_that_need_services
from runner.operations.services import remove_unheld
from runner.registry.leases import submission_lease
from runner.registry.registry import Registry
from runner.registry.statuses import Cause
from runner.registry.stored import stored_config
from runner.registry.submissions import Protections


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
