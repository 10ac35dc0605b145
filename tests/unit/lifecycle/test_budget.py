import pytest

from runner.config.compose import compose
from runner.errors import InputError
from runner.lifecycle.budget import check_fleet_fits, waves
from runner.planning.planner import Planner
from runner.registry.registry import Registry
from testbed.entered import enter
from tests.command import QUICK


@pytest.fixture
def plans(tiny_model):
    def plans(count, *overrides):
        shared = [f"model.repo={tiny_model}", *QUICK, *overrides]
        return [Planner().plan(compose([*shared, f"serving.max_model_len={500 + n}"]).config) for n in range(count)]

    return plans


@pytest.mark.parametrize(("others", "sizes"), [(0, [3, 1]), (1, [2, 2]), (3, [1, 1, 1, 1])])
def test_waves_leave_room_for_what_others_hold(plans, tiny_model, others, sizes):
    registry = Registry.open()
    for number in range(others):
        enter(registry, f"other{number}", tiny_model, None)
    groups = [{str(number): plan} for number, plan in enumerate(plans(4, "cluster.max_gpus=3"))]
    assert [len(wave) for wave in waves(registry, groups)] == sizes


def test_a_fleet_is_refused_if_a_new_member_would_wait_for_the_one_that_it_replaces(plans, tiny_model):
    registry = Registry.open()
    registry.fleets.join("prod", enter(registry, "old", tiny_model, None), "a")
    roomy, tight = plans(1, "cluster.max_gpus=2"), plans(1, "cluster.max_gpus=1")
    check_fleet_fits(registry, "prod", roomy, roomy)
    with pytest.raises(InputError, match="needs 2 GPUs until its new members have been checked"):
        check_fleet_fits(registry, "prod", tight, tight)
