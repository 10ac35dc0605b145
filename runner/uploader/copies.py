"""Copies an artifact that was finished somewhere else: on the Hub, or in another site's store."""

from pydantic import ValidationError

from runner.artifacts.manifest import FORMAT_VERSION, MANIFEST, Manifest, Origin, Recipe, StoredFile
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.files import SourceFile
from runner.checkpoint.source import Source, open_source, read_whole
from runner.errors import ModelyardError
from runner.storage.location import Location
from runner.uploader.output import Output
from runner.uploader.spec import UploadSpec


def published_manifest(copy: Source) -> Manifest | None:
    if MANIFEST not in copy.files:
        return None
    try:
        return Manifest.model_validate_json(read_whole(copy, MANIFEST))
    except ValidationError:
        return None


def is_the_same_model(one: Origin, other: Origin) -> bool:
    """Says whether they are versions of one repo or folder, or the same files in two places."""
    return one.repo == other.repo or (one.digest is not None and one.digest == other.digest)


def matching_manifest(copy: Source, source: Origin, recipe: Recipe) -> Manifest | None:
    """Returns the copy's manifest if it records this source and recipe, and the copy's files still match it."""
    manifest = published_manifest(copy)
    if manifest is None:
        return None
    intact = all(_is_intact(copy.files.get(name), recorded) for name, recorded in manifest.files.items())
    same_inputs = (manifest.source.digest, manifest.recipe) == (source.digest, recipe)
    return manifest if same_inputs and intact and manifest.format_version <= FORMAT_VERSION else None


def _is_intact(file: SourceFile | None, recorded: StoredFile) -> bool:
    if file is None or file.size != recorded.size:
        return False
    return file.hash_kind != "sha256" or recorded.sha256 in (None, file.version)


def open_copy(spec: UploadSpec) -> tuple[Manifest, Output]:
    assert spec.copy_of is not None
    if isinstance(spec.copy_of, Location):
        copy = open_source(spec.copy_of.uri.rstrip("/"), None, spec.copy_of)
    else:
        copy = open_source(spec.copy_of.repo, spec.copy_of.commit)
    manifest = matching_manifest(copy, spec.source, spec.recipe)
    if manifest is None:
        raise ModelyardError(f"{copy.repo} changed after the run began.", "Run the command again.")
    # From here on, each file is verified against the manifest.
    copy.files = {name: SourceFile(file.size, file.digest, file.hash_kind) for name, file in manifest.files.items()}
    shards = Output.copy_of(Checkpoint.read(copy)).shards
    return manifest, Output(shards, {name: copy for name in manifest.files if name not in shards})
