"""The story of a run, from top to bottom.

`runner.api` composes the config, has the planner read each model, and says what is wanted. All the rest is here:

    observe     what the registry, the stores and the back ends hold        observe.py
    decide      which changes are left to make, in order                    decide.py, rules/
    apply       the first step of them                                      apply.py
                and for a variant that needs it, a trial of its stages      trial.py, stages/

That is repeated until nothing is left. A run keeps no notes but what it has tried, so a crash needs no repair.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from runner.converge.apply import apply_step
from runner.converge.command import Run, Workplace
from runner.converge.decide import decide
from runner.converge.observe import Observer
from runner.converge.wanted import Intent
from runner.registry.registry import Registry
from runner.runtime.fencing import confirm_leases


def converge(intent: Intent, workplace: Workplace, earlier: Run | None = None) -> Run:
    """One variant's failure stops no other. With `earlier`, it carries on that command with new wishes."""
    run = Run(intent, workplace, Observer(workplace.registry, intent))
    if earlier:
        run.outcomes, run.done = earlier.outcomes, earlier.done
    with ExitStack() as leases:
        has_the_fleet = intent.fleet is None
        while step := next(decide(intent.wanted, observed := run.observe()), None):
            if has_the_fleet or step[0].at_once:
                apply_step(step, observed, run)
            else:
                leases.enter_context(_the_fleet(run))
                has_the_fleet = True
        confirm_leases()  # a run that was stopped may find nothing to write, and so never learn that it is stale
    return run


def require_that_it_can_run(intent: Intent, registry: Registry) -> None:
    next(decide(intent.wanted, Observer(registry, intent).observe({}, {})), None)


@contextmanager
def _the_fleet(run: Run) -> Iterator[None]:
    """One run of a fleet works at a time. What it saw before its turn came counts for nothing."""

    def waiting(holder: str) -> None:
        run.say(f"waiting for {holder}, which runs this fleet")

    with run.registry.leases.hold(f"fleet/{run.wanted.name}", waiting):
        run.claim_the_fleet()
        run.observer.rows_before.clear()
        yield
