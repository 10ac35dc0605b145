"""Wakes services. Any number of processes may do so at once, and one carries on where another has died."""

from collections.abc import Sequence
from contextlib import suppress

from runner.clusters.cluster import NoRoom, Say, Unreachable
from runner.clusters.connect import cluster_of, on_another_machine
from runner.clusters.service import Service
from runner.errors import ModelyardError
from runner.operations.engine_access import ask_engine
from runner.operations.services import sized
from runner.registry.leases import Taken, service_lease
from runner.registry.registry import Registry
from runner.runtime.clock import monotonic
from runner.runtime.threads import pause

_SECONDS_TO_ANSWER = 120


class StillWaking(ModelyardError):
    """Nothing has failed, but the time to wait is over."""


def wake(registry: Registry, services: Sequence[Service], seconds: float, say: Say = lambda line: None) -> None:
    """Returns once each of them has answered a request, and at once if none of them was asleep."""
    deadline, said = monotonic() + seconds, None
    while waiting_for := advance_waking(registry, services):
        if waiting_for != said:
            say(f"waiting for {(said := waiting_for)}")
        if monotonic() > deadline:
            raise StillWaking(f"After {seconds:g} s it was still waiting for {waiting_for}.", "Try again later.")
        pause(0.5)


def advance_waking(registry: Registry, services: Sequence[Service]) -> str | None:
    """Counts as a use of the services. Returns what is still to be waited for, if anything is."""
    powers = registry.powers.begin_waking([service.name for service in services])
    if "asleep" in powers.values():
        return f"room to wake {services[0].name}, since the GPUs of cluster.max_gpus are taken"
    reasons = [_advance(registry, name) for name in powers]  # they load side by side
    return next(filter(None, reasons), None)


def finish_stopping(registry: Registry, service: Service) -> None:
    """The caller holds the service's lease."""
    if registry.powers.not_awake().get(service.name) == "stopping":
        cluster_of(service).sleep(service)
        registry.powers.has_stopped(service.name)


def _advance(registry: Registry, name: str) -> str | None:
    service = registry.holds.service(name)
    if service is None:
        raise ModelyardError(f"The service {name} is gone.", "Run the submission again.")
    if registry.database.is_shared and on_another_machine(service):
        raise ModelyardError(f"{name} sleeps on {service.server}.", "Ask for it there.")
    state = cluster_of(service).state(service)
    if state == "failing":
        raise ModelyardError(f"{name} failed to start as it woke.", "See `logs ID --engine`.")
    if state == "gone" or registry.powers.not_awake().get(name) == "stopping":
        with suppress(Taken), registry.leases.hold(service_lease(name)):
            return _start(registry, name)
    elif state != "starting":
        with suppress(Unreachable):  # a Service finds a ready pod a moment later
            ask_engine.get()(service, *service.smallest_request, _SECONDS_TO_ANSWER)
            registry.powers.end_waking(name, "awake")
            return None
    return f"{name} to wake"


def _start(registry: Registry, name: str) -> str:
    service = registry.holds.service(name)
    if service and not registry.holds.is_half_removed(name):
        finish_stopping(registry, service)
        if registry.powers.not_awake().get(name) == "waking":
            try:
                cluster_of(service).deploy(sized(registry, service))
            except NoRoom:
                registry.powers.end_waking(name, "asleep")
                return f"a free GPU for {name}"
    return f"{name} to wake"
