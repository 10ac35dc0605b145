"""Where state and built-in files live, and a cache of small answers that are slow to work out."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path


def home() -> Path:
    """The folder for all state. It may not exist yet."""
    chosen = os.environ.get("MODELYARD_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("modelyard")


def keep_the_home_private(create: bool) -> None:
    """These folders hold conversations, keys and models. The home itself may be a folder that others use too."""
    for name in ("reports", "jobs", "services", "artifacts"):
        with suppress(OSError):
            (home() / name).mkdir(0o700, parents=create)
        keep_private(home() / name)


def keep_private(path: Path) -> None:
    with suppress(OSError):  # it may not be there, or be somebody else's
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def built_in(name: str) -> Path:
    """A data folder or file, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).exists() else package.parent / name


def recall(*question: object) -> Any:
    """Returns None if the question has no kept answer. Its parts have to hold all that the answer depends on."""
    with suppress(ValueError):
        return json.loads(recall_bytes(*question))
    return None


def remember(answer: object, *question: object) -> None:
    remember_bytes(json.dumps(answer).encode(), *question)


def recall_bytes(*question: object) -> bytes:
    """Returns no bytes if the question has no kept answer."""
    with suppress(OSError):
        return _path(question).read_bytes()
    return b""


def remember_bytes(answer: bytes, *question: object) -> None:
    path = _path(question)
    partial = path.with_suffix(f".{secrets.token_hex(4)}")
    with suppress(OSError):  # a pod's file system may be read-only
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        partial.write_bytes(answer)
        partial.replace(path)
    with suppress(OSError):
        partial.unlink()


def _path(question: tuple[object, ...]) -> Path:
    chosen = os.environ.get("MODELYARD_CACHE")
    folder = Path(chosen).expanduser() if chosen else user_cache_path("modelyard")
    return folder / hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()
