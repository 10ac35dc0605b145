"""Takes over an engine that nobody needs, and brings it to the weights that the registry says it should hold."""

from contextlib import suppress
from typing import Literal

from runner.clusters.cluster import NoRoom, Unreachable
from runner.clusters.service import Service
from runner.errors import ModelyardError
from runner.operations.engine_access import ask_for_its_weights
from runner.operations.jobs import services_that_jobs_need
from runner.operations.services import sized
from runner.registry.leases import service_lease
from runner.runtime.clock import monotonic
from runner.runtime.fencing import confirm_leases, stop_if_lease_lost
from runner.runtime.threads import pause
from runner.stages.context import Context

_SECONDS_TO_ANSWER = 60
_SECONDS_FOR_A_SWAP = 900


def take_over_a_spare_engine(context: Context, service: Service) -> None:
    """From then on the engine is this service's, whether or not the swap succeeds."""
    registry = context.registry
    for spare in registry.takeovers.spare_engines(service.shape) if service.shape else ():
        if spare not in services_that_jobs_need(registry):
            with registry.leases.hold(service_lease(spare), context.reporter.waiting_for(f"a change to {spare}")):
                if (losers := registry.takeovers.take_over(context.submission_id, spare, service)) is not None:
                    context.reporter.log(f"taking over the engine of {', '.join(losers) or spare}", important=True)
                    return


def bring_to_its_weights(context: Context, service: Service) -> Literal["kept", "swapped", "restarted"]:
    """On any doubt about a swap the engine is started afresh, and the caller has to wait for it again."""
    registry, reporter = context.registry, context.reporter
    with registry.leases.hold(service_lease(service.name), reporter.waiting_for(f"a change to {service.name}")):
        try:
            return "swapped" if _swap(service) else "kept"
        except ModelyardError as error:
            stop_if_lease_lost()
            reporter.log(f"starting {service.name} cold. {error.cause}", important=True)
            with suppress(NoRoom):  # waiting for it meets this again
                context.cluster.restart(sized(registry, service, context.submission_id))
    return "restarted"


def _swap(service: Service) -> bool:
    """Returns whether the engine held other weights."""
    started, held, has_swapped = monotonic(), None, False
    while monotonic() < started + _SECONDS_FOR_A_SWAP:
        try:
            answer = ask_for_its_weights(service, held)
        except Unreachable:  # a Service finds a ready pod a moment later
            if has_swapped or monotonic() > started + _SECONDS_TO_ANSWER:
                raise
            pause(0.5)
            continue
        if answer.get("problem"):
            raise ModelyardError(f"{answer['problem']}.", "")
        if (held := answer.get("weights")) == service.asked_as:
            return has_swapped
        has_swapped = True
        confirm_leases()
    raise ModelyardError(f"The swap took over {_SECONDS_FOR_A_SWAP} s.", "")
