"""Compares an evaluation with those of the model's relatives: the same source unquantized, and an adapter's base."""

from functools import partial

from runner.evaluation.cases import built_in_set
from runner.evaluation.items import Item, items_of
from runner.evaluation.scoring import damage
from runner.registry.registry import Registry
from runner.registry.stored import stored_gates, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.result import Verdict
from runner.results.stages import EvaluationResult, FidelityResult, ServiceResult


def with_its_base(result: EvaluationResult, registry: Registry) -> EvaluationResult | None:
    """Returns None if there is nothing to add. Of the base's sound submissions, the weakest sets the bar."""
    if result.base_repo is None or result.base or result.bits_per_byte is None:
        return None
    bits = {}
    for row in registry.submissions.all(model=result.base_repo):
        other = stored_result(row, EvaluationResult) if row.repo == result.base_repo else None
        if other and other.bits_per_byte and all(gate.passed for gate in stored_gates(row)):
            bits[row.id] = other.bits_per_byte
    if not bits:
        return None
    base = max(bits, key=bits.__getitem__)
    return result.model_copy(update={"base": base, "ratio_to_base": result.bits_per_byte / bits[base]})


def record_damage(registry: Registry, submission_id: str) -> None:
    """Whichever of a quantized and an unquantized submission is measured last completes the other's record too."""
    submissions = registry.submissions
    own = submissions.get(submission_id)
    originals = submissions.of_source_with(own.source_digest, FidelityResult.field, "unquantized")
    is_an_original = any(row.id == own.id for row in originals)
    for row in submissions.of_source(own.source_digest) if is_an_original else [own]:
        result = stored_result(row, EvaluationResult)
        if result is None or result.unquantized or any(row.id == original.id for original in originals):
            continue
        quantized = _on_the_built_in_set(registry, row)
        for original in [own] if is_an_original else originals:
            reference = _on_the_built_in_set(registry, original)
            if quantized and reference and (found := damage(quantized, reference)):
                figures = {"kl": found[0], "top_token_agreement": found[1], "unquantized": original.id}
                submissions.revise(row.id, partial(_with_figures, result.measurement, figures))
                break


def _on_the_built_in_set(registry: Registry, row: SubmissionRow) -> list[Item]:
    service = stored_result(row, ServiceResult)
    measured = service and registry.measurements.newest(row.id, built_in_set().name, service.name)
    return items_of(measured) if measured else []


def _with_figures(measurement: int, figures: dict[str, object], row: SubmissionRow) -> list[Verdict]:
    result = stored_result(row, EvaluationResult)
    return [Verdict(revised=result.model_copy(update=figures))] if result and result.measurement == measurement else []
