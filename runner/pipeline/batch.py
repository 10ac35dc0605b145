"""Runs many plans at once. Leases see to it that each artifact and each service is made once."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise, zip_longest
from typing import Protocol

from runner.clock import interruption
from runner.diagnosis import as_known_error
from runner.fencing import stop_if_lease_lost
from runner.pipeline.background import advance_jobs
from runner.pipeline.reporter import Display
from runner.pipeline.run import Outcome, judge_again, run_submission
from runner.planning.plan import Plan
from runner.registry.registry import Registry
from runner.signals import as_they_end

OnClaim = Callable[[str, str], None]
"""Is told a variant's name and its submission id, before the variant's run begins."""


class BatchDisplay(Protocol):
    def variant(self, name: str) -> Display:
        """Returns the display of a variant that is starting."""

    def named(self, name: str, submission_id: str) -> None: ...

    def ended(self, name: str, outcome: Outcome) -> None: ...

    def line(self, text: str) -> None: ...


@dataclass(frozen=True)
class Batch:
    registry: Registry
    gateway_url: Callable[[], str]
    display: BatchDisplay
    max_parallel: int

    def run(
        self, plans: Mapping[str, Plan], on_claim: OnClaim = lambda name, submission_id: None
    ) -> dict[str, Outcome]:
        """One failure stops no other variant."""
        order, run_one = list(self._interleaved(plans)), partial(self._run_one, plans, on_claim)
        if self.max_parallel == 1:
            outcomes = {name: run_one(name, lambda: None) for name in order}
        else:
            outcomes = self._on_threads(order, run_one)
        outcomes = self.judge_again(plans, outcomes)
        advance_jobs(self.registry)  # only now, as each load test would have paused them
        return outcomes

    def judge_again(self, plans: Mapping[str, Plan], outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
        """A variant may fail against a baseline that was measured after it."""
        final = {}
        for name, plan in plans.items():
            final[name] = judge_again(plan, outcomes[name], self.registry, partial(self.display.variant, name))
            if final[name] is not outcomes[name]:
                self.display.ended(name, final[name])
        return final

    def by_service(self, plans: Mapping[str, Plan]) -> list[dict[str, Plan]]:
        groups: dict[str, dict[str, Plan]] = defaultdict(dict)
        for name, plan in plans.items():
            groups[plan.deployment(self.registry.id).model.name][name] = plan
        return list(groups.values())

    def _run_one(
        self, plans: Mapping[str, Plan], on_claim: OnClaim, name: str, has_its_id: Callable[[], None]
    ) -> Outcome:
        ids: list[str] = []

        def claimed(submission_id: str) -> None:
            ids.append(submission_id)
            has_its_id()
            on_claim(name, submission_id)
            self.display.named(name, submission_id)

        services = plans[name].deployment(self.registry.id).names
        companions = frozenset(
            plan.fingerprint for plan in plans.values() if plan.deployment(self.registry.id).names == services
        )
        display = self.display.variant(name)
        try:
            outcome = run_submission(
                plans[name], self.registry, self.gateway_url, display, on_claim=claimed, companions=companions
            )
        except Exception as error:
            stop_if_lease_lost()
            if not ids:
                raise
            outcome = Outcome(ids[-1], "resume", as_known_error(error))
        self.display.ended(name, outcome)
        return outcome

    def _on_threads(
        self, order: list[str], run_one: Callable[[str, Callable[[], None]], Outcome]
    ) -> dict[str, Outcome]:
        """Ctrl-C reaches every thread, and each cleans up after itself."""
        interruptions = {name: threading.Event() for name in order}
        has_its_id = {name: threading.Event() for name in order}
        stopping = threading.Event()
        before = {later: earlier for earlier, later in pairwise(order)}

        def run_in_turn(name: str) -> Outcome:
            interruption.set(interruptions[name])
            try:
                if name in before:  # so that version numbers go in order
                    has_its_id[before[name]].wait()
                if stopping.is_set():
                    raise KeyboardInterrupt
                return run_one(name, has_its_id[name].set)
            finally:
                has_its_id[name].set()

        pool = ThreadPoolExecutor(self.max_parallel)
        try:
            # Each thread starts from this one's context, so it is fenced by the fleet's lease too.
            running = {name: pool.submit(copy_context().run, run_in_turn, name) for name in order}
            list(as_they_end(running.values()))
        except KeyboardInterrupt:
            stopping.set()  # a variant that was cancelled instead would leave the next one waiting for its id
            for event in interruptions.values():
                event.set()
            raise
        finally:
            pool.shutdown()
        return {name: future.result() for name, future in running.items()}

    def _interleaved(self, plans: Mapping[str, Plan]) -> Iterable[str]:
        """The first variant of each service goes first, so that the slow steps overlap."""
        return (name for name in chain(*zip_longest(*self.by_service(plans))) if name is not None)
