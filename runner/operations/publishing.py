"""Starts putting an artifact on the Hub, and does not wait."""

from runner.artifacts.store import Artifact
from runner.config.site import Site
from runner.operations.jobs import advance_jobs, queue_job
from runner.operations.reporter import Reporter
from runner.planning.artifact import ArtifactPlan
from runner.planning.hub_copies import matching_copy, name_to_publish_under
from runner.planning.services import job
from runner.registry.registry import Registry
from runner.uploader.spec import PublishSpec


def publish(planned: ArtifactPlan, artifact: Artifact, site: Site, registry: Registry, reporter: Reporter) -> None:
    hub, source, recipe = site.hub, planned.spec.source, planned.spec.recipe
    if hub.org is None or recipe.mode == "none":
        return
    if planned.named_after and (manifest := artifact.recorded()):  # it may be older than this path, or this digest
        source = manifest.source
    repo = name_to_publish_under(hub.org, source, recipe)
    lease = f"publish/{repo}"
    advance_jobs(registry, lease=lease)
    with registry.leases.hold(lease, reporter.waiting_for(f"the publishing of {repo}")):
        there = matching_copy(source, recipe, hub.model_copy(update={"reuse": True}))
        if registry.jobs.all(lease=lease) or (there and there.repo == repo):
            return
        spec = PublishSpec(artifact=artifact.location, repo=repo, private=hub.private)
        publisher = job(planned, "publisher", "runner.uploader.publish", spec, site.cluster, registry.id)
        largest_file = max(artifact.folder.sizes().values(), default=0)  # it holds one shard at a time
        publisher = publisher.model_copy(update={"disk": largest_file, "is_light": True})
        queue_job(registry, publisher, "publish", lease, reporter.submission_id)
    advance_jobs(registry, lease=lease)
    reporter.log(f"publishing to {repo} in the background", important=True)
