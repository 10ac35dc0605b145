"""Reads the arguments that several of the API's functions share."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path

from runner import units
from runner.errors import InputError
from runner.runtime.clock import now

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
Ids = str | Iterable[str]


def as_list(ids: Ids) -> list[str]:
    return [one_id(name) for name in ids] if isinstance(ids, Iterable) and not isinstance(ids, str) else [one_id(ids)]


def one_id(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(
            f"A submission's id is a text, and this has the type {type(name).__name__}.",
            "Give a record's `submission_id`.",
        )
    return name


def as_paths(folders: Paths) -> list[Path]:
    return [Path(folder) for folder in ([folders] if isinstance(folders, str | PathLike) else folders)]


def overrides_of(overrides: Iterable[str]) -> list[str]:
    words = list(overrides)
    if isinstance(overrides, str | dict) or not all(isinstance(word, str) for word in words):
        raise InputError(
            "The overrides are not a list of texts.", 'Write them like ["model.repo=./output", "quantization=fp8"].'
        )
    if flag := next((word for word in words if word.startswith("-")), None):
        raise InputError(f"{flag} is a flag, not an override.", "Use an argument, such as multirun=True for -m.")
    return words


def age_of(given: object) -> timedelta:
    if isinstance(given, timedelta):
        return given
    if not isinstance(given, str) or not units.is_duration(given):
        raise InputError(f"{given!r} is not an age.", "Write it like 12h or 7d.")
    return timedelta(seconds=min(units.seconds(given), 10**10))


def time_of(given: str | datetime | timedelta) -> datetime:
    """Takes an age, or a time. One with no zone is in this machine's."""
    if isinstance(given, timedelta) or (isinstance(given, str) and units.is_duration(given)):
        return now() - age_of(given)
    try:
        return (given if isinstance(given, datetime) else datetime.fromisoformat(given.strip())).astimezone()
    except (ValueError, OverflowError):
        raise InputError(f"{given!r} is not a time.", "Write it like 2027-01-31T14:30, or as an age like 2h.") from None
