"""Maximum-likelihood Bradley-Terry strengths, in natural logarithms, with their variances."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_DENSE_UP_TO = 1500
_PROBES = 12
_FEW_BATTLES = 0.1
"""This is a share of the battles that the model in the middle of all battles has had."""


@dataclass(frozen=True)
class Pairs:
    """Models are numbered from 0. A tie is half a win for each."""

    first: Array
    second: Array
    wins: Array
    battles: Array

    def where(self, keep: Array) -> "Pairs":
        return Pairs(self.first[keep], self.second[keep], self.wins[keep], self.battles[keep])


@dataclass(frozen=True)
class Estimate:
    scale: int
    """Two strengths can be compared only if they are on the same scale."""
    strength: float | None = None
    variance: float | None = None
    odds: float | None = None
    """This sums the opponents' odds, for a model that always won (above 0) or always lost (below 0)."""


def fit(pairs: Pairs, count: int, anchor: int | None = None, of_the_mean: Array | None = None) -> dict[int, Estimate]:
    """A finite maximum exists only within a group in which each model has, by some chain, beaten each other.

    A group's strengths are measured from the anchor, or else from a mean, for which `of_the_mean` can choose models.
    """
    estimates: dict[int, Estimate] = {}
    scales, strengths = np.full(count, -1), np.zeros(count)
    groups = sorted(_groups(pairs, count), key=lambda group: (anchor in group, len(group)), reverse=True)
    for scale, members in enumerate(groups):
        scales[members] = scale
        number = np.zeros(count, int)
        number[members] = range(len(members))
        inside = pairs.where((scales[pairs.first] == scale) & (scales[pairs.second] == scale))
        renumbered = Pairs(number[inside.first], number[inside.second], inside.wins, inside.battles)
        chosen = members == anchor if anchor in members else None if of_the_mean is None else of_the_mean[members]
        strengths[members], variances = _solve(renumbered, _origin(renumbered, len(members), chosen))
        for model, variance in zip(members, variances, strict=True):
            estimates[int(model)] = Estimate(scale, float(strengths[model]), float(variance))
    outside = pairs.where((scales[pairs.first] < 0) != (scales[pairs.second] < 0))
    return estimates | _one_sided(outside, scales, strengths)


def _groups(pairs: Pairs, count: int) -> Iterator[Array]:
    won, lost = pairs.wins > 0, pairs.wins < pairs.battles
    winners = np.concatenate([pairs.first[won], pairs.second[lost]])
    losers = np.concatenate([pairs.second[won], pairs.first[lost]])
    while len(winners):
        degrees = np.minimum(np.bincount(winners, minlength=count), np.bincount(losers, minlength=count))
        inside = degrees == 0
        if degrees.any():
            start = int(degrees.argmax())
            group = _reach(winners, losers, start, count) & _reach(losers, winners, start, count)
            inside |= group
            if group.sum() > 1:
                yield np.flatnonzero(group)
        keep = ~inside[winners] & ~inside[losers]
        winners, losers = winners[keep], losers[keep]


def _reach(sources: Array, targets: Array, start: int, count: int) -> Array:
    reached: Array = np.arange(count) == start
    while (onward := reached[sources]).any():
        reached[targets[onward]] = True
        sources, targets = sources[~onward], targets[~onward]
    return reached


def _origin(pairs: Pairs, count: int, chosen: Array | None) -> Array:
    """Returns each model's share of the mean. One with few battles is left out, or its error would be everyone's."""
    battles = np.bincount(pairs.first, pairs.battles, count) + np.bincount(pairs.second, pairs.battles, count)
    battles *= chosen if chosen is not None and chosen.any() else 1
    rising = np.sort(battles)
    usual = rising[np.searchsorted(rising.cumsum(), rising.sum() / 2)]
    counts = battles >= _FEW_BATTLES * usual
    return np.asarray(counts / counts.sum())


