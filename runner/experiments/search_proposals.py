"""Asks Optuna for the next point. It depends only on the seed and the results so far, so a search can resume."""

import math
from collections.abc import Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from runner.config.search_space import Axis, Interval, Point

_RANDOM_TRIALS = 6
_TRIES_FOR_A_NEW_POINT = 8
_RANDOM_TRIES = 5000


def propose(axes: Sequence[Axis], history: Sequence[tuple[Point, float | None]], seed: int) -> Point | None:
    """A higher score is better, and None is a trial that failed. Returns None if every point has been tried."""
    tried = [point for point, _ in history]
    if len(tried) >= math.prod(axis.size for axis in axes):
        return None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions, seed = {axis.key: _distribution(axis) for axis in axes}, seed * 1001 + len(history)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, constant_liar=False)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for point, score in history:
        value = -math.inf if score is None else score  # so that it learns to keep within the gates
        study.add_trial(optuna.trial.create_trial(params=dict(point), distributions=distributions, value=value))
    for attempt in range(_TRIES_FOR_A_NEW_POINT + _RANDOM_TRIES):
        if attempt == _TRIES_FOR_A_NEW_POINT:
            study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
        asked = study.ask(distributions).params
        point = {
            axis.key: axis.rounded(asked[axis.key]) if isinstance(axis, Interval) else asked[axis.key] for axis in axes
        }
        if point not in tried:
            return point
    return None


def _distribution(axis: Axis) -> BaseDistribution:
    if not isinstance(axis, Interval):
        return IntDistribution(0, len(axis.overrides) - 1) if axis.is_ordered else CategoricalDistribution(axis.ends)
    if axis.is_whole:
        return IntDistribution(int(axis.low), int(axis.high), log=axis.is_log)
    return FloatDistribution(axis.low, axis.high, log=axis.is_log)
