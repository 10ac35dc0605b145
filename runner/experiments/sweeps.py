"""What a sweep, a race and a search's edges want of their variants."""

from collections.abc import Mapping
from dataclasses import replace

from runner.config.selection import Selection
from runner.converge.wanted import Intent, of_a_fleet, of_submissions
from runner.errors import InputError
from runner.planning import keys
from runner.planning.duplicate_variants import LABELS, distinct
from runner.planning.plan import Plan
from runner.registry.fleets import SWEEP
from runner.registry.registry import Registry
from runner.registry.stored import stored_config

_NO_ROOM_FOR_A_RACE = InputError(
    "A race needs all of its entrants live at once, and the GPU budget has no room for that.",
    "Raise batch.max_gpus or cluster.max_gpus, or let fewer enter with race.entrants.",
)
_NO_ROOM_FOR_A_SEARCH = InputError(
    "The search's variants need several engines, and the GPU budget has no room for them all.",
    "Raise batch.max_gpus or cluster.max_gpus, or search one model in one format at a time.",
)


def intent_of(selection: Selection, listed: Mapping[str, Plan], prune: bool, registry: Registry) -> Intent:
    """A run and its plan both begin here."""
    if selection.fleet:
        return of_a_fleet(selection.fleet, listed, prune, registry)
    if selection.kind == "one":
        return of_submissions(listed, registry)
    plans = {name: _sparing_what_is_live(plan, registry) for name, plan in distinct(listed).items()}
    name = SWEEP + keys.key("sweep/1", sorted(plan.fingerprint for plan in plans.values()))[:16]
    intent = of_submissions(plans, registry).with_wishes(kind="sweep", name=name)
    race = next(iter(plans.values())).config.race
    if selection.search:
        return intent.with_wishes(no_room=_NO_ROOM_FOR_A_SEARCH)
    if not race.enabled:
        return intent
    if len(plans) < 2:
        raise InputError("The variants are all one submission, so there is no race.", "Sweep a key that changes it.")
    intent = intent.with_wishes(kind="race")
    return intent if race.entrants else with_entrants(intent, frozenset(plans))


def with_entrants(intent: Intent, names: frozenset[str]) -> Intent:
    return intent.with_wishes(live=names, no_room=_NO_ROOM_FOR_A_RACE)


def _sparing_what_is_live(plan: Plan, registry: Registry) -> Plan:
    """A sweep's `ttl` or owner must not reach a fleet's member. A race retires variants, and so takes away no pin."""
    row = registry.submissions.newest(plan.fingerprint)
    if row is None or row.status != "deployed":
        return plan
    stored = stored_config(row)
    kept = stored.model_dump(include=LABELS) if registry.fleets.listing(row.id) else {}
    kept |= {"pinned": True} if plan.config.race.enabled and stored.pinned else {}
    return replace(plan, config=plan.config.model_copy(update=kept)) if kept else plan
