"""What a fleet's run would do to the traffic of each alias."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from runner.config.fleet import Fleet
from runner.lifecycle.head_to_head import losses_of, votes_between, win_rate_between
from runner.planning.plan import Plan, has_lost
from runner.registry.registry import Registry
from runner.registry.stored import stored_gates
from runner.registry.tables import SubmissionRow
from runner.reports.traffic import percentages
from runner.results.traffic import AliasChange, Replacement, ShareChange

Aliases = Mapping[str, Mapping[str, float]]
"""Each alias's weights, by the names of variants."""


@dataclass(frozen=True)
class _Member:
    """Two variants that come to one submission are one member."""

    key: str
    """The submission's id, or its fingerprint if it has yet to be made."""
    name: str = field(compare=False)
    row: SubmissionRow | None = field(compare=False)


_Weights = dict[_Member, float]


def forecast_traffic(
    registry: Registry,
    fleet: Fleet,
    plans: Mapping[str, Plan],
    base: Mapping[str, Plan] | None,
    base_aliases: Aliases | None,
) -> list[AliasChange]:
    """With a `base` but no `base_aliases`, the base could not be read. Aliases that change come first."""
    live, variants = registry.fleets.aliases(), registry.fleets.members(fleet.name)
    source: Literal["registry", "base"] = "registry" if variants or base is None else "base"
    if source == "base":
        before = {alias: _planned(registry, weights, base or {}) for alias, weights in (base_aliases or {}).items()}
    else:
        before = {
            alias: _live(registry, row.weights, variants) for alias, row in live.items() if row.fleet == fleet.name
        }
    is_known = source == "registry" or base_aliases is not None
    changes = []
    for alias in sorted(before.keys() | fleet.aliases.keys()):
        wanted = _planned(registry, fleet.aliases.get(alias, {}), plans)
        warnings = [warning for member in wanted for warning in _obstacles(registry, member, plans[member.name])]
        warnings += [warning for member in wanted | before.get(alias, {}) if (warning := _poor_health(member))]
        after = {member: weight for member, weight in wanted.items() if not (member.row and has_lost(member.row))}
        if wanted and not after:
            after = before.get(alias, {})
            warnings.append("None of its members can be deployed, so it stays as it is.")
        if alias in fleet.aliases and alias in live and live[alias].fleet != fleet.name:
            warnings.append(f"It belongs to the fleet {live[alias].fleet}, so a run would fail to move it.")
        shares = _shares(before.get(alias, {}) if is_known else None, after)
        action: Literal["create", "change", "keep", "remove", "unknown"]
        if not is_known:
            action = "unknown"
        elif alias not in before or alias not in fleet.aliases:
            action = "remove" if alias in before else "create"
        else:
            action = "change" if any(map(_gain, shares.values())) else "keep"
        changes.append(
            AliasChange(
                name=alias,
                action=action,
                before_from=source,
                members=list(shares.values()),
                replacements=list(_replacements(registry, shares)),
                warnings=warnings,
            )
        )
    return sorted(changes, key=lambda change: change.action == "keep")


def _planned(registry: Registry, weights: Mapping[str, float], plans: Mapping[str, Plan]) -> _Weights:
    members: _Weights = {}
    for name in (name for name, weight in weights.items() if weight):
        row = registry.submissions.newest(plans[name].fingerprint)
        if row and row.status == "torndown" and not has_lost(row):  # a run makes its next version
            row = None
        member = _Member(row.id if row else plans[name].fingerprint, name, row)
        members[member] = members.get(member, 0) + weights[name]
    return members


def _live(registry: Registry, weights: Mapping[str, float], variants: Mapping[str, str]) -> _Weights:
    """A member that is not deployed gets nothing, whatever its weight."""
    rows = (registry.submissions.get(name) for name, weight in weights.items() if weight)
    return {
        _Member(row.id, variants.get(row.id, row.id), row): weights[row.id] for row in rows if row.status == "deployed"
    }


def _obstacles(registry: Registry, member: _Member, plan: Plan) -> list[str]:
    """Says what may keep a member from getting the share that the file gives it."""
    row = member.row
    if row is None:
        return []
    if has_lost(row):
        return [f"{member.name} is {row.status} ({row.retired_because}) and stays so, which leaves it no traffic."]
    # The stages are slow to import, and most plans are of something new.
    from runner.pipeline.assessment import assess
    from runner.pipeline.context import Subject

    if row.status in ("deployed", "inactive") and (gate := assess(Subject.of(row.id, plan, registry), row).failed_gate):
        return [
            f"{member.name} fails its {gate.name} gate under the limits in this file, "
            f"and the alias cannot move until it passes. {gate.reason}"
        ]
    failed = [gate.name for gate in stored_gates(row) if not gate.passed]
    return [f"{member.name} has failed its {name} gate. The alias moves only if it passes now." for name in failed]


def _poor_health(member: _Member) -> str | None:
    row = member.row
    if row is None or row.status != "deployed" or row.health == "ready":
        return None
    return (
        f"The engine of {row.id} is {row.health}. Whatever its share, the gateway passes over it "
        "while another member is ready."
    )


def _shares(before: _Weights | None, after: _Weights) -> dict[_Member, ShareChange]:
    old, new = (percentages({member.key: weight for member, weight in side.items()}) for side in (before or {}, after))
    names = {member: member.name for member in after}
    return {
        member: ShareChange(
            name=names.get(member, member.name),
            submission_id=member.row.id if member.row else None,
            before_percent=None if before is None else old.get(member.key, 0.0),
            after_percent=new.get(member.key, 0.0),
            is_replaced=member not in after and member.name in names.values(),
            earlier_name=member.name if names.get(member, member.name) != member.name else None,
        )
        for member in {**(before or {}), **after}
    }


def _gain(share: ShareChange) -> float:
    if share.before_percent is None or math.isclose(share.before_percent, share.after_percent):
        return 0
    return share.after_percent - share.before_percent


def _replacements(registry: Registry, shares: Mapping[_Member, ShareChange]) -> Iterator[Replacement]:
    """A member that gains traffic replaces the one that had its name, or else the one that loses the most."""
    losers = sorted(
        (member for member in shares if _gain(shares[member]) < 0), key=lambda member: _gain(shares[member])
    )
    for member, share in shares.items():
        if losers and _gain(share) > 0:
            replaced = next((loser for loser in losers if shares[loser].name == share.name), losers[0])
            rows = (member.row, replaced.row) if member.row and replaced.row else None
            yield Replacement(
                member=share,
                replaces=shares[replaced],
                votes=votes_between(registry, *rows) if rows else None,
                win_rate=win_rate_between(*rows) if rows else None,
                loss=losses_of(registry, *rows) if rows else None,
            )
