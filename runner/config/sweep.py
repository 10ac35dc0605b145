"""Expands Hydra's sweep grammar into the overrides of each variant."""

import math
from collections.abc import Sequence
from itertools import product

from hydra.core.override_parser.types import Glob, RangeSweep

from runner.config.folders import GROUPS, Folders
from runner.config.overrides import parse_override
from runner.errors import InputError

MAX_VARIANTS = 10_000


def expand(arguments: Sequence[str], folders: Folders) -> list[tuple[list[str], list[str]]]:
    """Returns each variant's overrides, and those among them that were swept. A later override of a key wins."""
    latest = {parse_override(argument).key_or_group: argument for argument in arguments}
    axes = [choices(argument, folders) for argument in latest.values()]
    check_count(math.prod(map(len, axes)))
    return [
        (list(chosen), [override for override, axis in zip(chosen, axes, strict=True) if len(axis) > 1])
        for chosen in product(*axes)
    ]


def check_count(count: float) -> None:
    if count > MAX_VARIANTS:
        raise InputError(f"That is {count:,.0f} variants, and the limit is {MAX_VARIANTS:,}.", "Split the sweep.")


def choices(argument: str, folders: Folders) -> list[str]:
    override = parse_override(argument)
    if not override.is_sweep_override():
        return [argument]
    key, sweep = argument.partition("=")[0], override.value()
    if override.is_interval_sweep():
        raise InputError(
            f"{argument} is an interval, which has no list of values.", "Use range(start,stop,step), or add search=tpe."
        )
    if isinstance(sweep, RangeSweep):
        if not sweep.step:
            raise InputError(f"{argument} has a step of 0.", "Give a step that reaches the stop.")
        check_count(((sweep.stop or 0) - (sweep.start or 0)) / sweep.step)
    if isinstance(sweep, Glob):
        group = override.key_or_group
        if group not in GROUPS:
            raise InputError(f"{argument}: glob chooses among a group's files.", f"The groups: {', '.join(GROUPS)}.")
        values = sweep.filter([name for name in folders.options(group) if not name.startswith("_")])
    else:
        values = list(override.sweep_string_iterator())
    if not values:
        raise InputError(f"{argument} has no values.", "Give it at least one.")
    return [f"{key}={value}" for value in values]
