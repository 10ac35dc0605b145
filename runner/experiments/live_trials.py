"""Measures a submission that is already live by a search's settings, and leaves its own settings and record alone."""

from runner.config.config import Config
from runner.converge.command import Workplace
from runner.converge.observe import read_findings
from runner.errors import ModelyardError
from runner.operations.reporter import Reporter
from runner.registry.tables import SubmissionRow
from runner.results.evaluation import EvaluationResult
from runner.stages.context import Trial
from runner.stages.evaluation import Evaluate, evaluate
from runner.stages.stress import failure, run_load_test


def as_a_trial(site: Workplace, shown_as: str, row: SubmissionRow, config: Config) -> Trial:
    reporter = Reporter(site.display.variant(shown_as), site.registry.journal, row.id)
    return Trial.of_a_stored(row.id, config, site.registry, reporter, site.gateway_url)


def measure_live(trial: Trial, row: SubmissionRow) -> tuple[EvaluationResult, ModelyardError | None]:
    """Returns its evaluation, and the first of the search's gates that it fails."""
    result, findings = evaluate(trial), read_findings(trial, row)
    for verdict in (Evaluate().judge(result, trial), *(finding.verdict for finding in findings.values())):
        if verdict.gate and verdict.failed:
            return result, verdict.gate.error
    return result, failure(run_load_test(trial), row.id) if findings["stress"].stale_because else None
