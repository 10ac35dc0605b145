"""Weighs votes so that each voter counts as one person."""

from collections import Counter
from collections.abc import Iterable, Sequence

Pair = tuple[str, str, float, float]
"""Two models, the first's wins, and their battles."""
VotersPair = tuple[str, str, str, float, int]
"""A voter, and then their own share of a pair."""


def by_people(pairs: Iterable[Pair], of_voters: Sequence[VotersPair]) -> list[Pair]:
    """For any one model, all of a voter's votes together weigh at most one vote. A vote with no voter weighs one.

    Between two models, a voter thus gives their own mean. A mean varies no more than a single vote does, so a test
    that holds for independent votes holds for these.
    """
    weighed = {(first, second): [wins, battles] for first, second, wins, battles in pairs}
    votes = Counter[tuple[str, str]]()
    for voter, first, second, wins, battles in of_voters:
        votes.update({(voter, first): battles, (voter, second): battles})
        weighed[first, second][0] -= wins
        weighed[first, second][1] -= battles
    for voter, first, second, wins, battles in of_voters:  # a second pass, so that an unbeaten model stays exactly so
        most = max(votes[voter, first], votes[voter, second])
        weighed[first, second][0] += wins / most
        weighed[first, second][1] += battles / most
    return [(first, second, wins, battles) for (first, second), (wins, battles) in weighed.items()]
