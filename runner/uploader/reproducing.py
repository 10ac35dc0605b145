"""Finds out whether a stored artifact is what a source gives, by making it again and storing nothing."""

from collections.abc import Iterable

from runner.artifacts.manifest import Manifest
from runner.checkpoint.checkpoint import Checkpoint
from runner.storage.file_system import Chunk, Folder
from runner.storage.hashes import new_hash
from runner.uploader.merge import Merger
from runner.uploader.output import Output
from runner.uploader.resharding import resharded
from runner.uploader.writer import write_output


class _Hashed(Folder):
    """Keeps only each file's hash, of the kind that the manifest has for it."""

    def __init__(self, manifest: Manifest) -> None:
        self._recorded = manifest.files
        self.digests: dict[str, str] = {}

    def write(self, name: str, chunks: Iterable[Chunk], size: int = 0) -> None:
        digest = new_hash(self._recorded[name].hash_kind if name in self._recorded else "xxh3_128")
        for chunk in chunks:
            digest.update(chunk)
        self.digests[name] = digest.hexdigest()

    def remove(self, name: str) -> None:
        self.digests.pop(name, None)


def can_be_reproduced(manifest: Manifest) -> bool:
    """Only streaming gives the same bytes every time."""
    return "torch" not in manifest.libraries


def reproduces(checkpoint: Checkpoint, manifest: Manifest) -> bool:
    patch = Merger(checkpoint.source, checkpoint.changes).apply if checkpoint.changes else None
    recipe = manifest.recipe
    output = Output.copy_of(checkpoint, patch) if recipe.mode == "none" else Output.streamed(checkpoint, recipe, patch)
    if output is None or checkpoint.merged_by_peft:
        return False
    if not output.shards.keys() <= manifest.files.keys():  # release 0.1 kept the source's files whole
        output = resharded(output)
    made = _Hashed(manifest)
    write_output(output, made, lambda event: None, {}, lambda name, receipt: None)
    return made.digests == {
        name: file.digest for name, file in manifest.files.items() if not name.startswith("modelyard-")
    }
