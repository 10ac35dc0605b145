"""A vote counts once, however its file is sorted, cut or grown, and a file of new votes counts whole."""

import json
import random

import pytest

from runner.arena.standings import standings
from runner.arena.vote_file import read_vote_list, vote_rows
from runner.errors import InputError
from runner.registry import vote_overlap
from runner.registry.registry import Registry
from runner.registry.tables import ImportRow
from runner.registry.tallies import count_votes
from runner.registry.vote_lists import VoteList
from runner.runtime.clock import now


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
    "the same": (lambda rows, new: rows, 0),
    "grown": (lambda rows, new: rows + new[:1], 1),
    "grown at its start": (lambda rows, new: new + rows, 100),
    "sorted": (lambda rows, new: sorted(rows), "asks"),
    "shuffled": (lambda rows, new: shuffled(rows), "asks"),
    "older": (lambda rows, new: rows[:900], "asks"),
    "a shuffled part": (lambda rows, new: shuffled(rows)[:15], "asks"),
    "one vote with its sides swapped": (lambda rows, new: [(rows[7][1].upper(), rows[7][0], 1 - rows[7][2])], "asks"),
    "grown and shuffled": (lambda rows, new: shuffled(rows + new), "asks"),
    "a row deleted, and grown": (lambda rows, new: rows[:500] + rows[501:] + new, "asks"),
    "a window that just overlaps": (lambda rows, new: rows[999:] + new, "asks"),
    "of other models": (lambda rows, new: [(left, "other", score) for left, _, score in rows], 1000),
}


@pytest.mark.parametrize("models", [2, 60])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_file_adds_only_what_is_new_or_asks(registry, change, models):
    rows, (changed, expected) = votes(1000, models), CHANGES[change]
    assert added(registry, rows) == 1000
    assert added(registry, changed(rows, votes(100, models, seed=1))) == expected
    assert total(registry) == 1000 + (0 if expected == "asks" else expected)


def test_no_days_file_is_dropped_and_their_sum_adds_nothing(registry):
    days = [votes(50, models=2, seed=seed) for seed in range(30)]
    assert [added(registry, day) for day in days] == [50, *["asks"] * 29]
    assert [added(registry, day, when_alike="add") for day in days[1:]] == [50] * 29
    everything = [vote for day in days for vote in day]
    assert [added(registry, each) for each in (days[7], everything, shuffled(everything))] == [0, 0, "asks"]
    assert [added(registry, days[0] + shuffled(days[1])), total(registry)] == ["asks", 1500]


def test_replace_takes_back_no_unrelated_import(registry):
    days = [votes(50, models=2, seed=seed) for seed in range(3)]
    for number, day in enumerate(days):
        registry.imports.add(VoteList(day), f"{number}.csv", "add")
    with pytest.raises(InputError, match="could take the place of any of"):
        registry.imports.add(VoteList(days[1][1:]), "new.csv", "replace")
    assert [row.file for row in registry.imports.add(VoteList(days[1][1:]), "1.csv", "replace").replaced] == ["1.csv"]
    assert total(registry) == 149
    assert len(registry.imports.add(VoteList(shuffled([*days[0], *days[1], *days[2]])), "all", "replace").replaced) == 3
    assert total(registry) == 150


def test_two_logs_go_on_growing_and_a_copy_of_one_is_in_doubt(registry):
    def imported(name, rows, when_alike="ask"):
        return registry.imports.add(VoteList(rows), name, when_alike).added

    web, app = votes(90, models=2), votes(90, models=2, seed=1)
    assert [imported("web", web[:30]), imported("app", app[:30], "add")] == [30, 30]
    assert [imported("web", web[:60]), imported("app", app[:60]), imported("copy", web, "add")] == [30, 30, 30]
    with pytest.raises(InputError, match=r"15 votes of web could repeat import 5 \(copy\),"):
        imported("web", web[:75])


def test_ids_tell_what_is_new_in_any_order(registry):
    rows = [(f"v{number}", vote) for number, vote in enumerate(votes(1100, models=2))]

    def imported(rows, **options):
        return added(registry, [vote for _, vote in rows], [name for name, _ in rows], **options)

    assert [imported(rows[:1000]), imported(shuffled(rows[400:])), imported(rows[5:7])] == [1000, 100, 0]
    assert imported([(f"w{name}", vote) for name, vote in rows]) == 1100, "they are alike, but other votes"
    corrected = [*rows[:500], ("v500", ("m0", "other", 1.0)), *rows[501:]]
    assert [imported(corrected), imported(corrected, when_alike="replace"), total(registry)] == ["asks", 1100, 2200]


def test_ids_that_name_other_votes_agree_only_by_chance(registry):
    first, second = votes(300, models=2), votes(400, models=2, seed=1)
    assert [added(registry, first, range(300)), added(registry, second, range(400))] == [300, "asks"]
    assert [added(registry, second, range(400), "add") for _ in range(2)] == [400, 0]


