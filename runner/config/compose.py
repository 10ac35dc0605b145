"""Turns overrides into a valid `Config`. No DictConfig leaves this file."""

import json
import re
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import hydra
from hydra._internal.hydra import Hydra
from hydra.conf import JobConf, OverridesConf, RuntimeConf
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException, MissingConfigException
from hydra.version import VersionBase, setbase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from runner.config.config import Config
from runner.config.differences import flatten
from runner.config.folders import GROUPS, Folders
from runner.config.hydra_source import Composition, current
from runner.config.normalise import normalise
from runner.config.overrides import Overrides, parse_override
from runner.config.problems import explain, names_no_model
from runner.config.served import TestSettings
from runner.config.strict import Strict
from runner.config.yaml_file import KeyPath, yaml_text
from runner.errors import InputError, first_line
from runner.runtime.home import built_in

MAX_REFERENCES = 16
Part = TypeVar("Part", bound=Strict)
_hydra_in_use = threading.Lock()
_ENOUGH_TO_COMPOSE = {"overrides": OverridesConf, "runtime": RuntimeConf, "job": JobConf}
"""Stands in for Hydra's own settings. The rest are for launching jobs, and take as long to load as all of ours."""


@dataclass(frozen=True)
class Composed:
    config: Config
    tree: dict[str, Any]
    arguments: tuple[str, ...]
    origins: Mapping[KeyPath, str]
    """The file and line of each value that the command line did not set."""
    chosen_keys: frozenset[str]

    @property
    def own_arguments(self) -> list[str]:
        """The arguments that make this one variant, without those that only a whole sweep can take."""
        return [argument for argument in self.arguments if not re.match(r"[+~]*(race|search)[.=]", argument)]

    @property
    def yaml(self) -> str:
        """Returns the text that `--cfg job` prints."""
        return yaml_text({key: self.tree[key] for key in Config.model_fields})


def compose(arguments: Sequence[str], config_dirs: Sequence[Path] = ()) -> Composed:
    return Composer(Folders.find(config_dirs)).compose(arguments)


class Composer:
    """Hydra takes a fifth of a second, so it runs once for each choice of groups, and values are laid on top."""

    def __init__(self, folders: Folders) -> None:
        self.folders = folders
        self._bases: dict[str, tuple[DictConfig, dict[KeyPath, str]]] = {}
        self._scratch: dict[str, DictConfig] = {}

    def compose(self, arguments: Sequence[str]) -> Composed:
        """With no model named, the config is the demo's."""
        overrides = Overrides.parse(arguments, self.folders)
        if not {"submission", "model", "model.repo"} & {*overrides.groups, *overrides.structural, *overrides.values}:
            overrides.groups["submission"] = "demo"
        tree, origins = self._tree(overrides)
        values = normalise(tree)
        try:
            # Validated as JSON, where a strict model takes a list for a tuple.
            config = Config.model_validate_json(json.dumps(values))
        except ValidationError as error:
            raise explain(error, values, origins) from None
        return Composed(config, tree, tuple(arguments), origins, _chosen_keys(overrides, origins))

    def part(self, kind: type[Part], arguments: Sequence[str]) -> Part:
        """Composes some sections, such as the `Site`, and needs no model. A mistake in any section is an error."""
        tree, origins = self._tree(Overrides.parse(arguments, self.folders))
        values = normalise(tree)
        try:
            Config.model_validate_json(json.dumps(values))
        except ValidationError as error:
            if not all(map(names_no_model, error.errors())):
                raise explain(error, values, origins, model_needed=False) from None
        return kind.model_validate_json(json.dumps({section: values[section] for section in kind.model_fields}))

    def chosen_keys(self, arguments: Sequence[str]) -> frozenset[str]:
        overrides = Overrides.parse(arguments, self.folders)
        return _chosen_keys(overrides, self._tree(overrides)[1])

    def chosen_options(self, arguments: Sequence[str]) -> dict[str, str]:
        """Returns the option that each group ends up with, whether the command line or a file chose it."""
        overrides = Overrides.parse(arguments, self.folders)
        choices = self._call_hydra(overrides.groups, overrides, return_hydra_config=True)[0].hydra.runtime.choices
        return {group: choices[group] for group in GROUPS if choices.get(group)}

    def unchecked_tree(self, arguments: Sequence[str]) -> dict[str, Any]:
        """Returns the values as they are written, with references resolved, although they may be incomplete."""
        return self._tree(Overrides.parse(arguments, self.folders))[0]

    def _tree(self, overrides: Overrides) -> tuple[dict[str, Any], dict[KeyPath, str]]:
        """Returns the resolved values, and the file and line of each that the command line did not set."""
        groups, keys = overrides.groups, [*overrides.structural, *overrides.values]
        choice = repr((sorted(groups.items()), overrides.structural))
        if choice not in self._bases:
            self._bases[choice] = self._call_hydra(groups, overrides)
        base, origins = self._bases[choice]
        origins = {path: where for path, where in origins.items() if ".".join(path) not in keys}
        with _explained(origins):
            same_keys = f"{choice} {keys}"
            if same_keys not in self._scratch:
                self._scratch[same_keys] = deepcopy(base)
            config = self._scratch[same_keys]
            for key, value in overrides.values.items():
                OmegaConf.update(config, key, value, merge=False, force_add=True)
            _check_references(OmegaConf.to_container(config))
            tree = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
        return tree, origins

    def _call_hydra(
        self, groups: Mapping[str, str], overrides: Overrides, return_hydra_config: bool = False
    ) -> tuple[DictConfig, dict[KeyPath, str]]:
        composition = Composition(self.folders, groups)
        choices = [f"{group}='{option}'" for group, option in groups.items()]
        token = current.set(composition)
        try:
            with (
                _explained(composition.origins),
                warnings.catch_warnings(action="ignore"),
                _hydra_to_ourselves(),
            ):
                arguments = [*choices, *overrides.structural.values()]
                return hydra.compose("config", arguments, return_hydra_config), composition.origins
        finally:
            current.reset(token)


