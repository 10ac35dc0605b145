"""Opens the checkpoint that a config names, or as much of it as a `plan` can reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runner.checkpoint.accounting import account
from runner.checkpoint.adapting import adapted
from runner.checkpoint.checkpoint import CONFIG, Checkpoint, has_an_adapter_beside_whole_weights, named_base
from runner.checkpoint.files import SourceFile
from runner.checkpoint.names import by_name
from runner.checkpoint.runs import refuse_a_run
from runner.checkpoint.source import FolderSource, Source, open_source
from runner.checkpoint.trained import read_trained
from runner.config.served import Model
from runner.errors import InputError, ModelyardError, NoAccess
from runner.planning.shapes import from_config
from runner.runtime.install import NeedsFullInstall
from runner.storage.location import Location
from runner.uploader.families import is_known

_WEIGHTS = (".safetensors", ".bin", ".gguf", ".pt", ".pth", ".ckpt")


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
