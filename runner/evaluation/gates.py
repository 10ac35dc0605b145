"""Holds an evaluation against its limits."""

from collections.abc import Sequence

from runner.config.testing import DialogueSettings, Evaluated
from runner.errors import ModelyardError
from runner.evaluation.dialogue_flags import FAULTS, FLAWS
from runner.evaluation.summary import win_text
from runner.results.dialogue import DialogueResult, ShownTurn
from runner.results.stages import EvaluationResult, Example
from runner.units import counted

_EXAMPLES_SHOWN = 3
_CHARACTERS_SHOWN = 120
_TOO_FEW = "There are too few conversations to tell"


def failure(
    result: EvaluationResult, limits: Evaluated, submission_id: str, is_a_fixture: bool
) -> ModelyardError | None:
    def error(found: tuple[str, str] | None, examples: Sequence[Example | ShownTurn]) -> ModelyardError | None:
        shown = "".join(
            f"\n  {example.message[:_CHARACTERS_SHOWN]!r} got {example.reply[:_CHARACTERS_SHOWN]!r}"
            for example in examples[:_EXAMPLES_SHOWN]
        )
        return found and ModelyardError(found[0] + shown, f"{found[1]} `report {submission_id}` has more replies.")

    dialogue = None if is_a_fixture else result.dialogue
    return (
        error(_silent(result) or (None if is_a_fixture else _broken(result, limits)), result.examples)
        or (dialogue and error(_broken_in_dialogue(dialogue, limits.dialogue), _faulty_turns(dialogue)))
        or error(_worse(result, limits, submission_id), result.examples)
    )


def noting_too_few(result: EvaluationResult, limits: Evaluated) -> EvaluationResult:
    """A win rate passes unless it is shown to be too low, so a note says when nothing has been shown."""
    notes, limit = [note for note in result.notes if not note.startswith(_TOO_FEW)], limits.min_win_rate
    if limit is not None and result.win_interval and result.win_interval[0] < limit <= result.win_interval[1]:
        notes.append(
            f"{_TOO_FEW} whether it wins {limit:.0%}: over {result.replies}, it wins {win_text(result)}. "
            "It passes evaluation.min_win_rate, as it is not shown to be worse."
        )
    return result.model_copy(update={"notes": notes})


def _silent(result: EvaluationResult) -> tuple[str, str] | None:
    """Another server's model has no bits to be judged by."""
    empty = (result.flags or {}).get("empty", 0)
    if result.bits_per_byte is None and empty > 0.5:
        return f"{empty:.0%} of its replies are empty.", "Check model.repo, and raise generation.max_output_tokens."
    return None


def _broken(result: EvaluationResult, limits: Evaluated) -> tuple[str, str] | None:
    bits, ratio = result.bits_per_byte, result.ratio_to_base
    advice = "Check the learning rate, the tokenizer and the quantization, or raise"
    if bits and limits.max_bits_per_byte and bits > limits.max_bits_per_byte:
        cause = f"It needs {bits:.2f} bits for each byte of plain English; the limit is {limits.max_bits_per_byte:g}."
        return cause, f"{advice} evaluation.max_bits_per_byte."
    if ratio and limits.max_ratio_to_base and ratio > limits.max_ratio_to_base:
        cause = (
            f"It needs {ratio:.2f} times the bits of its base, {result.base}, for plain English; "
            f"the limit is {limits.max_ratio_to_base:g}."
        )
        return cause, f"{advice} evaluation.max_ratio_to_base."
    return None


def _broken_in_dialogue(result: DialogueResult, limits: DialogueSettings) -> tuple[str, str] | None:
    flaws = " or ".join(flaw.replace("_", " ") for flaw in FLAWS if result.flags[flaw])
    for share, key, what in (
        (result.flaws, "max_flaws", f"replies are flawed ({flaws})"),
        (result.flags["refuses"], "max_refusals", "replies are refusals"),
        (result.flags["repeats"], "max_repeats", "later replies repeat an earlier one"),
    ):
        if (limit := getattr(limits, key)) is not None and share > limit:
            return (
                f"In {counted(result.conversations, 'dialogue')}, {share:.0%} of its {what}; the limit is {limit:.0%}.",
                f"Check its training data and its formatter, or raise evaluation.dialogue.{key}. "
                "If it is meant to give one answer, set evaluation.dialogue.turns=1.",
            )
    return None


def _faulty_turns(result: DialogueResult) -> list[ShownTurn]:
    return [turn for shown in result.worst for turn in shown.turns if FAULTS.intersection(turn.flags)]


def _worse(result: EvaluationResult, limits: Evaluated, submission_id: str) -> tuple[str, str] | None:
    """A limit on something that could not be measured fails."""
    baseline, increase, rate = result.baseline, result.loss_increase, result.win_rate
    if baseline == submission_id:
        return None
    if limits.max_loss_increase is not None:
        if increase is None:
            cause = f"Its loss cannot be compared with that of {baseline}."
            return (
                cause,
                "That needs reference replies, and two models that Modelyard serves. Remove max_loss_increase.",
            )
        if increase > limits.max_loss_increase:
            cause = f"Its loss is {increase:+.3f} against {baseline}; the limit is {limits.max_loss_increase:+g}."
            return cause, "Train it further, or raise evaluation.max_loss_increase."
    if limits.min_win_rate is not None:
        if rate is None or result.win_interval is None:
            return f"It has no win rate against {baseline}.", " ".join(result.notes)
        low, high = result.win_interval
        if high < limits.min_win_rate:
            cause = (
                f"It wins {rate:.0%} ({low:.0%} to {high:.0%}) against {baseline}, and needs {limits.min_win_rate:.0%}."
            )
            return cause, "Train it further, or lower evaluation.min_win_rate."
    return None
