"""VLLMUploaderAMD: checks the stored artifact against the GPU, and copies it to the site's own bucket."""

import json

from runner.checkpoint.checkpoint import CONFIG
from runner.checkpoint.facts import group_size, quantized_as
from runner.config.cluster import KubernetesCluster
from runner.operations.artifacts import ensure_artifact
from runner.planning.services import served_from
from runner.sizing.gpus import check_group_size, check_model_format
from runner.stages.stage import Context, Done, Stage, Subject


class PrepareForAmd(Stage):
    name = "VLLMUploaderAMD"

    def reason_to_skip(self, subject: Subject) -> str | None:
        cluster = subject.config.cluster
        return None if isinstance(cluster, KubernetesCluster) and cluster.gpu.vendor == "amd" else "not amd cluster"

    def run(self, context: Context) -> Done:
        plan, cluster = context.plan, context.config.cluster
        assert isinstance(cluster, KubernetesCluster)
        stored = plan.loaded.find(plan.loaded.spec.destination)
        config = json.loads(stored.read(CONFIG) or "{}")  # what a recipe or a Hub copy holds shows only now
        format = quantized_as(config)
        check_model_format({"model_type": None} | config, format, cluster.gpu, plan.loaded.spec.recipe)
        check_group_size(format, group_size(config), cluster.gpu)
        summary = f"the {cluster.gpu.type} runs {format or 'unquantized weights'}"
        for planned in plan.artifacts if cluster.site_storage else ():
            original = planned.find(planned.spec.destination)
            manifest = original.recorded()  # one that release 0.1 made from a folder records another digest
            copy = {"copy_of": original.location, "source": manifest.source if manifest else planned.spec.source}
            spec = planned.spec.model_copy(update=copy | {"destination": served_from(planned, cluster)})
            ensured = ensure_artifact(planned, plan.config, context.registry, context.reporter, spec)
            summary += f"; {ensured} at the site" if planned is plan.model else ""
        return Done(summary)
