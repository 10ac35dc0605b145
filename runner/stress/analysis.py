"""What a finished profile found, and whether it passed."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from statistics import median

from runner.config.testing import Capacity, Conversations, Soak, Spike, Stress
from runner.results.result import Figures
from runner.results.stress import CapacityFigures, ConversationFigures, Round, SoakFigures, SpikeFigures, StressResult
from runner.stress.profiles import History, Step, bracket, objective, objectives, throughput
from runner.stress.statistics import Sample, median_difference, percentile, summarise

_LATE_SECONDS = 0.05
_RECOVERED = 1.5


def step_summary(settings: Stress, step: Step, samples: Sequence[Sample]) -> Round:
    judged = objectives(settings, step, samples)
    return Round(
        **dict(summarise(samples)),
        rate=step.rate,
        users=step.users,
        throughput=throughput(step, samples) if len(step.phases) == 1 else None,
        objectives=judged,
        passed=all(objective.met for objective in judged),
    )


def analyse(settings: Stress, history: History, gpus: int = 0, cost_per_hour: float | None = None) -> StressResult:
    """The figures at the top are those of the last step, or for a search of the highest that passed."""
    rounds = [step_summary(settings, step, samples) for step, samples in history]
    held, broke = bracket(settings, history) if isinstance(settings, Capacity | Conversations) else (None, None)
    shown = next((i for i, (step, _) in enumerate(history) if held and step.load == held), len(history) - 1)
    step, samples = history[shown]
    judged, figures = list(rounds[shown].objectives), dict[str, Figures]()
    at_the_limit = [goal for round_ in rounds if round_.load == broke for goal in round_.objectives]
    limited_by = [goal.name for goal in at_the_limit if not goal.met]
    if isinstance(settings, Conversations):
        figures["conversations"] = ConversationFigures(
            users=int(held) if held else None,
            fails_at=int(broke) if broke else None,
            limited_by=limited_by,
            users_per_gpu=held / gpus if held and gpus else None,
            cached_share=_cached_share(samples),
            first_token_by_turn=_by_turn(samples, lambda sample: sample.first_token),
            input_tokens_by_turn=_by_turn(samples, lambda sample: sample.input_tokens),
        )
    elif isinstance(settings, Capacity):
        figures["capacity"] = CapacityFigures(
            rate=held,
            fails_at=broke,
            limited_by=limited_by,
            rate_per_gpu=held / gpus if held and gpus else None,
            cost_per_million=cost_per_hour / (held * 3600) * 1e6 if held and cost_per_hour else None,
        )
    elif isinstance(settings, Spike):
        spike = figures["spike"] = _recovery(step, samples)
        judged.append(objective("recovery_seconds", spike.recovery_seconds, settings.after_seconds))
    elif isinstance(settings, Soak):
        soak = figures["soak"] = _drift(samples)
        if settings.max_drift:
            judged.append(objective("drift", soak.drift if soak.beyond_noise else 0, settings.max_drift))
    top = rounds[shown].model_copy(update={"objectives": judged, "passed": all(goal.met for goal in judged)})
    result = StressResult(**dict(top), profile=settings.profile, rounds=rounds, shown_round=shown).model_copy(
        update=figures
    )
    return result.model_copy(update={"warnings": list(_warnings(history, result))})


def _cached_share(samples: Sequence[Sample]) -> float | None:
    """A server may leave the count out where it is 0."""
    read = sum(sample.input_tokens or 0 for sample in samples)
    is_told = any(sample.cached_tokens is not None for sample in samples)
    return sum(sample.cached_tokens or 0 for sample in samples) / read if read and is_told else None


def _by_turn(samples: Sequence[Sample], value_of: Callable[[Sample], float | None]) -> list[float | None]:
    values: list[list[float]] = [[] for _ in range(max(sample.turn or 0 for sample in samples))]
    for sample in samples:
        if sample.ok and sample.turn and (value := value_of(sample)) is not None:
            values[sample.turn - 1].append(value)
    return [median(of_a_turn) if of_a_turn else None for of_a_turn in values]


def _recovery(step: Step, samples: Sequence[Sample]) -> SpikeFigures:
    """A server has recovered once the running median of five stays within one and a half times the calm's 95th."""
    peak_start, peak_end, *_ = accumulate(count / (rate or 1) for rate, count in step.phases)
    ordered = sorted(samples, key=lambda sample: sample.start)
    calm = [sample.seconds for sample in ordered if sample.start < peak_start and sample.ok]
    bar = _RECOVERED * percentile(calm, 95) if calm else 0.0
    after = [sample for sample in ordered if sample.start >= peak_end]
    slow = [not sample.ok or sample.seconds > bar for sample in after]
    still_slow = []
    for index in range(len(after)):
        neighbours = slow[max(0, index - 2) : index + 3]
        if slow[index] and 2 * sum(neighbours) > len(neighbours):
            still_slow.append(index)
    recovered: float | None
    if not still_slow:
        recovered = 0.0
    elif still_slow[-1] + 1 < len(after):
        recovered = after[still_slow[-1] + 1].start - peak_end
    else:
        recovered = None
    worst = max(sample.seconds for sample in samples)
    return SpikeFigures(
        peak_start=peak_start, peak_end=peak_end, bar_seconds=bar, worst_seconds=worst, recovery_seconds=recovered
    )


def _drift(samples: Sequence[Sample]) -> SoakFigures:
    seconds = [sample.seconds for sample in sorted(samples, key=lambda sample: sample.start)]
    fifth = max(1, len(seconds) // 5)
    first = median(seconds[:fifth])
    change, real = median_difference(seconds[:fifth], seconds[-fifth:])
    return SoakFigures(first_median=first, last_median=first + change, drift=change / first, beyond_noise=real)


def _warnings(history: History, result: StressResult) -> Iterator[str]:
    for step, samples in history:
        lag = percentile([sample.lag for sample in samples], 95)
        if lag > max(_LATE_SECONDS, 0.05 * median(sample.seconds for sample in samples)):
            at_rate = f" at {step.rate:.3g} requests a second" if step.rate else ""
            yield (
                f"The load generator was the bottleneck{at_rate}: it sent one in twenty "
                f"over {lag:.2f} s late, and that counts in the latency. Give it more cores, or Locust workers."
            )
            break
    if result.capacity and result.capacity.rate and not result.capacity.fails_at:
        yield "No rate failed, so the capacity is at least this. Raise stress.max_rate or stress.max_steps."
    if result.conversations and result.conversations.users and not result.conversations.fails_at:
        yield "No number of users failed, so the capacity is at least this. Raise stress.max_users or stress.max_steps."
    for goal in result.objectives:
        if goal.too_few:
            yield f"{result.requests} requests are too few to trust the {goal.name}."
