"""Takes a submission through the stages, and then accepts or rejects it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from runner.converge.observe import read_findings
from runner.errors import ModelyardError, first_line
from runner.operations.jobs import advance_jobs
from runner.operations.services import try_to_remove_unheld
from runner.registry.registry import Registry
from runner.registry.stored import latest_result, live_deployment, stored_result
from runner.registry.tables import SubmissionRow
from runner.registry.trials import Ending
from runner.results.progress import StageStatus, stage_line
from runner.results.result import Verdict
from runner.runtime.clock import monotonic
from runner.runtime.diagnosis import as_known_error
from runner.runtime.fencing import LeaseLost
from runner.stages.deploy import restore_displaced
from runner.stages.order import STAGES, result_stages
from runner.stages.stage import Context, Done, ResultStage, Stage, Trial


def run_trial(context: Context, row: SubmissionRow, reuses: Collection[str]) -> ModelyardError | None:
    """Returns why the trial failed. `reuses` names the results that are current. The caller holds the lease."""
    trials, display = context.registry.trials, context.reporter.display
    if line := trials.begin(row.id, context.config, context.plan.artifact_uris):
        display.line(line, important=True)
    verdicts: dict[Stage, Verdict] = {}
    error: ModelyardError | KeyboardInterrupt | None = None
    with context.held:
        try:
            applying = list(dict.fromkeys(stage.name for stage in STAGES if not stage.reason_to_skip(context)))
            display.stages(applying)
            for name, stages in groupby(STAGES, lambda stage: stage.name):
                runs = [partial(_run_stage, context, stage, reuses, verdicts) for stage in stages]
                _run_under_one_name(context, name, runs, is_shown=name in applying)
            for stage in result_stages(context):  # a baseline may have come in since the stage was judged
                _judge(context, stage, verdicts)
            ending = _accept(context, row, list(verdicts.values()))
        except LeaseLost:
            raise
        except (Exception, KeyboardInterrupt) as raised:
            error = raised if isinstance(raised, KeyboardInterrupt) else as_known_error(raised)
            ending = _reject(context, error, list(verdicts.values()))
    clean_up(context, ending, [old.name for old, _ in context.displaced])
    if isinstance(error, KeyboardInterrupt):
        raise error
    _share_results(context)
    return error


def clean_up(context: Trial, ending: Ending, displaced: Sequence[str] = ()) -> None:
    """Says how the trial ended, and removes what nobody needs any more."""
    registry, reporter = context.registry, context.reporter
    if ending.status_line:
        reporter.display.line(ending.status_line)
    for name, service in ending.moved.items():
        reporter.log(f"{name} is now served by {service}")
    advance_jobs(registry, start=False, submission_id=context.submission_id)  # it stops those of a failed trial
    try_to_remove_unheld(registry, dict.fromkeys([*ending.released, *context.deployment.names, *displaced]), reporter)


def store_gates(registry: Registry, name: str, verdicts: Iterable[Verdict]) -> None:
    """Shows the verdicts in the record of a submission, and leaves its results and its config as they are."""
    gates = [Verdict(verdict.gate) for verdict in verdicts]
    registry.submissions.revise(name, lambda row: gates)


def failure_reason(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "an interruption"
    return f"an error: {first_line(error).removesuffix(' Its last lines:')}"


def _run_under_one_name(context: Context, name: str, stages: Iterable[Callable[[], Done]], is_shown: bool) -> None:
    """One that is not shown is still in the record and in the log."""
    journal, reporter = context.registry.journal, context.reporter
    number, started = journal.start_stage(context.submission_id, name), monotonic()

    def end(status: StageStatus, summary: str, fix: str | None = None) -> None:
        seconds = monotonic() - started
        journal.end_stage(number, status, seconds, None if status == "succeeded" else summary, fix)
        reporter.store(stage_line(name, status, seconds, summary) + (f"\n{fix}" if fix else ""))
        if is_shown:
            reporter.display.stage_ended(name, status, seconds, summary)

    try:
        reporter.store(f"{name} started")
        if is_shown:
            reporter.display.stage_started(name)
        endings = [run() for run in stages]
    except KeyboardInterrupt:
        end("interrupted", "")
        raise
    except Exception as raised:
        error = as_known_error(raised)
        end("failed", error.cause, error.fix)
        raise error from error.__cause__
    end("skipped" if all(done.skipped for done in endings) else "succeeded", endings[0].summary)


def _run_stage(context: Context, stage: Stage, reuses: Collection[str], verdicts: dict[Stage, Verdict]) -> Done:
    if reason := stage.reason_to_skip(context):
        return Done(reason, skipped=True)
    if not isinstance(stage, ResultStage):
        return stage.run(context)
    if stage.result_type.field in reuses:
        done = Done("already measured with these settings", skipped=True)
    else:
        done = stage.run(context)
        if done.result:
            keyed = done.result.model_copy(update={"key": stage.key(context)})
            context.registry.trials.record(context.submission_id, keyed)
    _judge(context, stage, verdicts)
    return done


def _judge(context: Context, stage: ResultStage[Any], verdicts: dict[Stage, Verdict]) -> None:
    result = latest_result(context.registry.submissions.get(context.submission_id), stage.result_type)
    assert result is not None, f"{type(stage).__name__} left no result"
    verdict = verdicts[stage] = stage.judge(result, context)
    if verdict.gate and verdict.failed:
        raise verdict.gate.error


def _accept(context: Context, row: SubmissionRow, verdicts: Sequence[Verdict]) -> Ending:
    return context.registry.trials.accept(
        row.id,
        verdicts,
        context.displaced,
        config=context.config,
        deployment=context.located(),
        artifacts=context.plan.artifact_uris,
        health="ready",
        command=context.plan.command or row.command,
    )


def _reject(context: Context, error: BaseException, verdicts: Sequence[Verdict]) -> Ending:
    registry, name = context.registry, context.submission_id
    try:
        restore_displaced(context)
    except ModelyardError as problem:
        context.reporter.log(f"could not start the old service, which the manager will: {problem.cause}", True)
    ending = registry.trials.reject(name, failure_reason(error), verdicts)
    row = registry.submissions.get(name)
    if live := live_deployment(row):
        context.reporter.log(f"{name} stays deployed as it was", important=True)
        live_verdicts = [finding.verdict for finding in read_findings(context, row).values()]
        if any(verdict.failed for verdict in live_verdicts):  # by a live result, which came in during the trial
            store_gates(registry, name, live_verdicts)
        if live.names == context.deployment.names:  # what failed the trial is what answers users
            failed = [Verdict(verdict.gate, verdict.evidence) for verdict in verdicts if verdict.failed]
            registry.submissions.revise(name, lambda row: failed)
    return ending


def _share_results(context: Context) -> None:
    row = context.registry.submissions.get(context.submission_id)
    for stage in result_stages(context):
        if result := stored_result(row, stage.result_type):
            stage.after_trial(result, context)
