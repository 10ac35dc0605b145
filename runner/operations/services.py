"""Sizes, wakes and removes services. Several processes may do so at once, and one carries on where another died."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from runner.clusters.cluster import NoRoom, Say, Unreachable
from runner.clusters.connect import cluster_of, on_another_machine
from runner.clusters.service import Service
from runner.errors import InputError, ModelyardError
from runner.operations.engine_access import ask_engine
from runner.operations.reporter import Reporter
from runner.registry.holds import service_row
from runner.registry.leases import Taken, service_lease
from runner.registry.registry import Registry
from runner.runtime.clock import monotonic
from runner.runtime.threads import pause

_SECONDS_TO_ANSWER = 120


def remove_unheld(registry: Registry, services: Iterable[str], say: Say) -> list[str]:
    """Returns the names of those that it removed. The others get the replicas that their users ask for."""
    removed = []
    for name in services:
        if registry.holds.is_held(name):
            resize(registry, name)
            continue
        with registry.leases.hold(service_lease(name), lambda holder: say(f"waiting for {holder}")):
            if spec := registry.holds.mark_if_unheld(name):
                service = Service.of(spec)
                cluster_of(service).remove(service)
                registry.holds.forget(name)
                say(f"removed {name}")
                removed.append(name)
    return removed


def try_to_remove_unheld(registry: Registry, services: Iterable[str], reporter: Reporter) -> None:
    """What cannot be removed now stays in the registry, for `teardown` or the manager."""
    try:
        remove_unheld(registry, services, reporter.log)
    except ModelyardError as error:
        reporter.log(f"could not free a service, which `teardown` will: {error.cause}", important=True)


def reject_duplicate_service(registry: Registry, service: Service, say: Say) -> None:
    """The registry has one place for each service, so starting it on a second cluster would orphan the first."""
    known = registry.holds.service(service.name)
    if not service.cluster.runs_pods or known is None or known.server == service.server:
        return
    if cluster_of(service).state(service) != "gone":  # one cluster, by two addresses
        return
    try:
        running = cluster_of(known).state(known) != "gone"
    except ModelyardError as error:
        running = False
        say(f"{service.name} was on {known.server}. If it still is, remove it there: {error.cause}")
    if running:
        raise InputError(
            f"{service.name} runs on {known.server}, and this context reaches {service.server}.",
            "Switch back, or give the second cluster a cluster.name of its own.",
        )


def sized(registry: Registry, service: Service, asking: str | None = None) -> Service:
    """A shared service has as many replicas as the most demanding of its users asks for."""
    others = registry.holds.replicas_wanted(service.name, besides=asking)
    return service.model_copy(update={"replicas": max(others, service.replicas if asking else 1)})


def resize(registry: Registry, name: str) -> bool:
    """Gives a service the replicas that its users ask for, as after a failed trial. Returns whether it had to."""
    if not registry.holds.has_the_wrong_size(name):
        return False
    with suppress(Taken), registry.leases.hold(service_lease(name)):
        service = registry.holds.service(name)  # it may have been removed before the lease was taken
        if service and not registry.holds.is_half_removed(name):
            wanted = sized(registry, service)
            if wanted.replicas != service.replicas:
                if not registry.powers.is_resting(name):
                    cluster_of(wanted).deploy(wanted)
                registry.holds.respecify(service_row(wanted))
                return True
    return False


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
