"""The checks that only `doctor` makes. A run meets the same things as it goes."""

from collections.abc import Callable, Iterator

from runner.clusters.cluster import Check
from runner.clusters.connect import cluster_of, connect, way_to_engines
from runner.clusters.service import Service
from runner.config.config import Config
from runner.config.site import Site
from runner.errors import ModelyardError
from runner.operations.engine_access import ask_engine
from runner.operations.preflight import attempt, site_checks
from runner.operations.verification import verify_artifacts
from runner.planning.planner import Planner
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.storage.folder import open_folder
from runner.units import some_of

_SECONDS_TO_ANSWER = 30
_USUAL_REGION = "us-east-1"


def doctor_checks(config: Config, registry: Callable[[], Registry]) -> Iterator[Check]:
    """A registry that cannot be opened is one more check that fails."""
    yield from site_checks(config, try_writing=True)
    yield from attempt("registry", lambda: [Check("registry", "ok", registry().database.shown)])
    yield from attempt("region", lambda: region_checks(config))
    yield from attempt("engines", lambda: _engines(config, registry()))
    yield from attempt("artifacts", lambda: _artifacts(config, registry()))
    yield from attempt("model", lambda: _model(config, registry()))


def region_checks(site: Site) -> Iterator[Check]:
    """Our own client follows S3's redirect to another region. An engine has to be told the right one."""
    if not site.cluster.runs_vllm or not site.storage.location.is_s3:
        return
    from runner.storage.s3 import S3Folder

    folder = open_folder(site.storage.location)
    assert isinstance(folder, S3Folder)
    actual, told = folder.region() if folder.exists() else None, site.storage.region
    if actual is None:
        return
    if actual == (told or _USUAL_REGION):
        yield Check("region", "ok", actual)
    else:
        detail = f"The bucket is in {actual}, and engines are told {told or 'no region'}."
        yield Check("region", "failed" if told else "warning", detail, f"Set storage.region={actual}.")


def _engines(site: Site, registry: Registry) -> Iterator[Check]:
    """Sends a request to one of the cluster's engines, by the way that these settings name."""
    cluster = site.cluster
    if cluster.kind != "kubernetes":
        return
    for service in map(Service.of, registry.holds.specs()):
        if service.cluster.name == cluster.name and cluster_of(service).state(service) == "ready":
            way = service.cluster.model_copy(update={"url": cluster.url, "access": cluster.access})
            try:
                ask_engine.get()(
                    service.model_copy(update={"cluster": way}), *service.smallest_request, _SECONDS_TO_ANSWER
                )
            except ModelyardError as error:
                yield Check("engines", "failed", error.cause, way_to_engines(cluster))
            else:
                yield Check("engines", "ok", f"{service.name} answers")
            return
    yield Check("engines", "warning", "No engine is running yet, so the way to them was not tried.")


def _artifacts(config: Config, registry: Registry) -> Iterator[Check]:
    live = registry.submissions.all("deployed", "inactive")
    findings = list(
        verify_artifacts([row for row in live if stored_config(row).cluster.name == config.cluster.name], "changed")
    )
    damaged = [finding for finding in findings if finding.damaged_files]
    for finding in damaged:
        detail = f"{finding.uri} is damaged in {some_of(finding.damaged_files)}."
        yield Check("artifacts", "failed", detail, f"`redeploy {finding.submissions[0]}` makes it again.")
    if findings and not damaged:
        yield Check("artifacts", "ok", f"no change is seen in the {len(findings)} in use; `verify` reads them in full")


def _model(config: Config, registry: Registry) -> Iterator[Check]:
    plan = Planner(registry=registry).plan(config)
    for artifact in plan.artifacts:
        yield Check("model", "ok", f"{artifact.origin.repo} can be read")
    for warning in plan.warnings:
        yield Check("model", "warning", warning)
    services = plan.deployment(registry.id).services
    if shortage := connect(config.cluster).shortage(services):
        yield Check("room", "warning", shortage)
    elif gpus := sum(service.total_gpus for service in services):
        yield Check("room", "ok", f"no lack is seen of the GPUs that it needs, {gpus} in all")
