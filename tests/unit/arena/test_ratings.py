import csv
import json
import math
import random
from collections import Counter

import numpy as np
import pytest

from runner.arena import bradley_terry
from runner.arena.matching import choose_pair
from runner.arena.standings import ELO, Standing, estimate, leaderboard
from runner.arena.vote_file import read_vote_list
from runner.config.compose import compose
from runner.converge.rules.upkeep import retirements
from runner.converge.state import Tenant
from runner.errors import InputError
from runner.registry.registry import Registry
from runner.runtime.clock import now

CLEAN = "left,right,winner\nAda,Bob,left\nBob,Ada,tie\nAda,Cy,right\n"


def read_votes(path):
    return list(read_vote_list(path).votes)


def arena(*overrides):
    return compose([f"arena.{each}" for each in overrides]).config.arena


def rated(votes, *overrides):
    registry = Registry.open()
    registry.votes.add_file(votes)
    return {row["submission_id"]: row for row in leaderboard(registry, arena("min_battles=0", *overrides))}


@pytest.mark.parametrize("dense_up_to", [1500, 0])
def test_the_reference_scores_within_half_an_elo_point(test_data, monkeypatch, dense_up_to):
    monkeypatch.setattr(bradley_terry, "_DENSE_UP_TO", dense_up_to)
    golden = [
        row
        for row in csv.DictReader((test_data / "votes/llmfao-golden.csv").open())
        if row["algorithm"] == "bradley_terry"
    ]
    expected = {row["item"]: 400 * math.log10(float(row["score"])) for row in golden}
    rows = rated(read_votes(test_data / "votes/crowd-comparisons.csv"), "anchor='GPT 4'")
    assert len(expected) == 59
    assert {name: row["celo_rating"] - 1114 for name, row in rows.items()} == pytest.approx(
        {name: rating - expected["GPT 4"] for name, rating in expected.items()}, abs=0.5
    )


def test_a_file_counts_once_however_it_is_saved(modelyard, test_data, write):
    original = test_data / "votes/crowd-comparisons.csv"
    rows = list(csv.reader(original.open()))
    with write("other.csv", "").open("w", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([cell.upper() for cell in row] for row in rows)
    assert [modelyard.json("votes", "import", path)["imported"] for path in (original, original, "other.csv")] == [
        8931,
        0,
        0,
    ]
    grown = write(
        "grown.csv",
        original.read_text()
        + ",".join({"left": "GPT 4", "right": "New", "winner": "left"}.get(name, "0") for name in rows[0]),
    )
    assert modelyard.json("votes", "import", grown)["imported"] == 1
    assert sum(row["num_battles"] for row in modelyard.json("leaderboard")["rows"]) == 2 * 8932


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        'sep=;\nVotes of May\n\nWinner; Left ;"Right"\nAda;Ada;Bob\n;;\nDRAW;Bob;Ada\n cy ;Ada;Cy',
        "\n".join(json.dumps(row) for row in csv.DictReader(CLEAN.splitlines())),
        json.dumps(
            list(
                csv.DictReader(
                    CLEAN.upper().replace("ADA", "Ada").replace("BOB", "Bob").replace("CY", "Cy").splitlines()
                )
            ),
            indent=1,
        ),
    ],
    ids=len,
)
def test_votes_as_people_save_them(write, text):
    assert read_votes(write("votes", text.encode("utf-16"))) == [
        ("Ada", "Bob", 1),
        ("Bob", "Ada", 0.5),
        ("Ada", "Cy", 0),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Ada,Bob,Cy\n", ":5: the winner 'Cy'"),
        (CLEAN + "Ada,ada,left", "both sides"),
        (CLEAN + "Ada,Bob", "missing"),
        ("a,b\n", "no heading"),
        (CLEAN + "A\x1b[2J,Bob,left", "no name"),
        ('{"left": "\\ud800", "right": "Bob", "winner": "left"}', "no name"),
    ],
)
def test_a_bad_vote_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_votes(write("votes", text))


