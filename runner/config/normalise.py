"""From the values as people type them to the one spelling that is validated, hashed and stored."""

import json
import os
import re
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from runner.config.formatter import PLACEHOLDERS
from runner.config.storage import Storage
from runner.errors import InputError
from runner.rows.data_sets import located
from runner.runtime.home import home

_FILES = (
    ("quantization", "file"),
    ("cluster", "templates"),
)
_READ_CONVERSATIONS = (("quantization", "calibration"), ("stress",), ("evaluation",))
_TEXT_MAPPINGS = (
    ("labels",),
    ("annotations",),
    *((pods, key) for pods in ("engine", "jobs") for key in ("env", "node_selector")),
    ("reward", "node_selector"),
)
_SHARED_WITH_THE_REWARD = ("type", "resource", "memory_utilization", "match_nodes")
_ONLY_FROM_HERE = re.compile(r"https?://(localhost|127\.[\d.]+|\[::1\])(:|/|$)")
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}
_HUB_URL = re.compile(
    r"(?:(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/|hf://)(?P<repo>[^/?#]+/[^/?#]+?)(?:\.git)?"
    r"(?:/(?:tree|commit|blob|resolve)/(?P<revision>refs/pr/\d+|[^/?#]+).*)?/?(?:[?#].*)?"
)


def normalise(tree: dict[str, Any]) -> dict[str, Any]:
    """Values of the wrong type pass through, for the models to refuse."""
    tree = deepcopy(tree)
    formatter, generation = _section(tree, "formatter"), _section(tree, "generation")
    for name in PLACEHOLDERS.keys() & formatter.keys():
        formatter[name] = _unescape(formatter[name])
    words = generation.get("stopping_words")
    if isinstance(words, str | list):
        words = [words] if isinstance(words, str) else words
        generation["stopping_words"] = [_unescape(word) for word in words]
    if not _section(tree, "model").get("url"):  # there the repo is a name at that address
        _locate_model(_section(tree, "model"), "repo", "revision")
    _locate_model(_section(tree, "model"), "base_repo", "base_revision")
    _locate_model(_section(tree, "reward"), "repo", "revision")
    _locate_model(_section(tree, "safety"), "repo", "revision")
    _locate_store(_section(tree, "storage"))
    objectives = _section(tree, "stress", "objectives")
    for name, limit in list(objectives.items()):  # the command line reads p99.9 as a key within a key
        if isinstance(limit, dict):
            objectives |= {f"{name}_{part}": value for part, value in objectives.pop(name).items()}
    _cluster(_section(tree, "cluster"))
    if _section(tree, "cluster").get("kind") == "kubernetes":
        _pass_on_the_stores_address(_section(tree, "storage"))
    if isinstance(tasks := _section(tree, "evaluation").get("tasks"), str | list):
        listed = [tasks] if isinstance(tasks, str) else tasks
        tree["evaluation"]["tasks"] = [_absolute(path) for path in listed]
    for *sections, key in _FILES:
        section = _section(tree, *sections)
        if key in section:
            section[key] = _absolute(section[key])
    for path in _READ_CONVERSATIONS:
        section = _section(tree, *path)
        if isinstance(source := section.get("conversations"), str) and source:
            section["conversations"] = located(source)
    return tree


def _absolute(path: Any) -> Any:
    return str(Path(path).expanduser().absolute()) if isinstance(path, str) and path else path


def is_on_loopback(url: str) -> bool:
    return _ONLY_FROM_HERE.match(url) is not None


def _section(tree: dict[str, Any], *path: str) -> dict[str, Any]:
    for name in path:
        inner = tree.get(name)
        tree = inner if isinstance(inner, dict) else {}
    return tree


def _locate_store(storage: dict[str, Any]) -> None:
    uri = storage.get("uri", "")
    if uri is None:
        storage["uri"] = str(home() / "artifacts")
    elif isinstance(uri, str) and uri:
        uri = re.sub(r"(?i)^s3:/+", "s3://", uri.strip().removeprefix("file://"))
        storage["uri"] = uri.rstrip("/") if "://" in uri else str(Path(uri).expanduser().resolve())


