"""Runs a search: one trial after another, each stored before and after it runs, and then the winner's check."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from runner.config.compose import Composed
from runner.config.config import JUDGED, OF_DIALOGUES, Config, TpeSearch
from runner.config.search_space import SearchSpace
from runner.config.selection import Variant
from runner.config.submission_file import submission_file
from runner.config.testing import REWARD, Evaluated, Evaluation
from runner.converge.command import Workplace
from runner.converge.observe import read_findings
from runner.converge.run import converge
from runner.converge.state import Outcome
from runner.converge.wanted import of_submissions
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import case_set
from runner.evaluation.dialogues import is_finished
from runner.evaluation.users import users_of
from runner.experiments.search_measures import measure_of, verdict
from runner.experiments.search_proposals import propose
from runner.operations.baseline import find_baseline
from runner.operations.reporter import Reporter
from runner.planning import keys
from runner.planning.adapter_placement import spread_over_engines
from runner.planning.plan import Plan
from runner.planning.planner import Planner
from runner.registry.stored import stored_config, stored_deployment, stored_gates, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.record import stays_retired
from runner.results.search import Search, SearchTrial, measure_text
from runner.results.stages import EvaluationResult
from runner.stages.evaluation import Evaluate, evaluate
from runner.stages.stage import Trial
from runner.stages.stress import failure, run_load_test

BASELINE, HELD_OUT = "baseline", "held-out check"
_MOST_BROKEN_IN_A_ROW = 3
_FEW_CONVERSATIONS = 30


@dataclass(frozen=True)
class Searched:
    name: str
    search: Search
    kept: dict[str, str]
    """The best few, each with its overrides, by its id."""


def display_names(settings: TpeSearch) -> tuple[str, ...]:
    return (BASELINE, *(f"trial {number}" for number in range(1, settings.trials + 1)), HELD_OUT)


def run_search(site: Workplace, planner: Planner, space: SearchSpace, edges: Mapping[str, Plan]) -> Searched:
    registry, say, config = site.registry, site.display.line, next(iter(edges.values())).config
    assert isinstance(config.search, TpeSearch) and isinstance(config.evaluation, Evaluated)
    require_conversations(site, config.evaluation, config.search)
    named = config.evaluation.baseline
    baseline = find_baseline(registry, named).id if named else None
    name = name_of(space, edges, config.search, baseline)
    with registry.leases.hold(f"search/{name}", lambda holder: say(f"waiting for {holder}, which runs this search")):
        undecided = dict.fromkeys(("winner", "held_out", "verdict", "submission_file"))
        start: dict[str, object] = {
            "objective": config.search.objective,
            "baseline": baseline,
            "deployed": [],
            "trials": [],
        }
        search = registry.searches.find(name) or Search.model_validate(start | undecided)
        return _Searcher(site, planner, space, config.search, name, search).run(not named, config.race.enabled)


@dataclass
class _Searcher:
    site: Workplace
    planner: Planner
    space: SearchSpace
    settings: TpeSearch
    name: str
    search: Search

    def run(self, needs_a_baseline: bool, is_for_a_race: bool) -> Searched:
        if self.search.trials:
            self._say(f"resuming a search that has {len(self.search.trials)} trials")
        if needs_a_baseline and self.search.objective in JUDGED:
            self._deploy_the_baseline()
        broken_in_a_row = 0
        for number in range(1, self.settings.trials + 1):
            trial = self.search.trials[number - 1] if number <= len(self.search.trials) else self._proposed(number)
            if trial is None:
                self._say(f"all {number - 1} possible variants have been tried")
                break
            if trial.state in ("proposed", "broken"):
                trial = self._run(trial)
                self._set_aside_all_but(self.search.baseline)
                broken_in_a_row = broken_in_a_row + 1 if trial.state == "broken" else 0
            if broken_in_a_row == _MOST_BROKEN_IN_A_ROW:
                cause = f"{broken_in_a_row} trials in a row could not be run. The last: {trial.reason}"
                raise ModelyardError(cause, "Once that is mended, the same command resumes the search.")
        best = self._bring_back_the_best()
        if best is None:
            self._set_aside_all_but()
            reasons = [trial.reason for trial in self.search.trials if trial.reason] or ["Votes have beaten it."]
            raise ModelyardError(
                f"None of the search's {len(self.search.trials)} trials passed. The last: {reasons[-1]}",
                "Change the ranges or the gates. `status` lists the trials.",
            )
        self._conclude(best)
        search = self.search
        baseline_is_better = search.objective in JUDGED and any(
            one and one.value < 0.5 for one in (best.measure, search.held_out)
        )
        self._set_aside_all_but(best.submission_id, search.baseline if baseline_is_better else None)
        if is_for_a_race:  # from here on only votes retire them
            self._store(deployed=[])
        kept = {
            str(trial.submission_id): " ".join(trial.overrides) for trial in self._best if trial.state == "measured"
        }
        return Searched(self.name, self.search, kept)

    @property
    def _best(self) -> list[SearchTrial]:
        return self.search.ranked[: self.settings.keep]

    def _deploy_the_baseline(self) -> None:
        """It is the submission as it is. One that is live is left untouched, and one that was measured need not be."""
        plan = self._plan(self.space.starting_point())
        row = self.site.registry.submissions.newest(plan.fingerprint)
        if self.search.baseline and self._is_measured(self.search.baseline, plan):
            return
        if row is None or row.status != "deployed":
            self._say("with no evaluation.baseline, the trials are compared with the submission as it is")
            outcome = self._deploy(BASELINE, plan)
            if outcome.error:
                cause = f"The submission as it is, which is the search's baseline, failed: {outcome.error.cause}"
                raise ModelyardError(cause, f"{outcome.error.fix} Or name another in evaluation.baseline.")
            row = self.site.registry.submissions.get(outcome.submission_id)
        self._store(baseline=row.id)

    def _is_measured(self, name: str, plan: Plan) -> bool:
        registry = self.site.registry
        deployment = stored_deployment(registry.submissions.get(name))
        if deployment is None:
            return False
        stored = partial(registry.measurements.newest, name, service=deployment.model.name)
        parts = [on_part(plan.config.evaluation, part) for part in ("search", "held_out")]
        return all(stored(case_set(part).name) for part in parts) and all(
            is_finished(stored(users.name), users) for users in map(users_of, parts) if users
        )

    def _proposed(self, number: int) -> SearchTrial | None:
        history = [(trial.point, self.search.score(trial)) for trial in self.search.trials]
        point = propose(self.space.axes, history, self.settings.seed)
        if point is None:
            return None
        overrides = self.space.varied(point)
        trial = SearchTrial(
            number=number,
            point=dict(point),
            overrides=overrides,
            state="proposed",
            submission_id=None,
            measure=None,
            reason=None,
        )
        try:
            self._plan_of(trial)
        except InputError as error:  # each value is valid, and these together are not
            trial = trial.model_copy(update={"state": "rejected", "reason": error.cause})
        return self._store_trial(trial)

    def _run(self, trial: SearchTrial) -> SearchTrial:
        self._say(f"trial {trial.number} of {self.settings.trials}: {' '.join(trial.overrides)}")
        shown_as, plan, registry = f"trial {trial.number}", self._plan_of(trial), self.site.registry
        row = registry.submissions.newest(plan.fingerprint)
        if row and stays_retired(row):
            return self._end(trial, row.id, "beaten", f"It is {row.status} ({row.retired_because}), and stays so.")
        result: EvaluationResult | None
        if row and row.status == "deployed" and not self._is_ours(row):
            result, error = measure_live(as_a_trial(self.site, shown_as, row, plan.config), row)
            self.site.display.ended(shown_as, row.id, error)
        else:
            outcome = self._deploy(shown_as, plan)
            row, error = registry.submissions.get(outcome.submission_id), outcome.error
            result = stored_result(row, EvaluationResult)
            if error and not any(gate.reason == error.cause for gate in stored_gates(row)):
                return self._end(trial, row.id, "broken", error.cause)
        if error:
            return self._end(trial, row.id, "rejected", error.cause)
        measure = measure_of(self.search, row.id, result, registry) if result else None
        if measure is None:
            return self._end(trial, row.id, "rejected", " ".join(result.notes if result else ()) or "It has no figure.")
        self._say(f"trial {trial.number}, {row.id}: {measure_text(self.search, measure)}")
        return self._end(trial.model_copy(update={"measure": measure}), row.id, "measured", None)

    def _end(self, trial: SearchTrial, submission_id: str, state: str, reason: str | None) -> SearchTrial:
        return self._store_trial(
            trial.model_copy(update={"state": state, "submission_id": submission_id, "reason": reason})
        )

    def _bring_back_the_best(self) -> SearchTrial | None:
        """Returns the winner. The best may have been retired since, and one that has lost in the arena stays so."""
        winner = None
        for place, trial in enumerate(self.search.ranked):
            row = self.site.registry.submissions.get(str(trial.submission_id))
            if stays_retired(row):
                self._end(trial, row.id, "beaten", None)
            elif place < self.settings.keep or winner is None:
                outcome = (
                    Outcome(row.id, "keep")
                    if row.status == "deployed"
                    else self._deploy(HELD_OUT, self._plan_of(trial))
                )
                if outcome.error:
                    raise outcome.error
                kept = self._end(trial, outcome.submission_id, "measured", None)
                winner = winner or kept
        return winner

    def _conclude(self, best: SearchTrial) -> None:
        row, config = self.site.registry.submissions.get(str(best.submission_id)), self._plan_of(best).config
        if row.id != self.search.winner:
            self._say(f"measuring {row.id} on conversations that the search did not see")
            held_out = config.model_copy(update={"evaluation": on_part(config.evaluation, "held_out")})
            result = evaluate(as_a_trial(self.site, HELD_OUT, row, held_out))
            self.site.display.ended(HELD_OUT, row.id)
            self._store(
                winner=row.id, held_out=measure_of(self.search, row.id, result, self.site.registry, is_held_out=True)
            )
        said = verdict(self.search, best, self.search.held_out)
        if self.search.objective in JUDGED and on_part(config.evaluation, "all").judge == REWARD:
            said += " The judge is the reward model that also picks its replies, so let people's votes confirm it."
        commits = {"model.revision": row.commit, "model.base_revision": row.base_commit}
        composed = self.space.compose(best.point, *(f"{key}={commit}" for key, commit in commits.items() if commit))
        self._store(
            verdict=said,
            submission_file=submission_file(
                self.space.composer, composed, textwrap.wrap(said, 110, break_on_hyphens=False)
            ),
        )

    def _set_aside_all_but(self, *spared: str | None) -> None:
        """The best few are always spared."""
        registry, kept = self.site.registry, {*spared, *(trial.submission_id for trial in self._best)}
        for fingerprint in self.search.deployed:
            row = registry.submissions.newest(fingerprint)
            if row is None or row.id in kept:
                continue
            if self._is_ours(row):
                unwanted = {row.id: "better trials in its search"}
                converge(of_submissions({}, registry).with_wishes(unwanted=unwanted), self.site)
            self._store(deployed=[other for other in self.search.deployed if other != fingerprint])

    def _is_ours(self, row: SubmissionRow) -> bool:
        """Once somebody has run it as a submission of their own, it has their settings and is theirs."""
        evaluation = stored_config(row).evaluation
        return (
            row.fingerprint in self.search.deployed
            and isinstance(evaluation, Evaluated)
            and evaluation.part == "search"
        )

    def _plan_of(self, trial: SearchTrial) -> Plan:
        baseline = [f"evaluation.baseline={self.search.baseline}"] if self.search.baseline else []
        return self._plan(self.space.compose(trial.point), *baseline)

    def _plan(self, composed: Composed, *more: str) -> Plan:
        """The command in its record leaves out what only the search needs, so that it can go into a fleet."""
        on_trial = self.space.composer.compose([*composed.arguments, "evaluation.part=search", *more])
        command = self.planner.plan_variant(Variant("", composed)).command
        return replace(self.planner.plan(on_trial.config), command=command, chosen_keys=composed.chosen_keys)

    def _deploy(self, shown_as: str, plan: Plan) -> Outcome:
        registry = self.site.registry
        self._store(deployed=sorted({*self.search.deployed, plan.fingerprint}))
        return converge(of_submissions(spread_over_engines({shown_as: plan}, registry), registry), self.site).outcomes[
            shown_as
        ]

    def _store_trial(self, trial: SearchTrial) -> SearchTrial:
        trials = self.search.trials
        self._store(trials=[*trials[: trial.number - 1], trial, *trials[trial.number :]])
        return trial

    def _store(self, **changes: object) -> None:
        self.search = self.search.model_copy(update=changes)
        self.site.registry.searches.save(self.name, self.search)

    def _say(self, text: str) -> None:
        self.site.display.line(text)


def on_part(settings: Evaluation, part: str) -> Evaluated:
    assert isinstance(settings, Evaluated)
    return settings.model_copy(update={"part": part})


def name_of(space: SearchSpace, edges: Mapping[str, Plan], settings: TpeSearch, baseline: str | None) -> str:
    """It leaves out the number of trials and of those kept, so that a search can be carried on."""
    judged_by = {"evaluation", "stress", "fidelity", "serving", "cluster"}
    variants = [[plan.fingerprint, plan.config.model_dump(mode="json", include=judged_by)] for plan in edges.values()]
    evaluation = next(iter(edges.values())).config.evaluation
    conversations = [case_set(on_part(evaluation, part)).name for part in ("search", "held_out")]
    return keys.key("search/1", repr(space.axes), variants, conversations, baseline, settings.objective, settings.seed)[
        :16
    ]


def require_conversations(site: Workplace, evaluation: Evaluated, settings: TpeSearch) -> None:
    searched, held_out = (case_set(on_part(evaluation, part)) for part in ("search", "held_out"))
    if settings.objective == "loss" and not all(
        any(case.reference for case in one.cases) for one in (searched, held_out)
    ):
        raise InputError("Too few conversations have a reply by the bot to measure a loss.", "Add reference replies.")
    count = searched.replies if settings.objective == "win_rate" else len(searched.cases)
    advice = "Give 150 or more in evaluation.conversations, and leave evaluation.replies at null."
    if settings.objective in OF_DIALOGUES and (users := users_of(on_part(evaluation, "search"))):
        count, advice = len(users.users), "Raise evaluation.dialogue.conversations, and give evaluation.conversations."
    if count < _FEW_CONVERSATIONS:
        site.display.line(
            f"Each trial is judged on only {count} conversations, so luck will have a large part. {advice}"
        )


def as_a_trial(site: Workplace, shown_as: str, row: SubmissionRow, config: Config) -> Trial:
    reporter = Reporter(site.display.variant(shown_as), site.registry.journal, row.id)
    return Trial.of_a_stored(row.id, config, site.registry, reporter, site.gateway_url)


def measure_live(trial: Trial, row: SubmissionRow) -> tuple[EvaluationResult, ModelyardError | None]:
    """Returns its evaluation, and the first of the search's gates that it fails."""
    result, findings = evaluate(trial), read_findings(trial, row)
    for judged in (Evaluate().judge(result, trial), *(finding.verdict for finding in findings.values())):
        if judged.gate and judged.failed:
            return result, judged.gate.error
    return result, failure(run_load_test(trial), row.id) if findings["stress"].stale_because else None
