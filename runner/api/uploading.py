"""The uploader's stage alone."""

from runner.api.arguments import Paths
from runner.api.configs import Overrides, one_config
from runner.api.progress import Announcer, OnProgress
from runner.operations.artifacts import ensure_artifact
from runner.operations.preflight import require, site_checks
from runner.operations.publishing import publish
from runner.operations.reporter import Reporter
from runner.planning.planner import Planner
from runner.planning.reading import read_model
from runner.registry.registry import Registry
from runner.results.stages import ArtifactResult


def upload(
    overrides: Overrides = (),
    *,
    config_dirs: Paths = (),
    on_progress: OnProgress | None = None,
    registry: Registry | None = None,
) -> ArtifactResult:
    """Quantizes and stores a model, and records no submission."""
    config, announcer = one_config("upload", overrides, config_dirs), Announcer(on_progress)
    if config.cluster.runs_pods and not config.model.repo.startswith("/"):
        require(site_checks(config), lambda warning: None)
    checkpoint = read_model(config.model, config.storage.location)
    planned, sharing = Planner(registry=registry).own_artifact(checkpoint, config, announcer.line)
    registry = registry or Registry.open()
    with announcer.stage("VLLMUploader") as (display, summary):
        reporter = Reporter(display, registry.journal, None)
        if sharing:
            ensure_artifact(sharing.base, config, registry, reporter)
        ensured = ensure_artifact(planned, config, registry, reporter)
        publish(planned, ensured.artifact, config, registry, reporter)
        summary.append(str(ensured))
    return ensured.result
