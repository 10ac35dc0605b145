"""The manager drops what is old and bulky, and nothing that a record, a vote or a live gate needs."""

from datetime import timedelta

from runner import api
from runner.registry.battle_texts import Texts
from runner.reports.files import document, subjects

ON = ["evaluation=default"]
OLD, BASELINE, LIVE = (f"tiny-chat_v{number}" for number in (1, 2, 3))


def bulk(world, name):
    """Says whether it still has a log, its samples and its measurement."""
    (subject,) = subjects(world.registry, [name])
    return bool(world.registry.journal.lines(name)), bool(subject.samples), bool(subject.evaluated)


def without_raw_samples(record):
    return record.model_copy(update={"stress_rounds": None})


def test_what_is_old_goes_and_records_votes_and_live_evidence_stay(world):
    world.sweep(*ON, "generation.top_k=1,2")
    world.run(*ON, "generation.top_k=3", f"evaluation.baseline={BASELINE}")
    world.call(api.teardown, [OLD, BASELINE])
    texts = Texts({"user_name": "You"}, "x", "y", None, timedelta(days=99), 1e6)
    world.registry.votes.vote(world.registry.votes.open_battle(OLD, LIVE, texts)[0], 1)
    world.scheduler.wait(700)
    recent = world.run(*ON, "generation.top_k=4").submission_id
    world.call(api.teardown, [recent])
    before = [without_raw_samples(world.status(name)) for name in (OLD, BASELINE, LIVE)]
    world.reconcile()
    assert bulk(world, OLD) == (True, True, True), "by default nothing is dropped"
    world.reconcile("manager.retention=10m")
    assert {name: bulk(world, name) for name in (OLD, BASELINE, LIVE, recent)} == {
        OLD: (False, False, False),
        BASELINE: (False, False, True),
        LIVE: (False, True, True),
        recent: (True, True, True),
    }
    assert list(world.registry.battle_texts.voted_on()) == []
    assert [without_raw_samples(world.status(name)) for name in (OLD, BASELINE, LIVE)] == before
    for names in ([OLD], [OLD, LIVE, recent]):
        assert OLD in document(world.registry, subjects(world.registry, names))[0].html()
    assert "manager.retention" in world.run(*ON, "generation.top_k=5", f"evaluation.baseline={OLD}").error.cause


def test_a_new_limit_is_not_judged_on_samples_that_are_gone(world):
    sweep = ["quantization=fp8,none", "generation.top_k=1", "batch.max_gpus=1"]
    measured = world.sweep(*sweep)[0].submission_id
    world.scheduler.wait(700)
    world.reconcile("manager.retention=10m", "manager.grace=1s")
    assert bulk(world, measured)[1] is False
    tests = len(world.load.tests)
    assert (world.sweep(*sweep).failure, len(world.load.tests)) == (None, tests)
    assert all(record.error for record in world.sweep(*sweep, "stress.objectives.p50=0.01"))
