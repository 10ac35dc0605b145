"""Makes sure that a store has a sound artifact, by running the uploader if it is missing or damaged."""

import logging
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from runner import units
from runner.artifacts.manifest import MANIFEST, Manifest
from runner.artifacts.store import Artifact
from runner.artifacts.verifying import damaged_files
from runner.clusters.cluster import NoRoom, last_lines
from runner.clusters.connect import cluster_of, on_another_machine
from runner.clusters.service import Job, Service
from runner.config.config import Config
from runner.errors import InputError, ModelyardError
from runner.operations.jobs import stop_job
from runner.operations.reporter import Reporter
from runner.planning.artifact import ArtifactPlan
from runner.planning.folder_names import remember_name
from runner.planning.hub_copies import matching_copy
from runner.planning.services import upload_job
from runner.registry.leases import artifact_lease, service_lease
from runner.registry.registry import Registry
from runner.registry.tables import JobRow
from runner.results.stages import ArtifactResult, WeightChange
from runner.runtime.diagnosis import redacted
from runner.runtime.fencing import confirm_leases
from runner.runtime.jobs import Event
from runner.units import some_of
from runner.uploader.spec import CALIBRATION, UploadSpec

_log = logging.getLogger(__name__)
_DAMAGED = ".damaged"
"""This file stays until the engines that may hold damaged weights have been replaced, so a crash forgets nothing.

It lists the folders that were discarded.
"""


@dataclass(frozen=True)
class Ensured:
    artifact: Artifact
    manifest: Manifest
    reused: bool
    hub_copy: str | None

    def __str__(self) -> str:
        return f"{'reused' if self.reused else 'copied' if self.hub_copy else 'wrote'} {units.size(self.manifest.size)}"

    @property
    def result(self) -> ArtifactResult:
        size, error = self.manifest.size, self.manifest.weight_error
        return ArtifactResult(
            uri=self.artifact.uri,
            reused=self.reused,
            bytes_written=0 if self.reused else size,
            bytes=size,
            hub_copy=self.hub_copy,
            weight_error=WeightChange(**error.model_dump()) if error else None,
            base_repo=self.manifest.base.repo if self.manifest.base else None,
        )


def ensure_artifact(
    planned: ArtifactPlan,
    config: Config,
    registry: Registry,
    reporter: Reporter,
    spec: UploadSpec | None = None,
) -> Ensured:
    """`spec` replaces the planned one, for a copy to another store."""
    for note in () if spec else planned.notes:
        reporter.log(note, important=True)
    spec, copy = spec or planned.spec, None
    remember_name(planned, registry)
    lease = artifact_lease(spec.destination.name)
    with registry.leases.hold(lease, reporter.waiting_for(f"the upload of {planned.name}")):
        root, artifact = Artifact(spec.destination), planned.find(spec.destination)
        manifest = _claim(artifact, registry, reporter)
        while manifest and discard_if_damaged(root, artifact, manifest, registry, reporter):
            artifact = planned.find(spec.destination)
            manifest = _claim(artifact, registry, reporter)
        reused = manifest is not None
        if not reused:
            if not spec.copy_of and (copy := matching_copy(spec.source, spec.recipe, config.hub)):
                spec = spec.model_copy(update={"copy_of": copy})
            elif planned.calibration and not spec.copy_of:
                artifact.folder.create()
                artifact.folder.write(CALIBRATION, [planned.calibration.model_dump_json().encode()])
            _run_uploader(upload_job(planned, spec, config, registry.id), lease, registry, reporter)
            artifact = planned.find(spec.destination)
            manifest = _claim(artifact, registry, reporter)
            # A folder would only give back, from memory, the bytes that were hashed as they were written.
            if manifest and artifact.location.is_s3 and (damaged := damaged_files(artifact, manifest)):
                raise ModelyardError(
                    f"{artifact.uri}{damaged[0]} is not what was written.", "Check the store, and run again."
                )
        if manifest:
            replace_engines(root, artifact, registry, reporter)
        for row in registry.jobs.all(lease=lease):  # it finished after its run had died
            stop_job(registry, row)
    if manifest is None:
        raise ModelyardError(
            f"The uploader left no artifact at {artifact.uri}.",
            "Check that pods and this machine see one store.",
        )
    for note in manifest.notes:
        if note not in planned.notes:
            reporter.log(note, important=True)
    reporter.log(f"{'reusing' if reused else 'stored'} {artifact.uri}")
    return Ensured(artifact, manifest, reused, copy.repo if copy else None)


