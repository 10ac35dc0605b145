"""A search of 20 trials beside grids of 20, on a known objective with noise."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.measure import Target
from testbed.objectives import GRIDS, Objective, by_grid, by_search

SEEDS = 400


def run(folder: Path) -> Iterator[Target]:
    objectives = [Objective(seed) for seed in range(SEEDS)]
    searched = list(map(by_search, objectives))
    print(f"the search's winner has a true win rate of {fmean(searched):.1%}, where 70% is the best")
    for name, grid in GRIDS.items():
        gridded = [by_grid(objective, *grid) for objective in objectives]
        gains = [100 * (ours - theirs) for ours, theirs in zip(searched, gridded, strict=True)]
        error = stdev(gains) / SEEDS**0.5
        print(f"a grid of {name}: {fmean(gridded):.1%}; the difference has a standard error of {error:.2f} points")
        yield Target(f"points gained over the grid of {name}", fmean(gains), at_least=2 * error)
