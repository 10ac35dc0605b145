"""One verdict from all the evidence. A stand-in engine has a higher loss the more it is quantized."""

from datetime import timedelta

import pytest

from runner import api
from runner.live.entries import Entry, Reply, Score
from runner.live.hashes import split_id
from runner.registry.vote_lists import VoteList
from runner.reports.verdict import read_verdict

PLAIN, FP8, SMALL = ALL = [f"tiny-chat_v{number}" for number in (1, 2, 3)]


@pytest.fixture
def three(world):
    world.sweep("evaluation=default", "quantization=none,fp8,w4a16")


def verdict(world, *names):
    return read_verdict(world.registry, [world.status(name) for name in names or ALL])


def vote(world, winner, loser, wins, losses, voter=None):
    votes = [(winner, loser, 1)] * wins + [(winner, loser, 0)] * losses
    world.registry.imports.add(VoteList(votes, voters=voter and [voter] * len(votes)), when_alike="add")


def visit(world, one, other, **of_the_first):
    """Each gets 100 users. The first may have other `seconds`, `flaws` or `stars`."""
    shares, time, batch = {one: 1, other: 1}, world.scheduler.now(), []
    for number in range(200):
        member, user, luck = (one, other)[number % 2], f"{one} {other} {number}", number % 7 / 100
        own = {"seconds": 1, "flaws": "", "stars": 3} | (of_the_first if member == one else {})
        reply = Reply(user, time, time + timedelta(30), "web", 200, user=user, alias="chat", text_hash=1, failed=False)
        reply.split, reply.assigned, reply.submission_id = split_id("chat", shares), member, member
        reply.seconds, reply.flaws = own["seconds"] + luck, own["flaws"]
        batch += [Entry(reply, shares), Score(user, "stars", own["stars"] + luck, time, reply.expires)]
    world.log(batch)


@pytest.mark.parametrize("modes", ["fp8", "fp8,w4a16"])
def test_no_leader_is_named_between_equal_losses(world, modes):
    records = world.sweep("evaluation=default", "generation.top_k=30,50", f"quantization={modes}")
    equals = ", ".join(record.submission_id for record in records if record.quantization == "fp8")
    assert records.verdict[0] == f"Cannot tell which is best: {equals} do equally well in the evaluation."
    assert (records.best, records.fleet_change) == (None, None)


def test_one_that_is_torn_down_is_not_the_best_and_makes_no_worse_one_so(world, three):
    world.call(api.teardown, [PLAIN, SMALL])
    found = verdict(world)
    assert (found.best, found.ranked) == (None, ALL)
    assert found.sentences[0].startswith(f"None is named the best: {PLAIN} did better than the rest, but it is torn")
    assert not any(sentence.startswith("Best") for sentence in found.sentences)
    assert verdict(world, FP8, SMALL).best == FP8


def test_one_that_failed_is_not_ranked_after_its_teardown(world, three):
    for status in ("inactive", "pending", "failed"):
        world.registry.submissions.set_status(PLAIN, status, "a redeploy that went wrong")
    world.call(api.teardown, [PLAIN])
    found = verdict(world)
    assert (found.best, f"Failed, and so not ranked: {PLAIN}." in found.sentences) == (FP8, True)


def test_votes_outweigh_the_loss_and_live_traffic_outweighs_votes(world, three):
    vote(world, SMALL, PLAIN, 55, 45)
    assert verdict(world, PLAIN, SMALL).sentences[2] == f"Votes cannot tell {PLAIN} from {SMALL}."
    assert verdict(world, PLAIN, SMALL).best == PLAIN
    vote(world, SMALL, PLAIN, 85, 15)
    assert verdict(world, PLAIN, SMALL).sentences[:3] == [
        f"Best: {SMALL}, by votes.",
        f"Votes favour {SMALL} over {PLAIN}: it wins 70% of their battles, which count as 200 people's.",
        f"The evaluation alone would have chosen {PLAIN}. People count for more.",
    ]
    assert verdict(world).best == FP8, "People have not met it, so the evaluation sets it against the winner."
    visit(world, PLAIN, SMALL, stars=4)
    for order in ([PLAIN, SMALL], [SMALL, PLAIN]):
        best, live, *_ = verdict(world, *order).sentences
        assert best == f"Best: {PLAIN}, by live traffic."
        assert live.startswith(f"On live traffic, {PLAIN} beats {SMALL} at stars (+")
    assert api.report([SMALL, PLAIN], format="markdown", registry=world.registry).best == PLAIN


def test_one_eager_voter_decides_nothing(world, three):
    vote(world, SMALL, PLAIN, 2000, 100, voter="ann")
    assert verdict(world, PLAIN, SMALL).best == PLAIN


def test_two_that_never_met_go_by_their_ratings(world, three):
    vote(world, SMALL, "outside", 700, 300)
    vote(world, PLAIN, "outside", 300, 700)
    assert verdict(world, PLAIN, SMALL).sentences[1] == f"Votes favour {SMALL} over {PLAIN}: it is 294 Elo stronger."


def test_speed_decides_nothing_and_live_results_that_disagree_decide_for_nobody(world, three):
    visit(world, PLAIN, SMALL, seconds=5)
    slower = verdict(world, PLAIN, SMALL)
    assert (slower.best, f"{SMALL} beats {PLAIN} at latency" in slower.sentences[2]) == (PLAIN, True)
    visit(world, PLAIN, FP8, stars=4, flaws="looping")
    mixed = verdict(world, PLAIN, FP8)
    assert (mixed.best, mixed.sentences[0]) == (None, "Cannot tell which is best: live traffic points both ways.")


def test_nobody_is_the_best_if_each_has_lost_to_another(world, three):
    for winner, loser in ((PLAIN, FP8), (FP8, SMALL), (SMALL, PLAIN)):
        vote(world, winner, loser, 150, 50)
    assert verdict(world, *ALL, world.run("generation.top_k=7").submission_id).favourite is None, "It has won nothing."
    assert (verdict(world).best, verdict(world).sentences[0]) == (
        None,
        "Cannot tell which is best: each that people have told apart has lost to another.",
    )


def test_a_races_winner_is_the_best_of_its_entrants(world):
    """Neither the evaluation nor these votes alone would tell them apart."""
    world.sweep("evaluation=default", "generation.top_k=1,2", "race=true", "race.margin=60")
    vote(world, FP8, PLAIN, 110, 90)
    assert verdict(world, PLAIN, FP8).best is None
    world.reconcile()
    assert verdict(world, PLAIN, FP8).sentences[:2] == [
        f"Best: {FP8}, by votes.",
        f"Votes favour {FP8} over {PLAIN}: it won race 1.",
    ]
    vote(world, PLAIN, FP8, 3000, 500)
    assert verdict(world, PLAIN, FP8).best == PLAIN, "Later votes count for more."


def test_a_race_that_had_to_choose_between_equals_names_no_best(world):
    world.sweep("evaluation=default", "generation.top_k=1,2", "race=true", "race.margin=60")
    vote(world, FP8, PLAIN, 1000, 1000)
    world.reconcile()
    assert (api.races(registry=world.registry)[0].winner is None, verdict(world, PLAIN, FP8).best) == (False, None)


def test_two_groups_that_were_measured_apart_have_no_best_in_either_order(world):
    world.sweep("evaluation=default", "quantization=none,w4a16")
    world.sweep(
        "evaluation=default", "quantization=none,w4a16", "evaluation.max_conversations=10", "generation.top_k=7"
    )
    names = [*ALL, "tiny-chat_v4"]
    assert [verdict(world, *order).best for order in (names, names[::-1])] == [None, None]
