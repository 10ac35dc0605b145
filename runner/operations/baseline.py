"""Compares a submission's measurement with its baseline's."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Generic, TypeVar

from runner.artifacts.store import Artifact
from runner.chat.judge_client import JudgeClient
from runner.chat.rewards import reward_model
from runner.chat.tokenizer import Tokenizer
from runner.clusters.connect import cluster_of
from runner.clusters.service import Deployment, Service
from runner.config.config import Config
from runner.config.testing import REWARD, Evaluated
from runner.errors import InputError, ModelyardError
from runner.evaluation.cases import CaseSet
from runner.evaluation.dialogues import Played
from runner.evaluation.items import Item, items_of
from runner.evaluation.users import UserSet
from runner.evaluation.win_rate import (
    MOST_WITHOUT_A_VERDICT,
    Judge,
    Match,
    ModelJudge,
    NoVerdict,
    RewardJudge,
    dialogue_win_rate,
    match_of_dialogues,
    match_of_replies,
    win_rate,
)
from runner.operations.dialogues import finished_dialogues, play
from runner.operations.jobs import exclusive_load_lease
from runner.operations.measuring import Measurer, ask
from runner.registry.registry import Registry
from runner.registry.tables import SubmissionRow
from runner.results.traffic import leader_of

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison(Generic[T]):
    baseline: str | None = None
    items: Sequence[T] = ()
    """The baseline's replies, or its dialogues."""
    judge: str | None = None
    scores: Sequence[float] = ()
    verdicts_won: float | None = None
    win_rate: float | None = None
    win_interval: list[float] | None = None
    notes: list[str] = field(default_factory=list)


def find_baseline(registry: Registry, name: str) -> SubmissionRow:
    """An alias stands for the target that gets most of its traffic."""
    if alias := registry.fleets.aliases().get(name):
        return registry.submissions.get(leader_of(alias.established))
    try:
        return registry.submissions.get(name)
    except InputError as error:
        raise InputError(f"evaluation.baseline is {name!r}, which is no submission or alias.", error.fix) from None


def compare(
    own: Measurer, items: Sequence[Item], cases: CaseSet, settings: Evaluated, row: SubmissionRow
) -> Comparison[Item]:
    if row.id == own.submission_id:
        return Comparison(row.id)
    theirs = _measured(row, own, cases)
    pairs = [
        partial(match_of_replies, conversation=case.conversation, reply=item.reply or "", baseline=other.reply or "")
        for case, item, other in zip(cases.cases[: cases.replies], items, theirs, strict=False)
    ]
    compared = _judged(own, settings, Comparison(row.id, theirs), pairs, "pairs", win_rate)
    if compared.verdicts_won is not None and compared.win_rate is None:
        compared.notes.append(
            f"{own.submission_id} has no win rate. It won {compared.verdicts_won:.0%} of the verdicts, but "
            "one side's reply was nearly always the longer. evaluation.control_length=false counts them as they are."
        )
    return compared


def compare_dialogues(
    own: Measurer, dialogues: Sequence[Played], users: UserSet, settings: Evaluated, row: SubmissionRow
) -> Comparison[Played]:
    baseline = Measurer.of_a_row(row, own.registry, own.reporter)
    if baseline is None or row.id == own.submission_id:
        return Comparison(row.id)
    theirs = finished_dialogues(baseline, users)
    if theirs is None and row.status != "deployed":
        note = f"The baseline {row.id} is {row.status}, and has not met these users, so no dialogues are compared."
        return Comparison(row.id, notes=[note])
    if theirs is None:
        _require_room_to_wake(baseline, own)
        own.reporter.log(f"playing the dialogues of the baseline {row.id}, once")
        theirs, _ = play(baseline, users, settings)
    pairs = [partial(match_of_dialogues, own=one, baseline=other) for one, other in zip(dialogues, theirs, strict=True)]
    compared = _judged(own, settings, Comparison(row.id, theirs), pairs, "pairs of dialogues", dialogue_win_rate)
    if compared.verdicts_won is not None and compared.win_rate is None:
        compared.notes.append(
            "The dialogues give no win rate, since too few are longer on each side to tell quality from length. "
            "Raise evaluation.dialogue.conversations, or set evaluation.control_length=false."
        )
    return compared


