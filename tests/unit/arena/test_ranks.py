"""A rank is given only where the votes support one."""

import pytest

from runner.arena.standings import best_first, leaderboard
from runner.config.compose import compose
from runner.registry.registry import Registry
from testbed.entered import enter


@pytest.fixture
def registry():
    return Registry.open()


def battles(registry, *results):
    votes = [(one, other, score) for one, other, won, lost in results for score in [1] * won + [0] * lost]
    registry.votes.add_file(votes)


def ranks(registry, **filters):
    rows = best_first(leaderboard(registry, compose([]).config.arena, **filters))
    return [(row["submission_id"], row["rank"]) for row in rows]


def test_models_that_the_votes_cannot_tell_apart_share_a_rank(registry):
    battles(registry, ("a", "b", 505, 495), ("a", "c", 800, 200), ("b", "c", 800, 200))
    assert ranks(registry) == [("a", 1), ("b", 1), ("c", 3)]
    assert ranks(registry, search="c") == [("c", 3)]


def test_each_scale_has_its_own_ranks_and_a_lone_rating_has_none(registry):
    battles(registry, ("a", "b", 700, 300), ("x", "y", 900, 100), ("alone", "p", 300, 300), ("alone", "q", 300, 300))
    assert dict(ranks(registry)) == {"a": 1, "b": 2, "x": 1, "y": 2, "alone": None, "p": None, "q": None}


def test_the_unrated_have_no_rank_and_a_busy_loser_follows_the_winners(registry):
    battles(registry, ("busy", "x", 140, 260), ("good", "x", 78, 22), ("lucky", "x", 1, 0))
    assert ranks(registry) == [("good", None), ("x", None), ("busy", None), ("lucky", None)]


def test_the_terminal_shows_ranks_and_names(registry, modelyard, tiny_model):
    own = enter(registry, "own", tiny_model, None, "display_name=Galahad")
    battles(registry, (own, "rival", 700, 300), ("busy", "rival", 140, 260), ("good", "rival", 78, 22))
    lines = [line.split()[:4] for line in modelyard("leaderboard").stdout.splitlines()[:5]]
    assert lines == [
        ["RANK", "MODEL", "NAME", "STATUS"],
        ["1", own, "Galahad", "deployed"],
        ["2", "rival", "-", "outside"],
        ["-", "good", "-", "outside"],
        ["-", "busy", "-", "outside"],
    ]
