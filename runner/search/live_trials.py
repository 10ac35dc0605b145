"""Measures a submission that is already live by a search's settings, and leaves its own settings and record alone."""

from runner.config.config import Config
from runner.errors import ModelyardError
from runner.pipeline.assessment import assess
from runner.pipeline.batch import Batch
from runner.pipeline.context import Trial
from runner.pipeline.evaluation import Evaluate, evaluate
from runner.pipeline.load_test import run_load_test
from runner.pipeline.reporter import Reporter
from runner.pipeline.stress import CheckUnderLoad, failure
from runner.registry.stored import stored_deployment, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.evaluation import EvaluationResult
from runner.results.stress import StressResult


def as_a_trial(batch: Batch, shown_as: str, row: SubmissionRow, config: Config) -> Trial:
    deployment = stored_deployment(row)
    assert deployment is not None
    reporter = Reporter(batch.display.variant(shown_as), batch.registry.journal, row.id)
    return Trial(row.id, config, deployment, batch.registry, reporter, batch.gateway_url)


def measure_live(trial: Trial, row: SubmissionRow) -> tuple[EvaluationResult, ModelyardError | None]:
    """Returns its evaluation, and the first of the search's gates that it fails."""
    result = evaluate(trial, afresh=False)
    verdict = Evaluate().judge(result, trial)
    if gate := (verdict.gate if verdict.failed else assess(trial, row).failed_gate):
        return result, gate.error
    tested = stored_result(row, StressResult)
    if tested and CheckUnderLoad().is_current(tested, trial):
        return result, None
    return result, failure(run_load_test(trial, on_trial=False), row.id)
