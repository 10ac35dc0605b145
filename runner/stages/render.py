"""VLLMTemplater: renders each service, and keeps the result in the log."""

from runner.clusters.connect import render
from runner.stages.stage import Context, Done, Stage


class RenderServices(Stage):
    name = "VLLMTemplater"

    def run(self, context: Context) -> Done:
        for service in context.located().services:
            context.reporter.store(render(service))
        return Done(context.deployment.model.name)
