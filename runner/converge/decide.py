"""The one decision: which changes bring what has been observed to what is wanted. It reads and changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

from runner.config.differences import differences
from runner.config.site import Policy
from runner.converge.rules.batches import SetAside, as_a_fleet, in_waves, interleaved, lack_of_room
from runner.converge.rules.steering import steer
from runner.converge.rules.traffic import (
    ClaimFleet,
    KeepAlias,
    MoveAlias,
    Visits,
    after_the_members,
    as_moved,
    baseline_of,
    decide_alias,
    returning,
)
from runner.converge.rules.upkeep import upkeep
from runner.converge.rules.variants import Try, decide_variant, is_measured
from runner.converge.state import Change, Observed, Step, Wanted
from runner.errors import InputError
from runner.results.routing import why_it_gets_no_share


@dataclass(frozen=True, kw_only=True)
class RecordPolicy(Change):
    """The manager goes by this from now on, for the submissions of that cluster."""

    policy: Policy = field(compare=False)


class ChangePolicy(RecordPolicy):
    kind: ClassVar[str] = "set_policy"


def decide(wanted: Wanted, observed: Observed) -> Iterator[Step]:
    """Yields the steps in order. A plan prints them all. A run applies the first, observes, and asks again.

    A step that rests on a measurement which has yet to be made says so, and supposes that every gate passes.
    What cannot be run raises before the first step.
    """
    for step in {"site": upkeep, "traffic": _steering}.get(wanted.kind, _steps)(wanted, observed):
        if changes := [change for change in step if change not in observed.done]:
            yield changes


def _steering(wanted: Wanted, observed: Observed) -> Iterator[Step]:
    yield list(filter(None, map(steer, observed.traffic)))


def _steps(wanted: Wanted, observed: Observed) -> Iterator[Step]:
    visits = _visits(wanted, observed)
    if error := _refusal(wanted, observed) or lack_of_room(wanted, observed, visits):
        raise error

    # What can take traffic as it is comes before all other work. That is all there is to a rollback.
    if reinstated := returning(wanted, observed):
        yield reinstated
        observed = _as_deployed(observed, {change.subject for change in reinstated})
        visits = _visits(wanted, observed)
    if not any(seen.outcome for seen in observed.variants.values()):
        verdicts = [decide_alias(wanted, observed, visits, alias) for alias in wanted.aliases]
        moves = [replace(one, at_once=True) for one in verdicts if isinstance(one, MoveAlias) and not one.depends_on]
        is_kept = any(isinstance(one, KeepAlias) and not one.depends_on for one in verdicts)
        yield [ClaimFleet(wanted.name, at_once=True)] if is_kept else []
        if moves:
            yield moves
            observed = as_moved(wanted, observed, visits, [*moves])
            visits = _visits(wanted, observed)

    yield list(_policies(wanted, observed))
    yield [SetAside(name, reason) for name, reason in wanted.unwanted.items()]
    if wanted.kind == "fleet":
        yield from as_a_fleet(wanted, observed, visits)
        yield from after_the_members(wanted, observed, visits)
    elif wanted.kind == "one":
        yield [visits[name] for name in interleaved(wanted, visits)]
    else:
        yield from in_waves(wanted, observed, visits)


def _refusal(wanted: Wanted, observed: Observed) -> InputError | None:
    """A sweep may name as its baseline a submission that it is about to make."""
    coming = {variant.stem for variant in wanted.variants.values()} if len(wanted.variants) > 1 else set()
    for name, error in observed.unknown_ids.items():
        if name not in wanted.aliases and name.rpartition("_v")[0] not in coming:
            return error
    for alias, state in observed.aliases.items():
        is_removed = state.fleet == wanted.name and alias not in wanted.aliases
        if is_removed and any(variant.baseline == alias for variant in wanted.variants.values()):
            cause = f"evaluation.baseline is {alias!r}, an alias that this file no longer has."
            return InputError(cause, "Name another baseline, or keep the alias.")
    for alias in wanted.aliases.keys() & observed.aliases.keys():
        if (owner := observed.aliases[alias].fleet) != wanted.name:
            return InputError(f"The alias {alias} belongs to the fleet {owner}.", "Rename one of them.")
        for name in wanted.aliases[alias]:
            if rollout := observed.aliases[alias].rollbacks.get(wanted.variants[name].fingerprint):
                return why_it_gets_no_share(name, alias, rollout)
    for name, seen in observed.variants.items():
        if wanted.submission_id and seen.submission and not seen.outcome:
            fix = f"`resubmit {seen.submission.id}` makes its next version."
            if seen.status == "torndown":
                return InputError(f"{seen.submission.id} is torn down.", fix)
            if seen.submission.fingerprint != wanted.variants[name].fingerprint:
                return InputError(f"{seen.submission.id} has a model or a reward model whose files changed.", fix)
    return None


def _visits(wanted: Wanted, observed: Observed) -> Visits:
    def with_these_live(live: frozenset[str]) -> Visits:
        visits = {}
        for name, seen in observed.variants.items():
            baseline, revives = baseline_of(wanted, observed, name), name in live and is_measured(seen)
            visit = decide_variant(wanted, wanted.variants[name], seen, baseline, revives)
            if visit and visit not in observed.done:
                visits[name] = visit
        return visits

    visits = with_these_live(wanted.live)
    has_revived = any(isinstance(change, Try) and change.revives for change in observed.done)
    if wanted.kind != "sweep" or has_revived or any(isinstance(visit, Try) for visit in visits.values()):
        return visits
    return with_these_live(best) if (best := _to_end_deployed(observed)) else visits


def _to_end_deployed(observed: Observed) -> frozenset[str]:
    """A sweep ends with its best deployed. With no best, it leaves no less live than it found."""
    if observed.best is not None:
        return frozenset({observed.best})
    if any(seen.status == "deployed" for seen in observed.variants.values()):
        return frozenset()
    return frozenset(name for name, seen in observed.variants.items() if seen.services_before)


def _as_deployed(observed: Observed, names: set[str]) -> Observed:
    variants = dict(observed.variants)
    for name, seen in observed.variants.items():
        if name in names and seen.submission:
            deployed = replace(seen.submission, status="deployed", retired_because=None, health="ready")
            variants[name] = replace(seen, submission=deployed, has_other_settings=False)
    return replace(observed, variants=variants)


def _policies(wanted: Wanted, observed: Observed) -> Iterator[Change]:
    for cluster, policy in wanted.policies.items():
        if (recorded := observed.policies.get(cluster)) is None:
            yield RecordPolicy(cluster, policy=policy)
            continue
        policy = recorded.overruled_by(policy, wanted.chosen_keys.get(cluster, ()))
        if changed := differences([recorded.settings, policy.settings]):
            reason = ", ".join(f"{key} was {old}, and is {new}" for key, (old, new) in changed.items())
            yield ChangePolicy(cluster, reason, policy=policy)
