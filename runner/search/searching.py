"""Runs a search: one trial after another, each stored before and after it runs, and then the winner's check."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from runner.config.compose import Composed
from runner.config.evaluation import Evaluated
from runner.config.run_options import TpeSearch
from runner.config.search_space import SearchSpace
from runner.config.selection import Variant
from runner.config.submission_file import submission_file
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import case_set
from runner.lifecycle.retire import set_aside
from runner.lifecycle.sweep import as_its_fleet_has_it, with_its_pin
from runner.pipeline.baseline import find_baseline
from runner.pipeline.batch import Batch
from runner.pipeline.context import Trial
from runner.pipeline.evaluation import evaluate
from runner.pipeline.reporter import Reporter
from runner.pipeline.run import Outcome
from runner.planning.plan import Plan, has_lost
from runner.planning.planner import Planner
from runner.planning.spilling import spread_over_engines
from runner.registry.stored import stored_deployment, stored_gates, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.evaluation import EvaluationResult
from runner.results.search import Measure, Search, SearchTrial
from runner.search.measures import measure_of, measure_text, verdict
from runner.search.proposals import propose
from runner.search.setup import name_of, on_part, require_conversations, require_room

BASELINE, HELD_OUT = "baseline", "held-out check"
_MOST_BROKEN_IN_A_ROW = 3


@dataclass(frozen=True)
class Searched:
    name: str
    search: Search
    kept: dict[str, str]
    """The best few, each with its overrides, by its id."""


def display_names(settings: TpeSearch) -> tuple[str, ...]:
    return (BASELINE, *(f"trial {number}" for number in range(1, settings.trials + 1)), HELD_OUT)


def run_search(batch: Batch, planner: Planner, space: SearchSpace, edges: Mapping[str, Plan]) -> Searched:
    registry, say, config = batch.registry, batch.display.line, next(iter(edges.values())).config
    assert isinstance(config.search, TpeSearch) and isinstance(config.evaluation, Evaluated)
    require_room(batch, edges)
    require_conversations(batch, config.evaluation, config.search)
    named = config.evaluation.baseline
    baseline = find_baseline(registry, named).id if named else None
    name = name_of(space, edges, config.search, baseline)
    with registry.leases.hold(f"search/{name}", lambda holder: say(f"waiting for {holder}, which runs this search")):
        undecided = dict.fromkeys(("winner", "held_out", "verdict", "submission_file"))
        start: dict[str, object] = {
            "objective": config.search.objective,
            "baseline": baseline,
            "baseline_was_live": True,
            "trials": [],
        }
        search = registry.searches.find(name) or Search.model_validate(start | undecided)
        return _Searcher(batch, planner, space, config.search, name, search).run(needs_a_baseline=not named)


@dataclass
class _Searcher:
    batch: Batch
    planner: Planner
    space: SearchSpace
    settings: TpeSearch
    name: str
    search: Search

    def run(self, needs_a_baseline: bool) -> Searched:
        if self.search.trials:
            self._say(f"resuming a search that has {len(self.search.trials)} trials")
        if needs_a_baseline and self.search.objective == "win_rate":
            self._deploy_the_baseline()
        broken_in_a_row = 0
        for number in range(1, self.settings.trials + 1):
            trial = self.search.trials[number - 1] if number <= len(self.search.trials) else self._proposed(number)
            if trial is None:
                self._say(f"all {number - 1} possible variants have been tried")
                break
            if trial.state in ("proposed", "broken"):
                trial = self._run(trial)
                self._set_aside_all_but_the_best()
                broken_in_a_row = broken_in_a_row + 1 if trial.state == "broken" else 0
            if broken_in_a_row == _MOST_BROKEN_IN_A_ROW:
                cause = f"{broken_in_a_row} trials in a row could not be run. The last: {trial.reason}"
                raise ModelyardError(cause, "Once that is mended, the same command resumes the search.")
        self._bring_back_the_best()
        self._conclude()
        self._set_aside_all_but_the_best(and_the_baseline=True)
        kept = {str(trial.submission_id): " ".join(trial.overrides) for trial in self._best}
        return Searched(self.name, self.search, kept)

    @property
    def _best(self) -> list[SearchTrial]:
        return self.search.ranked[: self.settings.keep]

    def _deploy_the_baseline(self) -> None:
        """It is the submission as it is. One that is live is left untouched, and one that was measured need not be."""
        plan = self._plan(self.space.as_it_is("evaluation.part=search"))
        row = self.batch.registry.submissions.newest(plan.fingerprint)
        if self.search.baseline and self._is_measured(self.search.baseline, plan):
            return
        if row is None or row.status != "deployed":
            self._store(baseline_was_live=False)
            self._say("with no evaluation.baseline, the trials are compared with the submission as it is")
            outcome = self._deploy(BASELINE, plan)
            if outcome.error:
                cause = f"The submission as it is, which is the search's baseline, failed: {outcome.error.cause}"
                raise ModelyardError(cause, f"{outcome.error.fix} Or name another in evaluation.baseline.")
            row = self.batch.registry.submissions.get(outcome.submission_id)
        self._store(baseline=row.id)

    def _is_measured(self, name: str, plan: Plan) -> bool:
        registry = self.batch.registry
        deployment = stored_deployment(registry.submissions.get(name))
        sets = [case_set(on_part(plan.config.evaluation, part)).name for part in ("search", "held_out")]
        return deployment is not None and all(
            registry.measurements.newest(name, one, deployment.model.name) for one in sets
        )

    def _proposed(self, number: int) -> SearchTrial | None:
        history = [(trial.point, self.search.score(trial)) for trial in self.search.trials]
        point = propose(self.space.axes, history, self.settings.seed)
        if point is None:
            return None
        start = {"number": number, "point": point, "overrides": self.space.varied(point), "state": "proposed"}
        trial = SearchTrial.model_validate(
            start | dict.fromkeys(("submission_id", "measure", "reason")) | {"was_live": False}
        )
        try:
            row = self.batch.registry.submissions.newest(self._plan_of(trial).fingerprint)
            trial = trial.model_copy(update={"was_live": self._is_live(row)})
        except InputError as error:  # each value is valid, and these two together are not
            trial = trial.model_copy(update={"state": "rejected", "reason": error.cause})
        return self._store_trial(trial)

    def _is_live(self, row: SubmissionRow | None) -> bool:
        """Says whether it is deployed, and not by this search."""
        ours = {trial.submission_id for trial in self.search.trials if not trial.was_live}
        ours |= set() if self.search.baseline_was_live else {self.search.baseline}
        return row is not None and row.status == "deployed" and row.id not in ours

    def _run(self, trial: SearchTrial) -> SearchTrial:
        self._say(f"trial {trial.number} of {self.settings.trials}: {' '.join(trial.overrides)}")
        outcome = self._deploy(f"trial {trial.number}", self._plan_of(trial))
        row = self.batch.registry.submissions.get(outcome.submission_id)
        result, measure = stored_result(row, EvaluationResult), None
        if outcome.error:
            is_a_gate = any(gate.reason == outcome.error.cause for gate in stored_gates(row))
            state, reason = "rejected" if is_a_gate else "broken", outcome.error.cause
        elif result and (measure := measure_of(self.search, row.id, result, self.batch.registry)):
            state, reason = "measured", None
            self._say(f"trial {trial.number}, {row.id}: {measure_text(self.search, measure)}")
        else:
            state, reason = "rejected", result.notes[-1] if result and result.notes else "It has no figure to go by."
        ended = {"state": state, "submission_id": row.id, "measure": measure, "reason": reason}
        return self._store_trial(trial.model_copy(update=ended))

    def _bring_back_the_best(self) -> None:
        """They may have been retired since. One that people's votes have beaten stays so."""
        submissions, seen = self.batch.registry.submissions, set[int]()
        while trial := next((trial for trial in self._best if trial.number not in seen), None):
            seen.add(trial.number)
            row = submissions.get(str(trial.submission_id))
            if row.status != "deployed" and not has_lost(row):
                outcome = self._deploy(HELD_OUT, self._plan_of(trial))
                if outcome.error:
                    raise outcome.error
                self._store_trial(trial.model_copy(update={"submission_id": outcome.submission_id, "was_live": False}))

    def _conclude(self) -> None:
        if not self.search.ranked:
            reasons = [trial.reason for trial in self.search.trials if trial.reason]
            self._set_aside_all_but_the_best(and_the_baseline=True)
            raise ModelyardError(
                f"None of the search's {len(self.search.trials)} trials passed. The last: {reasons[-1]}",
                "Change the ranges or the gates. `status` lists the trials.",
            )
        best = self.search.ranked[0]
        if best.submission_id != self.search.winner:
            self._store(winner=best.submission_id, held_out=self._on_held_out_conversations(best))
        said = verdict(self.search, self.search.held_out)
        row = self.batch.registry.submissions.get(str(best.submission_id))
        commits = {"model.revision": row.commit, "model.base_revision": row.base_commit}
        composed = self.space.compose(best.point, *(f"{key}={commit}" for key, commit in commits.items() if commit))
        self._store(
            verdict=said, submission_file=submission_file(self.space.composer, composed, textwrap.wrap(said, 110))
        )

    def _on_held_out_conversations(self, best: SearchTrial) -> Measure | None:
        registry = self.batch.registry
        row = registry.submissions.deployed(str(best.submission_id))
        config, deployment = self._plan_of(best).config, stored_deployment(row)
        assert deployment is not None
        self._say(f"measuring {row.id} on conversations that the search did not see")
        config = config.model_copy(update={"evaluation": on_part(config.evaluation, "held_out")})
        reporter = Reporter(self.batch.display.variant(HELD_OUT), registry.journal, row.id)
        result = evaluate(Trial(row.id, config, deployment, registry, reporter, ""), afresh=False)
        self.batch.display.ended(HELD_OUT, Outcome(row.id, "keep"))
        return measure_of(self.search, row.id, result, registry)

    def _set_aside_all_but_the_best(self, and_the_baseline: bool = False) -> None:
        """A baseline that the search deployed stays to the end, and after it if it is the better one."""
        search = self.search
        ours = {trial.submission_id for trial in search.trials if not trial.was_live} - {search.baseline}
        if and_the_baseline and not search.baseline_was_live and not (search.held_out and search.held_out.value < 0.5):
            ours.add(search.baseline)
        for name in sorted(filter(None, ours - {trial.submission_id for trial in self._best})):
            if self.batch.registry.submissions.get(name).status in ("deployed", "inactive"):
                set_aside(self.batch.registry, name, "better trials in its search", self._say)

    def _plan_of(self, trial: SearchTrial) -> Plan:
        baseline = [f"evaluation.baseline={self.search.baseline}"] if self.search.baseline else []
        return self._plan(self.space.compose(trial.point, "evaluation.part=search", *baseline))

    def _plan(self, composed: Composed) -> Plan:
        return self.planner.plan_variant(Variant("", composed))

    def _deploy(self, name: str, plan: Plan) -> Outcome:
        row = self.batch.registry.submissions.newest(plan.fingerprint)
        if row and row.status == "deployed":
            plan = with_its_pin(as_its_fleet_has_it(self.batch, plan, row), row)
        return self.batch.run(spread_over_engines({name: plan}, self.batch.registry))[name]

    def _store_trial(self, trial: SearchTrial) -> SearchTrial:
        trials = self.search.trials
        self._store(trials=[*trials[: trial.number - 1], trial, *trials[trial.number :]])
        return trial

    def _store(self, **changes: object) -> None:
        self.search = self.search.model_copy(update=changes)
        self.batch.registry.searches.save(self.name, self.search)

    def _say(self, text: str) -> None:
        self.batch.display.line(text)
