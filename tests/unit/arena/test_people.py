"""Each voter weighs as one person, and neither a newcomer nor an outside model moves what others are measured from."""

import pytest

from runner.arena.people import by_people
from runner.arena.standings import leaderboard, standings_by_people
from runner.config.compose import compose
from runner.converge.rules.upkeep import is_below_the_bar
from runner.registry.registry import Registry
from runner.registry.vote_lists import VoteList
from testbed.entered import enter
from testbed.races import race_with_voters

ARENA = compose(["arena.min_battles=0", "arena.retire_battles=100"]).config.arena


def won(winner, loser, wins, losses):
    return [(winner, loser, 1)] * wins + [(winner, loser, 0)] * losses


@pytest.fixture
def three(tiny_model):
    return [enter(Registry.open(), name, tiny_model, None) for name in "abc"]


def test_a_voter_gives_their_mean_and_weighs_at_most_one_for_any_model():
    assert by_people([("a", "b", 33, 45)], [("ann", "a", "b", 30, 40)]) == [("a", "b", 3.75, 6)]
    everywhere = [("ann", "a", rival, 10, 10) for rival in "bcde"]
    assert by_people([row[1:] for row in everywhere], everywhere) == [("a", rival, 0.25, 0.25) for rival in "bcde"]


def test_an_eager_voter_decides_a_race_between_equals_no_more_than_one_who_votes_once():
    eager, once = ([race_with_voters(2, seed, 60, share) for seed in range(25)] for share in (0.5, 0))
    assert eager == once
    assert 5 < eager.count(0) < 20


@pytest.mark.parametrize(("voters", "is_retired"), [(1, False), (400, True), (None, True)])
def test_it_takes_many_people_to_retire_a_model(three, voters, is_retired):
    registry, (a, b, _) = Registry.open(), three
    registry.votes.add_file(won(a, b, 100, 100))
    names = voters and [f"voter {number % voters}" for number in range(400)]
    registry.imports.add(VoteList(won(a, b, 400, 0), voters=names), when_alike="add")
    assert is_below_the_bar(b, standings_by_people(registry, None), ARENA) == is_retired


@pytest.mark.parametrize(("of_the_third", "retired"), [(1000, 0), (300, 1)])
def test_an_outside_model_moves_no_bar(three, of_the_third, retired):
    registry = Registry.open()
    for name, wins in zip(three, (1000, 1000, of_the_third), strict=True):
        registry.votes.add_file(won(name, "giant", wins, 4000))
    rated = standings_by_people(registry, None)
    assert [is_below_the_bar(name, rated, ARENA) for name in three] == [False, False, bool(retired)]


@pytest.mark.parametrize("newcomers", [1, 5])
def test_a_newcomers_tie_leaves_the_others_ratings_and_ranks(newcomers):
    def shown():
        rows = {row["submission_id"]: row for row in leaderboard(Registry.open(), ARENA)}
        return [(rows[name]["rank"], *map(round, rows[name]["celo_interval"])) for name in "ab"]

    Registry.open().votes.add_file(won("a", "b", 1280, 720))
    assert shown() == [(1, 1156, 1172), (2, 1056, 1072)]
    Registry.open().votes.add_file([(f"new {number}", "a", 0.5) for number in range(newcomers)])
    assert shown() == [(1, 1156, 1172), (2, 1056, 1072)]
