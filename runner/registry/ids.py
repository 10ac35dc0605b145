"""Submissions' ids, as Chaiverse makes them, and their short forms."""

import hashlib
import re
from collections.abc import Sequence

MAX_LENGTH = 32


def slug(repo: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", repo.lower())


def submission_id(repo: str, version: int) -> str:
    plain = f"{slug(repo)}_v{version}"
    if len(plain) <= MAX_LENGTH:
        return plain
    ending = f"_{int(hashlib.sha256(repo.encode()).hexdigest(), 16) % 100000}_v{version}"
    return slug(repo)[: MAX_LENGTH - len(ending)] + ending


def ids_meant_by(short: str, ids: Sequence[str]) -> list[str]:
    """Returns the ids that a short form can stand for.

    A short form is a part of an id's name that starts at one of its words, or a version such as `v2`, or both, as in
    `smol_v2`. A version is never shortened, and nor is any other number: `v1` does not stand for `v12`,
    nor `checkpoint-1` for `checkpoint-12`.
    """
    if short in ids:
        return [short]
    versioned = re.fullmatch(r"(?:(.*)_)?v(\d+)", short)
    part, version = (versioned[1] or "", versioned[2]) if versioned else (short, None)
    names = {name: name.rpartition("_v")[0] for name in ids}
    if not short or (version and part in names.values()):
        return []  # this is a whole id that does not exist, and another model must not take its place
    at_a_word = re.compile(rf"(?<![a-z0-9]){re.escape(part)}" + r"(?!\d)" * part[-1:].isdigit())
    return [
        name for name in ids if at_a_word.search(names[name]) and (version is None or name.endswith(f"_v{version}"))
    ]
