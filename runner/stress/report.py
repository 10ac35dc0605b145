"""A load test's figures, as lines of text."""

from collections.abc import Iterator, Sequence

from runner.results.stress import CapacityFigures, ConversationFigures, Round, StressResult, Summary
from runner.units import counted


def percentile_report(summary: Summary) -> str:
    lines = [
        f"{summary.requests} requests",
        f"{summary.failed} failed requests",
        *(f"{rank}th percentile: {seconds:.3f}" for rank, seconds in summary.percentiles.items()),
        f"mean time: {summary.mean:.3f}",
    ]
    successes = summary.successes
    if summary.failed and successes:
        lines.append(f"successes alone: median {successes.percentiles['50']:.3f}, mean {successes.mean:.3f}")
    return "\n".join(lines)


def full_report(result: StressResult) -> str:
    warnings = [f"warning: {warning}" for warning in result.warnings]
    return "\n".join([percentile_report(result), *findings(result), *warnings])


def findings(result: StressResult) -> Iterator[str]:
    intervals = result.intervals
    if None not in intervals["50"]:
        yield f"median's 95% interval: {interval_text(intervals['50'])}"
    if unsure := [f"{rank}th" for rank, ends in intervals.items() if None in ends]:
        yield f"too few requests for an interval on the {', '.join(unsure)}"
    if result.split:
        yield "time: " + ", ".join(f"{part} {seconds:.3f}" for part, seconds in result.split.items())
    for times, title in ((result.first_token, "time to first token"), (result.between_tokens, "time between tokens")):
        if times:
            yield f"{title}: median {times.percentiles['50']:.3f}, 95th {times.percentiles['95']:.3f}"
    yield from (f"{count} failed: {cause}" for cause, count in result.causes.items())
    if capacity := result.capacity:
        yield _capacity(capacity)
    if conversations := result.conversations:
        yield from _conversations(conversations)
    if spike := result.spike:
        took = spike.recovery_seconds
        recovery = "never recovered" if took is None else f"recovered in {took:.1f} s"
        yield f"spike: worst {spike.worst_seconds:.3f}, {recovery}"
    if soak := result.soak:
        noise = "" if soak.beyond_noise else ", within the noise"
        yield f"drift: {soak.drift:+.1%}, from {soak.first_median:.3f} to {soak.last_median:.3f}{noise}"
    yield from (f"missed: {text}" for text in missed(result))


def interval_text(ends: Sequence[float | None]) -> str:
    return " to ".join(format(end, ".3f") for end in ends)


def missed(result: Round) -> list[str]:
    return [
        f"{goal.name} is {'never' if goal.value is None else format(goal.value, '.3g')}, over {goal.limit:.3g}"
        for goal in result.objectives
        if not goal.met
    ]


def _conversations(figures: ConversationFigures) -> Iterator[str]:
    timed = {turn: took for turn, took in enumerate(figures.first_token_by_turn, 1) if took is not None}
    if shown := [turn for turn in timed if turn in (1, 2, 5, 10, 20, 50, 100, 200, max(timed))]:
        yield "median time to first token, by turn: " + ", ".join(f"{turn}: {timed[turn]:.3f}" for turn in shown)
    share = "the server does not say" if figures.cached_share is None else f"{figures.cached_share:.0%}"
    yield f"input tokens from the cache: {share}"
    if figures.users is None:
        yield "capacity: no number of users met the objectives"
        return
    for_each = f", {round(figures.users_per_gpu, 1):g} for each GPU" if figures.users_per_gpu else ""
    limit = f" ({', '.join(figures.limited_by)} fails at {figures.fails_at})" if figures.fails_at else ""
    yield f"capacity: {counted(figures.users, 'user')}{for_each}{limit}"


def _capacity(capacity: CapacityFigures) -> str:
    if capacity.rate is None:
        return "capacity: no rate met the objectives"
    parts = [f"{capacity.rate:.3g} requests a second"]
    if capacity.rate_per_gpu:
        parts.append(f"{capacity.rate_per_gpu:.3g} for each GPU")
    if capacity.cost_per_million:
        parts.append(f"{capacity.cost_per_million:.2f} for a million")
    limit = f" ({', '.join(capacity.limited_by)} fails at {capacity.fails_at:.3g})" if capacity.fails_at else ""
    return f"capacity: {', '.join(parts)}{limit}"
