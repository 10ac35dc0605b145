"""Removes the services that nobody holds any more, and sizes those that somebody does."""

from collections.abc import Iterable
from contextlib import suppress

from runner.clusters.cluster import Say
from runner.clusters.connect import cluster_of
from runner.clusters.service import Service
from runner.errors import InputError, ModelyardError
from runner.operations.reporter import Reporter
from runner.registry.holds import service_row
from runner.registry.leases import Taken, service_lease
from runner.registry.registry import Registry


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
