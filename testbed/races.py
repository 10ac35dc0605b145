"""Races between variants of known strengths, with simulated voters."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from runner.arena.bradley_terry import Array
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
