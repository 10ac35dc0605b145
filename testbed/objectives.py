"""A win rate whose best settings are known, measured with a judge's noise, for comparing a search with a grid."""

import math
import random
from dataclasses import dataclass
from itertools import product

from runner.config.search_space import Choice, Interval, Point
from runner.experiments.search_proposals import propose

AXES = (
    Interval("temperature", 0.5, 1.3, is_whole=False, is_log=False),
    Interval("min_p", 0, 0.3, is_whole=False, is_log=False),
    Choice("top_k", ("top_k=20", "top_k=40", "top_k=80"), is_ordered=True),
)
TRIALS, CONVERSATIONS = 20, 200
GRIDS = {"5 x 4 x 1": (5, 4, [1]), "5 x 2 x 2": (5, 2, [0, 2])}
"""Each has so many temperatures and values of min_p, and these places among the values of top_k."""


@dataclass(frozen=True)
class Objective:
    """Each seed puts the peak, of 70%, somewhere else. Far from it the rate is 30%."""

    seed: int

    def true_rate(self, point: Point) -> float:
        peak = random.Random(self.seed)
        distances = [(point[axis.key] - axis.ends[0]) / (axis.ends[-1] - axis.ends[0]) - peak.random() for axis in AXES]
        return 0.3 + 0.4 * math.exp(
            -sum((one / width) ** 2 for one, width in zip(distances, (0.35, 0.5, 1), strict=True))
        )

    def measured(self, point: Point) -> float:
        chance, rate = random.Random(f"{self.seed} {point}"), self.true_rate(point)
        return sum(chance.random() < rate for _ in range(CONVERSATIONS)) / CONVERSATIONS


def by_search(objective: Objective) -> float:
    """Returns the true rate of the trial that measured best."""
    history: list[tuple[Point, float]] = []
    while len(history) < TRIALS and (point := propose(AXES, history, objective.seed)):
        history.append((point, objective.measured(point)))
    return objective.true_rate(max(history, key=lambda trial: trial[1])[0])


def by_grid(objective: Objective, temperatures: int, min_ps: int, top_ks: list[int]) -> float:
    """The grid's points are at the middles of equal cells, which is better than at the ends."""

    def middles(low: float, high: float, count: int) -> list[float]:
        return [low + (high - low) * (cell + 0.5) / count for cell in range(count)]

    columns = middles(AXES[0].ends[0], AXES[0].ends[1], temperatures), middles(AXES[1].ends[0], AXES[1].ends[1], min_ps)
    points = [dict(zip((axis.key for axis in AXES), values, strict=True)) for values in product(*columns, top_ks)]
    return objective.true_rate(max(points, key=objective.measured))
