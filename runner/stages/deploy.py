"""VLLMDeployer: starts the services, and waits until each has answered a real request.

It takes over an engine that nobody needs if it can. If no GPU is spare, the service that it replaces stops first.
"""

from contextlib import ExitStack, suppress
from typing import Literal

from runner.agent.key_check import KEY_CHECK_ROUTE
from runner.clusters.cluster import NoRoom, StartFailed, Unreachable
from runner.clusters.connect import cluster_of, endpoint_of, way_to_engines
from runner.clusters.service import Deployment, Service
from runner.errors import ModelyardError
from runner.operations.engine_access import answers, ask_engine, ask_for_its_weights
from runner.operations.jobs import exclusive_load_lease, services_that_jobs_need
from runner.operations.reporter import keep_log
from runner.operations.services import (
    finish_stopping,
    reject_duplicate_service,
    remove_unheld,
    sized,
    try_to_remove_unheld,
)
from runner.registry.holds import Use, service_row
from runner.registry.leases import service_lease
from runner.registry.stored import live_deployment
from runner.results.stages import ServiceResult
from runner.runtime.clock import monotonic
from runner.runtime.fencing import confirm_leases, stop_if_lease_lost
from runner.runtime.threads import pause
from runner.stages.stage import Context, Done, ResultStage, Subject

_SECONDS_TO_BE_ROUTED = 60
_SECONDS_FOR_THE_SCHEDULER = 60
_SECONDS_TO_ANSWER = 60
_SECONDS_FOR_A_SWAP = 900


class Deploy(ResultStage[ServiceResult]):
    name = "VLLMDeployer"
    result_type = ServiceResult
    makes_something = True

    def key(self, subject: Subject) -> str:
        return " ".join(f"{service.name}*{service.replicas}" for service in subject.deployment.services)

    def run(self, context: Context) -> Done:
        deployment = context.located()
        for service in deployment.services:
            reject_duplicate_service(context.registry, service, context.reporter.log)
        _let_go_of_leftovers(context, deployment)
        _reserve(context, deployment)
        deployment = context.located()  # an engine that can be taken over has its name only now
        context.registry.submissions.update(context.submission_id, trial=deployment)
        if shortage := context.cluster.shortage(deployment.services):
            context.reporter.log(shortage, important=True)
        reused = [_start(context, service) for service in deployment.services]  # they load side by side
        timings = [_wait_and_keep_a_failures_log(context, service) for service in deployment.services]
        model, began = deployment.model, monotonic()
        weights = bring_to_its_weights(context, model) if model.shape else "kept"
        if weights == "swapped":
            timings[0] = {"swap": monotonic() - began}
        elif weights == "restarted":
            reused[0], timings[0] = False, _wait_and_keep_a_failures_log(context, model)
        try:
            _probe_each(context, deployment)
        except ModelyardError:
            if not (model.adapter and _restart_if_hung(context, model)):
                raise
            reused[0], timings[0] = False, _wait_and_keep_a_failures_log(context, model)
            _probe_each(context, deployment)
        context.reporter.log(f"{model.name} answers")
        url = endpoint_of(model).url
        result = ServiceResult(name=model.name, url=url, reused=reused[0], gpus=model.total_gpus, seconds=timings[0])
        how = "swapped into" if weights == "swapped" else "reused" if result.reused else "started"
        return Done(f"{how} {url}", result)


def _let_go_of_leftovers(context: Context, deployment: Deployment) -> None:
    """A service that an earlier run left behind could otherwise hold the GPUs that this one is waiting for."""
    registry = context.registry
    live = live_deployment(registry.submissions.get(context.submission_id))
    released = registry.holds.release(context.submission_id, keep=[*deployment.names, *(live.names if live else ())])
    try_to_remove_unheld(registry, released, context.reporter)


def _reserve(context: Context, deployment: Deployment) -> None:
    """Waits for room under the site's cap."""
    registry, cap, announced = context.registry, deployment.model.cluster.max_gpus, None
    rows = [service_row(service) for service in deployment.services]
    replacing = [old.name for service in deployment.services if (old := predecessor(context, service))]
    while True:
        take_over_a_spare_engine(context, deployment.model)
        shortage = registry.holds.reserve(context.submission_id, rows, cap, replacing)
        if not shortage:
            return
        if shortage != announced:
            context.reporter.log(f"waiting for GPUs: {shortage} of the site's {cap} are in use", important=True)
            announced = shortage
        if not remove_unheld(registry, registry.holds.services(), context.reporter.log):
            pause(1)


