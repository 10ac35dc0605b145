"""Finds out whether a stored artifact is what a source gives, by making it again and storing nothing."""

from collections import deque
from collections.abc import Iterable

from runner.artifacts.manifest import Manifest
from runner.checkpoint.checkpoint import Checkpoint
from runner.storage.file_system import Chunk, Folder
from runner.storage.location import Location
from runner.uploader.merge import Merger
from runner.uploader.output import Output
from runner.uploader.resharding import resharded
from runner.uploader.writer import write_output


class _Nowhere(Folder):
    def write(self, name: str, chunks: Iterable[Chunk], size: int = 0) -> None:
        deque(chunks, maxlen=0)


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
    made = write_output(output, _Nowhere(Location(uri=""), None), lambda event: None, {}, lambda name, receipt: None)
    recorded = {name: file.sha256 for name, file in manifest.files.items() if not name.startswith("modelyard-")}
    return recorded == {name: file.sha256 for name, file in made.items()}
