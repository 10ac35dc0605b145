"""Writes a composed variant as a submission file that needs no override."""

import re
from typing import Any

from runner.config.compose import Composed, Composer
from runner.config.config import RunOptions
from runner.config.yaml_file import yaml_text


def submission_file(composer: Composer, composed: Composed, comments: list[str]) -> str:
    """The file chooses the groups, and then says only what differs. It can replace the one that it was made from."""
    arguments = composed.own_arguments
    if not any(re.match(r"\+*(submission|model|model\.repo)=", argument) for argument in arguments):
        arguments = ["submission=demo", *arguments]
    usual = composer.chosen_options([])
    chosen = {
        group: option
        for group, option in composer.chosen_options(arguments).items()
        if group not in ("submission", "search") and option != usual.get(group)
    }
    groups = [f"{group}={option}" for group, option in chosen.items()]
    base, own = composer.unchecked_tree(groups), composer.unchecked_tree(arguments)
    values = {key: value for key, value in _differing(own, base).items() if key not in RunOptions.model_fields}
    defaults = {"defaults": [{f"override /{group}": option} for group, option in chosen.items()]} if chosen else {}
    heading = "".join(f"# {' '.join(line.split())}\n" for line in ["@package _global_", *comments])
    return heading + yaml_text(defaults | values)


def _differing(own: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for key, value in own.items():
        if key not in base or value != base[key]:
            are_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
            values[key] = _differing(value, base[key]) if are_sections else without_references(value)
    return values


def without_references(value: Any) -> Any:
    """Escapes each dollar and brace in a text, which would otherwise be read as a reference to another key."""
    if isinstance(value, dict):
        return {key: without_references(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_references(item) for item in value]
    return re.sub(r"(\\*)\$\{", lambda match: f"{match[1] * 2}\\${{", value) if isinstance(value, str) else value
