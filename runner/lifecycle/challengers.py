"""Says which submission a fleet's members are compared with, when their baseline is an alias."""

from collections.abc import Mapping
from dataclasses import replace

from runner.config.evaluation import Evaluated
from runner.config.fleet import Fleet
from runner.pipeline.baseline import find_baseline
from runner.planning.plan import Plan
from runner.registry.registry import Registry


def with_their_baselines(registry: Registry, fleet: Fleet, listed: Mapping[str, Plan]) -> dict[str, Plan]:
    """A member that is about to get traffic has to match what has it now, whatever it once beat.

    One that has had the alias's traffic before is spared that, unless a limit depends on the comparison.
    An alias that is new stands for the member that the fleet gives most of it.
    """
    existing, plans = registry.fleets.aliases(), dict(listed)
    wanted = {
        listed[name].fingerprint for weights in fleet.aliases.values() for name, weight in weights.items() if weight
    }
    for name, plan in listed.items():
        alias = plan.config.evaluation.baseline if isinstance(plan.config.evaluation, Evaluated) else None
        if alias is None:
            continue
        if alias in existing and plan.fingerprint in wanted:
            row = registry.submissions.newest(plan.fingerprint)
            if row is None or not (existing[alias].weights.get(row.id) or _may_go_back(registry, row.id, plan)):
                plans[name] = replace(plan, baseline_fingerprint=find_baseline(registry, alias).fingerprint)
        elif alias in fleet.aliases and alias not in existing:
            weights = fleet.aliases[alias]
            plans[name] = replace(plan, baseline_fingerprint=listed[max(weights, key=weights.__getitem__)].fingerprint)
    return plans


def _may_go_back(registry: Registry, submission_id: str, plan: Plan) -> bool:
    settings = plan.config.evaluation
    assert isinstance(settings, Evaluated)
    has_a_limit = settings.min_win_rate is not None or settings.max_loss_increase is not None
    return not has_a_limit and settings.baseline in registry.fleets.aliases_served(submission_id)
