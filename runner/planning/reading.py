"""Opens the checkpoint that a config names, or as much of it as a `plan` can reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.checkpoint.accounting import account
from runner.checkpoint.adapting import adapted
from runner.checkpoint.audit import Shape
from runner.checkpoint.checkpoint import (
    CONFIG,
    SINGLE_SHARD,
    Checkpoint,
    companion_files,
    has_an_adapter_beside_whole_weights,
    named_base,
    read_config,
)
from runner.checkpoint.facts import text_config
from runner.checkpoint.files import SourceFile
from runner.checkpoint.names import by_name
from runner.checkpoint.plain_families import needed_shapes, tied_pair
from runner.checkpoint.runs import refuse_a_run
from runner.checkpoint.source import FolderSource, Source, open_source
from runner.checkpoint.tensors import StoredTensor
from runner.checkpoint.trained import read_trained
from runner.config.served import Model
from runner.errors import InputError, ModelyardError, NoAccess, first_line
from runner.runtime.install import NeedsFullInstall, is_full_install
from runner.storage.location import Location
from runner.uploader.families import is_known

_WEIGHTS = (".safetensors", ".bin", ".gguf", ".pt", ".pth", ".ckpt")
_DTYPES = {"float16": "F16", "float32": "F32"}


@dataclass
class _Unread:
    """Stands in for a source that the plan did not open."""

    repo: str
    commit: str | None
    files: Mapping[str, SourceFile] = field(default_factory=dict)
    read_size: int = 0
    connections: int = 0

    def read(self, name: str, start: int, length: int) -> bytes:
        raise KeyError(name)

    def local_path(self, name: str) -> None:
        return None


def read_model(model: Model, store: Location) -> Checkpoint:
    if model.url:
        raise InputError(f"{model.repo} is served at {model.url}, so there are no files to read.", "Name a checkpoint.")
    source = open_source(model.repo, model.revision, store)
    return _read(source, _base(source, model, store), model)


def sketch_model(model: Model, store: Location) -> tuple[Checkpoint, str | None]:
    """Returns the checkpoint, and why it could not be checked in full. One that is out of reach has no shards."""
    try:
        source = open_source(model.repo, model.revision, store)
        if _is_a_config_alone(source):
            if isinstance(source, FolderSource):
                refuse_a_run(Path(source.repo))
            return from_config(source), f"{model.repo} has no weights: its shapes come from its config."
        base = _base(source, model, store)
        if base and _is_a_config_alone(base):
            shapes = from_config(base)
            audit = account(base.repo, shapes.config, by_name(shapes.tensors, base.repo), False)
            return adapted(
                shapes, source, audit, False
            ), f"{base.repo} has no weights: its shapes come from its config."
        return _read(source, base, model), None
    except ModelyardError as error:
        if isinstance(error, InputError) and not isinstance(error, NoAccess):
            raise
        return unread(model), f"{error.cause} {error.fix}" if isinstance(error, NeedsFullInstall) else error.cause


def unread(model: Model) -> Checkpoint:
    source = _Unread(model.repo, model.revision)
    source.files = {CONFIG: SourceFile(0, f"{model.repo}@{model.revision}")}  # keeps the keys of models apart
    return Checkpoint(source, source, {"model_type": "unread"}, {}, {})


def _is_a_config_alone(source: Source) -> bool:
    return CONFIG in source.files and not any(name.endswith(_WEIGHTS) for name in source.files)


def _read(source: Source, base: Source | None, model: Model) -> Checkpoint:
    checkpoint = read_trained(source, model.trust_remote_code, base, model.ignore_adapter)
    config = checkpoint.config
    if not model.trust_remote_code and "auto_map" in config and not is_known(config):
        from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

        if config["model_type"] not in CONFIG_MAPPING_NAMES:
            raise InputError(
                f"{model.repo} can only be loaded by running Python code that comes with it.",
                "Read that code. If you trust it, set model.trust_remote_code=true and pin model.revision.",
            )
    return checkpoint


def _base(source: Source, model: Model, store: Location) -> Source | None:
    named = named_base(source)
    if model.base_repo and not model.ignore_adapter and has_an_adapter_beside_whole_weights(source):
        named = (model.base_repo, None)
    if named is None:
        if model.base_repo or model.base_revision:
            raise InputError(f"{source.repo} is not an adapter, so it has no base.", "Remove model.base_*.")
        return None
    repo, revision = (model.base_repo, None) if model.base_repo else named
    # An adapter often names a folder on the machine that trained it. A Hub repo may not name one of this machine's.
    names_a_folder = not model.base_repo and repo.startswith(("/", ".", "s3:"))
    from_the_hub = bool(source.commit)
    if not repo or (names_a_folder and (from_the_hub or not Path(repo).is_dir())):
        raise InputError(f"{source.repo} is an adapter for {repo or 'no named model'}.", "Set model.base_repo.")
    if names_a_folder and repo.startswith("."):
        repo = str(Path(repo).resolve())
    return open_source(repo, model.base_revision or revision, store)


def from_config(source: Source) -> Checkpoint:
    """The light install counts a multimodal model without its towers, which an engine does not load."""
    config = read_config(source)
    shapes = needed_shapes(config)
    if shapes is None or ("vision_config" in config and is_full_install()):
        shapes = _by_transformers(source, config)
    elif tied := tied_pair(config):
        del shapes[tied[1]]
    text = text_config(config)
    dtype = _DTYPES.get(str(text.get("dtype") or text.get("torch_dtype")), "BF16")
    tensors = tuple(StoredTensor(name, dtype, shape, SINGLE_SHARD, 0) for name, shape in shapes.items())
    return Checkpoint(source, source, config, {SINGLE_SHARD: tensors}, companion_files(source, False))


def _by_transformers(source: Source, config: Mapping[str, Any]) -> dict[str, Shape]:
    if not is_full_install():
        raise NeedsFullInstall.since(f"{source.repo} has no weights, and to size it from its config takes transformers")
    from runner.checkpoint.empty_model import build_empty  # torch is slow to import

    try:
        model = build_empty(config)
    except Exception as error:
        raise InputError(
            f"{source.repo} has no weights, and transformers cannot build it from its config: {first_line(error)}.",
            "Name a whole checkpoint.",
        ) from None
    return {name: tuple(weight.shape) for name, weight in model.named_parameters()}
