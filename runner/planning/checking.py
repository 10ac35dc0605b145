"""Validates every config file, with no credentials and no network."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.config.compose import Composer
from runner.config.folders import GROUPS, LISTS
from runner.config.selection import PLACE, select
from runner.errors import InputError
from runner.planning.duplicate_variants import distinct
from runner.planning.planner import Planner
from runner.runtime.home import built_in


@dataclass(frozen=True)
class FileProblem:
    file: str
    line: int
    cause: str
    fix: str


def files_to_check(composer: Composer) -> Iterator[tuple[str, str, Path]]:
    """Every submission, fleet and sweep, and the user's own files in the other groups."""
    for group in (*GROUPS, *LISTS):
        for name in composer.folders.options(group):
            path = composer.folders.find_file(f"{group}/{name}")
            own = path and not path.is_relative_to(built_in("conf"))
            if path and not Path(name).name.startswith("_") and (own or group in ("submission", *LISTS)):
                yield group, name, path


def check_file(composer: Composer, planner: Planner, group: str, name: str, path: Path) -> FileProblem | None:
    model = [] if group in ("submission", "model", *LISTS) else ["model.repo=org/model"]
    try:
        if model:  # a group's file may leave required values to the submission
            composer.compose([f"{group}={name}", *model])
        else:
            distinct(planner.plan_all(select(composer, [f"{group}={name}"])))
    except InputError as error:
        place = PLACE.match(error.cause)
        file, cause = (Path(place[1]), error.cause[place.end() :]) if place else (path, error.cause)
        shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        return FileProblem(str(shown), int((place and place[2]) or 1), cause, error.fix)
    return None