def _solve(pairs: Pairs, origin: Array) -> tuple[Array, Array]:
    """Finds the strengths and their variances by Newton's method.

    The Hessian is the Laplacian of the battles, weighted by how close each pair is.
    """

    count = len(origin)

    def spread(values: Array) -> Array:
        return np.bincount(pairs.first, values, count) - np.bincount(pairs.second, values, count)

    strengths = np.zeros(count)
    for _ in range(200):
        chances = 1 / (1 + np.exp(np.clip(strengths[pairs.second] - strengths[pairs.first], -30, 30)))
        weights = pairs.battles * chances * (1 - chances)
        diagonal = np.bincount(pairs.first, weights, count) + np.bincount(pairs.second, weights, count)
        inverse = _inverse(pairs, weights, diagonal) if count <= _DENSE_UP_TO else None
        gradient = spread(pairs.wins - pairs.battles * chances)

        def laplacian(x: Array, weights: Array = weights) -> Array:
            return spread(weights * (x[pairs.first] - x[pairs.second]))

        step = _conjugate_gradients(laplacian, diagonal, gradient) if inverse is None else inverse @ gradient
        strengths += step / max(1, np.abs(step[pairs.first] - step[pairs.second]).max())
        if np.abs(step).max() < 1e-6:
            break
    strengths -= origin @ strengths
    if inverse is not None:
        variances = np.diag(inverse) + origin @ inverse @ origin - 2 * inverse @ origin
    else:  # too large to invert: refit under simulated noise, and never claim less than a model's own share
        noise = np.random.default_rng(0)
        draws = (spread(np.sqrt(weights) * noise.standard_normal(len(weights))) for _ in range(_PROBES))
        errors = np.array([_conjugate_gradients(laplacian, diagonal, draw) for draw in draws])
        errors -= (errors @ origin)[:, None]
        variances = np.maximum((errors**2).mean(axis=0), 1 / diagonal)
    return strengths, np.maximum(variances, 0) * (origin < 1)


def _inverse(pairs: Pairs, weights: Array, diagonal: Array) -> Array:
    matrix, count = np.diag(diagonal), len(diagonal)
    matrix[pairs.first, pairs.second] = matrix[pairs.second, pairs.first] = -weights
    return np.linalg.inv(matrix + 1 / count) - 1 / count


def _conjugate_gradients(apply: Callable[[Array], Array], diagonal: Array, wanted: Array) -> Array:
    solution, residual = np.zeros_like(wanted), wanted - wanted.mean()
    direction = residual / diagonal
    size = first = float(residual @ direction)
    for _ in range(2000):
        if size <= 1e-7 * first:
            break
        image = apply(direction)
        length = size / float(direction @ image)
        solution, residual = solution + length * direction, residual - length * image
        size, earlier = float(residual @ (residual / diagonal)), size
        direction = residual / diagonal + size / earlier * direction
    return np.asarray(solution - solution.mean())


def _one_sided(pairs: Pairs, scales: Array, strengths: Array) -> dict[int, Estimate]:
    """Bounds each model that is on no scale, and so has only won or only lost against any one scale.

    The model is placed on the lowest-numbered scale that it met.
    """
    estimates: dict[int, Estimate] = {}
    columns = (pairs.first, pairs.second, pairs.wins, pairs.battles)
    for first, second, first_wins, battles in zip(*(column.tolist() for column in columns), strict=True):
        if scales[first] < 0:
            model, opponent, won = first, second, first_wins > 0
        else:
            model, opponent, won = second, first, first_wins == 0
        scale, earlier = int(scales[opponent]), estimates.get(model)
        odds = battles * (math.exp(strengths[opponent]) if won else -math.exp(-strengths[opponent]))
        if earlier is None or scale < earlier.scale:
            estimates[model] = Estimate(scale, odds=odds)
        elif scale == earlier.scale:
            estimates[model] = Estimate(scale, odds=odds + (earlier.odds or 0))
    return estimates
