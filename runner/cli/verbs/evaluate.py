from argparse import Namespace

from runner.cli.configured import composer_for
from runner.cli.display import showing_stage
from runner.cli.output import Output
from runner.cli.running import comparison_text
from runner.cli.single_stage import take_ids
from runner.config.amend import amend
from runner.config.compose import Composer
from runner.config.config import Config
from runner.config.evaluation import NoEvaluation
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import case_set
from runner.evaluation.summary import summary
from runner.fencing import all_or_nothing, stop_if_lease_lost
from runner.pipeline.background import advance_jobs
from runner.pipeline.context import Trial
from runner.pipeline.evaluation import Evaluate
from runner.pipeline.reporter import Reporter
from runner.planning.evaluation_checks import check_evaluation
from runner.registry.registry import Registry
from runner.registry.stored import stored_config, stored_deployment
from runner.registry.tables import SubmissionRow
from runner.reports.files import write_report
from runner.reports.records import read_records
from runner.reports.verdict import read_verdict
from runner.results.evaluation import EvaluationResult
from runner.results.result import Gate


def main(arguments: Namespace, output: Output) -> None:
    names = take_ids(arguments)
    if not names:
        raise InputError("`evaluate` needs a submission.", "Give one id or several. `status` lists them.")
    registry, composer = Registry.open(create=False), composer_for(arguments)
    registry.trials.close_abandoned()
    rows = {row.id: row for row in map(registry.submissions.get, names)}
    configs = {name: _config(row, arguments.overrides, composer) for name, row in rows.items()}
    failures = {}
    with all_or_nothing():
        try:
            for name, row in rows.items():
                if error := _evaluate(row, configs[name], registry, arguments.fresh, output):
                    failures[name] = error
        finally:
            advance_jobs(registry)  # measuring pauses the jobs that use the same services
    records = read_records(registry, [registry.submissions.get(name) for name in rows])
    path = write_report(registry, list(rows))
    as_stored = [record.as_json() for record in records]
    settings = [config.model_dump(mode="json") for config in configs.values()]
    # A verdict under other settings than a submission's own is not in its record, and still counts here.
    records = [
        record.model_copy(update={"gates": [Gate.on(record.evaluation, failures[record.submission_id])]})
        if record.evaluation and record.submission_id in failures
        else record
        for record in records
    ]
    verdict = read_verdict(registry, records)
    output.result({"submissions": as_stored, "best": verdict.best, "report": str(path)})
    output.say(f"\n{comparison_text(verdict.sentences, records, settings)}\n\nReport: {path}")
    if failures:
        causes = [f"{name}: {error.cause}" for name, error in failures.items()]
        raise ModelyardError("\n".join(causes), next(iter(failures.values())).fix)


def _config(row: SubmissionRow, overrides: list[str], composer: Composer) -> Config:
    """A submission that was not evaluated gets the default settings."""
    stored = stored_config(row)
    needs_defaults = isinstance(stored.evaluation, NoEvaluation) and not any(
        word.startswith("evaluation=") for word in overrides
    )
    config = amend(stored, "evaluation", ["evaluation=default"] * needs_defaults + overrides, composer)
    if isinstance(config.evaluation, NoEvaluation):
        raise InputError("evaluation=none evaluates nothing.", "Leave it out.")
    list(check_evaluation(config, is_a_sketch=False))
    return config


def _evaluate(
    row: SubmissionRow, config: Config, registry: Registry, afresh: bool, output: Output
) -> ModelyardError | None:
    """One that is no longer served can still be compared, from what was stored."""
    deployment = stored_deployment(row)
    assert not isinstance(config.evaluation, NoEvaluation)
    stored = deployment and registry.measurements.newest(
        row.id, case_set(config.evaluation).name, deployment.model.name
    )
    if deployment is None or (row.status != "deployed" and (afresh or not stored or config.evaluation.tasks)):
        return ModelyardError(f"It is {row.status}, so it cannot be measured.", f"`redeploy {row.id}` brings it back.")
    try:
        with showing_stage(output, f"{Evaluate.name} of {row.id}") as (display, said):
            trial = Trial(row.id, config, deployment, registry, Reporter(display, registry.journal, row.id), lambda: "")
            verdict = Evaluate().run_again(trial, afresh)
            assert isinstance(verdict.revised, EvaluationResult)
            said.append(summary(verdict.revised))
            if verdict.gate and verdict.failed:
                raise verdict.gate.error
    except InputError:
        raise
    except ModelyardError as error:
        stop_if_lease_lost()
        return error
    return None
