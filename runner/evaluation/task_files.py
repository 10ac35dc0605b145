"""What a plan may know of a task file. It can name Python code, so only a run hands it to its library."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import yaml

from runner.config.yaml_file import nodes_in
from runner.errors import InputError
from runner.runtime.textfile import read_text
from runner.storage.hashes import Stamp, known_hash, read_hash

_FIX = "Give evaluation.tasks the paths of lm-evaluation-harness YAML files, each with a `task:` name."


def task_name(path: str) -> str:
    document = _document(path)
    for key, value in document.value if isinstance(document, yaml.MappingNode) else ():
        if key.value == "task" and isinstance(value.value, str):
            return value.value
    raise InputError(f"{path} names no task.", _FIX)


def tasks_digest(paths: Sequence[str]) -> str:
    """Covers the files on this machine that a task names too: its data, its code, and what it includes."""
    files = [file for path in paths for file in (Path(path), *_named_files(path))]
    hashes = [known_hash(Stamp.of(file)) or read_hash(file) for file in files]
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()[:16]


def _document(path: str) -> yaml.Node | None:
    """Composing builds no object, so a tag such as `!function` does nothing."""
    try:
        documents = nodes_in(read_text(Path(path)), Path(path))
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not valid YAML.", _FIX) from None
    return documents[0] if len(documents) == 1 else None


def _named_files(path: str) -> Iterator[Path]:
    task_name(path)
    for event in yaml.parse(read_text(Path(path)), yaml.SafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            name = f"{event.value.rpartition('.')[0]}.py" if event.tag == "!function" else event.value
            yield from filter(os.path.isfile, (Path(path).parent / name, Path(name)))


def missing_library() -> InputError | None:
    fix = "Install it with `pip install 'modelyard[tasks]'`."
    return None if find_spec("lm_eval") else InputError("evaluation.tasks needs lm-evaluation-harness.", fix)
