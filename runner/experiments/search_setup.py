"""What is settled before a search's first trial: its name, and whether it can run at all."""

from collections.abc import Mapping

from runner.config.evaluation import Evaluated, Evaluation
from runner.config.run_options import TpeSearch
from runner.config.search_space import SearchSpace
from runner.converge.command import Workplace
from runner.errors import InputError
from runner.evaluation.cases import case_set
from runner.planning import keys
from runner.planning.plan import Plan

_FEW_CONVERSATIONS = 30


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
    if count < _FEW_CONVERSATIONS:
        site.display.line(
            f"Each trial is judged on only {count} conversations, so luck will have a large part. "
            "Give 150 or more in evaluation.conversations, and leave evaluation.replies at null."
        )
