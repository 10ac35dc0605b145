"""A search's objective, from an evaluation, and what the winner's second measurement says."""

from runner.config.config import JUDGED, OF_DIALOGUES
from runner.evaluation.items import items_of
from runner.registry.registry import Registry
from runner.results.search import Measure, Search, SearchTrial, measure_text
from runner.results.stages import EvaluationResult

_FIGURES = {
    "win_rate": "win rate",
    "loss": "loss",
    "dialogue_win_rate": "win rate in dialogue",
    "dialogue_faults": "share of faults in dialogue",
    "repetition": "repetition",
}


def measure_of(
    search: Search, submission_id: str, result: EvaluationResult, registry: Registry, is_held_out: bool = False
) -> Measure | None:
    """A loss is for each token of the first trial's tokenizer, so that other tokenizers compare fairly."""
    if search.objective == "loss":
        items = items_of(registry.measurements.get(result.measurement))
        if not (size := sum(item.bytes for item in items)):
            return None
        own_density = sum(len(item.logprobs) for item in items) / size
        earlier = (trial.measure.tokens_a_byte for trial in search.trials if trial.measure and not is_held_out)
        density = next(earlier, None) or own_density
        loss = sum(item.nats for item in items) / size / density
        return Measure(value=loss, interval=None, conversations=result.conversations, tokens_a_byte=density)
    dialogue = result.dialogue if search.objective in OF_DIALOGUES else None
    if dialogue and search.objective not in JUDGED:
        value = dialogue.repetition if search.objective == "repetition" else dialogue.faults
        return Measure(value=value, interval=None, conversations=dialogue.conversations)
    judged, count = (dialogue, dialogue.conversations) if dialogue else (result, result.replies)
    if result.baseline == submission_id:
        return Measure(value=0.5, interval=None, conversations=count)
    if judged.win_rate is None:
        return None
    return Measure(value=judged.win_rate, interval=judged.win_interval, conversations=count)


def verdict(search: Search, best: SearchTrial, held_out: Measure | None) -> str:
    """The best of many noisy figures is flattered by luck, so it goes by the held-out one."""
    assert best.measure is not None
    if best.submission_id == search.baseline:
        return f"No trial did better than the baseline, {search.baseline}."
    figure = _FIGURES[search.objective] + (f" against {search.baseline}" if search.objective in JUDGED else "")
    beaten = ", ".join(str(trial.submission_id) for trial in search.ranked if trial.state == "beaten")
    said = f"Votes have beaten {beaten}. The best of the rest" if beaten else f"The best of {len(search.trials)} trials"
    said += f" is {best.submission_id}. "
    if search.objective in JUDGED and best.measure.value < 0.5:
        said = f"No trial did better than the baseline. {said}"
    said += f"Its {figure} was {measure_text(search, best.measure)} in the search"
    if held_out is None:
        return f"{said}. The conversations that the search did not see gave no figure, so that is not confirmed."
    said += f", and is {measure_text(search, held_out)} "
    said += f"on {held_out.conversations} conversations that the search did not see."
    if held_out.interval is None:
        return said
    low, high = held_out.interval
    if low > 0.5:
        return f"{said} It is better than the baseline."
    return f"{said} It is {'worse' if high < 0.5 else 'not shown to be better'} than the baseline."
