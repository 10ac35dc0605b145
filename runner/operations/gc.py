"""Finds, and on request deletes, the artifacts that no live submission uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from runner.artifacts.manifest import MANIFEST
from runner.artifacts.store import Artifact
from runner.clusters.service import Job
from runner.errors import ModelyardError
from runner.registry.leases import Taken, artifact_lease
from runner.registry.registry import Registry
from runner.runtime.clock import now
from runner.runtime.fencing import confirm_leases
from runner.storage.folder import open_folder
from runner.storage.location import Location

SILENCE = timedelta(minutes=15)
"""An uploader that has said nothing for this long is dead."""
_ARTIFACT = re.compile(r".*-(?P<key>[0-9a-f]{16})")
_WRITING = "is being written"


@dataclass(frozen=True)
class StoredArtifact:
    uri: str
    bytes: int
    kept_because: str | None
    deleted: bool = False


def collect_garbage(registry: Registry, store: Location, delete: bool) -> Iterator[StoredArtifact]:
    """An artifact is known by its key, wherever the store was when a submission named it."""
    for name, key in (
        found.group(0, "key") for found in map(_ARTIFACT.fullmatch, open_folder(store).subfolders()) if found
    ):
        root = Artifact(store.child(name))
        try:
            # A run names its artifacts in the registry before it takes this lease to look for them.
            with registry.leases.hold(artifact_lease(name)):
                attempts = root.attempts()
                first = root.first_finished_attempt()
                findings = []
                for attempt in attempts or [root]:
                    is_spare = first and attempt.uri != first.uri
                    user = registry.submissions.user_of(f"{key}/{attempt.location.name}" if is_spare else key)
                    findings.append(_judge(attempt, key, registry, user, delete))
                if attempts and all(finding.deleted for finding in findings):
                    confirm_leases()
                    root.remove()
            yield from findings
        except Taken:
            yield StoredArtifact(root.uri, sum(root.folder.sizes().values()), _WRITING)


def _judge(artifact: Artifact, key: str, registry: Registry, user: str | None, delete: bool) -> StoredArtifact:
    size = sum(artifact.folder.sizes().values())
    if user is None and delete and registry.id in artifact.users():
        artifact.set_used(registry.id, False)
    reason = f"is used by {user}" if user else _reason_to_keep(artifact, key, registry)
    if reason or not delete:
        return StoredArtifact(artifact.uri, size, reason)
    # Another registry marks an artifact and then reads its manifest, so one of the two sees the other.
    manifest = artifact.read(MANIFEST)
    confirm_leases()
    artifact.folder.remove(MANIFEST)
    if manifest and artifact.users():
        artifact.folder.write(MANIFEST, [manifest])
        return StoredArtifact(artifact.uri, size, "is used by another registry")
    confirm_leases()
    artifact.remove()
    return StoredArtifact(artifact.uri, size, None, deleted=True)


def _reason_to_keep(artifact: Artifact, key: str, registry: Registry) -> str | None:
    try:
        record = artifact.recorded() or artifact.writing()
    except ModelyardError as error:
        return error.cause
    jobs = [(row.purpose, job) for row in registry.jobs.all() if key in (job := Job.of(row.spec)).spec]
    writing = artifact.writing()
    if writing and now() - writing.time < SILENCE:
        # An uploader of ours on this machine ends with its run, which would have held the lease.
        may_outlive_its_run = any(job.cluster.runs_pods for _, job in jobs)
        if writing.registry_id != registry.id or may_outlive_its_run:
            return _WRITING
    if record is None or record.registry_id != registry.id:
        return "was not made by this registry"
    if artifact.users() - {registry.id}:
        return "is used by another registry"
    return "is being published" if any(purpose == "publish" for purpose, _ in jobs) else None
