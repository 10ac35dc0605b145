"""Holds the evaluation's figures against live verdicts.

Only two submissions that shared an alias had users who were divided at random. So the unit is such a pair.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from runner.arena.standings import wilson_interval
from runner.live.reading import splits_of
from runner.live.sums import Split
from runner.live.tables import open_the_log
from runner.live.verdicts import compare_members
from runner.registry.registry import Registry
from runner.registry.stored import stored_result
from runner.registry.tables import SubmissionRow
from runner.reports.head_to_head import losses_of, win_rate_between
from runner.reports.text import plain_table, wrapped
from runner.results.predictions import Prediction, Predictions
from runner.results.stages import EvaluationResult
from runner.units import counted

_OF_THE_ENGINE = ("error_rate", "latency", "first_token", "hang_up_rate")
_OFFLINE = ("loss", "win_rate", "flaws", "repetition", "dialogue_faults", "dialogue_win_rate")
_EQUAL_WITHIN = 5e-4
_KEY = (
    "A figure was right if it favoured the one that live traffic found better. Chance is 50%. "
    "Pairs that have a submission in common are not independent, so the true interval may be wider."
)


def read_predictions(registry: Registry) -> Predictions:
    log, by_pair = open_the_log(registry.database), defaultdict[tuple[str, str], list[Split]](list)
    for split in splits_of(log) if log else ():
        for pair in combinations(sorted(filter(split.users, split.shares)), 2):
            by_pair[pair].append(split)
    pairs, decided, outcomes = 0, 0, defaultdict[tuple[str, str], Counter[int]](Counter)
    for pair, splits in by_pair.items():
        one, other = map(registry.submissions.get, pair)
        if not (stored_result(one, EvaluationResult) and stored_result(other, EvaluationResult)):
            continue
        leads = _live_leads(splits, *pair)
        pairs, decided = pairs + 1, decided + bool(leads)
        for figure, gap in _offline_leads(registry, one, other) if leads else ():
            for metric, lead in leads.items():
                outcomes[figure, metric][lead * ((gap > _EQUAL_WITHIN) - (gap < -_EQUAL_WITHIN))] += 1
    figures = [
        Prediction(
            offline=figure,
            live=metric,
            pairs=counts.total(),
            right=counts[1],
            wrong=counts[-1],
            interval=wilson_interval(counts[1] / told, told) if (told := counts[1] + counts[-1]) else None,
        )
        for (figure, metric), counts in outcomes.items()
    ]
    figures.sort(key=lambda one: (one.live, _OFFLINE.index(one.offline)))
    return Predictions(pairs=pairs, decided=decided, figures=figures)


def _live_leads(splits: Sequence[Split], one: str, other: str) -> dict[str, int]:
    """Returns 1 for each metric by which the first is better, and -1 for each by which it is worse."""
    metrics = compare_members(splits, [one, other], control=other)[one]
    return {
        name: 1 if metric.verdict == "better" else -1
        for name, metric in metrics.items()
        if metric.verdict != "undecided" and name not in _OF_THE_ENGINE
    }


def _offline_leads(registry: Registry, one: SubmissionRow, other: SubmissionRow) -> Iterator[tuple[str, float]]:
    """Yields by how much the first is better, by each figure that was measured alike for both."""
    ours, theirs = stored_result(one, EvaluationResult), stored_result(other, EvaluationResult)
    assert ours and theirs
    if losses := losses_of(registry, one, other):
        yield "loss", losses.replaced - losses.own
    have_one_baseline = ours.baseline == theirs.baseline
    if between := win_rate_between(one, other):
        yield "win_rate", between.rate - 0.5
    elif have_one_baseline and (ours.set, ours.judge) == (theirs.set, theirs.judge):
        yield from _gap("win_rate", ours.win_rate, theirs.win_rate)
    if ours.set == theirs.set and ours.flags and theirs.flags:
        yield "flaws", sum(theirs.flags.values()) - sum(ours.flags.values())
    own, others = ours.dialogue, theirs.dialogue
    if own and ours.baseline == other.id and own.win_rate is not None:
        yield "dialogue_win_rate", own.win_rate - 0.5
    elif others and theirs.baseline == one.id and others.win_rate is not None:
        yield "dialogue_win_rate", 0.5 - others.win_rate
    elif own and others and have_one_baseline and (own.set, own.judge) == (others.set, others.judge):
        yield from _gap("dialogue_win_rate", own.win_rate, others.win_rate)
    if own and others and own.set == others.set:
        yield "repetition", others.repetition - own.repetition
        yield "dialogue_faults", others.faults - own.faults


def _gap(name: str, ours: float | None, theirs: float | None) -> Iterator[tuple[str, float]]:
    if ours is not None and theirs is not None:
        yield name, ours - theirs


def predictions_text(found: Predictions, width: int | None) -> str:
    if not found.pairs:
        return wrapped(
            "No two evaluated submissions have shared an alias's users, as far as the reply log goes.", width
        )
    said = f"Of {counted(found.pairs, 'pair')} of evaluated submissions that shared an alias, "
    said += f"live traffic has told {found.decided} apart."
    if not found.figures:
        advice = " None of those was evaluated on the same conversations." if found.decided else ""
        return wrapped(said + advice, width)
    rows = [
        [one.live, one.offline, one.right, one.wrong, one.pairs - one.right - one.wrong, *_in_words(one.interval)]
        for one in found.figures
    ]
    table = plain_table([["LIVE", "OFFLINE", "RIGHT", "WRONG", "EQUAL", "INTERVAL", "VERDICT"], *rows], width)
    return "\n\n".join([wrapped(said, width), table, wrapped(_KEY, width)])


def _in_words(interval: Sequence[float] | None) -> tuple[str | None, str]:
    low, high = interval or (0, 1)
    verdict = "predicts" if low > 0.5 else "misleads" if high < 0.5 else "undecided"
    return f"{low:.0%} to {high:.0%}" if interval else None, verdict
