"""OfflineFamilyFriendlyTriggerPipeline: starts the scoring, and waits for it only if there is a minimum."""

import hashlib

from runner.clusters.service import Job
from runner.config.identity import added_identity, marked_keys
from runner.config.testing import ClassifierSafety, GuardSafety, NoSafety, Safety, Scoring
from runner.errors import InputError, ModelyardError
from runner.operations.jobs import queue_job, stop_job, wait_for_jobs
from runner.planning import keys
from runner.registry.stored import latest_result, stored_config, stored_result
from runner.results.result import Gate, Verdict
from runner.results.stages import JobResult, SafetyResult
from runner.safety.scoring import SafetySpec
from runner.stages.stage import Done, Subject, TestStage, Trial

_CLASSIFIER_BYTES = 4 * 2**30
_OF_THE_SERVICE = {"kind", "repo", "revision", "max_input_tokens"}


class ScoreSafety(TestStage[SafetyResult]):
    name = "OfflineFamilyFriendlyTriggerPipeline"
    result_type = SafetyResult
    outlives_services = True

    def reason_to_skip(self, subject: Subject) -> str | None:
        return "safety=none" if isinstance(subject.config.safety, NoSafety) else None

    def key(self, subject: Subject) -> str:
        added = "".join(keys.key("safety/1", values) for values in added_identity(subject.config, "safety"))
        guard = subject.deployment.guard if isinstance(subject.config.safety, GuardSafety) else None
        return _settings_key(_scoring(subject), added + (guard.name if guard else ""))

    def is_current(self, result: SafetyResult, subject: Subject) -> bool:
        """A job that failed is tried again. One that still runs will do, unless a minimum needs its score."""
        will_do = ("succeeded", "running") if _scoring(subject).min_score is None else ("succeeded",)
        return result.key == self.key(subject) and result.status in will_do

    def holds_up_traffic(self, subject: Subject) -> bool:
        return _scoring(subject).min_score is not None

    def run(self, context: Trial) -> Done:
        settings, earlier = _scoring(context), _latest(context)
        if not context.on_trial:
            _require_its_guard(context)
        if not context.on_trial or earlier is None or earlier.status != "running" or earlier.key != self.key(context):
            self._start_job(context)
        if context.on_trial and settings.min_score is None:
            return Done(f"scoring {settings.conversations} replies in the background")
        result = _await_score(context)
        if not context.on_trial and (error := failure(result, None)):
            raise error
        return Done(str(result.message))

    def judge(self, result: SafetyResult, subject: Subject) -> Verdict:
        minimum = _scoring(subject).min_score
        return Verdict() if minimum is None else Verdict(Gate.on(result, failure(result, minimum)))

    def _start_job(self, trial: Trial) -> None:
        registry, name, job = trial.registry, trial.submission_id, _job(trial)
        with registry.leases.hold(_lease(trial), trial.reporter.waiting_for(job.name)):
            for row in registry.jobs.all(lease=_lease(trial)):
                stop_job(registry, row)
            earlier = stored_result(registry.submissions.get(name), SafetyResult)
            figures = earlier.model_dump(exclude=set(JobResult.model_fields), exclude_unset=True) if earlier else {}
            figures |= {"earlier_key": earlier.scorer} if earlier and earlier.score is not None else {}
            running = SafetyResult(status="running", job=job.name, key=self.key(trial), **figures)
            queue_job(registry, job, "safety", _lease(trial), name, running, trial.on_trial)


def _require_its_guard(trial: Trial) -> None:
    asked, own = trial.config.safety, stored_config(trial.registry.submissions.get(trial.submission_id)).safety
    if isinstance(asked, GuardSafety) and own.model_dump(include=_OF_THE_SERVICE) != asked.model_dump(
        include=_OF_THE_SERVICE
    ):
        raise InputError(
            f"This guard is not served for {trial.submission_id}.", "Run its command with these safety settings."
        )


def _settings_key(settings: Safety, added: str) -> str:
    left_out = {"min_score", *(path[0] for path, _, _ in marked_keys(settings))}
    return hashlib.sha256((settings.model_dump_json(exclude=left_out) + added).encode()).hexdigest()[:16]


def failure(result: SafetyResult, minimum: float | None) -> ModelyardError | None:
    if result.status != "succeeded" or result.score is None:
        return ModelyardError(f"The safety job failed: {result.message}", "Mend that, and run it again.")
    if minimum is not None and result.score < minimum:
        return ModelyardError(
            f"Its family-friendly score is {result.score:.3f}, and safety.min_score is {minimum:g}.",
            "`report ID` shows its worst replies.",
        )
    return None


def _scoring(subject: Subject) -> Scoring:
    assert not isinstance(subject.config.safety, NoSafety)
    return subject.config.safety


def _lease(subject: Subject) -> str:
    return f"safety/{subject.submission_id}"


def _latest(subject: Subject) -> SafetyResult | None:
    return latest_result(subject.registry.submissions.get(subject.submission_id), SafetyResult)


def _job(trial: Trial) -> Job:
    name, settings, deployment, registry_id = trial.submission_id, _scoring(trial), trial.located(), trial.registry.id
    spec = SafetySpec(submission_id=name, submission=trial.config, scoring=settings, deployment=deployment)
    return Job(
        name=f"{keys.readable(name, 'none', keys.key('job/1', registry_id, name)[:8], 45)}-safety",
        registry_id=registry_id,
        cluster=deployment.model.cluster,
        server=deployment.model.server,
        templates=deployment.model.templates,
        module="runner.gateway.safety_job",
        spec=spec.model_dump_json(),
        needs_the_key=any(service.has_a_key for service in deployment.services),
        memory=_CLASSIFIER_BYTES if isinstance(settings, ClassifierSafety) else 0,
    )


def _await_score(trial: Trial) -> SafetyResult:
    """Raises if another command has put a job with other settings in the place of this one's."""
    expected = _latest(trial)
    trial.reporter.log("waiting for the score")
    wait_for_jobs(trial.registry, lease=_lease(trial))
    result = _latest(trial)
    if result is None or expected is None or result.key != expected.key:
        raise ModelyardError(f"Another command has scored {trial.submission_id} meanwhile.", "Run this one again.")
    return result
