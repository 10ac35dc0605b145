import pytest

from runner.registry.registry import Registry
from runner.runtime.home import home
from testbed.entered import enter

pytestmark = pytest.mark.long
SITE = ["arena.retire_battles=500", "arena.anchor=anchor"]


@pytest.fixture
def live(tiny_model):
    """Their engines are asleep."""

    def live(name, *overrides, wins=None, service=None):
        found = enter(registry, name, tiny_model, None, *overrides, service=service)
        (home() / "services" / (service or name)).mkdir(parents=True, exist_ok=True)
        if wins:
            registry.votes.add_file([(found, "anchor", 1)] * wins[0] + [(found, "anchor", 0)] * wins[1])
        return found

    registry = Registry.open()
    return live


def actions(result):
    return sorted((each["action"], each["subject"]) for each in result["actions"])


def test_only_clear_and_unprotected_losers_go_and_then_their_services(modelyard, live):
    loser, winless = live("loser", wins=(200, 800)), live("winless", wins=(0, 600), service="shared")
    live("good", wins=(600, 400), service="shared")
    live("unsure", wins=(470, 530))
    live("young", wins=(40, 400))
    live("pinned", "pinned=true", "ttl=0s", wins=(200, 800))
    live("voted", "ttl=0s", wins=(1, 1))
    live("last", "ranking_group=pair", wins=(300, 700))
    worse, expired = live("worse", "ranking_group=pair", wins=(200, 800)), live("expired", "ttl=0s")
    Registry.open().fleets.set_aliases("prod", {"chat": {live("target", wins=(200, 800)): 1}})
    going, before = sorted([loser, winless, worse, expired]), modelyard.json("status")
    assert actions(modelyard.json("reconcile", *SITE, "--dry-run")) == [("deactivate", name) for name in going]
    assert modelyard.json("status") == before
    managers = [modelyard.start("reconcile", *SITE) for _ in range(2)]
    assert [manager.wait(60) for manager in managers] == [0, 0]
    record = modelyard.record("status", loser)
    (action,) = record["actions"]
    assert (record["status"], record["retired_because"], action["evidence"]["num_battles"]) == (
        "inactive",
        "lost",
        1000,
    )
    assert action["evidence"]["interval"][1] < 1114
    assert modelyard.json("reconcile", *SITE)["actions"] == [], "they have their grace time"
    freed = [("remove_service", name) for name in ("expired", "loser", "worse")]
    assert actions(modelyard.json("reconcile", *SITE, "manager.grace=0s")) == freed + [
        ("teardown", name) for name in going
    ]
    assert modelyard.record("status", loser)["retired_because"] == "lost"


def test_what_is_not_on_the_anchors_scale_is_skipped_with_the_reason(modelyard, live):
    name, _ = live("loser", wins=(200, 800)), live("good")
    (action,) = modelyard.json("reconcile", *SITE, "arena.anchor=ancor")["actions"]
    assert (action["action"], action["subject"], "the anchor ancor" in action["reason"]) == ("skip", name, True)


def test_a_failing_service_is_sidelined_once_and_a_vanished_one_comes_back(modelyard, live, server):
    name, folder = live("one"), home() / "services/one"
    (folder / "engine.log").write_text("loading\ncannot load the model: out of memory\n")
    server.reply, modelyard.environment["MODELYARD_WEBHOOK_URL"] = str, f"{server.url}/v1/completions?key=marked"
    assert [actions(modelyard.json("reconcile")) for _ in range(2)] == [[("sideline", name)], []]
    assert server.bodies[0]["evidence"]["logs"][-1] == "cannot load the model: out of memory"
    assert modelyard.record("status", name)["health"] == "failing"
    (folder / "engine.log").unlink()
    folder.rmdir()
    assert actions(modelyard.json("reconcile")) == [("recreate", name), ("restore", name)]
    assert modelyard("chat", name, "Hello").stdout.strip()


def test_a_stopped_engine_is_replaced(modelyard, live):
    name = live("one")
    assert modelyard("chat", name, "Hello").stdout.strip()
    (stopped,) = modelyard.processes("runner.engine")
    assert actions(modelyard.json("reconcile")) == []
    stopped.suspend()
    assert actions(modelyard.json("reconcile")) == [("restart", name)]
    assert modelyard("chat", name, "Hello").stdout.strip()
    assert stopped not in modelyard.processes("runner.engine")


def test_deactivate_by_owner_and_age_spares_the_pinned(modelyard, live):
    name, _, _ = live("a", "developer_uid=ann"), live("b", "developer_uid=ann", "pinned=true"), live("c")
    assert modelyard.json("deactivate", "--older-than=1d")["submissions"] == []
    assert modelyard.record("deactivate", "--owner=ann", "--older-than=0s", "--yes")["submission_id"] == name