def _judged(
    own: Measurer,
    settings: Evaluated,
    unjudged: Comparison[T],
    pairs: Sequence[Callable[[Judge], Match]],
    what: str,
    rate_of: Callable[[Sequence[Match], bool], tuple[float, list[float]] | None],
) -> Comparison[T]:
    """A pair on which the judge gives no verdict is left out. Too many of those are an error."""
    judge, judge_name, notes = judge_for(settings, own.config, own.deployment, own.registry)
    if judge is None or not pairs:
        return replace(unjudged, notes=notes)
    matches: list[Match | None] = []
    with (
        exclusive_load_lease(own.registry, own.deployment, own.reporter)
        if isinstance(judge, RewardJudge)
        else nullcontext()
    ):
        for pair in pairs:
            try:
                matches.append(pair(judge))
            except NoVerdict:
                matches.append(None)
                if matches.count(None) > MOST_WITHOUT_A_VERDICT * len(pairs):
                    raise
            own.reporter.display.progress(len(matches), len(pairs), "requests")
    decided = list(filter(None, matches))
    if undecided := len(matches) - len(decided):
        notes.append(f"The judge gave no verdict on {undecided} of {len(matches)} {what}, which are left out.")
    rate, interval = rate_of(decided, settings.control_length) or (None, None)
    return replace(
        unjudged,
        judge=judge_name,
        scores=[match.score if match else 0.5 for match in matches],
        verdicts_won=fmean(match.score for match in decided),
        win_rate=rate,
        win_interval=interval,
        notes=notes,
    )


def _measured(row: SubmissionRow, own: Measurer, cases: CaseSet) -> list[Item]:
    baseline = Measurer.of_a_row(row, own.registry, own.reporter)
    if baseline and (stored := baseline.stored(cases)):
        is_remote = bool(baseline.deployment.model.remote)  # its owner may have changed it since
        own.reporter.log(f"the replies of the baseline {row.id} are those stored on {stored.time:%Y-%m-%d}", is_remote)
        return items_of(stored)
    if baseline is None or row.status != "deployed":
        raise ModelyardError(
            f"The baseline {row.id} is {row.status}, and was never measured on these conversations, "
            "or longer ago than manager.retention.",
            "Deploy it again, or name another evaluation.baseline.",
        )
    _require_room_to_wake(baseline, own)
    own.reporter.log(f"measuring the baseline {row.id}, once")
    return items_of(baseline.measure(cases))


def _require_room_to_wake(baseline: Measurer, own: Measurer) -> None:
    name = baseline.submission_id
    fix = f"Measure it first, with `evaluate {name}` and the same conversations and dialogues, or raise the cap."
    baseline.require_room_beside(own, "baseline", fix)


def _is_served(service: Service, registry: Registry) -> bool:
    return service.name in registry.powers.not_awake() or cluster_of(service).state(service) != "gone"


def judge_for(
    settings: Evaluated, config: Config, deployment: Deployment, registry: Registry
) -> tuple[Judge | None, str | None, list[str]]:
    """Returns the judge, its name, and what a reader should know of it."""
    if settings.judge is None:
        return None, None, []
    if settings.judge != REWARD:
        client = JudgeClient(settings.judge, settings.judge_model, "evaluation.judge")
        return ModelJudge(client), settings.judge_model or settings.judge, []
    ranker, service = config.reward_model, deployment.reward
    if ranker is None or service is None or not _is_served(service, registry):
        return None, None, ["There is no win rate, as no reward model is served. Set evaluation.judge to a URL."]
    tokenizer = Tokenizer(Artifact(service.trained).read, service.trained.uri)
    judge = RewardJudge(reward_model(ranker, tokenizer, service.max_model_len), partial(ask, service))
    note = f"The judge also picked each reply as the best of {config.generation.best_of}, which flatters the win rate."
    return judge, ranker.repo, [note]
