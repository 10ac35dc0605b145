"""Evaluator: measures how good the model is, and stops one that is broken or worse than its baseline."""

from collections.abc import Sequence

from runner.config.testing import Evaluated
from runner.evaluation.accounting import notes_on_the_rows, rows_of
from runner.evaluation.cases import built_in_set, case_set
from runner.evaluation.dialogues import figures_of, is_finished, worst_of
from runner.evaluation.flags import shares_of_flags
from runner.evaluation.gates import failure, noting_too_few
from runner.evaluation.items import Item, items_of, loss, loss_increase, preference
from runner.evaluation.scoring import bits_for_english
from runner.evaluation.summary import summary
from runner.evaluation.task_files import missing_library, tasks_digest
from runner.evaluation.users import notes_on_the_users, users_of
from runner.operations.baseline import Comparison, compare, compare_dialogues, find_baseline
from runner.operations.dialogues import play
from runner.operations.jobs import exclusive_load_lease
from runner.operations.measuring import Measurer
from runner.operations.reference_models import record_damage, with_its_base
from runner.planning import keys
from runner.registry.stored import latest_result, live_deployment, stored_result
from runner.registry.tables import SubmissionRow
from runner.results.dialogue import DialogueResult
from runner.results.result import Gate, Verdict
from runner.results.stages import ArtifactResult, BaselineFigures, EvaluationResult, Example
from runner.stages.stage import Done, Subject, TestStage, Trial, not_served

_EXAMPLES_KEPT = 5
_REPLY_KEPT = 500


class Evaluate(TestStage[EvaluationResult]):
    name = "Evaluator"
    result_type = EvaluationResult

    def reason_to_skip(self, subject: Subject) -> str | None:
        settings = subject.config.evaluation
        if not isinstance(settings, Evaluated):
            return "evaluation=none"
        if settings.is_all_default and _was_deployed_before_there_was_this_stage(subject):
            return "it was deployed by an earlier release; `evaluate ID` measures it"
        return None

    def key(self, subject: Subject) -> str:
        """The baseline counts by the name that is written, so an alias that moves on does not fail its old targets."""
        settings = _settings(subject)
        compared = (
            [settings.baseline, settings.judge, settings.judge_model, settings.control_length]
            if settings.baseline
            else None
        )
        tasks = [tasks_digest(settings.tasks), settings.task_limit] if settings.tasks else None
        sets = case_set(settings).name, (users := users_of(settings)) and users.name
        return keys.key("evaluation/2", subject.deployment.model.name, sets, compared, tasks)[:16]

    def run(self, context: Trial) -> Done:
        result = noting_too_few(evaluate(context), _settings(context))
        for note in result.notes:
            context.reporter.log(note, important=True)
        return Done(summary(result), result)

    def judge(self, result: EvaluationResult, subject: Subject) -> Verdict:
        """It looks for the adapter's base each time, since that may have been measured after this result."""
        parameters = subject.registry.submissions.get(subject.submission_id).parameters
        is_small = parameters < subject.config.fidelity.perplexity_min_parameters
        is_a_fixture = is_small and not subject.deployment.model.remote  # whose size is not known
        revised = noting_too_few(with_its_base(result, subject.registry) or result, _settings(subject))
        error = failure(revised, _settings(subject), subject.submission_id, is_a_fixture)
        return Verdict(Gate.on(result, error), revised if revised != result else None, evidence=revised)

    def after_trial(self, result: EvaluationResult, context: Trial) -> None:
        record_damage(context.registry, context.submission_id)


def _settings(subject: Subject) -> Evaluated:
    assert isinstance(subject.config.evaluation, Evaluated)
    return subject.config.evaluation


def _was_deployed_before_there_was_this_stage(subject: Subject) -> bool:
    """Nothing else leaves a submission on its services with no result, unless it chose evaluation=none."""
    row = subject.registry.submissions.find(subject.submission_id)
    if row is None or stored_result(row, EvaluationResult) or row.config.get("evaluation") == {"kind": "none"}:
        return False
    live = live_deployment(row)
    return live is not None and live.model.name == subject.deployment.model.name


