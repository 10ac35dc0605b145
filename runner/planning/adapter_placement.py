"""Which of its base's engines a shared adapter goes to."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from runner.planning.plan import Plan
from runner.registry.registry import Registry
from runner.registry.stored import stored_deployment


def spread_over_engines(plans: Mapping[str, Plan], registry: Registry) -> dict[str, Plan]:
    """An adapter stays where it is. A new one goes to the first engine that has it, or room for it.

    Runs that plan at the same moment may overfill an engine. Its agent then unloads the adapter that has been idle
    longest, and loads that again when it is asked for.
    """
    adapters: dict[str, set[str]] = {}

    def beside(plan: Plan) -> set[str]:
        name = plan.deployment(registry.id).model.name
        if name not in adapters:
            adapters[name] = registry.holds.adapters_on(name)
        return adapters[name]

    def place(plan: Plan) -> Plan:
        if plan.sharing is None:
            return plan
        uri, capacity = plan.deployment(registry.id).model.trained.uri, plan.sharing.slots.capacity
        engines = (_on_engine(plan, number) for number in count())
        placed = _where_it_was_tested(plan, registry) or next(
            engine for engine in engines if len(beside(engine) - {uri}) < capacity
        )
        beside(placed).add(uri)
        return placed

    return {name: place(plan) for name, plan in plans.items()}


def _where_it_was_tested(plan: Plan, registry: Registry) -> Plan | None:
    """On another engine its results would not count."""
    row = registry.submissions.newest(plan.fingerprint)
    counts = row is not None and (row.status == "deployed" or row.retired_because == "measured")
    earlier = stored_deployment(row) if row and counts else None
    return _on_engine(plan, earlier.model.slots.number) if earlier and earlier.model.slots else None


def _on_engine(plan: Plan, number: int) -> Plan:
    assert plan.sharing
    if plan.sharing.slots.number == number:
        return plan
    sharing = replace(plan.sharing, slots=plan.sharing.slots.model_copy(update={"number": number}))
    return replace(plan, sharing=sharing, _deployments={})
