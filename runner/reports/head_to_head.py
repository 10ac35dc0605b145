"""What has been measured of one submission against another. Figures that cannot be compared are left out."""

from collections.abc import Iterator, Sequence

from runner.evaluation.items import items_of
from runner.evaluation.ranking import Entrant, by_loss
from runner.registry.registry import Registry
from runner.registry.stored import stored_result
from runner.registry.tables import SubmissionRow
from runner.results.stages import EvaluationResult
from runner.results.traffic import HeadToHead, JudgedWinRate, Losses, Replacement, ShareChange


def replacements(registry: Registry, shares: Sequence[ShareChange]) -> Iterator[Replacement]:
    """A member that gains traffic is compared with the one that it replaces, and with the one that has the most.

    It replaces the member that had its name, or else the one that loses the most.
    """
    losers = sorted((share for share in shares if share.gain < 0), key=lambda share: share.gain)
    for share in shares if losers else ():
        replaced = next((loser for loser in losers if loser.name == share.name), losers[0])
        leader = max(shares, key=lambda other: other.before_percent or 0)
        for other in [replaced, *([leader] if leader not in (share, replaced) else [])] if share.gain > 0 else ():
            own, theirs = (registry.submissions.find(one.submission_id or "") for one in (share, other))
            rows = (own, theirs) if own and theirs else None
            yield Replacement(
                member=share,
                replaces=other,
                votes=_votes_between(registry, *rows) if rows else None,
                win_rate=win_rate_between(*rows) if rows else None,
                loss=losses_of(registry, *rows) if rows else None,
            )


def _votes_between(registry: Registry, own: SubmissionRow, other: SubmissionRow) -> HeadToHead | None:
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
