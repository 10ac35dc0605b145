"""When a service gives its GPUs back, and how it gets them again."""

import random

import pytest

from runner import api
from runner.operations.services import StillWaking
from runner.registry.holds import service_row
from tests.orchestration.world import JUDGED, ON_GPUS

SLEEPS = [*ON_GPUS, "serving.idle_timeout=10m"]
DAY, PASS = 86_400, 300


def after(world, minutes):
    world.scheduler.wait(60 * minutes)
    return world.reconcile()


def test_it_sleeps_only_when_idle_stays_deployed_and_costs_nothing_meanwhile(world):
    record = world.run(*SLEEPS)
    name, service = record.submission_id, record.service.name
    assert after(world, 8) == []
    world.request(name)
    assert after(world, 8) == []
    assert after(world, 3) == [("sleep", service)]
    asleep = world.status(name)
    assert (asleep.status, asleep.health, asleep.asleep, world.cluster.engines) == ("deployed", "ready", True, {})
    assert after(world, 120) == []
    assert world.run(*SLEEPS).action == "keep"
    assert (world.cluster.engines, world.status(name).gpu_hours) == ({}, asleep.gpu_hours)
    world.request(name)
    assert (world.status(name).asleep, after(world, 1)) == (False, [])


def test_a_shared_engine_goes_by_its_most_wakeful_submission(world):
    service = world.run(*SLEEPS).service.name
    world.run(*ON_GPUS, "serving.idle_timeout=1h", "generation.top_k=1")
    assert after(world, 30) == []
    assert after(world, 31) == [("sleep", service)]
    world.run(*ON_GPUS, "generation.top_k=1")
    assert after(world, 1) == [("wake", service)]
    assert (after(world, 120), world.cluster.seen(service)) == ([], "ready")


def test_it_stays_awake_while_its_cluster_is_out_of_reach(world):
    record = world.run(*SLEEPS)
    world.cluster.away_until = world.scheduler.seconds + 3600
    after(world, 11)
    assert not world.status(record.submission_id).asleep


def test_waking_respects_the_cap(world):
    capped = [*SLEEPS, "cluster.max_gpus=1"]
    first = world.run(*SLEEPS)  # the site had no cap yet
    after(world, 11)
    second = world.run(*capped, "quantization=none")
    with pytest.raises(StillWaking, match=r"cluster\.max_gpus"):
        world.request(first.submission_id, patience=60)
    waiting = world.start_request(first.submission_id)
    assert after(world, 10) == [("sleep", second.service.name)]
    world.finish(waiting)
    assert world.cluster.most_engines == 1


def test_a_run_counts_a_sleeping_service_at_the_size_that_it_wakes_at(world):
    record = world.run(*SLEEPS)
    name, row = record.submission_id, service_row(world.registry.holds.service(record.service.name))
    after(world, 11)
    world.run(*SLEEPS, "quantization=none")
    world.sql.execute("UPDATE services SET gpus = 4 WHERE name = ?", [row.name])  # as four replicas make it
    world.sql.commit()
    assert world.registry.holds.reserve(name, [row], cap=4) == 1
    assert world.registry.holds.reserve(name, [row], cap=5) is None


def test_a_run_does_not_wait_for_a_baseline_that_cannot_wake_beside_it(world):
    baseline = world.run(*SLEEPS).submission_id
    after(world, 11)
    compared = ["evaluation=default", f"evaluation.baseline={baseline}"]
    record = world.run(*SLEEPS, "quantization=none", "cluster.max_gpus=1", *compared)
    assert "is asleep, and cluster.max_gpus has no room" in record.error.cause
    assert world.run(*SLEEPS, "quantization=none", "cluster.max_gpus=2", *compared).evaluation.baseline == baseline


def test_a_new_variant_and_a_safety_job_wake_what_they_need(world):
    world.run(*SLEEPS)
    after(world, 11)
    record = world.run(*SLEEPS, *JUDGED, "generation.top_k=1")
    assert (record.status, record.asleep) == ("deployed", False)
    after(world, 1)
    assert world.status(record.submission_id).safety.status == "succeeded"


def test_one_that_cannot_start_again_is_sidelined_and_is_not_put_back_to_sleep(world):
    record = world.run(*SLEEPS)
    after(world, 11)
    world.cluster.cannot_load = lambda service: True
    with pytest.raises(api.ModelyardError, match="failed to start as it woke"):
        world.request(record.submission_id)
    assert ("sideline", record.submission_id) in after(world, 11)
    assert ("sleep", record.service.name) not in after(world, 11)


@pytest.mark.exhaustive
def test_a_day_of_fifty_mostly_idle_submissions_takes_far_fewer_gpu_hours(world):
    """Each has 2 to 6 visits of 5 to 30 minutes. A start takes five minutes, as does the wait between passes."""
    variants = [*ON_GPUS, "serving.idle_timeout=15m", "serving.dedicated=true", "generation.top_k=range(1,51)"]
    names, dice = [record.submission_id for record in world.sweep(*variants)], random.Random(0)
    visits = [
        (name, dice.uniform(0, DAY), dice.uniform(300, 1800)) for name in names for _ in range(dice.randint(2, 6))
    ]
    world.cluster.seconds_to_load, world.scheduler.longest_test, requests = 300, 2 * DAY, []
    before, charged_before = world.cluster.gpu_hours(), sum(record.gpu_hours for record in world.status())
    for second in range(0, DAY, PASS):
        due = {name for name, start, length in visits if start < second + PASS and second <= start + length}
        requests += [world.start_request(name) for name in sorted(due)]
        world.start_manager()
        world.scheduler.wait(PASS)
    used, charged = world.cluster.gpu_hours() - before, sum(record.gpu_hours for record in world.status())
    for request in requests:
        world.finish(request)
    print(f"{used:.0f} GPU hours for {len(requests)} requests, and 1,200 with no sleep")
    assert used < 0.3 * 50 * 24
    assert charged - charged_before == pytest.approx(used, rel=0.01)
