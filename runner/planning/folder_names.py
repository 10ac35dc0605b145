"""Gives a folder's artifact the name that the same bytes already have.

A new folder is named after its content. Release 0.1 named one after its path, sizes and times, and such a name is
kept, with its submissions and their votes, wherever the bytes can be shown to be the ones that it was given to.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from runner.artifacts.manifest import Manifest, Origin
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.source import FolderSource
from runner.errors import ModelyardError
from runner.planning.artifact import ArtifactPlan
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.registry.tables import FolderRow, SubmissionRow
from runner.runtime.home import recall, remember
from runner.storage.hashes import Stamp
from runner.storage.location import Location

_log = logging.getLogger(__name__)


class FolderNames:
    def __init__(self, registry: Callable[[], Registry], sketch: bool) -> None:
        """With `sketch`, a store that is out of reach is no error."""
        self._registry, self._sketch = registry, sketch
        self._planned: dict[str, Origin] = {}

    def name(self, planned: ArtifactPlan, store: Location) -> ArtifactPlan:
        if planned.named_after is None:
            return planned
        repo = planned.named_after.repo
        known = {
            row.repo: Origin(repo=row.repo, digest=row.naming_digest)
            for row in self._registry().folders.named(planned.key)
        }
        name = known.get(repo) or next(self._former_names(planned, store), None)
        if name is None and repo.startswith("/"):
            first = next((known[path] for path in known if path.startswith("/")), None)
            name = first or self._planned.get(planned.key)
        name = name or planned.named_after
        if name.repo.startswith("/"):
            self._planned.setdefault(planned.key, name)
        return planned.with_the_name_of(name, store)

    def artifacts_made_from(self, checkpoint: Checkpoint) -> set[str]:
        """Returns where the submissions of these files have their artifacts."""
        of_source = self._registry().submissions.of_source
        rows = [row for digest in {checkpoint.digest, checkpoint.former_digest} for row in of_source(digest)]
        return {uri for row in rows if row.status != "torndown" for uri in row.artifacts}

    def _former_names(self, planned: ArtifactPlan, store: Location) -> Iterator[Origin]:
        own = Origin(repo=planned.checkpoint.source.repo, digest=planned.checkpoint.former_digest)
        rows = self._registry().folders.submissions_named_by_times(own.repo, str(own.digest))
        for row in sorted(rows, key=lambda row: (row.repo != own.repo, row.source_digest != own.digest)):
            try:
                is_the_same = _is_of_these_files(row, planned)
            except ModelyardError:
                if not self._sketch:
                    raise
                continue
            name = Origin(repo=row.repo, digest=row.source_digest)
            if is_the_same:
                yield name
            elif name == own and planned.with_the_name_of(own, store).spec.destination.uri in row.artifacts:
                _log.warning("%s is a new submission: nothing shows that it has the bytes of %s.", own.repo, row.id)
        if not (self._sketch and store.is_s3):  # `upload` makes an artifact and no submission
            with suppress(ModelyardError):  # no id is at stake, and the run will say what is wrong with the store
                manifest = _manifest_under(own, planned, store)
                if manifest and _was_made_from(planned.checkpoint, manifest):
                    yield own


def remember_name(planned: ArtifactPlan, registry: Registry) -> None:
    if name := planned.named_after:
        checkpoint = planned.checkpoint
        registry.folders.remember(
            FolderRow(
                repo=name.repo,
                content_key=planned.content_key,
                content_digest=checkpoint.digest,
                former_digest=checkpoint.former_digest,
                naming_digest=name.digest,
            )
        )


def _is_of_these_files(row: SubmissionRow, planned: ArtifactPlan) -> bool:
    checkpoint, name, store = (
        planned.checkpoint,
        Origin(repo=row.repo, digest=row.source_digest),
        stored_config(row).storage.location,
    )
    if manifest := _manifest_under(name, planned, store):
        return _was_made_from(checkpoint, manifest)
    had_this_artifact = planned.with_the_name_of(name, store).spec.destination.uri in row.artifacts
    return had_this_artifact and _is_untouched(checkpoint, name, row.created, with_its_folder=True)


def _manifest_under(name: Origin, planned: ArtifactPlan, store: Location) -> Manifest | None:
    return planned.find(planned.with_the_name_of(name, store).spec.destination).recorded()


def _was_made_from(checkpoint: Checkpoint, manifest: Manifest) -> bool:
    """Equal sizes and times prove nothing: two folders can have them, and one has been served the other's artifact."""
    from runner.uploader.reproducing import can_be_reproduced, reproduces

    if manifest.source.digest == checkpoint.digest:
        return True
    has_the_same_base = manifest.base is None or manifest.base.repo == checkpoint.weights.repo
    # Where there is a sure way to find out, the quick one may be strict, and give up if the folder's time has changed.
    is_strict = can_be_reproduced(manifest)
    if has_the_same_base and _is_untouched(checkpoint, manifest.source, manifest.created, with_its_folder=is_strict):
        return True
    if not can_be_reproduced(manifest):
        return False
    question = ("reproduces", checkpoint.digest, manifest.model_dump(mode="json"))
    if (answer := recall(*question)) is None:
        _log.warning("Comparing %s, once, with an artifact that was named after its times.", checkpoint.source.repo)
        remember(answer := reproduces(checkpoint, manifest), *question)
    return bool(answer)


def _is_untouched(checkpoint: Checkpoint, origin: Origin, since: datetime, with_its_folder: bool) -> bool:
    """The folder's own time shows that it was moved here, but it also changes when a log is added to it."""
    if (origin.repo, origin.digest) != (checkpoint.source.repo, checkpoint.former_digest):
        return False
    stamps = [
        source.stamps[name]
        for name, source in checkpoint.used_files.items()
        if isinstance(source, FolderSource) and name in source.files
    ]
    if with_its_folder:
        stamps += [Stamp.of(Path(source.repo)) for source in checkpoint.sources if isinstance(source, FolderSource)]
    return max(stamp.changed_ns for stamp in stamps) < since.timestamp() * 10**9
