"""Goes back to a submission whose engine still runs, without measuring it again."""

from contextlib import ExitStack

from runner.config.safety import NoSafety
from runner.errors import ModelyardError
from runner.fencing import stop_if_lease_lost
from runner.pipeline.assessment import result_stages
from runner.pipeline.context import Context
from runner.pipeline.instruments import ask_engine
from runner.pipeline.safety import ScoreSafety
from runner.registry.leases import Taken, service_lease
from runner.registry.stored import stored_gates, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.result import Verdict

_SECONDS_TO_ANSWER = 60


def can_take_traffic(context: Context, row: SubmissionRow) -> bool:
    """Says whether a deployed or inactive submission is fit for users as it is. It changes nothing."""
    return _passing_verdicts(context, row) is not None and _engines_are_sound(context, row)


def reinstate(context: Context, row: SubmissionRow) -> bool:
    """Deploys an inactive submission at once, or returns False if it has to go through the stages.

    The caller holds the submission's lease. Those of its services keep anyone from removing an engine, or swapping
    its weights, between the check and the change of status.
    """
    registry, verdicts = context.registry, _passing_verdicts(context, row)
    if row.status != "inactive" or verdicts is None:
        return False
    with ExitStack() as leases:
        try:
            for service in sorted(context.deployment.names):
                leases.enter_context(registry.leases.hold(service_lease(service)))
        except Taken:
            return False
        if not _engines_are_sound(context, row):
            return False
        line = registry.submissions.reinstate(
            row.id, verdicts, config=context.config, deployment=context.located(), artifacts=context.plan.artifact_uris
        )
    if line:
        context.reporter.display.line(line, important=True)
    return line is not None


def _passing_verdicts(context: Context, row: SubmissionRow) -> list[Verdict] | None:
    """Returns None unless it has every result that these settings ask for, and passes by their limits."""
    if row.status not in ("deployed", "inactive") or not all(gate.passed for gate in stored_gates(row)):
        return None
    verdicts, safety = [], context.config.safety
    for stage in result_stages(context):
        if isinstance(stage, ScoreSafety) and not isinstance(safety, NoSafety) and safety.min_score is None:
            continue  # a new submission does not wait for this score either
        result = stored_result(row, stage.result_type)
        if result is None or not stage.is_current(result, context):
            return None
        verdicts.append(stage.judge(result, context))
    return None if any(verdict.failed for verdict in verdicts) else verdicts


def _engines_are_sound(context: Context, row: SubmissionRow) -> bool:
    """Each has to answer a real request, since no manager may have looked at it lately."""
    try:
        if not all(stage.is_intact(context) for stage in result_stages(context)):
            return False
        return (row.status != "deployed" or row.health == "ready") and _each_service_answers(context)
    except ModelyardError:
        stop_if_lease_lost()
        return False


def _each_service_answers(context: Context) -> bool:
    for service in context.located().services:
        if context.registry.holds.service(service.name) is None or context.registry.powers.is_resting(service.name):
            return False
        route, body = service.smallest_request
        answer = ask_engine.get()(service, route, body, _SECONDS_TO_ANSWER)
        if not answer.get("choices" if service.task == "generate" else "data"):
            return False
    return True