def test_a_row_that_its_time_makes_unique_counts_once(registry, write):
    def imported(rows, form="2026-01-01T10:{:04}"):
        lines = [
            f"{form.format(time)},{left},{right},{left if score else right}" for time, (left, right, score) in rows
        ]
        return registry.imports.add(read_vote_list(write("v.csv", "\n".join(["time,left,right,winner", *lines])))).added

    rows = list(enumerate(votes(1300, models=2)))
    assert [imported(rows[:1000]), imported(rows[1000:1200]), imported(shuffled(rows)[:1300])] == [1000, 200, 100]
    with pytest.raises(InputError, match="could repeat"):
        imported(rows[:10], form="1/1/2026 10:{:04}")


def test_a_column_that_is_the_same_throughout_makes_no_row_unique(registry, write):
    head = "source,left,right,winner\napp,a,b,left\n"
    registry.imports.add(read_vote_list(write("v.csv", f"{head}app,a,c,left\napp,b,c,left")))
    with pytest.raises(InputError, match="could repeat"):
        registry.imports.add(read_vote_list(write("w.csv", f"{head}app,a,d,left")))


def table(heading, *columns):
    return "\n".join(
        [f"{heading},left,right,winner", *(f"{cells},a,b,{won}" for cells, won in zip(*columns, strict=True))]
    )


WON = random.Random(0).choices(["left", "right"], k=12)
UNCLEAR = {
    "two annotators": (table("prompt", "pqrstuvwxyzo", WON), table("prompt", "pqrstuvwxyzo", [*WON[:-1], "tie"])),
    "a voter's second day": (table("voter", "AB", WON[:2]), table("voter", "CA", ["tie", WON[0]])),
    "row numbers": (table("id,voter", ["1,A"], WON[:1]), table("id,voter", ["1,B", "2,C"], WON[:2])),
    "rounded times": (table("at", [f"{n}.25" for n in range(12)], WON), table("at", range(12), WON)),
}


@pytest.mark.parametrize("kind", UNCLEAR)
def test_cells_that_do_not_show_a_vote_to_be_the_same_settle_nothing(registry, write, kind):
    first, second = (read_vote_list(write("v.csv", text)) for text in UNCLEAR[kind])
    registry.imports.add(first, "first.csv")
    with pytest.raises(InputError, match="could repeat import 1"):
        registry.imports.add(second, "second.csv")
    assert registry.imports.add(second, "second.csv", "add").added == len(second.votes)


def test_replace_takes_back_the_import_of_the_same_name(registry, write):
    for times in ("12", "345"):
        file = read_vote_list(write("v.csv", table("at", times, ["left" if times == "12" else "tie"] * len(times))))
        registry.imports.add(file, "v.csv", "replace")
    assert total(registry) == 3


@pytest.mark.parametrize("column", ["user", "Annotator_ID", "judge", "username"])
def test_a_voter_is_one_person_under_any_heading_and_through_an_export(registry, write, column):
    registry.imports.add(read_vote_list(write("v.csv", table(column, ["Ann", "ann"], WON[:2]))))
    exported = write("e.jsonl", "\n".join(map(json.dumps, vote_rows(registry))))
    registry.imports.remove([1])
    registry.imports.add(read_vote_list(exported))
    assert registry.votes.remove_voter("ann") == 2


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

    assert [imported("mon", "aab"), imported("tue", "baa"), imported("tue", "baa")] == [3, 3, 0]
    with pytest.raises(InputError, match="could repeat"):
        imported("tue", "aba")


@pytest.mark.parametrize("saved", ["{}.0", "00{}", " {} "])
def test_an_id_is_the_same_however_it_was_saved(registry, write, saved):
    def imported(form, numbers):
        text = "".join(f"{form.format(number)},a,b,left\n" for number in numbers)
        return registry.imports.add(read_vote_list(write("v.csv", f"id,left,right,winner\n{text}"))).added

    assert [imported("{}", (1000, 1001, 1002)), imported(saved, (1003, 1001))] == [3, 1]
    as_json = [{"id": 1002.0, "left": "a", "right": "b", "winner": "left"}]
    assert registry.imports.add(read_vote_list(write("v.json", json.dumps(as_json)))).added == 0
    with pytest.raises(InputError, match=r"v\.csv:2: a spreadsheet has rounded an id"):
        imported("1.2345{}E+17", (1, 2))


@pytest.mark.parametrize("later", ["fine", '"quoted"'])
def test_an_unclosed_quote_is_refused_with_its_line(write, later):
    rows = ["a,b,left,fine"] * 9 + ['a,b,left,"oops'] + [f"a,b,left,{later}"] * 990
    with pytest.raises(InputError, match=r"v\.csv:11: a quote in this row is not closed"):
        read_vote_list(write("v.csv", "\n".join(["left,right,winner,note", *rows])))