def evaluate(trial: Trial) -> EvaluationResult:
    """Measures and compares, and leaves the submission's record as it is."""
    settings, registry, afresh = _settings(trial), trial.registry, trial.afresh
    row = registry.submissions.get(trial.submission_id)
    chosen = row if trial.baseline == row.fingerprint else registry.submissions.newest(trial.baseline or "")
    baseline = (chosen or find_baseline(registry, settings.baseline)) if settings.baseline else None
    own, cases = (
        Measurer(trial.submission_id, trial.config, trial.located(), registry, trial.reporter),
        case_set(settings),
    )
    is_served = row.status == "deployed" or trial.on_trial
    if not is_served and (afresh or settings.tasks or not own.stored(cases) or _lacks_dialogues(own, settings)):
        raise not_served(row)
    on_the_built_in_set = items_of(own.measure(built_in_set(), afresh))
    measured = own.measure(cases, afresh)
    items = items_of(measured)
    replies, artifact = items[: cases.replies], latest_result(row, ArtifactResult)
    compared = compare(own, items, cases, settings, baseline) if baseline else Comparison()
    dialogue, notes_on_dialogues = _dialogue(trial, own, baseline)
    increase = loss_increase(items, compared.items) if compared.items else None
    cuts, (prefers_chosen, preference_rows) = [item.cut for item in items], preference(items)
    is_held_out = settings.conversations is not None
    return EvaluationResult(
        set=cases.name,
        built_in=not is_held_out,
        conversations=len(items),
        replies=len(replies),
        measurement=measured.number,
        loss=loss(items),
        rows=rows_of(cases, cuts) if is_held_out else None,
        prefers_chosen=prefers_chosen,
        preference_rows=preference_rows,
        bits_per_byte=bits_for_english(on_the_built_in_set),
        flags=shares_of_flags(items),
        examples=_worst(replies, compared),
        tasks=_tasks(own, settings),
        dialogue=dialogue,
        baseline=compared.baseline,
        baseline_figures=_of_the_baseline(compared.items, bool(increase and increase.is_sure)),
        loss_increase=increase.nats if increase else None,
        win_rate=compared.win_rate,
        win_interval=compared.win_interval,
        judge=compared.judge,
        kl=None,
        top_token_agreement=None,
        unquantized=None,
        base_repo=artifact.base_repo if artifact else None,
        base=None,
        ratio_to_base=None,
        notes=[
            *(notes_on_the_rows(cases, cuts, trial.config.generation) if is_held_out else []),
            *_about_long_replies(replies),
            *(note for note in notes_on_dialogues if note not in compared.notes),
            *compared.notes,
        ],
    )


def _lacks_dialogues(own: Measurer, settings: Evaluated) -> bool:
    users = users_of(settings)
    return users is not None and not is_finished(own.stored(users), users)


def _dialogue(trial: Trial, own: Measurer, baseline: SubmissionRow | None) -> tuple[DialogueResult | None, list[str]]:
    settings = _settings(trial)
    if (users := users_of(settings)) is None:
        return None, []
    played, measurement = play(own, users, settings, again=trial.afresh, anew=trial.afresh and not trial.on_trial)
    compared = compare_dialogues(own, played, users, settings, baseline) if baseline else Comparison()
    result = DialogueResult(
        **dict(figures_of(played)),
        set=users.name,
        measurement=measurement,
        built_in=users.built_in,
        user=settings.dialogue.user,
        conversations=len(played),
        turns=max(users.turns),
        replies=sum(users.turns),
        worst=worst_of(played, compared.items, compared.scores),
        baseline_figures=figures_of(compared.items) if compared.items else None,
        verdicts_won=compared.verdicts_won,
        win_rate=compared.win_rate,
        win_interval=compared.win_interval,
        judge=compared.judge,
    )
    return result, [*notes_on_the_users(settings), *compared.notes]


def _of_the_baseline(items: Sequence[Item], has_a_lower_loss: bool) -> BaselineFigures | None:
    if not items:
        return None
    return BaselineFigures(
        loss=loss(items),
        prefers_chosen=preference(items)[0],
        flags=shares_of_flags(items),
        has_a_lower_loss=has_a_lower_loss,
    )


def _about_long_replies(replies: Sequence[Item]) -> list[str]:
    stopped = sum(item.was_stopped for item in replies)
    note = f"{stopped} of {len(replies)} replies had not ended when the evaluation stopped them."
    return [f"{note} Raise evaluation.output_tokens to judge them whole."] if stopped else []


def _worst(replies: Sequence[Item], compared: Comparison[Item]) -> list[Example]:
    """Those that lost come first, and then those with the most flaws."""

    def badness(index: int) -> tuple[float, int]:
        return -compared.scores[index] if compared.scores else 0, len(replies[index].flags)

    return [
        Example(
            message=replies[index].message,
            reply=(replies[index].reply or "")[:_REPLY_KEPT],
            flags=replies[index].flags,
            baseline_reply=(compared.items[index].reply or "")[:_REPLY_KEPT] if compared.items else None,
        )
        for index in sorted(range(len(replies)), key=badness, reverse=True)[:_EXAMPLES_KEPT]
    ]


def _tasks(own: Measurer, settings: Evaluated) -> dict[str, dict[str, float]] | None:
    if not settings.tasks:
        return None
    if error := missing_library():
        raise error
    from runner.evaluation.tasks import run_tasks  # its library is optional

    with exclusive_load_lease(own.registry, own.deployment, own.reporter):
        length = own.deployment.model.max_model_len
        return run_tasks(settings.tasks, settings.task_limit, own.formatter.tokenizer, length, own.complete)
