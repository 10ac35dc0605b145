"""VLLMUploader: makes sure that the store has the model's artifact, and those of the reward model and the guard."""

from runner.config.config import Config
from runner.errors import ModelyardError
from runner.operations.artifacts import ensure_artifact
from runner.operations.publishing import publish
from runner.results.result import Gate, Verdict
from runner.results.stages import ArtifactResult, WeightChange
from runner.stages.fidelity import TRY_ANOTHER_MODE
from runner.stages.stage import Context, Done, NeedsTheWeights, ResultStage, Subject


class UploadModel(NeedsTheWeights, ResultStage[ArtifactResult]):
    name = "VLLMUploader"
    result_type = ArtifactResult
    makes_something = True

    def key(self, subject: Subject) -> str:
        return subject.config.storage.uri

    def settings(self, config: Config) -> object:
        return config.fidelity.max_weight_error

    def run(self, context: Context) -> Done:
        plan = context.plan
        ensured = ensure_artifact(plan.model, context.config, context.registry, context.reporter)
        if plan.sharing is None:
            return Done(str(ensured), ensured.result)
        base = ensure_artifact(plan.loaded, context.config, context.registry, context.reporter)
        result = ensured.result.model_copy(
            update={"base_uri": base.artifact.uri, "weight_error": base.result.weight_error}
        )
        return Done(f"{ensured}; of its base, {base}", result)

    def judge(self, result: ArtifactResult, subject: Subject) -> Verdict:
        change, limit = result.weight_error, subject.config.fidelity.max_weight_error
        if change is None or limit is None:
            return Verdict()
        return Verdict(Gate.on(result, weight_failure(change, limit)))


def weight_failure(change: WeightChange, limit: float) -> ModelyardError | None:
    cause = f"Quantizing changed {change.worst_tensor} by {change.worst * 100:.3g}%, and the limit is {limit * 100:g}%."
    return ModelyardError(cause, TRY_ANOTHER_MODE) if change.worst > limit else None


class UploadRewardModel(NeedsTheWeights):
    name = UploadModel.name

    def run(self, context: Context) -> Done:
        for planned in filter(None, [context.plan.reward, context.plan.guard]):
            ensure_artifact(planned, context.config, context.registry, context.reporter)
        return Done()


class Publish(NeedsTheWeights):
    name = UploadModel.name

    def run(self, context: Context) -> Done:
        planned = context.plan.model
        try:
            publish(planned, planned.find(planned.spec.destination), context.config, context.registry, context.reporter)
        except ModelyardError as error:
            context.reporter.log(f"could not start publishing: {error.cause}", important=True)
        return Done()
