"""The end of VLLMDeployer: fails a model that quantizing or loading has broken, before users meet it."""

import math
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any

from runner.artifacts.store import Artifact
from runner.chat.tokenizer import Tokenizer
from runner.clusters.service import Service
from runner.config.config import Config
from runner.config.served import Fidelity
from runner.errors import ModelyardError
from runner.evaluation.scoring import PASSAGE, PASSAGE_VERSION
from runner.operations.engine_access import ask_engine
from runner.operations.jobs import exclusive_load_lease
from runner.registry.registry import Registry
from runner.registry.stored import stored_config, stored_gates, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.result import Gate, Verdict
from runner.results.stages import FidelityResult
from runner.stages.deploy import Deploy
from runner.stages.stage import Context, Done, NeedsTheWeights, ResultStage, Subject, Trial

TRY_ANOTHER_MODE = "Try a finer mode, such as quantization=none, or change the threshold under `fidelity`."
_CHECK_THE_SOURCE = "It is not quantized, so check the checkpoint itself, or change the threshold under `fidelity`."
_CLEAR_OF_THE_NOISE = 1.5
Baselines = dict[str, FidelityResult]
"""The results of unquantized submissions of the same source files, by their ids."""


class CheckFidelity(NeedsTheWeights, ResultStage[FidelityResult]):
    name = Deploy.name
    result_type = FidelityResult

    def key(self, subject: Subject) -> str:
        return f"{PASSAGE_VERSION} {subject.deployment.model.name}"

    def settings(self, config: Config) -> object:
        return config.fidelity.model_dump(exclude={"max_weight_error"})

    def run(self, context: Context) -> Done:
        deployment, planned = context.located(), context.plan.loaded
        service = deployment.model
        whole = Tokenizer(Artifact(service.trained).read, service.trained.uri).encode_input(PASSAGE)
        tokens = whole[: service.max_model_len - 1]
        with exclusive_load_lease(context.registry, deployment, context.reporter):
            scores = _scores(service, tokens)
            if service.adapter and _scores_as_its_base(service, tokens, scores):
                raise ModelyardError(
                    "The adapter scores a text as its base does: it is untrained, or the engine ignores it.",
                    "Check that it was trained. If it was, set serving.adapter=merged.",
                )
        perplexity = math.exp(min(-fmean(scores), 50))
        context.reporter.log(f"perplexity {perplexity:.2f}")
        result = FidelityResult(
            perplexity=perplexity,
            passage=PASSAGE_VERSION,
            cut_to=len(tokens) if len(tokens) < len(whole) else None,
            unquantized=planned.format is None and planned.spec.recipe.mode == "none",
            baseline=None,
            perplexity_ratio=None,
        )
        return Done(result=result)

    def judge(self, result: FidelityResult, subject: Subject) -> Verdict:
        """It looks for a baseline each time, since one may have been measured after this result."""
        row = subject.registry.submissions.get(subject.submission_id)
        baselines = _baselines(subject.registry, row) if _lacks_a_baseline(result) else {}
        return _verdict(result, baselines, subject.config.fidelity, row.parameters)

    def after_trial(self, result: FidelityResult, context: Trial) -> None:
        """A new baseline shows in the records of the quantized submissions that were measured before it."""
        if not result.unquantized:
            return
        submissions = context.registry.submissions
        for row in submissions.of_source(submissions.get(context.submission_id).source_digest):
            earlier = stored_result(row, FidelityResult)
            if earlier and _lacks_a_baseline(earlier):
                submissions.revise(row.id, partial(_judge_again, {context.submission_id: result}))
                for gate in stored_gates(submissions.get(row.id)) if row.status == "deployed" else ():
                    if gate.name == result.field and not gate.passed:
                        context.reporter.log(f"{row.id} fails its fidelity gate now: {gate.reason}", important=True)


def _lacks_a_baseline(result: FidelityResult) -> bool:
    return not result.unquantized and result.baseline is None


def _baselines(registry: Registry, row: SubmissionRow) -> Baselines:
    unquantized = registry.submissions.of_source_with(row.source_digest, FidelityResult.field, "unquantized")
    return {other.id: result for other in unquantized if (result := stored_result(other, FidelityResult))}


def _judge_again(baselines: Baselines, row: SubmissionRow) -> list[Verdict]:
    result = stored_result(row, FidelityResult)
    if result is None or not _lacks_a_baseline(result):
        return []
    return [_verdict(result, baselines, stored_config(row).fidelity, row.parameters)]


def _verdict(result: FidelityResult, baselines: Baselines, limits: Fidelity, parameters: int) -> Verdict:
    compared = _compared(result, baselines)
    return Verdict(Gate.on(result, _failure(compared or result, limits, parameters)), compared)


def _compared(result: FidelityResult, baselines: Baselines) -> FidelityResult | None:
    for name, baseline in baselines.items():
        if (baseline.passage, baseline.cut_to) == (result.passage, result.cut_to):
            ratio = result.perplexity / baseline.perplexity
            return result.model_copy(update={"baseline": name, "perplexity_ratio": ratio})
    return None


def _failure(result: FidelityResult, limits: Fidelity, parameters: int) -> ModelyardError | None:
    ratio, perplexity = result.perplexity_ratio, result.perplexity
    if ratio and limits.max_perplexity_ratio and ratio > limits.max_perplexity_ratio:
        return ModelyardError(
            f"Its perplexity is {perplexity:.2f}, {ratio:.3f} times that of {result.baseline}; "
            f"the limit is {limits.max_perplexity_ratio:g}.",
            TRY_ANOTHER_MODE,
        )
    if parameters >= limits.perplexity_min_parameters and limits.max_perplexity and perplexity > limits.max_perplexity:
        return ModelyardError(
            f"Its perplexity is {perplexity:.0f}; the limit is {limits.max_perplexity:g}.",
            _CHECK_THE_SOURCE if result.unquantized else TRY_ANOTHER_MODE,
        )
    return None


def perplexity_request(tokens: list[int]) -> dict[str, Any]:
    return {"prompt": tokens, "max_tokens": 1, "temperature": 0, "prompt_logprobs": 0}


def _scores_as_its_base(service: Service, tokens: list[int], scores: list[float]) -> bool:
    """A GPU's kernels round differently in batches of different shapes. Scoring a shorter text shows by how much."""
    base, shorter = service.model_copy(update={"adapter": None}), tokens[: max(2, len(tokens) * 3 // 4)]
    again, of_the_base, of_the_base_again = _scores(service, shorter), _scores(base, tokens), _scores(base, shorter)

    def distance(one: list[float], other: list[float]) -> float:
        return math.dist(one[: len(again)], other[: len(again)])

    noise = max(distance(scores, again), distance(of_the_base, of_the_base_again))
    return min(distance(scores, of_the_base), distance(again, of_the_base_again)) <= _CLEAR_OF_THE_NOISE * noise


def _scores(service: Service, tokens: list[int]) -> list[float]:
    """Returns the log-probability of each token after the first."""
    timeout = max(120, service.cluster.request_timeout)
    answer = ask_engine.get()(service, "/v1/completions", perplexity_request(tokens), timeout)
    with suppress(KeyError, IndexError, TypeError, ValueError):
        scored = zip(tokens[1:], answer["choices"][0]["prompt_logprobs"][1:], strict=True)
        scores = [float(likeliest[str(token)]["logprob"]) for token, likeliest in scored]
        if not math.isnan(fmean(scores)):  # it would pass every limit
            return scores
    raise ModelyardError(f"{service.name} did not score the passage.", "See `logs ID --engine`.")
