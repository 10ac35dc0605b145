"""The manager retires only by what is true as it acts, and only by settings that the site has chosen."""

import pytest

from runner import api
from runner.converge.rules import upkeep
from tests.orchestration.plans import run_as_planned

LOSER = "tiny-chat_v1"


def two_with_a_loser(world, *site):
    """The loser is rated about 990, where the default bar is 1114."""
    world.run("generation.top_k=1", *site)
    winner = world.run("generation.top_k=2", *site).submission_id
    world.registry.votes.add_file([(LOSER, winner, 1)] * 1200 + [(LOSER, winner, 0)] * 4800)


def test_by_the_defaults_a_loser_goes_and_after_its_grace_is_torn_down(world):
    two_with_a_loser(world)
    assert world.reconcile() == [("deactivate", LOSER)]
    world.scheduler.wait(3500)
    assert world.reconcile() == []
    world.scheduler.wait(101)
    assert world.reconcile() == [("teardown", LOSER)]


@pytest.mark.parametrize(
    ("setting", "later"),
    [("arena.bar=500", "arena.bar=1114"), ("arena.retire_battles=9000", "arena.retire_battles=5000")],
)
def test_a_manager_that_lacks_the_sites_settings_goes_by_the_recorded_policy(world, setting, later):
    two_with_a_loser(world, setting)
    assert (world.reconcile(), world.statuses()) == ([], ["deployed", "deployed"])
    review, _ = run_as_planned(world, world.workshop.selection(("generation.top_k=2", later), False))
    assert review.changes[0].reason.startswith(setting.replace("=", " was "))
    assert world.reconcile() == [("deactivate", LOSER)]


def test_a_stored_config_does_not_bring_back_its_policy(world):
    world.run("generation.top_k=3")
    world.run("manager.grace=2h")
    world.call(api.resubmit, "tiny-chat_v1")
    assert world.registry.policies.all()["local"].grace == "2h"


def test_a_setting_that_the_manager_is_given_counts(world):
    two_with_a_loser(world, "arena.bar=500")
    assert world.reconcile("arena.bar=1114") == [("deactivate", LOSER)]


def test_the_sites_longer_grace_is_kept(world):
    world.run("manager.grace=2h")
    world.call(api.deactivate, LOSER)
    world.scheduler.wait(3700)
    assert world.reconcile() == []


@pytest.mark.parametrize("protection", ["pin", "alias"])
def test_a_loser_that_is_protected_during_a_pass_stays(world, monkeypatch, protection):
    two_with_a_loser(world)
    decide = upkeep.retirements

    def decide_and_stop(*arguments):
        decisions = list(decide(*arguments))
        world.lines += [f"decided to {decision.kind}" for decision in decisions]
        return decisions

    monkeypatch.setattr(upkeep, "retirements", decide_and_stop)
    one_pass = world.start_manager()
    world.until_it_says("decided to deactivate")
    one_pass.stop()
    if protection == "pin":
        world.run("generation.top_k=1", "pinned=true")
    else:
        world.fleet({"a": ["generation.top_k=1"]}, {"chat": "a"})
    one_pass.resume()
    assert (world.finish(one_pass), world.statuses()) == ([], ["deployed", "deployed"])


def test_a_hung_engine_is_restarted_by_the_manager_or_by_a_run(world):
    name = world.run().service.name
    world.cluster.engines[name].hangs = True
    assert world.reconcile() == [("restart", "tiny-chat_v1")]
    assert (world.reconcile(), world.cluster.starts) == ([], [name] * 2)
    world.cluster.engines[name].hangs = True
    assert (world.run().error, world.cluster.starts) == (None, [name] * 3)
