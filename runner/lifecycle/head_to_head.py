"""What has been measured of one submission against another. Figures that cannot be compared are left out."""

from runner.evaluation.items import items_of
from runner.evaluation.ranking import Entrant, by_loss
from runner.registry.registry import Registry
from runner.registry.stored import stored_result
from runner.registry.tables import SubmissionRow
from runner.results.evaluation import EvaluationResult
from runner.results.traffic import HeadToHead, JudgedWinRate, Losses


def votes_between(registry: Registry, own: SubmissionRow, other: SubmissionRow) -> HeadToHead | None:
    for first, second, wins_of_the_first, battles in registry.votes.pairs():
        if battles and {first, second} == {own.id, other.id}:
            wins = wins_of_the_first if first == own.id else battles - wins_of_the_first
            return HeadToHead(battles=battles, wins=wins)
    return None


def win_rate_between(own: SubmissionRow, other: SubmissionRow) -> JudgedWinRate | None:
    """Either may have been the other's baseline. Their rates against a third submission do not count."""
    for candidate, baseline in ((own, other), (other, own)):
        result = stored_result(candidate, EvaluationResult)
        if result and result.baseline == baseline.id and result.win_rate is not None and result.win_interval:
            rate, (low, high) = result.win_rate, result.win_interval
            if candidate is other:
                rate, low, high = 1 - rate, 1 - high, 1 - low
            notes = [f"From the evaluation of {candidate.id}: {note}" for note in result.notes]
            return JudgedWinRate(
                rate=rate, interval=[low, high], judge=result.judge, conversations=result.replies, notes=notes
            )
    return None


def losses_of(registry: Registry, own: SubmissionRow, other: SubmissionRow) -> Losses | None:
    """Only the text that both have scored counts."""
    entrants = []
    for row in (own, other):
        result = stored_result(row, EvaluationResult)
        items = items_of(registry.measurements.get(result.measurement)) if result else []
        if result is None or not items:
            return None
        entrants.append(Entrant(row.id, result, items))
    ranking = by_loss(entrants) if entrants[0].result.set == entrants[1].result.set else None
    if ranking is None:
        return None
    return Losses(
        own=ranking.figures[own.id],
        replaced=ranking.figures[other.id],
        conversations=ranking.conversations,
        within_the_noise=bool(ranking.within_the_noise),
    )
