"""Work is named by its inputs. A change to what is hashed here renames everything that users stored."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from runner.artifacts.manifest import Recipe
from runner.config.config import Config
from runner.config.identity import added_identity, without_added_keys

_ARTIFACT_LAYOUT = 1
_GENERATION = (
    "temperature",
    "top_p",
    "min_p",
    "top_k",
    "presence_penalty",
    "frequency_penalty",
    "stopping_words",
    "max_input_tokens",
    "best_of",
    "max_output_tokens",
)
_FORMATTER = (
    "memory_template",
    "prompt_template",
    "bot_template",
    "user_template",
    "response_template",
    "truncate_by_message",
)


def key(kind: str, *fields: Any) -> str:
    return hashlib.sha256(json.dumps([kind, *fields], sort_keys=True).encode()).hexdigest()


def artifact_key(source_digest: str, recipe: Recipe) -> str:
    return key("artifact/1", _ARTIFACT_LAYOUT, source_digest, recipe.model_dump(exclude_none=True))


def fingerprint(config: Config, model_key: str, reward_key: str | None, repo: str | None = None) -> str:
    """The artifact keys stand for the source files and the recipe. `repo` stands in for a folder's path."""
    reward = config.reward
    return key(
        "submission/1",
        config.model.repo if repo is None else repo,
        model_key,
        config.cluster.name,
        [getattr(config.generation, name) for name in _GENERATION],
        [getattr(config.formatter, name) for name in _FORMATTER],
        [reward.kind, reward_key, getattr(reward, "max_input_tokens", None)],
        *added_identity(config, "submission"),
    )


def passed_stress_key(config: Config, services: Sequence[str]) -> str:
    """Names a load test together with its limits."""
    return key("stress/1", without_added_keys(config.stress), services, *added_identity(config, "stress"))


def readable(repo: str, mode: str, digest: str, limit: int) -> str:
    """A name that is safe as a folder and as a DNS label, such as `smollm2-135m-instruct-fp8-1a2b3c4d`."""
    stem = re.sub(r"[^a-z0-9]+", "-", repo.rpartition("/")[2].lower()).strip("-")
    stem = stem if stem[:1].isalpha() else f"m{stem}"
    ending = f"-{digest}" if mode == "none" else f"-{mode.replace('_', '-')}-{digest}"
    ending = ending if len(ending) < limit else f"-{digest}"
    return stem[: limit - len(ending)].rstrip("-") + ending
