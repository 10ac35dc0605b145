"""A vote counts once, however its file is sorted, cut or grown, and a file of new votes counts whole."""

import json
import random

import pytest

from runner.arena.export import vote_rows
from runner.arena.standings import standings
from runner.arena.vote_file import read_vote_list
from runner.clock import now
from runner.errors import InputError
from runner.registry import vote_overlap
from runner.registry.registry import Registry
from runner.registry.tables import ImportRow
from runner.registry.tallies import count_votes
from runner.registry.vote_lists import VoteList


def votes(count, models=8, seed=0):
    chance = random.Random(seed)
    names = [f"m{number}" for number in range(models)]
    return [(*chance.sample(names, 2), chance.choice([0.0, 0.0, 0.5, 1.0, 1.0])) for _ in range(count)]


def shuffled(rows):
    return random.Random(1).sample(rows, len(rows))


@pytest.fixture
def registry():
    return Registry.open()


def total(registry):
    return sum(battles for _, battles, _ in registry.votes.tallies().values()) // 2


def added(registry, rows, ids=None, when_alike="ask"):
    try:
        return registry.imports.add(VoteList(rows, ids and list(map(str, ids))), "votes.csv", when_alike).added
    except InputError as error:
        assert "--add" in error.fix
        return "asks"


CHANGES = {
    "sorted": (lambda rows, new: sorted(rows), 0),
    "shuffled": (lambda rows, new: shuffled(rows), 0),
    "older": (lambda rows, new: rows[:900], 0),
    "older, newest first": (lambda rows, new: rows[:900][::-1], 0),
    "grown": (lambda rows, new: rows + new[:1], 1),
    "grown at its start": (lambda rows, new: new[:1] + rows, 1),
    "grown, newest first": (lambda rows, new: (rows + new)[::-1], 100),
    "a row deleted": (lambda rows, new: rows[:500] + rows[501:], "asks"),
    "a row deleted, and grown": (lambda rows, new: rows[:500] + rows[501:] + new, "asks"),
    "a row deleted, and shuffled": (lambda rows, new: shuffled(rows[1:]), "asks"),
    "older, and sorted": (lambda rows, new: sorted(rows[:300]), "asks"),
    "a short stretch": (lambda rows, new: rows[10:29], "asks"),
    "joined to itself": (lambda rows, new: rows + rows, "asks"),
    "a window that just overlaps": (lambda rows, new: rows[975:] + new, "asks"),
    "a window that has moved on": (lambda rows, new: rows[800:] + new, "asks"),
}


@pytest.mark.parametrize("models", [2, 8, 60])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_file_adds_only_what_is_new_or_asks(registry, change, models):
    rows, (changed, expected) = votes(1000, models), CHANGES[change]
    assert added(registry, rows) == 1000
    assert added(registry, changed(rows, votes(100, models, seed=1))) == expected
    assert total(registry) == 1000 + (0 if expected == "asks" else expected)


@pytest.mark.parametrize("models", [2, 8, 60])
def test_each_days_file_counts_whole_and_their_sum_adds_nothing(registry, models):
    days = [votes(count, models, seed) for seed, count in enumerate([1000, 1000, 30, 400, 5000, 50])]
    assert [added(registry, day) for day in days] == [len(day) for day in days]
    everything = [vote for day in days for vote in day]
    assert [added(registry, everything), added(registry, shuffled(everything))] == [0, "asks"]


def test_ids_tell_what_is_new_in_any_order(registry):
    rows = [(f"v{number}", vote) for number, vote in enumerate(votes(1100, models=2))]

    def imported(rows, **options):
        return added(registry, [vote for _, vote in rows], [name for name, _ in rows], **options)

    assert [imported(rows[:1000]), imported(shuffled(rows[400:])), imported(rows[5:7])] == [1000, 100, 0]
    assert imported([(f"w{name}", vote) for name, vote in rows]) == 1100, "they are alike, but other votes"
    corrected = [*rows[:500], ("v500", ("m0", "other", 1.0)), *rows[501:]]
    assert [imported(corrected), imported(corrected, when_alike="replace"), total(registry)] == ["asks", 1100, 2200]


def test_row_numbers_are_no_ids(registry):
    first, second = votes(300), votes(400, seed=1)
    assert added(registry, first, range(300)) == 300
    assert added(registry, second, range(400)) == 400
    assert added(registry, sorted(first), range(300)) == 0


def test_other_columns_show_a_few_repeated_rows(registry, write):
    def imported(rows):
        lines = [f"{time},{left},{right},{left if score else right}" for time, (left, right, score) in rows]
        return registry.imports.add(read_vote_list(write("v.csv", "\n".join(["time,left,right,winner", *lines])))).added

    rows = list(enumerate(votes(1200, models=2)))
    assert [imported(rows[:1000]), imported(rows[1000:])] == [1000, 200]
    with pytest.raises(InputError, match="cell for cell"):
        imported(shuffled(rows[:1000])[:10])


def test_an_id_is_a_votes_own_only_if_no_other_row_has_it(write):
    twice = read_vote_list(write("v.csv", "id,left,right,winner\na,x,y,left\na,x,y,left\nb,x,y,left"))
    assert (twice.ids, twice.repeated_rows) == (["a", "b"], 1)
    by_voter = read_vote_list(write("v.csv", "id,voter,left,right,winner\na,1,x,y,left\na,2,x,y,left"))
    assert (by_voter.ids, len(by_voter.votes)) == (None, 2)


