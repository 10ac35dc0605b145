"""Checks the artifacts that submissions are served from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.artifacts.manifest import MANIFEST
from runner.artifacts.store import Artifact
from runner.artifacts.verifying import Reading, damaged_files
from runner.clusters.connect import on_another_machine
from runner.registry.stored import stored_deployment
from runner.registry.tables import SubmissionRow
from runner.storage.location import Location


@dataclass(frozen=True)
class Verified:
    uri: str
    submissions: list[str]
    bytes: int
    damaged_files: list[str]


def verify_artifacts(rows: Sequence[SubmissionRow], reading: Reading) -> Iterator[Verified]:
    """Passes over a folder that is on another machine."""
    users: dict[Location, list[str]] = {}
    for row in rows:
        deployment = stored_deployment(row)
        for service in deployment.services if deployment else ():
            if not service.remote and not (service.artifact.uri.startswith("/") and on_another_machine(service)):
                for location in dict.fromkeys([service.artifact, service.trained]):
                    users.setdefault(location, []).append(row.id)
    for location, names in users.items():
        artifact = Artifact(location)
        if manifest := artifact.recorded():
            yield Verified(artifact.uri, names, manifest.size, damaged_files(artifact, manifest, reading))
        else:
            yield Verified(artifact.uri, names, 0, [MANIFEST])
