"""An evaluation in words."""

from runner.results.dialogue import DialogueFigures, DialogueResult
from runner.results.stages import BaselineFigures, EvaluationResult
from runner.units import counted


def summary(result: EvaluationResult) -> str:
    parts = []
    if result.loss is not None:
        parts.append(f"loss {result.loss:.3f}")
    if result.prefers_chosen is not None:
        parts.append(f"prefers the chosen answer in {result.prefers_chosen:.0%} of {result.preference_rows} rows")
    if result.loss_increase is not None:
        parts.append(f"{result.loss_increase:+.3f} against {result.baseline}")
    if result.win_rate is not None:
        parts.append(f"wins {win_text(result)}")
    if result.flags is not None:
        parts.append(flags_text(result) or f"no flaw in {result.replies} replies")
    if dialogue := result.dialogue:
        wins = f", wins {win_text(dialogue)}" if dialogue.win_rate is not None else ""
        size = counted(dialogue.conversations, "dialogue")
        parts.append(f"repetition {dialogue.repetition:.2f} in {size} ({flags_text(dialogue) or 'no fault'}{wins})")
    for task, figures in (result.tasks or {}).items():
        parts += [f"{task} {name} {value:.3g}" for name, value in list(figures.items())[:1]]
    return ", ".join(parts)


def win_text(result: EvaluationResult | DialogueResult) -> str | None:
    if result.win_rate is None or result.win_interval is None:
        return None
    return f"{result.win_rate:.0%} ({result.win_interval[0]:.0%} to {result.win_interval[1]:.0%})"


def flags_text(result: EvaluationResult | BaselineFigures | DialogueFigures) -> str:
    return ", ".join(f"{share:.0%} {flag.replace('_', ' ')}" for flag, share in (result.flags or {}).items() if share)
