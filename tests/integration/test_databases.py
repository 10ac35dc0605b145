"""A registry that is away, behind a pool, or damaged."""

import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from runner import api
from runner.cli.main import main
from runner.registry.registry import Registry
from runner.results.result import Gate, Verdict
from runner.results.stages import SafetyResult, ScoredReply
from runner.runtime.home import home
from testbed.entered import enter
from testbed.postgres import serving_pgbouncer
from testbed.relay import relaying
from tests.command import QUICK, read_until


def url_at(port):
    return f"postgresql://postgres:marked-password@127.0.0.1:{port}/postgres"


@pytest.mark.long
def test_a_run_waits_while_postgresql_is_away(modelyard, postgres, tiny_model):
    with relaying("127.0.0.1", postgres) as relay:
        modelyard.environment["MODELYARD_DATABASE_URL"] = url_at(relay.port)
        run = modelyard.start(f"model.repo={tiny_model}", *QUICK)
        for moment in ("VLLMTemplater started", "round 1 of"):
            read_until(run, moment)
            relay.down = True
            relay.cut_all()
            threading.Event().wait(4)
            relay.down = False
        _, err = run.communicate(timeout=120)
    assert run.returncode == 0, err
    assert "Waiting for it" in err
    assert "marked-password" not in err
    (record,) = api.status()
    assert (record.status, len(record.stress.rounds)) == ("deployed", 1)


def test_a_commit_whose_answer_is_lost_is_not_made_twice(postgres, monkeypatch, tiny_model):
    name = enter(Registry.open(), "one", tiny_model, None)
    with relaying("127.0.0.1", postgres) as relay:
        monkeypatch.setenv("MODELYARD_DATABASE_URL", url_at(relay.port))
        journal, answer_to_commit = Registry.open().journal, len(b"C\0\0\0\x0bCOMMIT\0Z\0\0\0\x05I")
        relay.breaks = lambda size: size == answer_to_commit and not relay.broken
        journal.log(name, "once")
        assert (relay.broken, [line.text for line in journal.lines(name)].count("once")) == (1, 1)


def test_it_works_through_pgbouncer_in_transaction_mode(postgres, monkeypatch, tiny_model):
    if not shutil.which("pgbouncer"):
        pytest.skip("pgbouncer is not on PATH")

    def log_under_a_lease(number):
        registry = Registry.open()
        for _ in range(10):  # psycopg would prepare a statement at its sixth use
            with registry.leases.hold(f"x/{number}"):
                registry.journal.log(name, "a line")

    with serving_pgbouncer(postgres) as port:
        monkeypatch.setenv("MODELYARD_DATABASE_URL", url_at(port))
        name = enter(Registry.open(), "one", tiny_model, None)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(log_under_a_lease, range(4)))
        assert [line.text for line in Registry.open().journal.lines(name)].count("a line") == 40


def test_a_nul_in_a_reply_is_stored_and_breaks_no_listing(postgres, tiny_model):
    registry = Registry.open()
    name, reply = enter(registry, "one", tiny_model, None), "a\0b \\u0000"
    result = SafetyResult(status="succeeded", score=0.5, worst=[ScoredReply(message="Hi", reply=reply, chance=0)])
    registry.submissions.set_result(name, "safety", result.as_json())
    registry.journal.log(name, reply)
    assert [line.family_friendly_score for line in api.listing()] == [0.5]
    assert api.status(name)[0].safety.worst[0].reply == reply


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_listing_says_which_deployed_submissions_fail_a_gate(database, request, tiny_model, capsys):
    if database == "postgres":
        request.getfixturevalue("postgres")
    registry = Registry.open()
    for name, passed in {"good": True, "slow": False}.items():
        gate = Gate(name="stress", passed=passed, reason=None if passed else "Too slow.", fix=None)
        registry.submissions.revise(enter(registry, name, tiny_model, None), lambda row, gate=gate: [Verdict(gate)])
    assert main(["status"]) == 0
    listing, engines = capsys.readouterr().out.split("\n\n")
    assert listing.splitlines()[3:] == ["org-slow_v1 is deployed, but fails its stress gate: Too slow."]
    assert engines.startswith("ENGINE")
    assert main(["status", "--model", "good"]) == 0
    assert "fails" not in capsys.readouterr().out


def test_an_emptied_registry_beside_an_engine_is_not_taken_as_new(tiny_model, capsys):
    (home() / "services" / "one").mkdir(parents=True)
    (home() / "registry.db").touch()
    assert main(["status"]) == main([f"model.repo={tiny_model}", *QUICK]) == 1
    assert capsys.readouterr().err.count("is empty, yet") == 2
    assert (home() / "registry.db").stat().st_size == 0


@pytest.mark.parametrize("column", ["config", "results"])
@pytest.mark.parametrize("damage", ['{"cut off', "[1]"])
def test_a_damaged_cell_is_named(tiny_model, capsys, column, damage):
    name = enter(Registry.open(), "one", tiny_model, None)
    with closing(sqlite3.connect(home() / "registry.db")) as connection, connection:
        connection.execute(f"UPDATE submissions SET {column} = ?", [damage])
    assert main(["status", name]) == 1
    assert f"{column} of {name} cannot be read" in capsys.readouterr().err
