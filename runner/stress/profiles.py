"""Each profile as a series of steps, every one chosen from how those before it went."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median

from pydantic import BaseModel

from runner.config.testing import (
    FIRST_TOKEN,
    Capacity,
    Conversations,
    Smoke,
    Soak,
    Spike,
    Steady,
    Stress,
    percentile_of,
)
from runner.errors import InputError
from runner.results.stress import Objective
from runner.stress.statistics import Sample, percentile, samples_needed

MOST_REQUESTS = 10**6
IDENTICAL_REPLIES = "identical_replies"
_KEEPS_UP = 0.95
_MOST_IDENTICAL = 0.9
_FEWEST_TO_COMPARE = 6


class Step(BaseModel):
    phases: list[tuple[float | None, int]]
    """Each one's rate and number of requests. With no rate they go one at a time."""
    users: int | None = None
    """So many conversations share the requests, and each goes at its own pace."""

    @property
    def requests(self) -> int:
        return sum(count for _, count in self.phases)

    @property
    def rate(self) -> float | None:
        return self.phases[0][0]

    @property
    def load(self) -> float:
        """A search raises this."""
        return self.users or self.rate or 0


History = Sequence[tuple[Step, Sequence[Sample]]]


def require_few_enough_requests(settings: Stress) -> None:
    """Each request's sample is kept in memory, and then in the registry."""
    match settings:
        case Soak():
            requests = settings.rate * settings.seconds
        case Spike():
            calm = settings.rate * (settings.calm_seconds + settings.after_seconds)
            requests = calm + settings.peak_rate * settings.peak_seconds
        case Capacity():
            requests = settings.rate * settings.step_seconds
        case _:
            return
    if requests > MOST_REQUESTS:
        raise InputError(
            f"stress={settings.profile} would send {requests:,.0f} requests, and the limit is {MOST_REQUESTS:,}.",
            "Lower its rate or its seconds.",
        )


def next_step(settings: Stress, history: History) -> Step | None:
    def lasting(rate: float, seconds: float, fewest: int = 1) -> tuple[float, int]:
        return rate, max(fewest, round(rate * seconds))

    match settings:
        case Smoke() if len(history) < settings.rounds and not (history and passes(settings, *history[-1])):
            return Step(phases=[(None, settings.requests)])
        case Capacity() if rate := _next_rate(settings, history):
            return Step(phases=[lasting(rate, settings.step_seconds, settings.requests)])
        case Conversations() if users := _next_users(settings, history):
            return Step(phases=[(None, users * settings.turns)], users=users)
        case Steady() if not history:
            return Step(phases=[(settings.rate, settings.requests)])
        case Spike() if not history:
            calm = lasting(settings.rate, settings.calm_seconds)
            after = lasting(settings.rate, settings.after_seconds)
            return Step(phases=[calm, lasting(settings.peak_rate, settings.peak_seconds), after])
        case Soak() if not history:
            return Step(phases=[lasting(settings.rate, settings.seconds)])
    return None


def objectives(settings: Stress, step: Step, samples: Sequence[Sample]) -> list[Objective]:
    judged = []
    for name, limit in settings.objectives.items():
        if limit is not None:
            rank = percentile_of(name)
            if rank:
                to_the_first = name.startswith(FIRST_TOKEN)
                value = percentile(
                    [(to_the_first and sample.first_token) or sample.seconds for sample in samples], rank
                )
            else:
                value = fmean([not sample.ok for sample in samples])
            too_few = bool(rank) and len(samples) < samples_needed(rank or 50)
            judged.append(objective(name, value, limit, too_few=too_few))
    if isinstance(settings, Capacity):
        judged.append(objective("backlog", max(0, 1 - throughput(step, samples) / (step.rate or 1)), 1 - _KEEPS_UP))
    if not settings.allow_identical_replies and (share := _share_of_the_commonest_reply(samples)) > _MOST_IDENTICAL:
        judged.append(objective(IDENTICAL_REPLIES, share, _MOST_IDENTICAL))
    return judged


def _share_of_the_commonest_reply(samples: Sequence[Sample]) -> float:
    """Each conversation counts once, since the same question may well get the same answer."""
    replies = {sample.conversation: sample.reply for sample in samples if sample.ok and sample.conversation}
    return max(Counter(replies.values()).values()) / len(replies) if len(replies) >= _FEWEST_TO_COMPARE else 0


def objective(name: str, value: float | None, limit: float, too_few: bool = False) -> Objective:
    return Objective(name=name, value=value, limit=limit, met=value is not None and value <= limit, too_few=too_few)


def passes(settings: Stress, step: Step, samples: Sequence[Sample]) -> bool:
    return all(objective.met for objective in objectives(settings, step, samples))


def throughput(step: Step, samples: Sequence[Sample]) -> float:
    """Returns the step's rate, less what a queue grew by: its last tenth waited longer than its second."""
    if step.users:
        return len(samples) / max(sample.start + sample.seconds for sample in samples)
    if step.rate is None:
        return len(samples) / sum(sample.seconds for sample in samples)
    seconds = [sample.seconds for sample in sorted(samples, key=lambda sample: sample.start)]
    tenth, length = max(1, len(seconds) // 10), step.requests / step.rate
    growth = median(seconds[-tenth:]) - median(seconds[: 2 * tenth])
    return len(samples) / (length + max(0, growth) / 0.85)  # the two medians lie 85% of the step apart


def bracket(settings: Stress, history: History) -> tuple[float | None, float | None]:
    """Returns the highest load that passed, and the lowest above it that did not."""
    verdicts = [(step.load, passes(settings, step, samples)) for step, samples in history]
    held = max((rate for rate, passed in verdicts if passed), default=None)
    return held, min((rate for rate, passed in verdicts if not passed and rate > (held or 0)), default=None)


def _next_rate(settings: Capacity, history: History) -> float | None:
    held, broke = bracket(settings, history)
    if not history:
        return min(settings.rate, settings.max_rate)
    if len(history) >= settings.max_steps:
        return None
    if any(goal.name == IDENTICAL_REPLIES for goal in objectives(settings, *history[-1])) and held is None:
        return None
    if broke is None:
        highest = min(settings.max_rate, MOST_REQUESTS / settings.step_seconds)
        return min(2 * held, highest) if held and held < highest else None
    if held is None:
        fastest = min((sample.seconds for sample in history[-1][1] if sample.ok), default=math.inf)
        limits = [limit for name, limit in settings.objectives.items() if limit is not None and percentile_of(name)]
        hopeless = fastest > min(limits, default=settings.timeout) or broke * fastest < 0.1  # even with no queue
        return None if hopeless else broke / 2
    return math.sqrt(held * broke) if broke / held > 1 + settings.precision else None


def _next_users(settings: Conversations, history: History) -> int | None:
    held, broke = bracket(settings, history)
    if not history:
        return min(settings.users, settings.max_users)
    if len(history) >= settings.max_steps or settings.users == settings.max_users:
        return None
    if held is None:
        is_hopeless = any(goal.name == IDENTICAL_REPLIES for goal in objectives(settings, *history[-1]))
        return None if is_hopeless else int(broke or 0) // 2
    if broke is None:
        return min(2 * int(held), settings.max_users) if held < settings.max_users else None
    return int(held + broke) // 2 if broke > max(held + 1, held * (1 + settings.precision)) else None
