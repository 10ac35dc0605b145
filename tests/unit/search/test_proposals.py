"""What Optuna proposes, and the file that a winner is written as."""

from statistics import fmean, median

import pytest

from runner.config.compose import Composer
from runner.config.folders import Folders
from runner.config.selection import select
from runner.config.submission_file import submission_file
from runner.experiments.search_proposals import propose
from testbed.objectives import AXES, GRIDS, Objective, by_grid, by_search


@pytest.mark.long
def test_twenty_trials_beat_a_grid_of_twenty():
    objectives = [Objective(seed) for seed in range(100)]
    best_grid = max(fmean(by_grid(objective, *grid) for objective in objectives) for grid in GRIDS.values())
    assert fmean(map(by_search, objectives)) > best_grid


def test_it_learns_to_keep_near_what_the_gates_allow():
    """The score rises with the temperature, so the best trial is just under the gate."""

    def late_trials(gate):
        late = []
        for seed in range(5):
            history = []
            for _ in range(20):
                point = propose(AXES[:1], history, seed)
                history.append((point, point["temperature"] if point["temperature"] <= gate else None))
            assert max(score or 0 for _, score in history) > gate - 0.05
            late += [point["temperature"] for point, _ in history[10:]]
        return late

    assert (median(late_trials(0.9)), median(late_trials(1.3)) > 1.15) == (pytest.approx(0.9, abs=0.05), True)
    assert median(late_trials(0.65)) < 0.75, "the median of random trials is 0.9"


def test_an_interval_takes_its_keys_type_and_a_list_its_order():
    overrides = [
        "generation.top_k=tag(log,interval(1,100))",
        "generation.temperature=interval(1,2)",
        "generation.best_of=8,2,4",
    ]
    space = select(Composer(Folders.find()), ["search=tpe", *overrides]).search
    generation = space.compose(propose(space.axes, [], seed=0)).config.generation
    assert (1 <= generation.top_k <= 100, 1 < generation.temperature < 2) == (True, True)
    assert [override[-1] for override in space.axes[2].overrides] == ["2", "4", "8"]


@pytest.mark.parametrize(
    "overrides",
    [
        [],
        ["submission=kaniwara", "formatter=chatml", "generation.temperature=0.913"],
        ["submission=linear", "cluster=amd", "cluster.gpu.count=2", "stress=steady", "cluster.request_timeout=9"],
        [
            "model.repo=org/model",
            "quantization=w4a16",
            "formatter=vicuna",
            r"formatter.response_template='\${bot_name} no:\n'",
        ],
    ],
)
def test_a_winners_file_composes_to_the_same_config(write, overrides):
    composer = Composer(Folders.find())
    write("conf/submission/won.yaml", submission_file(composer, composer.compose([*overrides, "search=tpe"]), ["a\nb"]))
    assert Composer(Folders.find()).compose(["submission=won"]).config == composer.compose(overrides).config
