"""Comes to each variant under its submission's lease, decides again, and does what that says. Many go at once."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from runner.checkpoint.facts import architecture
from runner.converge.command import Run
from runner.converge.rules.variants import (
    Create,
    Reinstate,
    StayRetired,
    Try,
    Update,
    Visit,
    Withdraw,
    decide_variant,
    why_it_is_not_run,
)
from runner.converge.state import Outcome
from runner.converge.trial import clean_up, failure_reason, run_trial, store_gates
from runner.errors import ModelyardError
from runner.operations.jobs import advance_jobs
from runner.planning.folder_names import remember_name
from runner.planning.plan import Plan
from runner.registry.leases import new_token, submission_lease
from runner.registry.registry import Registry
from runner.registry.stored import stored_gates
from runner.registry.tables import SubmissionRow
from runner.results.record import Action, command_to_restore, is_stopped
from runner.runtime.diagnosis import as_known_error
from runner.runtime.fencing import stop_if_lease_lost
from runner.runtime.threads import on_threads
from runner.stages.stage import Context


def visit_all(visits: Sequence[Visit], run: Run) -> None:
    """Leases see to it that each artifact and each service is made once. One failure stops no other variant."""
    by_name, variants = {visit.subject: visit for visit in visits}, run.wanted.variants
    companions: dict[tuple[str, ...], set[str]] = {}
    for name in by_name:
        companions.setdefault(tuple(variants[name].services), set()).add(variants[name].fingerprint)

    def visit_one(name: str, has_its_id: Callable[[], None]) -> None:
        ids: list[str] = []

        def claimed(submission_id: str) -> None:
            ids.append(submission_id)
            has_its_id()
            if by_name[name].joins:
                run.join(name, submission_id)
            run.workplace.display.named(name, submission_id)

        try:
            outcome = _visit(by_name[name], run, claimed, frozenset(companions[tuple(variants[name].services)]))
        except Exception as error:
            stop_if_lease_lost()
            if not ids or (len(variants) == 1 and run.wanted.kind == "one"):
                raise
            outcome = Outcome(ids[-1], "resume", as_known_error(error))
        if outcome:
            run.end(name, outcome)

    most = min([len(visits), *(plan.config.batch.max_parallel for plan in run.intent.plans.values())])
    if most <= 1:
        for name in by_name:
            visit_one(name, lambda: None)
    else:
        on_threads(list(by_name), visit_one, most)  # in turn, so that version numbers go in order
    advance_jobs(run.registry)  # only now, as each load test would have paused them


def _visit(planned: Visit, run: Run, claimed: Callable[[str], None], companions: frozenset[str]) -> Outcome | None:
    registry, name, known = run.registry, planned.subject, planned.submission_id
    if isinstance(planned, StayRetired):
        return _stay_retired(planned, run)
    plan, display = run.intent.plans[name], run.workplace.display.variant(name)
    for artifact in plan.artifacts:
        remember_name(artifact, registry)
    while True:
        token = new_token()
        submission_id, is_new = (known, False) if known else _claim(plan, registry, run.wanted.new_version, token)
        context = replace(run.context(name, submission_id, display), companions=companions)
        with ExitStack() as lease:
            if is_new:
                lease.enter_context(registry.leases.hold(submission_lease(submission_id), granted=token))
                claimed(submission_id)
                display.line(registry.journal.lines(submission_id)[0].text, important=True)
            else:
                claimed(submission_id)
                lease.enter_context(registry.leases.hold(submission_lease(submission_id), _waiting(context, run)))
            for warning in () if name in run.outcomes else plan.warnings:
                display.line(warning, important=True)
            registry.trials.discard_earlier(submission_id)
            advance_jobs(registry, start=False, submission_id=submission_id)  # one may have ended meanwhile
            row = registry.submissions.get(submission_id)
            seen = run.observer.see(name, row, run.outcomes.get(name))
            visit = decide_variant(run.wanted, run.wanted.variants[name], seen, planned.baseline, planned.revives)
            if not isinstance(visit, Create):
                return _carry_out(visit, context, row, run, is_new) if visit else None
        if run.wanted.submission_id:
            raise ModelyardError(f"{row.id} is torn down.", f"`{command_to_restore(row)}` makes its next version.")
        known = None  # it was torn down while this run waited, and is made anew


def _waiting(context: Context, run: Run) -> Callable[[str], None]:
    def waiting(holder: str) -> None:
        run.observer.forget()
        context.reporter.log(f"waiting for the run of {context.submission_id} by {holder}")

    return waiting


def _claim(plan: Plan, registry: Registry, new_version: bool, lease_token: str) -> tuple[str, bool]:
    model = plan.model
    return registry.submissions.claim(
        plan.fingerprint,
        plan.config,
        new_version,
        commit=model.origin.commit,
        base_commit=model.spec.base.commit if model.spec.base else None,
        source_digest=str(model.origin.digest),
        architecture=architecture(model.checkpoint.config),
        parameters=model.parameters or 0,
        command=plan.command,
        lease_token=lease_token,
    )


def _carry_out(visit: Visit, context: Context, row: SubmissionRow, run: Run, is_new: bool) -> Outcome:
    registry, reporter, earlier = run.registry, context.reporter, run.outcomes.get(visit.subject)
    was_reinstated = run.done.get(Reinstate(visit.subject, at_once=True))
    action: Action = earlier.action if earlier else "resume" if was_reinstated else "keep"
    if isinstance(visit, StayRetired):
        return _stay_retired(visit, run)
    if isinstance(visit, Try):
        baseline = visit.baseline.fingerprint if visit.baseline else None
        error = run_trial(
            replace(context, on_trial=True, afresh=row.status != "deployed", baseline=baseline), row, visit.reuses
        )
        run.observer.forget()
        action = "create" if is_new or action == "create" else "resume"
        return Outcome(row.id, action, error, went_live=not error and row.status != "deployed")
    if gate := visit.failed_gate:
        if isinstance(visit, Withdraw) and row.id not in registry.fleets.alias_targets():
            clean_up(context, registry.trials.withdraw(row.id, failure_reason(gate.error), visit.verdicts))
        else:
            store_gates(registry, row.id, visit.verdicts)
            reporter.log(f"{row.id} fails its {gate.name} gate, and stays {row.status} as it was", important=True)
        return Outcome(row.id, action, gate.error)
    live = {"config": context.config, "deployment": context.located(), "artifacts": context.plan.artifact_uris}
    ending = registry.trials.accept(row.id, visit.verdicts, **live)  # type: ignore[arg-type]
    if isinstance(visit, Update):
        reporter.log(f"{row.id} is already deployed; its settings were updated", important=True)
    else:
        reporter.display.line(f"{row.id} is already deployed; nothing to do", important=True)
    clean_up(context, ending)
    return Outcome(row.id, action)


def _stay_retired(visit: StayRetired, run: Run) -> Outcome:
    row = run.registry.submissions.get(str(visit.submission_id))
    if run.wanted.kind == "one":
        return Outcome(row.id, "keep", why_it_is_not_run(row))
    if is_stopped(row) and run.intent.fleet:
        run.join(visit.subject, row.id)
    elif row.retired_because == "measured" and not all(gate.passed for gate in stored_gates(row)):
        store_gates(run.registry, row.id, visit.verdicts)  # a limit has been loosened
    run.say(f"{row.id} {visit.reason}")
    return Outcome(row.id, "keep")
