"""Replaces a live service when no GPU is spare for its successor: the old one stops first, for all its users."""

from contextlib import ExitStack, suppress

from runner.clusters.cluster import NoRoom
from runner.clusters.connect import cluster_of
from runner.clusters.service import Service
from runner.errors import ModelyardError
from runner.operations.services import sized
from runner.registry.holds import Use
from runner.registry.leases import service_lease
from runner.registry.stored import live_deployment
from runner.runtime.clock import monotonic
from runner.runtime.threads import pause
from runner.stages.context import Context

_SECONDS_FOR_THE_SCHEDULER = 60


def predecessor(context: Context, service: Service) -> Service | None:
    """Returns the live service that this one is to replace."""
    live = live_deployment(context.registry.submissions.get(context.submission_id))
    earlier = live.services if live else []
    return next((old for old in earlier if old.role == service.role and old.name != service.name), None)


def replace_in_place(context: Context, old: Service, new: Service) -> dict[str, float]:
    """The run ends by moving the old service's other users over, or by bringing it back."""
    registry = context.registry
    with ExitStack() as lease:
        lease.enter_context(registry.leases.hold(service_lease(old.name), context.reporter.waiting_for(old.name)))
        if predecessor(context, new):  # another of its users may have moved them all while this run waited
            for use in registry.holds.uses(old.name):
                _check_it_can_follow(context, use, old, new)
            context.reporter.log(f"no GPU is spare: stopping {old.name} to make room", important=True)
            context.held.push(lease.pop_all())
            context.displaced.append((old, new))
            cluster_of(old).remove(old)
    deadline = monotonic() + _SECONDS_FOR_THE_SCHEDULER
    while monotonic() < deadline:
        with suppress(NoRoom):
            return context.cluster.wait_until_ready(new, context.reporter.log)
        pause(1)
    return context.cluster.wait_until_ready(new, context.reporter.log)


def restore_displaced(context: Context) -> None:
    """Undoes the replacements of a trial that has failed."""
    registry = context.registry
    for old, new in context.displaced:
        if predecessor(context, new):  # or the trial was accepted just before it was interrupted
            if all(use.settled is None for use in registry.holds.uses(new.name)):
                context.cluster.remove(new)
            if not registry.powers.is_resting(old.name):
                cluster_of(old).deploy(sized(registry, old))
                context.reporter.log(f"started {old.name} again", important=True)


def _check_it_can_follow(context: Context, use: Use, old: Service, new: Service) -> None:
    if use.submission_id == context.submission_id:
        return
    other = context.registry.submissions.get(use.submission_id)
    if other.fingerprint in context.companions and use.settled:
        return
    if use.settled is None:
        loss = "its run is testing it there"
    elif new.max_model_len < use.settled.max_model_len:
        loss = f"it needs a context of {use.settled.max_model_len} tokens, not {new.max_model_len}"
    elif new.replicas < use.settled.replicas:
        loss = f"it needs {use.settled.replicas} replicas, not {new.replicas}"
    elif new.artifact.uri != use.settled.artifact.uri:
        loss = f"it needs the artifact {use.settled.artifact.uri}"
    elif (new.slots is None) != (old.slots is None):
        loss = "only one of the two takes adapters"
    elif new.slots and old.slots and new.slots.rank < old.slots.rank:
        loss = f"its adapter may need a rank of {old.slots.rank}, not {new.slots.rank}"
    elif new.trust_remote_code != use.settled.trust_remote_code:
        loss = "it has another model.trust_remote_code"
    elif new.role == "model" and context.config.serving.dedicated:
        loss = "it cannot follow to a dedicated service"
    else:
        return
    raise ModelyardError(
        f"No GPU is spare for {new.name}, and {old.name} cannot make room: {other.id} uses it, and {loss}.",
        f"Free a GPU, or change {other.id} in the same fleet or sweep, or tear it down.",
    )
