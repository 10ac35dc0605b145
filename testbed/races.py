"""Races between variants of known strengths, with simulated voters."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from runner.arena.bradley_terry import Array
from runner.arena.people import by_people
from runner.arena.race import Fit, votes_to_go


@dataclass(frozen=True)
class Simulated:
    votes: int
    short_of_the_best: float
    """The winner is so many Elo weaker than the best."""
    guesses_over_truth: list[float] = field(default_factory=list)


def race(strengths: Sequence[float], seed: int, margin: float, votes_a_look: int = 1) -> Simulated:
    """Pairs and drops variants as the gateway does."""
    chance, wins = random.Random(seed), np.zeros((len(strengths), len(strengths)))
    racing, votes, guesses = list(range(len(strengths))), 0, dict[int, int]()
    while True:
        fit = Fit.of(wins)
        gaps = fit.gaps(racing, margin)
        racing = [entrant for entrant in racing if entrant not in gaps or not gaps[entrant].is_beaten]
        if len(racing) == 1:
            ratios = [guess / (votes - then) for then, guess in guesses.items()]
            return Simulated(votes, max(strengths) - strengths[racing[0]], ratios)
        if votes % 500 == 0:
            guesses[votes] = votes_to_go(fit.gaps(racing, margin).values(), margin)
        for _ in range(votes_a_look):
            _vote(strengths, wins, *fit.next_pair(racing, chance), chance)
        votes += votes_a_look


def race_with_voters(variants: int, seed: int, margin: float, eager_share: float, votes_a_look: int = 10) -> int:
    """Returns the winner among equals. One voter always prefers variant 0, and each of the others votes once.

    That voter casts this share of all the votes, or a single vote if it is 0.
    """
    chance, others, eager = random.Random(seed), np.zeros((variants, variants)), np.zeros(variants, int)
    racing, eager[1] = list(range(variants)), 1
    while True:
        pairs = {
            (str(a), str(b)): [others[a, b], others[a, b] + others[b, a]] for a, b in combinations(range(variants), 2)
        }
        theirs = [("eager", "0", str(rival), float(count), int(count)) for rival, count in enumerate(eager) if count]
        for _, first, second, _, count in theirs:
            pairs[first, second] = [total + count for total in pairs[first, second]]
        wins = np.zeros_like(others)
        for first, second, won, battles in by_people(
            [(*pair, won, count) for pair, (won, count) in pairs.items()], theirs
        ):
            wins[int(first), int(second)], wins[int(second), int(first)] = won, battles - won
        fit = Fit.of(wins)
        gaps = fit.gaps(racing, margin)
        racing = [entrant for entrant in racing if entrant not in gaps or not gaps[entrant].is_beaten]
        if len(racing) == 1:
            return racing[0]
        for _ in range(votes_a_look):
            _vote([0] * variants, others, *fit.next_pair(racing, chance), chance)
        rivals = [entrant for entrant in racing if entrant]
        for turn in range(round(votes_a_look * eager_share / (1 - eager_share))):
            eager[rivals[turn % len(rivals)]] += 1


def pair_evenly(strengths: Sequence[float], seed: int, margin: float, votes_a_look: int) -> Simulated:
    """Every pair is as likely as any other, until the same rule has only one variant left."""
    chance, wins = random.Random(seed), np.zeros((len(strengths), len(strengths)))
    racing, votes = list(range(len(strengths))), 0
    while len(racing) > 1:
        for _ in range(votes_a_look):
            first, second = chance.sample(range(len(strengths)), 2)
            _vote(strengths, wins, first, second, chance)
        votes += votes_a_look
        gaps = Fit.of(wins).gaps(racing, margin)
        racing = [entrant for entrant in racing if entrant not in gaps or not gaps[entrant].is_beaten]
    return Simulated(votes, max(strengths) - strengths[racing[0]])


def _vote(strengths: Sequence[float], wins: Array, left: int, right: int, chance: random.Random) -> None:
    left_wins = chance.random() < 1 / (1 + 10 ** ((strengths[right] - strengths[left]) / 400))
    wins[(left, right) if left_wins else (right, left)] += 1
