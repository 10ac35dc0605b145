"""The end of VLLMUploader: starts putting an artifact on the Hub, and does not wait."""

from runner.errors import ModelyardError
from runner.operations.publishing import publish
from runner.stages.context import Context
from runner.stages.stage import Done, NeedsTheWeights
from runner.stages.upload import UploadModel


class Publish(NeedsTheWeights):
    name = UploadModel.name

    def run(self, context: Context) -> Done:
        planned = context.plan.model
        try:
            publish(planned, planned.find(planned.spec.destination), context.config, context.registry, context.reporter)
        except ModelyardError as error:
            context.reporter.log(f"could not start publishing: {error.cause}", important=True)
        return Done()
