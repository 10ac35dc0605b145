"""A run from its checks to its reports. It imports the whole pipeline, so the API imports it only when it is needed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from runner.api.arguments import opened
from runner.api.notification import notifying
from runner.api.progress import Announcer, Progress
from runner.api.results import RunResult
from runner.config.config import Config
from runner.config.run_options import TpeSearch
from runner.config.search_space import SearchSpace
from runner.config.selection import Selection
from runner.fencing import all_or_nothing, stop_if_lease_lost
from runner.gateway.chat_gateway import gateway_for
from runner.lifecycle.fleet import converge
from runner.lifecycle.race_entry import enter_race, run_race
from runner.lifecycle.sweep import run_sweep
from runner.pipeline.background import advance_jobs
from runner.pipeline.baseline import require_the_baselines
from runner.pipeline.batch import Batch
from runner.pipeline.preflight import require, site_checks
from runner.pipeline.run import Outcome, judge_again, run_submission
from runner.planning.plan import Plan
from runner.planning.planner import Planner
from runner.planning.spilling import spread_over_engines
from runner.planning.twins import distinct
from runner.registry.registry import Registry
from runner.registry.stored import pinned_config, stored_config
from runner.registry.tables import SubmissionRow
from runner.reports.files import path_for, write_report
from runner.reports.records import read_records
from runner.reports.verdict import read_verdict
from runner.results.record import Problem, Record


def run_selection(selection: Selection, prune: bool, announcer: Announcer, registry: Registry | None) -> RunResult:
    def work() -> RunResult:
        if selection.kind == "one":
            return run_one(
                Planner(registry=registry).plan_variant(selection.variants[0]), announcer, opened(registry, create=True)
            )
        planner = Planner(registry=registry)
        listed = planner.plan_all(selection)
        if selection.search:
            return _run_search(selection.search, planner, listed, announcer, opened(registry, create=True))
        return _run_batch(selection, listed, prune, announcer, opened(registry, create=True))

    return _as_a_run([variant.config for variant in selection.variants], announcer, work)


def run_stored(row: SubmissionRow, new_version: bool, announcer: Announcer, registry: Registry) -> RunResult:
    config = pinned_config(row)

    def work() -> RunResult:
        plan = replace(Planner(registry=registry).plan(config), command=row.command)
        return run_one(plan, announcer, registry, new_version, None if new_version else row.id)

    return _as_a_run([config], announcer, work)


def _as_a_run(configs: Sequence[Config], announcer: Announcer, work: Callable[[], RunResult]) -> RunResult:
    """Checks each site first, and tells the webhook last, however the work ends."""

    def checked_work() -> RunResult:
        with all_or_nothing():
            for site in {repr((config.cluster, config.storage)): config for config in configs}.values():
                require(site_checks(site), announcer.line)
            result = work()
            stop_if_lease_lost()
        return result

    return notifying(checked_work, announcer) if any(config.webhook.runs for config in configs) else checked_work()


def run_one(
    plan: Plan, announcer: Announcer, registry: Registry, new_version: bool = False, under_id: str | None = None
) -> RunResult:
    require_the_baselines(registry, [plan])
    (plan,) = spread_over_engines({"": plan}, registry).values()
    announcer.send(Progress("planned", names=("",)))
    with gateway_for(registry, [plan.config]) as gateway_url:
        display, on_claim = announcer.variant(""), partial(announcer.named, "")
        outcome = run_submission(plan, registry, gateway_url, display, new_version, under_id, on_claim)
    outcome = judge_again(plan, outcome, registry, lambda: display)
    announcer.ended("", outcome)
    advance_jobs(registry)
    return RunResult([record_of(registry, outcome)], [plan.config], path_for([outcome.submission_id]))


def _run_batch(
    selection: Selection, listed: Mapping[str, Plan], prune: bool, announcer: Announcer, registry: Registry
) -> RunResult:
    listed = spread_over_engines(listed, registry)
    plans, configs, retired = distinct(listed), [plan.config for plan in listed.values()], list[str]()
    require_the_baselines(registry, plans.values(), selection.fleet.aliases if selection.fleet else ())
    if repeats := len(listed) - len(plans):
        announcer.line(f"{repeats} of {len(listed)} variants are the same as an earlier one, and run once.")
    announcer.send(Progress("planned", names=tuple(plans)))
    race = None
    with gateway_for(registry, configs) as gateway_url:
        batch = Batch(
            registry, gateway_url, announcer, min((config.batch.max_parallel for config in configs), default=1)
        )
        if selection.fleet:
            converged = converge(batch, selection.fleet, listed, prune)
            outcomes, retired = converged.outcomes, converged.retired
        elif configs[0].race.enabled:
            outcomes, race = run_race(batch, plans)
        else:
            outcomes = run_sweep(batch, plans)
    records = [record_of(registry, outcome).model_copy(update={"name": name}) for name, outcome in outcomes.items()]
    records += [record_of(registry, Outcome(name, "retire")) for name in retired]
    report = write_report(registry, [outcome.submission_id for outcome in outcomes.values()]) if outcomes else None
    configs, verdict = [plan.config for plan in plans.values()], read_verdict(registry, records[: len(outcomes)])
    return RunResult(records, configs, report, race, best=verdict.best, verdict=verdict.sentences)


def _run_search(
    space: SearchSpace, planner: Planner, edges: Mapping[str, Plan], announcer: Announcer, registry: Registry
) -> RunResult:
    """A trial that fails is part of a search, so its record has no `error`."""
    from runner.search.searching import display_names, run_search  # Optuna is slow to import

    config, race = next(iter(edges.values())).config, None
    assert isinstance(config.search, TpeSearch)
    announcer.send(Progress("planned", names=display_names(config.search)))
    with gateway_for(registry, [config]) as gateway_url:
        batch = Batch(registry, gateway_url, announcer, max_parallel=1)
        searched = run_search(batch, planner, space, edges)
        if config.race.enabled:
            race = enter_race(batch, f"search/{searched.name}", searched.kept, config)
    names = {trial.submission_id: " ".join(trial.overrides) for trial in searched.search.trials if trial.submission_id}
    records = [
        record_of(registry, Outcome(name, "keep" if name in searched.kept else "retire")).model_copy(
            update={"name": variant}
        )
        for name, variant in names.items()
    ]
    configs = [stored_config(registry.submissions.get(name)) for name in names]
    return RunResult(records, configs, write_report(registry, list(names)), race, searched.search, searched.search.best)


def record_of(registry: Registry, outcome: Outcome) -> Record:
    """Returns the submission's record with what this run did, and writes its report if that may have changed."""
    (record,) = read_records(registry, [registry.submissions.get(outcome.submission_id)])
    write_report(registry, [record.submission_id], unless_current=outcome.action == "keep")
    error = Problem(cause=outcome.error.cause, fix=outcome.error.fix) if outcome.error else None
    of_this_run: dict[str, object] = {
        "action": outcome.action,
        "report": str(path_for([record.submission_id])),
        "error": error,
    }
    if outcome.action == "keep" and record.artifact and record.service:
        of_this_run["artifact"] = record.artifact.model_copy(update={"reused": True, "bytes_written": 0})
        of_this_run["service"] = record.service.model_copy(update={"reused": True})
    return record.model_copy(update=of_this_run)