def test_open_webuis_ratings(write):
    ratings = [(1, ["dogwood"]), ("1", ["dogwood", "elm"]), (-1, ["dogwood"]), (1, None)]
    rows = [
        {
            "id": f"f{number}",
            "user_id": "u1",
            "data": {"rating": rating, "model_id": "cedar", "sibling_model_ids": rivals},
        }
        for number, (rating, rivals) in enumerate(ratings)
    ]
    file = read_vote_list(write("v.json", json.dumps(rows)))
    assert [vote[1:] for vote in file.votes] == [("dogwood", 1), ("dogwood", 1), ("elm", 1), ("dogwood", 0)]
    assert (set(file.voters), file.rows_without_a_rival, len(set(file.ids))) == ({"u1"}, 1, 4)


def test_each_spelling_of_a_tie_unless_it_is_a_name(write):
    ties = [
        "Tie",
        "draw",
        "tied",
        "equal",
        "both",
        "neither",
        "both bad",
        "both_good",
        "Tie (both bad)",
        "bothbad_vote",
    ]
    text = "\n".join(["left,right,winner", *(f"a,b,{tie}" for tie in ties), "a,Equal,equal"])
    assert [vote[2] for vote in read_vote_list(write("v.csv", text)).votes] == [0.5] * len(ties) + [0]


def test_a_voters_votes_are_taken_back_and_do_not_return(registry, write):
    file = write("v.csv", "id,voter,left,right,winner\n1,Ann,a,b,left\n2,bob,a,b,right\n3,ann,a,c,left\n4,,a,b,tie")
    registry.imports.add(read_vote_list(file))
    registry.votes.vote(registry.votes.open_battle("a", "b", voter="ANN")[0], 1)
    voters = [row["voter"] for row in vote_rows(registry)]
    assert (voters[0] == voters[2] == voters[4], "ann" in voters, voters[3]) == (True, False, None)
    assert [registry.votes.remove_voter("ann"), registry.imports.add(read_vote_list(file)).added] == [3, 0]
    assert registry.votes.pairs() == [("a", "b", 0.5, 2)]
    assert registry.votes.remove_voter(voters[1]) == 1
    registry.imports.remove([1])
    assert (registry.votes.tallies(), registry.votes.pairs_and_voters()) == ({}, ([], []))


def test_an_export_has_each_id_once_and_cannot_change_a_battle(registry):
    registry.votes.vote(battle := registry.votes.open_battle("m0", "m1")[0], 1)
    ids = [f"v{number}" for number in range(50)]
    assert [added(registry, votes(50), ids), added(registry, votes(50, seed=1), ids, "add")] == [50, 50]
    assert len({row["id"] for row in vote_rows(registry)}) == 101
    with pytest.raises(InputError, match="is a battle of this arena"):
        registry.imports.add(VoteList([("m0", "m1", 0.5)], [battle]))


def test_lmsys_exports(write):
    rows = [{"model_a": "a", "model_b": "b", "winner": w} for w in ("model_a", "model_b", "tie", "tie (bothbad)")]
    assert [vote[2] for vote in read_vote_list(write("v.json", json.dumps(rows))).votes] == [1, 0, 0.5, 0.5]
    marked = f"id,model_a,model_b,prompt,winner_model_a,winner_model_b,winner_tie\n7,a,b,{'x' * 200_000},0,1,0"
    for text in (marked, marked.replace(",0,1,0", ",0.0,1.0,0.0"), marked.replace(",0,1,0", ",FALSE,TRUE,FALSE")):
        assert read_vote_list(write("v.csv", text)).votes == [("a", "b", 0)]


def test_removing_an_import_restores_the_ratings(registry):
    added(registry, votes(500))
    before = standings(registry, None)
    added(registry, votes(500, models=10, seed=1), when_alike="add")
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
        count_votes(session, [(vote, None) for vote in rows])
    registry.votes.vote(registry.votes.open_battle("m0", "m1")[0], 1)
    assert [added(registry, each) for each in (rows, sorted(rows), rows[1:], rows[:900])] == [0, *["asks"] * 3]
    assert [added(registry, rows + votes(5, seed=1)), added(registry, votes(1000, seed=2), None, "add")] == [5, 1000]
    registry.imports.remove([1, 2])
    assert total(registry) == 1001


def test_a_file_that_is_imported_twice_at_once_counts_once(registry, monkeypatch):
    rows, compare = votes(100), vote_overlap.compare

    def be_overtaken(*arguments, **options):
        monkeypatch.setattr(vote_overlap, "compare", compare)
        assert added(registry, rows) == 100
        return compare(*arguments, **options)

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
