"""What a run does about a stored artifact that has been damaged, besides making it again."""

from contextlib import suppress

from runner.artifacts.manifest import MANIFEST, Manifest
from runner.artifacts.store import Artifact
from runner.artifacts.verifying import damaged_files
from runner.clusters.cluster import NoRoom
from runner.clusters.connect import cluster_of, on_another_machine
from runner.clusters.service import Service
from runner.operations.reporter import Reporter
from runner.registry.leases import service_lease
from runner.registry.registry import Registry
from runner.runtime.fencing import confirm_leases
from runner.units import some_of

_DAMAGED = ".damaged"
"""This file stays until the engines that may hold damaged weights have been replaced, so a crash forgets nothing.

It lists the folders that were discarded.
"""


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
