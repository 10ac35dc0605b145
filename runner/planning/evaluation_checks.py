"""Finds what would keep the Evaluator from its work. It runs no code that a task file names."""

from collections import Counter
from collections.abc import Iterator

from runner.chat.formatter import InputFormatter
from runner.chat.window import Window
from runner.config.config import Config
from runner.config.evaluation import REWARD, Evaluated
from runner.errors import InputError
from runner.evaluation.accounting import notes_on_the_rows
from runner.evaluation.cases import case_set
from runner.evaluation.scoring import cut_of
from runner.evaluation.task_files import missing_library, task_name


def notes_on_the_held_out_data(config: Config, formatter: InputFormatter | None, context_length: int) -> list[str]:
    """Without the formatter, as for a model that was not read, it cannot say what will be cut."""
    settings = config.evaluation
    if not isinstance(settings, Evaluated) or settings.conversations is None:
        return []
    cases = case_set(settings)
    if formatter:
        formatter = formatter.with_window(Window.of(config.generation, context_length, is_for_a_test=True))
    cuts = [cut_of(case, formatter, context_length) if formatter else None for case in cases.cases]
    return notes_on_the_rows(cases, cuts, config.generation)


def check_evaluation(config: Config, is_a_sketch: bool) -> Iterator[str]:
    """Yields warnings. A sketch may be made on another machine than the run, so it does not need the tasks' library."""
    settings = config.evaluation
    if not isinstance(settings, Evaluated):
        return
    if not any(case.reference for case in case_set(settings).cases) and settings.max_loss_increase is not None:
        raise InputError(
            f"No conversation in {settings.conversations} has a reply by the bot, so there is no loss.",
            "Add reference replies, or remove evaluation.max_loss_increase.",
        )
    if settings.min_win_rate is not None and settings.judge == REWARD and config.reward_model is None:
        raise InputError(
            "evaluation.min_win_rate needs a judge, and this submission serves no reward model.",
            "Set evaluation.judge to an OpenAI-compatible URL, or generation.best_of above 1.",
        )
    for name, count in Counter(map(task_name, settings.tasks)).items():
        if count > 1:
            raise InputError(f"{count} files in evaluation.tasks are named {name}.", "Give each a `task:` of its own.")
    if settings.tasks and (error := missing_library()):
        if not is_a_sketch:
            raise error
        yield f"{error.cause} {error.fix}"
