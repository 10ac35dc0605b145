"""Where each alias sends its traffic: the shares that the fleet file set, and those that the members really get."""

import math
from collections.abc import Collection, Mapping

from runner.registry.registry import Registry
from runner.reports.rollouts import read_rollout
from runner.results.rollout import RolloutStatus
from runner.results.routing import Routing, percentages
from runner.results.traffic import Alias, AliasMember
from runner.serving.routing import States, route_of


def read_aliases(registry: Registry, names: Collection[str] | None = None, rollouts: bool = True) -> list[Alias]:
    """Returns these aliases or all, in the order of their names. To describe their `rollouts` it reads the log."""
    aliases = [alias for name, alias in registry.fleets.aliases().items() if names is None or name in names]
    states = registry.submissions.states({name for alias in aliases for name in alias.shares})
    variants = {fleet: registry.fleets.members(fleet) for fleet in {alias.fleet for alias in aliases}}

    def described(alias: Routing) -> Alias:
        rollout = read_rollout(registry, alias, states, variants[alias.fleet]) if rollouts else None
        return alias_of(alias, states, variants[alias.fleet], rollout)

    return list(map(described, aliases))


def alias_of(
    alias: Routing, states: States, variants: Mapping[str, str], rollout: RolloutStatus | None = None
) -> Alias:
    as_set, actual = percentages(alias.shares), percentages(route_of(alias, states).members)
    members = [
        AliasMember(
            submission_id=member,
            name=variants.get(member),
            status=states[member][0],
            health=states[member][1] if states[member][0] == "deployed" else None,
            set_percent=as_set[member],
            actual_percent=actual.get(member, 0.0),
            taken_out=alias.taken_out.get(member),
        )
        for member in sorted(as_set, key=lambda member: -as_set[member])
    ]
    return Alias(name=alias.name, fleet=alias.fleet, is_served=bool(actual), members=members, rollout=rollout)


def shares_text(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {percent_text(percent)}" for name, percent in percentages(weights).items())


def percent_text(percent: float) -> str:
    """Only a share of nothing reads as 0%, and only the whole as 100%."""
    if 0 < percent < 0.01:
        return "under 0.01%"
    if 99.99 < percent < 100:
        return "over 99.99%"
    decimals = 2 if percent < 1 or percent > 99 else 1
    return f"{round(percent, decimals):g}%"


def unready_receivers(alias: Alias) -> list[AliasMember]:
    """Returns the members that get traffic although they are not ready, which happens only when no member is."""
    return [member for member in alias.members if member.actual_percent and member.health != "ready"]


def why_it_differs(member: AliasMember) -> str | None:
    """Says why a member does not get the share that was set, or returns None if it does get it."""
    if math.isclose(member.actual_percent, member.set_percent):
        return None
    if member.actual_percent:
        return "it takes over from members that cannot answer"
    if member.health == "ready" and (ejection := member.taken_out):
        return f"it is taken out until {ejection.until.astimezone():%H:%M:%S %Z}, due to {ejection.reason}"
    if member.status == "deployed":
        return f"its engine is {member.health}"
    return "it is torn down" if member.status == "torndown" else f"it is {member.status}"
