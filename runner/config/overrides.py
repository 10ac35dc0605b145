"""The command line's overrides and sweeps, read with Hydra's own parser."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from runner.config.folders import GROUPS, Folders
from runner.config.yaml_file import IN_CURLY_QUOTES, holds_text, refuse_resolvers
from runner.errors import InputError

_A_CURLY_VALUE = re.compile(rf"(?:^|(?<=[\[,])\s*){IN_CURLY_QUOTES.pattern}(?=\s*[,\]]|$)")
MAX_VARIANTS = 10_000


@dataclass(frozen=True)
class Overrides:
    groups: dict[str, str]
    values: dict[str, Any]
    """The values are listed by dotted key."""
    structural: dict[str, str]
    """Deletions and mappings stay in Hydra's grammar, for Hydra to apply."""

    @classmethod
    def parse(cls, arguments: Sequence[str], folders: Folders) -> "Overrides":
        groups, values, structural = {}, {}, {}
        for argument in arguments:
            override = parse_override(argument)
            key, value = override.key_or_group, override.value()
            if key.split(".")[0].split("/")[0] == "hydra" or override.package:
                raise InputError(f"{key}: Hydra's own settings and packages cannot be set.", "Remove it.")
            if override.is_sweep_override():
                raise InputError(
                    f"{argument} gives {key} several values.",
                    f"Add -m to sweep them. If the comma is part of the value, quote it: \"{key}='a,b'\".",
                )
            if override.is_delete():
                structural[key] = argument
            elif isinstance(value, dict):
                # With ++ Hydra takes any key, and the models then name the nearest valid one.
                structural[key] = "++" + str(override.input_line).lstrip("+")
            elif key.lower() in GROUPS:
                groups[key.lower()] = folders.option(key.lower(), argument.partition("=")[2].strip("'\""))
            else:
                values["race.enabled" if key == "race" else key] = value
        return cls(groups, values, structural)


def quote_value(value: str) -> str:
    """Returns the value for an override that gives exactly this text."""
    return str(QuotedString(value.replace("${", "\\${"), Quote.single).with_quotes())


@lru_cache(maxsize=20_000)
def parse_override(argument: str) -> Override:
    key, equals, text = argument.partition("=")
    refuse_resolvers(text, key)
    if max(map(text.count, "[{(")) > 500 or len(text) > 100_000:
        raise InputError(f"The value of {key} is too large.", "Put it in a file.")
    if not equals and not argument.startswith("~"):
        raise InputError(f"{argument!r} is not an override.", "Write key=value, with no spaces around the =.")
    if not {'"', "'"} & set(text):
        text = _A_CURLY_VALUE.sub(lambda quoted: f'"{quoted[1]}"', text)
        argument = f"{key}{equals}{text}"
    parser = OverridesParser.create()
    name = key.rpartition(".")[2]
    is_text = holds_text(name) and not (name == "stopping_words" and text.startswith("["))
    try:
        override = parser.parse_overrides([argument])[0]
        if not is_text or override.is_sweep_override() or isinstance(override.value(), str | None):
            return override
    except (HydraException, RecursionError):
        pass
    try:
        if is_text:  # `{bot_name}:`, or a commit such as 123e456
            return parser.parse_overrides([f"{key}={QuotedString(text, Quote.single).with_quotes()}"])[0]
    except HydraException:
        pass
    raise InputError(
        f"Cannot read the override {argument}",
        'Quote text for Hydra as well as for the shell, as in \'generation.stopping_words=["You:","\\n"]\'.',
    )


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
