"""Turns plans into what is wanted. A submission, a sweep and a fleet differ only in what they say here."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runner.config.fleet import Fleet
from runner.config.site import Policy
from runner.config.testing import Evaluated
from runner.converge.state import Variant, Wanted
from runner.errors import InputError
from runner.planning import keys
from runner.planning.duplicate_variants import distinct
from runner.planning.plan import Plan
from runner.registry.fleets import Version
from runner.registry.ids import slug
from runner.registry.registry import Registry


@dataclass(frozen=True)
class Intent:
    """What is wanted, with all that it takes to bring that about."""

    wanted: Wanted
    plans: Mapping[str, Plan]
    """Those of its variants, by name."""
    fleet: Fleet | None = None
    version: Version | None = None
    first_names: Mapping[str, str] = field(default_factory=dict)
    """Each name in a fleet's file, with the name of the first member that is the same submission."""

    def with_wishes(self, **wishes: Any) -> "Intent":
        return replace(self, wanted=replace(self.wanted, **wishes))


def of_submissions(plans: Mapping[str, Plan], registry: Registry) -> Intent:
    """Each is to be deployed as it is described."""
    configs = [plan.config for plan in plans.values()]
    policies, chosen = dict[str, Policy](), defaultdict[str, frozenset[str]](frozenset)
    for plan in reversed(list(plans.values())):
        cluster, own = plan.config.cluster.name, plan.config.policy
        policies[cluster] = policies.get(cluster, own).overruled_by(own, plan.chosen_keys)
        chosen[cluster] |= plan.chosen_keys
    wanted = Wanted(
        "one",
        {name: _variant(name, plan, registry.id) for name, plan in plans.items()},
        budget=_least(config.batch.max_gpus for config in configs),
        cap=_least(config.cluster.max_gpus for config in configs),
        max_rolling=min((config.batch.max_rolling for config in configs), default=1),
        policies=policies,
        chosen_keys=chosen,
    )
    return Intent(wanted, plans)


def of_a_fleet(fleet: Fleet, listed: Mapping[str, Plan], prune: bool, registry: Registry) -> Intent:
    plans = distinct(listed)
    by_fingerprint = {plan.fingerprint: name for name, plan in plans.items()}
    first_names = {name: by_fingerprint[plan.fingerprint] for name, plan in listed.items()}
    aliases: dict[str, dict[str, float]] = {}
    for alias, weights in fleet.aliases.items():
        shares = aliases[alias] = {}
        for name in filter(weights.get, weights):
            shares[first_names[name]] = shares.get(first_names[name], 0) + weights[name]
    rollouts = {alias: one.model_copy(update={"to": first_names[one.to]}) for alias, one in fleet.rollouts.items()}
    for alias, rollout in rollouts.items():
        if rollout.to in aliases[alias]:
            raise InputError(
                f"{fleet.rollout_lines[alias]}: this is the same submission as a member that {alias} has already.",
                "Give it other weights or settings, or remove the rollout.",
            )
    intent, references = of_submissions(plans, registry), _references(plans)
    variants = {name: replace(one, references=references[name]) for name, one in intent.wanted.variants.items()}
    described = {name: [plan.fingerprint, plan.config.model_dump(mode="json")] for name, plan in listed.items()}
    wishes = {alias: rollout.model_dump(mode="json") for alias, rollout in rollouts.items()}
    version = Version(fleet.read, keys.key("fleet/1", described, fleet.aliases, wishes))
    intent = intent.with_wishes(
        kind="fleet", name=fleet.name, variants=variants, aliases=aliases, rollouts=rollouts, prune=prune
    )
    return replace(intent, fleet=fleet, version=version, first_names=first_names)


def entry_digest(fleet: Fleet, name: str) -> str:
    return keys.key("entry/1", sorted(fleet.own_overrides[name]))


def _variant(name: str, plan: Plan, registry_id: str) -> Variant:
    deployment, evaluation = plan.deployment(registry_id), plan.config.evaluation
    return Variant(
        name,
        plan.fingerprint,
        {service.name: service.footprint for service in deployment.services},
        tuple(plan.artifact_uris),
        slug(plan.config.model.id_stem),
        evaluation.baseline if isinstance(evaluation, Evaluated) else None,
        shape=deployment.model.shape,
        user=evaluation.dialogue.user_submission if isinstance(evaluation, Evaluated) else None,
    )


def _references(plans: Mapping[str, Plan]) -> dict[str, frozenset[str]]:
    of_repo, unquantized = defaultdict[str, set[str]](set), defaultdict[object, set[str]](set)
    for name, plan in plans.items():
        of_repo[plan.config.model.repo].add(name)
        if plan.config.quantization.mode == "none":
            unquantized[plan.model.origin.digest].add(name)
    references = {}
    for name, plan in plans.items():
        originals, base = unquantized[plan.model.origin.digest], plan.model.spec.base
        bases = of_repo[base.repo] - {name} if base else set()
        references[name] = frozenset(bases if name in originals else bases | originals)
    return references


def _least(limits: Iterable[int | None]) -> float:
    return min(filter(None, limits), default=math.inf)
