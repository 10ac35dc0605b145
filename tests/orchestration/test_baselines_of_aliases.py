"""With an alias as the baseline, a worse model stays out, and the way back stays open."""

import pytest

from runner import api
from tests.orchestration.plans import run_as_planned

GATE = ["evaluation=default", "evaluation.baseline=chat", "evaluation.max_loss_increase=0.01"]
MODELS = {
    "good": ["quantization=none"],
    "fair": [],
    "twin": ["generation.top_k=3"],
    "bad": ["quantization=w4a16"],
}


def point(world, chat, overrides=GATE, **others):
    """Returns the names of the members that fail."""
    aliases = {name: {one: 1} if isinstance(one, str) else one for name, one in {"chat": chat, **others}.items()}
    members = {name: MODELS[name] for weights in aliases.values() for name in weights}
    _, records = run_as_planned(world, world.fleet_selection(members, aliases, overrides))
    return [name for name, record in zip(members, records, strict=False) if record.error]


@pytest.mark.parametrize(
    ("history", "challenger"),
    [
        pytest.param([{"fair": 99, "bad": 1}, "good"], "bad", id="a dropped canary"),
        pytest.param(["good", "bad", "good"], "bad", id="a model that was rolled back"),
        pytest.param(
            ["bad", {"bad": 9, "fair": 1}, {"good": 9, "fair": 1}], "fair", id="a canary of an earlier leader"
        ),
    ],
)
def test_having_had_traffic_lets_no_worse_model_take_the_lead(world, history, challenger):
    for weights in history:
        assert point(world, weights, GATE[:2]) == []
    before = world.alias()
    assert (point(world, challenger), world.alias()) == ([challenger], before)


def test_a_challenger_meets_the_canary_that_serves_in_place_of_a_stopped_leader(world):
    point(world, "bad")
    point(world, {"bad": 9, "good": 1})
    world.call(api.deactivate, "tiny-chat_v1")
    assert point(world, "fair") == ["fair"]


def test_a_split_comes_back_whole(world):
    split = {"fair": 6, "twin": 4}
    for weights in (split, {"good": 6, "twin": 4}, "good", split):
        assert point(world, weights) == []
    assert world.alias() == {"tiny-chat_v1": 6, "tiny-chat_v2": 4}


def test_another_alias_goes_back_too(world):
    assert point(world, "bad") == point(world, "bad", beta="fair") == point(world, "good", beta="good") == []
    assert (point(world, "good", beta="fair"), world.alias("beta")) == ([], {"tiny-chat_v2": 1})


def test_a_file_that_removes_its_own_baseline_changes_nothing(world):
    point(world, "fair")
    before = world.dump()
    with pytest.raises(api.InputError, match="'chat', an alias that this file no longer has"):
        world.fleet({"good": MODELS["good"]}, {"talk": "good"}, GATE)
    assert world.dump() == before