def _pass_on_the_stores_address(storage: dict[str, Any]) -> None:
    """Pods do not have this machine's environment, so what it says of the store becomes part of the config."""
    if not str(storage.get("uri")).startswith("s3://"):
        return
    storage["region"] = (
        storage.get("region") or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or None
    )
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if endpoint and storage.get("endpoint_url") is None and not is_on_loopback(endpoint):
        storage["endpoint_url"] = endpoint


def _cluster(cluster: dict[str, Any]) -> None:
    types, gpu = _section(cluster, "gpu_types"), _section(cluster, "gpu")
    cluster.pop("gpu_types", None)
    types = _each_type_once(types)
    if types and isinstance(gpu.get("type"), str):
        cluster["gpu"], reward = _with_its_type(gpu, types), _section(cluster, "reward")
        own = {"type": reward["gpu"]} if isinstance(reward.get("gpu"), str) else reward.get("gpu")
        if isinstance(own, dict):
            inherited = {key: gpu[key] for key in _SHARED_WITH_THE_REWARD if key in gpu} | {"count": None}
            reward["gpu"] = _with_its_type(inherited | own, types)
    if site := _section(cluster, "site_storage"):
        cluster["site_storage"] = dict.fromkeys(Storage.model_fields.keys() - {"uri"}) | site
        _locate_store(cluster["site_storage"])
    for path in _TEXT_MAPPINGS:  # Kubernetes wants "true" and "1"
        mapping = _section(cluster, *path)
        mapping |= {key: json.dumps(value) for key, value in mapping.items() if isinstance(value, int | float)}
    arguments = _section(cluster, "engine").get("args")
    if isinstance(arguments, list):
        arguments[:] = [json.dumps(word) if isinstance(word, int | float) else word for word in arguments]


def _each_type_once(written: dict[str, Any]) -> dict[str, Any]:
    """A row named `h100` adds to the table's `H100`. One that then has only a price is a mistyped name."""
    types: dict[str, Any] = {}
    for name, row in written.items():
        known = next((other for other in types if other.lower() == name.lower()), name)
        types[known] = _section(types, known) | (row if isinstance(row, dict) else {})
    whole = [name for name, row in types.items() if "vendor" in row]
    for name in types.keys() - whole:
        if types[name].keys() == {"cost_per_hour"}:
            raise InputError(
                f"cluster.gpu_types prices {name!r}, which is no GPU type.", f"Choose from {', '.join(whole)}."
            )
    return types


def _with_its_type(gpu: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    """Fills in the type's row of the table."""
    typed = str(gpu["type"])
    name = next((name for name in types if name.lower() == typed.strip().lower()), None)
    if name is None:
        raise InputError(
            f"There is no GPU type {typed!r}.", f"Choose from {', '.join(types)}, or add it to cluster.gpu_types."
        )
    row = _section(types, name)
    price = row.get("cost_per_hour") if gpu.get("cost_per_hour") is None else gpu["cost_per_hour"]
    return row | gpu | {"type": name, "cost_per_hour": price}


def _unescape(text: Any) -> Any:
    return re.sub(r"\\([nt\\])", lambda match: _ESCAPES[match[1]], text) if isinstance(text, str) else text


def _locate_model(model: dict[str, Any], key: str, revision_key: str) -> None:
    """A folder becomes an absolute path, and a Hub URL a repo id."""
    repo = model.get(key)
    if not isinstance(repo, str) or not repo.strip():
        return
    repo = repo.strip()
    if url := _HUB_URL.fullmatch(repo):
        model[key] = url["repo"]
        if url["revision"] and model.get(revision_key) is None:
            model[revision_key] = unquote(url["revision"])
    elif repo.startswith((".", "/", "~")) or (len(repo) < 250 and Path(repo).exists()):
        model[key] = str(Path(repo).expanduser().resolve())
    else:
        model[key] = repo.rstrip("/")
