"""Keeps the registry small, by `manager.retention`. Records and votes stay, and so does what live gates go by."""

from datetime import timedelta

from runner import units
from runner.clusters.cluster import Say
from runner.config.testing import Evaluated
from runner.registry.registry import Registry
from runner.registry.statuses import LIVE
from runner.registry.stored import stored_config, stored_result
from runner.results.stages import EvaluationResult
from runner.results.stress import StressResult
from runner.runtime.clock import now


def drop_what_is_old(registry: Registry, retention: str, say: Say) -> None:
    before = now() - timedelta(seconds=units.seconds(retention))
    rounds, measured = _needed_by_live_submissions(registry)
    dropped = {
        "log lines": registry.retention.drop_log_lines(before),
        "load-test rounds' samples": registry.retention.drop_samples(before, rounds),
        "evaluations' replies": registry.retention.drop_measurements(before, measured),
        "battles' texts": registry.battle_texts.forget(before),
    }
    if counts := [f"{count} {what}" for what, count in dropped.items() if count]:
        say(f"dropped what is older than {retention}: {', '.join(counts)}")


def _needed_by_live_submissions(registry: Registry) -> tuple[set[int], set[str]]:
    """Returns the rounds that a new limit would judge again, and the submissions that one may be compared with."""
    rounds, measured = set[int](), set[str]()
    for row in registry.submissions.all(*LIVE):
        measured.add(row.id)
        if stress := stored_result(row, StressResult):
            rounds.update(stress.round_numbers)
        if result := stored_result(row, EvaluationResult):
            measured.update(filter(None, [result.baseline, result.base, result.unquantized]))
        if isinstance(settings := stored_config(row).evaluation, Evaluated) and settings.baseline:
            measured.add(settings.baseline.lower())
    return rounds, measured
