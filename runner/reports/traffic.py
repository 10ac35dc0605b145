"""Where each alias sends its traffic: the shares that the fleet file set, and those that the members really get."""

import math
from collections.abc import Mapping

from runner.registry.registry import Registry
from runner.results.traffic import Alias, AliasMember
from runner.serving.routing import States, percentages, routed_members


def read_aliases(registry: Registry) -> list[Alias]:
    """Returns every alias, in the order of their names."""
    rows = registry.fleets.aliases().values()
    states = registry.submissions.states({name for row in rows for name in row.weights})
    variants = {fleet: registry.fleets.members(fleet) for fleet in {row.fleet for row in rows}}
    return [alias_of(row.name, row.fleet, row.weights, states, variants[row.fleet]) for row in rows]


def alias_of(name: str, fleet: str, weights: Mapping[str, float], states: States, variants: Mapping[str, str]) -> Alias:
    routed = routed_members(weights, states)
    as_set, actual = percentages(weights), percentages(routed)
    members = [
        AliasMember(
            submission_id=member,
            name=variants.get(member),
            status=states[member][0],
            health=states[member][1] if states[member][0] == "deployed" else None,
            set_percent=as_set[member],
            actual_percent=actual.get(member, 0.0),
        )
        for member in sorted(weights, key=lambda member: -weights[member])
    ]
    return Alias(name=name, fleet=fleet, is_served=bool(routed), members=members)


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
    if member.status == "deployed":
        return f"its engine is {member.health}"
    return "it is torn down" if member.status == "torndown" else f"it is {member.status}"
