"""Small answers that are slow to work out, kept on this machine. Deleting the cache only costs time."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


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