def _start(context: Context, service: Service) -> bool:
    """Returns whether the service was there already."""
    cluster, registry, reporter = context.cluster, context.registry, context.reporter
    with registry.leases.hold(service_lease(service.name), reporter.waiting_for(f"a change to {service.name}")):
        service = sized(registry, service, context.submission_id)
        finish_stopping(registry, service)
        # Whoever began to remove it may only be stopped. A service that is made anew is out of their reach.
        if registry.holds.is_half_removed(service.name) or cluster.state(service) == "failing":
            cluster.remove(service)
        registry.holds.take(context.submission_id, service_row(service))
        reused = cluster.state(service) != "gone"
        # The check costs a request of its own, so a further adapter makes it only if its probe gets no answer.
        if reused and not (service.adapter and cluster.state(service) == "ready") and cluster.is_hung(service):
            _restart(context, service)
            return False
        reporter.log(f"{'reusing' if reused else 'starting'} {service.name}")
        with suppress(NoRoom):  # waiting for it meets this again, and may make room
            cluster.deploy(service)
    return reused


def _restart_if_hung(context: Context, service: Service) -> bool:
    registry, waiting = context.registry, context.reporter.waiting_for(f"a change to {service.name}")
    with registry.leases.hold(service_lease(service.name), waiting):
        if is_hung := context.cluster.is_hung(service):
            _restart(context, sized(registry, service, context.submission_id))
    return is_hung


def _restart(context: Context, service: Service) -> None:
    context.reporter.log(f"{service.name} hangs: starting it again", important=True)
    with suppress(NoRoom):
        context.cluster.restart(service)


def _wait_and_keep_a_failures_log(context: Context, service: Service) -> dict[str, float]:
    try:
        return _wait_until_ready(context, service)
    except StartFailed as failure:
        keep_log(context.reporter, "guard" if service.is_a_guard else service.task, failure.log)
        hint = f" `logs {context.submission_id}` has its log." if failure.log else ""
        raise ModelyardError(failure.cause, failure.fix + hint) from None


def _wait_until_ready(context: Context, service: Service) -> dict[str, float]:
    reporter = context.reporter
    reporter.log(f"waiting for {service.name}")
    try:
        timings = context.cluster.wait_until_ready(service, reporter.log)
    except NoRoom:
        old = predecessor(context, service)
        if old is None:
            raise
        timings = replace_in_place(context, old, service)
    steps = ", ".join(f"{step.replace('_', ' ')} {seconds:.0f} s" for step, seconds in timings.items())
    reporter.log(f"{service.name} is up: {steps}".removesuffix(": "))
    return timings


def _probe_each(context: Context, deployment: Deployment) -> None:
    with exclusive_load_lease(context.registry, deployment, context.reporter):
        for service in deployment.services:
            _probe(context, service)
            if not service.remote:
                _require_the_key_check(service)
            context.registry.powers.end_waking(service.name, "awake")


def _require_the_key_check(service: Service) -> None:
    try:
        ask_engine.get()(service, KEY_CHECK_ROUTE, {}, 60)
    except Unreachable:
        raise
    except ModelyardError as error:
        raise ModelyardError(
            f"{service.name} does not ask for Modelyard's key, so anyone could use it. {error.cause}",
            "Its server has to run vLLM's --middleware. Check cluster.engine, and any templates of your own.",
        ) from None


def _probe(context: Context, service: Service) -> None:
    deadline = monotonic() + (0 if service.remote else _SECONDS_TO_BE_ROUTED)
    while True:
        try:
            if answers(service, max(60, service.cluster.request_timeout)):
                return
            raise ModelyardError(f"{service.name} answered with no result.", "See `logs ID --engine`.")
        except Unreachable as error:  # a Service finds a ready pod a moment later
            if monotonic() > deadline:
                raise Unreachable(error.cause, way_to_engines(service.cluster) or error.fix) from None
        pause(0.5)
        context.cluster.wait_until_ready(service, context.reporter.log)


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