@contextmanager
def _hydra_to_ourselves() -> Iterator[None]:
    """Hydra keeps its state in globals, and a training script that calls the API may be a Hydra program itself."""
    with _hydra_in_use:
        state, kinds = Singleton._instances, list[type]((ConfigStore, GlobalHydra, JobRuntime, VersionBase))
        theirs = {kind: state.pop(kind) for kind in kinds if kind in state}
        try:
            ConfigStore.instance().store("config", _ENOUGH_TO_COMPOSE, group="hydra")
            # This is `hydra.initialize`, less its search of the stack for the calling file.
            setbase("1.3")
            Hydra.create_main_hydra_file_or_module(__file__, None, None, "modelyard")
            yield
        finally:
            for kind in kinds:
                state.pop(kind, None)
            state.update(theirs)


@contextmanager
def _explained(origins: Mapping[KeyPath, str]) -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        raise InputError(f"{first_line(error)}.", "Check the names in that file's `defaults` list.") from None
    except RecursionError:
        raise InputError(
            "A config file extends itself.",
            "Extend the built-in base: `defaults: [_local]` in local.yaml, [_nvidia] in nvidia.yaml.",
        ) from None
    except OmegaConfBaseException as error:
        key = str(error.full_key or "")
        where = origins.get(tuple(key.split(".")))
        raise InputError(
            f"{where + ': ' if where else ''}{key}: {first_line(error)}.",
            "Give it a value. ${a.b} refers to another key; write \\${ for a plain dollar and brace.",
        ) from None
    except (HydraException, ValueError, TypeError, IndexError) as error:
        detail = f" ({first_line(error.__cause__)})" if error.__cause__ else ""
        raise InputError(f"{first_line(error)}{detail}.", "Compare it with `--cfg job`.") from None


def _chosen_keys(overrides: Overrides, origins: Mapping[KeyPath, str]) -> frozenset[str]:
    """Returns the dotted keys that the command line or a file has set, other than the built-in config.yaml."""
    defaults = f"{built_in('conf') / 'config.yaml'}:"
    in_files = {".".join(key) for key, place in origins.items() if not place.startswith(defaults)}
    mappings = {key: parse_override(argument).value() for key, argument in overrides.structural.items()}
    return frozenset({*in_files, *overrides.values, *dict(flatten(mappings))})


def _check_references(tree: Any) -> None:
    """References that each repeat the last one twice would double the text at every step."""
    count = len(re.findall(r"(?<!\\)(?:\\{4})*\$\{", repr(tree)))  # repr doubles each backslash
    if count > MAX_REFERENCES:
        raise InputError(f"The config has {count} references to other keys.", f"Keep to {MAX_REFERENCES}.")


def amend(stored: Config, section: str, arguments: Sequence[str], composer: Composer) -> Config:
    overrides = Overrides.parse(arguments, composer.folders)
    for key in (*overrides.groups, *overrides.values, *overrides.structural):
        if key.partition(".")[0] != section:
            raise InputError(f"{key} cannot be changed here.", f"Only {section} can. Anything else takes a new run.")
    values = stored.model_dump(mode="json")
    if overrides.groups or overrides.structural:
        timeout = f"cluster.request_timeout={stored.cluster.request_timeout}"
        chosen = composer.part(TestSettings, [timeout, *arguments])
        return stored.model_copy(update={section: getattr(chosen, section)})
    amended: dict[str, Any] = {section: values[section]}
    for key, value in overrides.values.items():
        *path, last = key.split(".")
        inner = amended
        for part in path:
            inner = inner[part] if isinstance(inner.get(part), dict) else inner.setdefault(f"{part}.", {})
        inner[last] = value
    values |= normalise(amended)
    try:
        return Config.model_validate_json(json.dumps(values))
    except ValidationError as error:
        raise explain(error, values, {}) from None
