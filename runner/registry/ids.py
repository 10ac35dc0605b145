"""Submissions' ids, as Chaiverse makes them."""

import hashlib
import re

MAX_LENGTH = 32


def slug(repo: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", repo.lower())


def submission_id(repo: str, version: int) -> str:
    plain = f"{slug(repo)}_v{version}"
    if len(plain) <= MAX_LENGTH:
        return plain
    ending = f"_{int(hashlib.sha256(repo.encode()).hexdigest(), 16) % 100000}_v{version}"
    return slug(repo)[: MAX_LENGTH - len(ending)] + ending
