"""StressChecker: a load profile through the gateway, held against its objectives."""

from runner.clusters.connect import endpoint_of
from runner.config.identity import added_identity, without_added_keys
from runner.errors import ModelyardError
from runner.operations.jobs import exclusive_load_lease
from runner.operations.load_test import conclude, measure, why_it_failed
from runner.planning import keys
from runner.registry.stored import stored_deployment
from runner.results.result import Gate, Verdict
from runner.results.stress import StressResult
from runner.stages.stage import Done, Subject, TestStage, Trial
from runner.stress.analysis import analyse
from runner.stress.locust_process import Measured
from runner.stress.profiles import IDENTICAL_REPLIES, next_step
from runner.stress.protocol import Target
from runner.stress.report import full_report
from runner.stress.statistics import Sample
from runner.units import counted

_SEARCHES = ("capacity", "conversations")
_LIMITS = ("objectives", "max_drift", "rounds")


class CheckUnderLoad(TestStage[StressResult]):
    name = "StressChecker"
    result_type = StressResult
    needs_a_gateway = True

    def key(self, subject: Subject) -> str:
        settings = without_added_keys(subject.config.stress)
        if subject.config.stress.profile not in _SEARCHES:  # there the objectives decide which loads are tried
            settings = {name: value for name, value in settings.items() if name not in _LIMITS}
        services = [(service.name, service.replicas) for service in subject.deployment.answering]
        return keys.key("load/1", settings, services, *added_identity(subject.config, "stress"))[:16]

    def is_current(self, result: StressResult, subject: Subject) -> bool:
        """A test that failed when it was made may have been unlucky, so it is made again.

        So is one that has new limits to meet, and whose samples the manager has dropped.
        """
        if result.passed_key == _passed_key(subject) and _has_the_replicas_that_passed(subject):
            return True
        return result.key == self.key(subject) and result.passed and bool(_stored_samples(result, subject))

    def run(self, context: Trial) -> Done:
        result = run_load_test(context)
        return Done(summary(result), _with_its_pass(result, context))

    def judge(self, result: StressResult, subject: Subject) -> Verdict:
        if result.passed_key == _passed_key(subject):
            return Verdict(Gate.on(result, None))
        judged = _by_new_limits(result, subject) if result.passed else result
        return Verdict(Gate.on(judged, failure(judged, subject.submission_id)), _with_its_pass(judged, subject))

    def beside_its_gate(self, result: StressResult, earlier: StressResult | None) -> StressResult:
        return result.model_copy(update={"passed_key": earlier and earlier.passed_key})


def run_load_test(trial: Trial) -> StressResult:
    """Tests a submission through the gateway: its live services, or those that a run has on trial."""
    registry, reporter, name, settings = trial.registry, trial.reporter, trial.submission_id, trial.config.stress
    target = Target(submission=name, trial=trial.on_trial, deadline=False).sized_by(settings, trial.config.generation)
    numbers: list[int] = []

    def store_round(measured: Measured) -> None:
        del numbers[len(measured.history) - 1 :]  # those of a test that was void
        samples = [sample.model_dump(exclude_defaults=True) for sample in measured.history[-1][1]]
        numbers.append(registry.journal.add_round(name, samples))

    with exclusive_load_lease(registry, trial.deployment, reporter):
        for service in trial.located().answering:
            endpoint_of(service)  # waking an engine must not count as latency
        measured = measure(trial.gateway_url(), settings, target, reporter, store_round)
        result = conclude(settings, measured, trial.deployment.model.total_gpus, trial.deployment.model.cost_per_hour)
        reporter.log(full_report(result))
    return result.model_copy(update={"round_numbers": numbers})


def summary(result: StressResult) -> str:
    capacity = f", {result.capacity.rate:.3g} a second" if result.capacity and result.capacity.rate else ""
    if result.conversations and result.conversations.users:
        capacity = f", {counted(result.conversations.users, 'user')}"
    return f"{result.requests} requests, median {result.percentiles['50']:.3f} s{capacity}"


def failure(result: StressResult, submission_id: str = "ID") -> ModelyardError | None:
    if result.passed:
        return None
    opening = {
        "smoke": "No stress round passed. In the last,",
        "capacity": "No rate passed. At the lowest,",
        "conversations": "No number of users passed. With the fewest,",
    }
    return ModelyardError(
        f"{opening.get(result.profile, 'The load test failed:')} {why_it_failed(result)}.",
        _advice(_first_cause(result), submission_id),
    )


def _passed_key(subject: Subject) -> str:
    return keys.passed_stress_key(subject.config, subject.deployment.names)


def _has_the_replicas_that_passed(subject: Subject) -> bool:
    """The key of a pass leaves the replicas out. They are stored with it, in the transaction that makes it count."""
    passed_on = stored_deployment(subject.registry.submissions.get(subject.submission_id))
    sizes = [[service.replicas for service in one.answering] for one in (passed_on, subject.deployment) if one]
    return sizes[:1] == sizes[1:]


def _with_its_pass(result: StressResult, subject: Subject) -> StressResult:
    return result.model_copy(update={"passed_key": _passed_key(subject) if result.passed else None})


def _by_new_limits(result: StressResult, subject: Subject) -> StressResult:
    """Judges the stored samples again. A search for the capacity is current only under the limits that steered it."""
    settings = subject.config.stress
    step = next_step(settings, [])
    if step is None or settings.profile in _SEARCHES:
        return result
    judged = analyse(settings, [(step, _stored_samples(result, subject))])
    return result.model_copy(update={"objectives": judged.objectives, "passed": judged.passed})


def _stored_samples(result: StressResult, subject: Subject) -> list[Sample]:
    return [Sample(**sample) for sample in subject.registry.journal.samples(result.round_numbers[result.shown_round])]


def _first_cause(result: StressResult) -> str:
    is_identical = any(goal.name == IDENTICAL_REPLIES for goal in result.objectives)
    return IDENTICAL_REPLIES if is_identical else next(iter(result.causes), "")


def _advice(cause: str, submission_id: str) -> str:
    if cause == IDENTICAL_REPLIES:
        return (
            "Different conversations got the same reply. Check with `preview` that they reach the model. "
            "If it is meant to have one answer, set stress.allow_identical_replies=true."
        )
    if not cause:
        return "Lower the load or generation.best_of, add replicas, or change stress.objectives."
    if cause.startswith("no answer"):
        return "Raise stress.timeout, or lower generation.best_of, stress.input_tokens or stress.output_tokens."
    if cause.startswith("empty"):
        return (
            "Check the formatter with `preview`, and that a reply does not begin with a stopping word. "
            "A model that reasons first needs more generation.max_output_tokens, or stress.output_tokens."
        )
    if cause.startswith("degenerate"):
        return f"Compare with quantization=none. `report {submission_id}` has the replies."
    return "Look at the server's log, and run again."
