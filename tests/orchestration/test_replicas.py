import pytest

from runner.planning import plan
from tests.orchestration.stand_ins import LATENCY
from tests.orchestration.world import TOO_SLOW


@pytest.fixture
def with_replicas(monkeypatch):
    """The stand-in plays a local cluster, whose config has no replicas. This sets them for the next run."""
    planned = plan.service

    def with_replicas(count):
        monkeypatch.setattr(plan, "service", lambda *given: planned(*given).model_copy(update={"replicas": count}))

    return with_replicas


def replicas(world):
    (engine,) = world.cluster.engines.values()
    return engine.service.replicas


@pytest.mark.parametrize(("live", "tried"), [(3, 1), (1, 3)])
@pytest.mark.parametrize("ending", ["failure", "kill", "kill, and the first command again"])
def test_a_trial_that_does_not_pass_leaves_the_replicas_as_they_were(world, with_replicas, live, tried, ending):
    with_replicas(live)
    world.run()
    with_replicas(tried)
    run = world.start_run(*TOO_SLOW)
    world.until_it_says("round 1 of")
    assert replicas(world) == tried, "it is tested as it would run"
    if ending == "failure":
        assert world.finish(run)[0].error
    else:
        run.kill()
        world.scheduler.wait(62)
        with_replicas(live)
        assert world.reconcile()[0][0] == "resize" if ending == "kill" else world.run().action == "keep"
    assert replicas(world) == live


def test_a_shared_service_keeps_the_replicas_of_its_most_demanding_user(world, with_replicas):
    for count in (3, 1):
        with_replicas(count)
        world.run(f"generation.top_k={count}")
    assert (replicas(world), world.reconcile()) == (3, [])


@pytest.mark.parametrize(("limit", "passes"), [(LATENCY * 2, True), (LATENCY / 2, False)])
def test_a_new_limit_is_not_held_against_samples_from_other_replicas(world, with_replicas, limit, passes):
    world.run()
    with_replicas(4)
    record = world.run(f"stress.objectives.p50={limit}")
    assert (record.error is None, len(world.load.tests)) == (passes, 2)


@pytest.mark.parametrize(("before", "after"), [(4, 1), (1, 4)])
def test_another_number_of_replicas_is_load_tested_again(world, with_replicas, before, after):
    with_replicas(before)
    world.run()
    with_replicas(after)
    assert (world.run().action, len(world.load.tests), replicas(world)) == ("resume", 2, after)
    assert world.run().action == "keep"