def _claim(artifact: Artifact, registry: Registry, reporter: Reporter) -> Manifest | None:
    """Marks another registry's artifact as used. The manifest is read again, in case its `gc` was under way."""
    manifest = artifact.manifest()
    if manifest is None or manifest.registry_id == registry.id or registry.id in artifact.users():
        return manifest
    try:
        artifact.set_used(registry.id, True)
    except ModelyardError as error:
        reporter.log(f"its maker's gc may remove it: {error.cause}", important=True)
    return artifact.manifest()


def _run_uploader(job: Job, lease: str, registry: Registry, reporter: Reporter) -> None:
    failures: list[Event] = []
    stray: deque[str] = deque(maxlen=5)

    def on_line(line: str) -> None:
        event = Event.parse(line)
        if event is None:
            if line.strip():
                _log.debug("%s: %s", job.name, line)
                stray.append(redacted(line))
        elif event.fix is not None:
            failures.append(event)
        elif event.done is not None and event.total:
            reporter.display.progress(event.done, event.total, "bytes")
        elif event.message:
            reporter.log(f"{job.name}: {event.message}")

    cluster = cluster_of(job)
    job = job.model_copy(update={"server": cluster.server})
    registry.jobs.add(
        JobRow(
            name=job.name,
            purpose="upload",
            lease=lease,
            submission_id=reporter.submission_id,
            spec=job.stored(),
        )
    )
    try:
        status = cluster.run_job(job, on_line)
    finally:
        with suppress(ModelyardError):  # if the cluster is away, the row stays for `teardown`
            cluster.remove_job(job)
            registry.jobs.forget(job.name)
    if status != 0 and failures:
        kind = InputError if status == InputError.exit_status else ModelyardError
        raise kind(str(failures[-1].message), failures[-1].full_fix())
    if status != 0:
        killed = status in (-9, 137)
        raise ModelyardError(
            f"{job.name} {'was killed' if killed else f'ended with status {status}'}.{last_lines(list(stray))}",
            f"{'It may have run out of memory. ' * killed}Run the command again: finished shards are kept.",
        )


def is_sound(root: Artifact, artifact: Artifact) -> bool:
    """Makes the quick check of what is live. `artifact` is the root, or the attempt below it that is in use."""
    manifest = artifact.manifest()
    return manifest is not None and not damaged_files(artifact, manifest, "changed") and root.read(_DAMAGED) is None


def discard_if_damaged(
    root: Artifact, artifact: Artifact, manifest: Manifest, registry: Registry, reporter: Reporter
) -> bool:
    damaged = damaged_files(artifact, manifest)
    if not damaged:
        return False
    reporter.log(f"{artifact.uri} is damaged in {some_of(damaged)}: making it again", important=True)
    confirm_leases()
    root.folder.write(_DAMAGED, [root.read(_DAMAGED) or b"", f"{artifact.uri}\n".encode()])
    if manifest.registry_id not in (None, registry.id):  # this registry is about to become its maker
        artifact.set_used(str(manifest.registry_id), True)
    artifact.folder.remove(MANIFEST)
    return True


def replace_engines(root: Artifact, repaired: Artifact, registry: Registry, reporter: Reporter) -> None:
    """Nothing shows whether an engine loaded its weights before or after the damage, so each is started again."""
    discarded = (root.read(_DAMAGED) or b"").decode().splitlines()
    if not discarded:
        return
    for service in map(Service.of, registry.holds.specs()):
        if not service.artifact.uri.startswith(root.uri):
            continue
        if on_another_machine(service):
            reporter.log(f"{service.name} on {service.server} may hold the damaged weights: stop it there", True)
            continue
        cluster = cluster_of(service)
        with registry.leases.hold(service_lease(service.name), reporter.waiting_for(f"a change to {service.name}")):
            if registry.holds.service(service.name) is None:  # its engine may be another service's by now
                continue
            if service.artifact.uri != repaired.uri:  # a calibrated mode is made again in another folder
                cluster.remove(service)
                reporter.log(f"removed {service.name}: `redeploy` its other submissions, which `verify` lists", True)
            elif cluster.state(service) not in ("gone", "asleep"):
                reporter.log(f"starting {service.name} again, on the repaired artifact", important=True)
                with suppress(NoRoom):
                    cluster.restart(service)
    for attempt in root.attempts():
        if attempt.uri in discarded:
            attempt.remove()
    root.folder.remove(_DAMAGED)