def test_a_row_with_no_id_leaves_the_other_ids_in_force(registry, write):
    text = "id,left,right,winner\n1001,a,b,left\n1002,a,b,right\n1003,a,c,left\n"
    grown = text.replace("1001", "1001.0") + ",b,c,left\n"
    texts = [text, grown, grown + "1004,a,b,tie"]
    assert [registry.imports.add(read_vote_list(write("v.csv", one))).added for one in texts] == [3, 1, 1]


def test_two_days_with_the_same_tally_both_count(registry, write):
    def imported(day, winners):
        text = "\n".join(["day,left,right,winner", *(f"{day},a,b,{winner}" for winner in winners)])
        return registry.imports.add(read_vote_list(write("v.csv", text))).added

    assert [imported("mon", "aab"), imported("tue", "baa"), imported("tue", "aba")] == [3, 3, 0]
    with pytest.raises(InputError, match="differ in other columns"):
        imported("Monday", "aab")


def test_a_file_that_cannot_be_told_from_new_votes_is_counted_with_a_warning(registry):
    rows = votes(1000, models=2)
    added(registry, rows)
    imported = registry.imports.add(VoteList(shuffled(rows + votes(2000, models=2, seed=1))))
    assert (imported.added, imported.lookalikes) == (3000, [1])


def test_an_export_has_each_id_once_and_cannot_change_a_battle(registry):
    registry.votes.vote(battle := registry.votes.open_battle("m0", "m1"), 1)
    ids = [f"v{number}" for number in range(50)]
    assert [added(registry, votes(50), ids), added(registry, votes(50, seed=1), ids, "add")] == [50, 50]
    assert len({row["id"] for row in vote_rows(registry)}) == 101
    with pytest.raises(InputError, match="is a battle of this arena"):
        registry.imports.add(VoteList([("m0", "m1", 0.5)], [battle]))


def test_lmsys_exports(write):
    rows = [{"model_a": "a", "model_b": "b", "winner": w} for w in ("model_a", "model_b", "tie", "tie (bothbad)")]
    assert [vote[2] for vote in read_vote_list(write("v.json", json.dumps(rows))).votes] == [1, 0, 0.5, 0.5]
    marked = f"id,model_a,model_b,prompt,winner_model_a,winner_model_b,winner_tie\n7,a,b,{'x' * 200_000},0,1,0"
    assert read_vote_list(write("v.csv", marked)).votes == [("a", "b", 0)]


def test_removing_an_import_restores_the_ratings(registry):
    added(registry, votes(500))
    before = standings(registry, None)
    added(registry, votes(500, models=10, seed=1))
    standings(registry, None)
    registry.imports.remove([2])
    assert standings(registry, None) == before
    registry.imports.remove([1])
    assert (registry.votes.tallies(), registry.votes.pairs()) == ({}, [])
    assert added(registry, votes(500, seed=2)) == 500
    assert standings(registry, None) != before, "as many votes as before, but other ones"
    with pytest.raises(InputError, match="no import 2"):
        registry.imports.remove([2])


def test_an_import_that_another_builds_on_goes_only_with_it(registry):
    rows = votes(600)
    assert [added(registry, rows[:500]), added(registry, rows)] == [500, 100]
    with pytest.raises(InputError) as refused:
        registry.imports.remove([1])
    assert ("votes remove 1 2" in refused.value.fix, total(registry)) == (True, 600)
    assert (added(registry, rows[1:-1], when_alike="replace"), total(registry)) == (598, 598)
    assert (added(registry, rows[1:-1], when_alike="add"), total(registry)) == (598, 1196)


def test_what_release_0_1_imported_is_recognised(registry):
    rows = votes(1000)
    (digest,) = VoteList(rows).prefix_digests(())
    with registry.database.write() as session:
        session.add(ImportRow(digest=digest, votes=1000, time=now()))
        count_votes(session, rows)
    registry.votes.vote(registry.votes.open_battle("m0", "m1"), 1)
    assert [added(registry, each) for each in (rows, sorted(rows), rows[1:], rows[:900])] == [0, 0, "asks", "asks"]
    assert [added(registry, each) for each in (rows + votes(5, seed=1), votes(1000, seed=2))] == [5, 1000]
    registry.imports.remove([1, 2])
    assert total(registry) == 1001


def test_a_file_that_is_imported_twice_at_once_counts_once(registry, monkeypatch):
    rows, compare = votes(100), vote_overlap.compare

    def be_overtaken(*arguments):
        monkeypatch.setattr(vote_overlap, "compare", compare)
        assert added(registry, rows) == 100
        return compare(*arguments)

    monkeypatch.setattr(vote_overlap, "compare", be_overtaken)
    assert (added(registry, rows), total(registry)) == (0, 100)


def test_the_commands(modelyard, write):
    write("may.csv", "left,right,winner\nAlder-7b,Birch-8b,left")
    write("june.csv", "left,right,winner\nAlder-7b.,Birch-8b,left")
    assert "New outside models:\n  Alder-7b\n  Birch-8b\n" in modelyard("votes", "import", "may.csv").stdout
    assert "  Alder-7b.  (is this alder-7b?)" in modelyard("votes", "import", "june.csv").stdout
    modelyard("votes", "remove", "june.csv")
    assert [(row["import"], row["file"]) for row in modelyard.json("votes", "list")["imports"]] == [(1, "may.csv")]
    assert {row["submission_id"] for row in modelyard.json("leaderboard")["rows"]} == {"Alder-7b", "Birch-8b"}
    assert "takes no --add" in modelyard("votes", "list", "--add", status=2).stderr
