"""Variants that come to the same submission."""

import json
from collections.abc import Mapping

from runner.config.differences import differences
from runner.errors import InputError
from runner.planning.plan import Plan

_IN_THE_FINGERPRINT = {"model", "quantization", "generation", "formatter", "reward"}
LABELS = {"developer_uid", "display_name", "ranking_group", "pinned", "ttl"}
"""These change nothing of how a submission is served or tested."""
_NOT_ABOUT_ONE_SUBMISSION = {"batch", "race", "search", "webhook", "gateway", "replies", "arena", "manager"}
_MAY_DIFFER = _IN_THE_FINGERPRINT | LABELS | _NOT_ABOUT_ONE_SUBMISSION
_MOST_KEYS_NAMED = 3


def distinct(plans: Mapping[str, Plan]) -> dict[str, Plan]:
    """Keeps the first of the plans that share a fingerprint.

    It refuses two that would be served or tested differently, since the second would pass a gate that it never met.
    """
    first_names: dict[str, str] = {}
    for name, plan in plans.items():
        first = first_names.setdefault(plan.fingerprint, name)
        if first != name and _are_surely_twins(plans[first], plan):
            _require_the_same_treatment({first: plans[first], name: plan})
    return {name: plans[name] for name in first_names.values()}


def distinct_on_each_gpu(plans: Mapping[str, Plan]) -> dict[str, Plan]:
    """Also keeps twins that are on other GPUs, which a plan can compare although a run can take only one."""
    by_gpus: dict[str, dict[str, Plan]] = {}
    for name, plan in plans.items():
        by_gpus.setdefault(plan.config.cluster.model_dump_json(include={"gpu", "reward"}), {})[name] = plan
    kept = {name for alike in by_gpus.values() for name in distinct(alike)}
    return {name: plan for name, plan in plans.items() if name in kept}


def _are_surely_twins(first: Plan, second: Plan) -> bool:
    """The fingerprint of a model that was not read is a guess, which does not tell an adapter's bases apart."""
    if not first.unchecked and not second.unchecked:
        return True
    return all(getattr(first.config, name) == getattr(second.config, name) for name in _IN_THE_FINGERPRINT)


def _require_the_same_treatment(twins: Mapping[str, Plan]) -> None:
    differing = differences([plan.config.model_dump(mode="json", exclude=_MAY_DIFFER) for plan in twins.values()])
    if not differing:
        return
    named = [f"{key} ({' and '.join(map(json.dumps, values))})" for key, values in differing.items()]
    first, second = twins
    raise InputError(
        f"The variants '{first}' and '{second}' are the same submission, but differ in "
        f"{', '.join(named[:_MOST_KEYS_NAMED])}{', and more' if len(named) > _MOST_KEYS_NAMED else ''}.",
        "A submission has one set of gates and services. Give both the same value, or run them one after the other.",
    )
