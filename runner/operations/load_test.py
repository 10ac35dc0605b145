"""Runs a load profile, and says how it goes."""

from collections.abc import Callable

from runner.config.testing import Smoke, Stress
from runner.operations.engine_access import load_runner
from runner.operations.reporter import Reporter
from runner.results.stress import Round, StressResult
from runner.stress.analysis import analyse, step_summary
from runner.stress.locust_process import Measured, VoidTest
from runner.stress.protocol import Target
from runner.stress.report import missed, percentile_report
from runner.units import counted

_MOST_VOID_TESTS = 3


def measure(
    url: str, settings: Stress, target: Target, reporter: Reporter, on_step: Callable[[Measured], None]
) -> Measured:
    """A test during which this process was stopped is void, and starts again."""

    def follow(measured: Measured) -> None:
        (step, samples), number = measured.history[-1], len(measured.history)
        if not samples and isinstance(settings, Smoke):
            reporter.log(f"round {number} of at most {settings.rounds}, seed {measured.seed}")
        elif not samples:
            pace = f"from {counted(step.users, 'user')}" if step.users else f"at {step.rate:.3g} a second"
            reporter.log(f"step {number}: {step.requests} requests {pace}, seed {measured.seed}")
        reporter.display.progress(len(samples), step.requests, "requests")
        if len(samples) == step.requests:
            on_step(measured)
            summary = step_summary(settings, step, samples)
            if not summary.passed:
                reporter.store(percentile_report(summary))
                what = "round" if isinstance(settings, Smoke) else "step"
                reporter.log(f"{what} {number} failed: {why_it_failed(summary)}", important=what == "round")

    for _ in range(_MOST_VOID_TESTS - 1):
        try:
            return load_runner.get()(url, settings, target, follow)
        except VoidTest as void:
            reporter.log(f"{void.cause} It starts again.", important=True)
    return load_runner.get()(url, settings, target, follow)


def conclude(settings: Stress, measured: Measured, gpus: int = 0, cost_per_hour: float | None = None) -> StressResult:
    result = analyse(settings, measured.history, gpus, cost_per_hour)
    return result.model_copy(update={"seed": measured.seed, "warnings": [*result.warnings, *measured.warnings]})


def why_it_failed(summary: Round) -> str:
    causes = "; ".join(f"{count} x {cause}" for cause, count in list(summary.causes.items())[:5])
    failed = [f"{summary.failed} of {summary.requests} requests failed: {causes}"] if causes else []
    return "; ".join([*(text for text in missed(summary) if not text.startswith("error_rate")), *failed])