def test_a_name_may_hold_joiners(write):
    name = "\U0001f469\u200d\U0001f4bb bot"
    assert read_votes(write("votes", f"left,right,winner\n{name},Bob,left")) == [(name, "Bob", 1)]


def test_two_models_have_the_textbook_rating_and_interval():
    row = rated([("a", "b", 1)] * 60 + [("a", "b", 0.5)] * 30 + [("a", "b", 0)] * 10, "anchor=b")["a"]
    margin, rating = 1.96 * ELO / math.sqrt(100 * 0.75 * 0.25), 1114 + 400 * math.log10(3)
    assert (row["num_battles"], row["num_wins"], row["win_ratio"]) == (100, 75, 0.75)
    assert row["celo_interval"] == pytest.approx([rating - margin, rating + margin])


def test_the_anchors_group_is_the_main_one_however_small():
    rows = rated([("a", "b", 0.5), ("b", "c", 0.5), ("x", "y", 0.5)], "anchor=x")
    assert (rows["y"]["celo_scale"], rows["a"]["celo_scale"]) == (0, 1)


def test_the_unbeaten_and_the_unconnected_get_an_honest_answer():
    ties = [("a", "b", 0.5), ("b", "c", 0.5), ("x", "y", 0.5)]
    rows = rated([*ties, *[("star", "a", 1)] * 30, *[("dud", "a", 0)] * 30, ("p", "q", 1)])
    json.dumps(rows, allow_nan=False)
    assert [rows[name]["celo_rating"] for name in ("star", "dud", "p")] == [None] * 3
    assert [rows[name]["celo_note"] for name in ("star", "dud", "p")] == [
        "unbeaten: above 1514",
        "winless: below 714",
        "unbeaten",
    ]
    assert (rows["a"]["celo_scale"], rows["x"]["celo_scale"]) == (0, 1)


def test_pairs_favour_the_uncertain_on_either_side():
    chance = random.Random(0)
    pairs = [choose_pair({"new": 0, "a": 5000, "b": 5000}, chance) for _ in range(2000)]
    assert Counter(left for left, _ in pairs)["new"] == pytest.approx(1000, abs=70)
    assert sum("new" in pair for pair in pairs) > 1980


@pytest.mark.long
def test_the_manager_retires_the_weak_and_almost_never_the_good():
    """Twenty models, five of them exactly at the bar, looked at after every 5,000 battles."""
    strengths = np.array([0, *[0] * 5, *[10, 20, 30, 50, 80, 120], *[-25, -30, -40, -50, -70, -100, -150, -300]]) / ELO
    settings, names, wrong_runs = arena("anchor=m0"), [f"m{n}" for n in range(20)], 0
    first, second = np.triu_indices(20, 1)
    chances = 1 / (1 + np.exp(strengths[second] - strengths[first]))
    for seed in range(200):
        chance, live = np.random.default_rng(seed), np.ones(20, bool)
        battles, wins = np.zeros(190, int), np.zeros(190, int)
        for _ in range(50):
            playing = live[first] & live[second]
            new = chance.multinomial(5000, playing / playing.sum())
            battles, wins = battles + new, wins + chance.binomial(new, chances)
            totals = np.bincount(first, battles, 20) + np.bincount(second, battles, 20)
            if totals.max() >= settings.retire_battles:
                fitted = estimate(
                    [(names[a], names[b], w, n) for a, b, w, n in zip(first, second, wins, battles, strict=True)], "m0"
                )
                standings = {name: Standing(name, int(totals[n]), 0, *fitted[name]) for n, name in enumerate(names)}
                contenders = [Tenant(name, "g", now()) for n, name in enumerate(names) if live[n]]
                for action in retirements(contenders, standings, (), settings, now()):
                    live[names.index(action.subject)] = False
        assert not live[14:].any()
        wrong_runs += not live[:12].all()
    assert wrong_runs < 2
