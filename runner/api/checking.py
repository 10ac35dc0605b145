"""Finds out what would go wrong, before anything runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from runner.api.arguments import Paths
from runner.api.configs import Overrides, composer_for, one_config
from runner.api.looking import open_registry
from runner.chat.conversation_file import read_conversations
from runner.clusters.cluster import Check
from runner.operations.doctor_checks import doctor_checks
from runner.planning.checking import FileProblem, check_file, files_to_check
from runner.planning.config_checks import window_of
from runner.planning.planner import Planner, input_formatter
from runner.planning.reading import read_model
from runner.registry.registry import Registry


@dataclass(frozen=True)
class Checked:
    files: int
    problems: list[FileProblem]


@dataclass(frozen=True)
class ModelInput:
    text: str
    token_ids: list[int]
    most_tokens: int
    conversations: int
    """The file has so many. This is the input for the first."""


def check(*, config_dirs: Paths = ()) -> Checked:
    """Validates every submission, fleet and sweep file, with no credentials and no network."""
    composer, planner = composer_for(config_dirs), Planner(sketch=True, offline=True)
    files = list(files_to_check(composer))
    return Checked(
        len(files), list(dict.fromkeys(filter(None, (check_file(composer, planner, *one) for one in files))))
    )


def doctor(overrides: Overrides = (), *, config_dirs: Paths = (), registry: Registry | None = None) -> Iterator[Check]:
    """Tests the cluster, the permissions, the store and the models that a config needs. Yields each check."""
    config = one_config("doctor", overrides, config_dirs)
    return doctor_checks(config, lambda: registry or open_registry())


def preview(file: str | PathLike[str], overrides: Overrides = (), *, config_dirs: Paths = ()) -> ModelInput:
    """Returns the model's exact input for the chat request in a file."""
    config = one_config("preview", overrides, config_dirs)
    conversations = read_conversations(Path(file), strict=True)
    checkpoint = read_model(config.model, config.storage.location)
    formatted = input_formatter(config, checkpoint).format(conversations[0])
    return ModelInput(formatted.text, formatted.token_ids, window_of(config, checkpoint).most, len(conversations))
