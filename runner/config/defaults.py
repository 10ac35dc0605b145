"""The built-in default of a key that a stored config lacks.

This reads the built-in files itself. Composing them would take a fifth of a second in every process that opens an
older record.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from runner.config.yaml_file import YamlFile
from runner.runtime.home import built_in

Tree = dict[str, Any]
_TAGS = ("kind", "mode", "profile")
"""The keys that say which of a section's models applies."""


def section_defaults(name: str, stored: Any) -> Any:
    """Returns the defaults of one top-level key. For a group, they are those of the option nearest to `stored`."""
    options = _options(built_in("conf"), name) if isinstance(stored, Mapping) else []
    same_kind = [option for option in options if all(option.get(tag) == stored.get(tag) for tag in _TAGS)]
    if not same_kind:
        return _read(built_in("conf") / "config.yaml")[name]
    nearest = max(same_kind, key=lambda option: _likeness(option, stored))
    if gpu_row := nearest.get("gpu_types", {}).get(stored.get("gpu", {}).get("type")):
        return nearest | {"gpu": gpu_row | nearest["gpu"]}
    return nearest


def resolved(default: Any, config: Mapping[str, Any]) -> Any:
    """A default such as `${cluster.request_timeout}` takes the stored config's own value."""
    if isinstance(default, dict):
        return {key: resolved(value, config) for key, value in default.items()}
    reference = re.fullmatch(r"\$\{([\w.]+)\}", default) if isinstance(default, str) else None
    if reference is None:
        return default
    value: Any = config
    for key in reference[1].split("."):
        value = value[key]
    return value


@cache
def _options(conf: Path, group: str) -> list[Tree]:
    files = [_read(path) for path in sorted((conf / group).glob("[!_]*.yaml"))]
    return [values.get(group, values) for values in files]  # a cluster file has sections of its own


@cache
def _read(path: Path) -> Tree:
    """Returns the file's values, laid over those of the files that it extends."""
    values = dict(YamlFile.read(path).values)
    merged: Tree = {}
    for entry in values.pop("defaults", ()):
        if isinstance(entry, str) and entry != "_self_":
            merged = _merged(merged, _read(path.with_name(f"{entry}.yaml")))
    return _merged(merged, values)


def _merged(under: Tree, over: Tree) -> Tree:
    result = under | over
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            result[key] = _merged(under[key], over[key])
    return result


def _likeness(option: Any, stored: Any) -> int:
    """Counts the values that the two have in common."""
    if isinstance(option, dict) and isinstance(stored, Mapping):
        return sum(_likeness(value, stored[key]) for key, value in option.items() if key in stored)
    return int(option == stored)
