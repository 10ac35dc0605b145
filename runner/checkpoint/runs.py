"""A trainer's folders: a run holds checkpoints, whose own names say only which step they are."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from runner.errors import InputError

_A_STEP = re.compile(r"(?i)(?:checkpoint|ckpt|(?:global[-_]?)?step|epoch|iter)[-_=]?(\d+)")
_THE_END_OF_A_RUN = re.compile(r"(?i)(?:final|best|last|latest|merged)(?:[-_](?:checkpoint|model))?|checkpoint-final")
_HOLDS_CHECKPOINTS = re.compile(r"(?i)checkpoints?|ckpts?|(?:trainer_)?outputs?|out|results")
_LONGEST_STEM = 28  # an id has 32 characters, with its version
_MOST_LISTED = 8


def is_a_pattern(repo: str) -> bool:
    return bool(re.search(r"[*?]", repo)) and "://" not in repo and not Path(repo).exists()


def matching_folders(pattern: str) -> list[str]:
    """Only * and ? are wild."""
    return in_step_order(path for path in glob.glob(pattern.replace("[", "[[]")) if Path(path).is_dir())  # noqa: PTH207


def in_step_order(names: Iterable[str]) -> list[str]:
    return sorted(
        names,
        key=lambda name: [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))],
    )


def telling_name(folder: str) -> str:
    """Puts the run's name before a name such as `checkpoint-8`, which every run has."""
    path = PurePosixPath(folder.removeprefix("s3://"))
    step = _A_STEP.fullmatch(path.name)
    if not step and not _THE_END_OF_A_RUN.fullmatch(path.name):
        return path.name
    above = (parent.name for parent in path.parents)
    run = next((name for name in above if not any(kind.fullmatch(name) for kind in (_A_STEP, _HOLDS_CHECKPOINTS))), "")
    inside_a_step = f"{path.parent.name}-" if _A_STEP.fullmatch(path.parent.name) else ""
    name = f"{run}-{inside_a_step}{path.name}".lstrip("-")
    if len(name) <= _LONGEST_STEM or not step or not run:
        return name
    room = _LONGEST_STEM - len(step[1]) - 1  # runs often share their start, and differ in the settings at their end
    shortened = run if len(run) <= room else f"{run[:8].rstrip('-_.')}-{run[9 - room :]}"
    return f"{shortened}-{step[1]}"


def refuse_a_run(folder: Path) -> None:
    """Names the checkpoints or the adapters, if that is what a folder with no weights of its own holds."""
    names = in_step_order(path.name for path in folder.iterdir() if path.is_dir() and _A_STEP.fullmatch(path.name))
    if names:
        shown = names if len(names) <= _MOST_LISTED else [*names[:3], f"{len(names) - 6} more", *names[-3:]]
        raise InputError(
            f"{folder} holds no model of its own, and these checkpoints: {', '.join(shown)}.",
            f"Name one, or sweep them all with 'model.repo={folder / names[-1].rstrip('0123456789')}*'.",
        )
    if adapters := sorted(path.parent.name for path in folder.glob("*/adapter_config.json")):
        raise InputError(
            f"{folder} holds no model of its own, and adapters in the subfolders {', '.join(adapters[:_MOST_LISTED])}.",
            f"Name one, as in model.repo={folder / adapters[0]}.",
        )


def training_step(folder: str) -> tuple[str, int] | None:
    """Returns the run and the step of a checkpoint's folder."""
    path = PurePosixPath(folder)
    step = _A_STEP.fullmatch(path.name)
    return (str(path.parent), int(step[1])) if step else None
