"""Battles through the real gateway, and what becomes of their texts."""

import json
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

from runner import api
from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.battle_texts import Texts
from runner.registry.registry import Registry
from runner.runtime.clock import now
from runner.runtime.home import home
from testbed.entered import enter

pytestmark = pytest.mark.long
ASKED = {"memory": "Ada is kind.", "bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi é"}]}


@pytest.fixture
def arena(tiny_model, server):
    @contextmanager
    def arena(*settings):
        registry, numbers = Registry.open(), count()
        server.reply = lambda body: f"Reply {next(numbers)} at {body['top_k']}"
        for top_k in (1, 2):
            enter(registry, f"k{top_k}", tiny_model, server.url, f"generation.top_k={top_k}", "generation.best_of=1")
        with running_gateway(registry, compose(settings).config) as url, httpx2.Client(base_url=url) as client:
            yield client

    return arena


def vote(client, winner=None, body=ASKED, **query):
    """Unless it is told otherwise, the voter prefers the model with top_k=2."""
    battle = client.post("/arena/battles", json=body, params=query).raise_for_status().json()
    winner = winner or ("left" if battle["left"].endswith("2") else "right")
    client.post(f"/arena/battles/{battle['battle_id']}/vote", json={"winner": winner}).raise_for_status()
    return battle


def pairs(modelyard):
    return [json.loads(line) for line in modelyard("votes", "export", "--format=pairs").stdout.splitlines()]


def test_by_default_no_text_is_kept(arena, modelyard):
    with arena() as client:
        assert vote(client)["texts_kept_for"] is None
        assert "Only your vote is kept" in client.get("/ui/vote").text
    assert "arena.keep_texts" in modelyard("votes", "export", "--format=pairs", status=1).stderr
    assert b"Ada is kind" not in (home() / "registry.db").read_bytes()


def test_trls_trainers_take_a_step_on_an_export(arena, modelyard, tiny_model):
    from datasets import load_dataset
    from trl import DPOConfig, DPOTrainer, RewardConfig, RewardTrainer

    with arena("arena.keep_texts=true") as client:
        assert {vote(client)["texts_kept_for"] for _ in range(12)} == {"30d"}
        vote(client, "tie")
        vote(client, body=ASKED | {"chat_history": []})
        client.post("/arena/battles", json=ASKED)
    exported = modelyard.json("votes", "export", "pairs.jsonl", "--format=pairs")
    assert (exported["exported"], sum(exported["left_out"].values())) == (12, 2)
    rows = load_dataset("json", data_files="pairs.jsonl", split="train", cache_dir="cache")
    assert {(row["chosen"][0]["content"][-1], row["chosen_model"], row["rejected_model"]) for row in rows} == {
        ("2", "org-k2_v1", "org-k1_v1")
    }
    assert rows[0]["prompt"] == [{"role": "system", "content": "Ada is kind."}, {"role": "user", "content": "Hi é"}]
    settings = {"output_dir": "out", "max_steps": 1, "use_cpu": True, "bf16": False, "report_to": "none"}
    for trainer, config in ((DPOTrainer, DPOConfig), (RewardTrainer, RewardConfig)):
        training = trainer(str(tiny_model), args=config(**settings, learning_rate=1e-2), train_dataset=rows)
        before = next(training.model.parameters()).detach().clone()
        assert (len(training.train_dataset), training.train().global_step) == (12, 1)
        assert not next(training.model.parameters()).equal(before)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_texts_are_deleted_by_user_or_age_and_the_ratings_stay(request, arena, modelyard, database):
    if database == "postgres":
        request.getfixturevalue("postgres")
    with arena("arena.keep_texts=7d") as client:
        vote(client, body=ASKED | {"memory": "marked-secret\0"}, user="Ann")
        vote(client, body=ASKED | {"user_name": "ANN"})
        vote(client, body={"messages": [{"role": "user", "content": "Hi"}], "user": "ann"})
        vote(client, user="bob")
    ratings = modelyard.json("leaderboard")
    assert modelyard.json("votes", "forget", "--user=ann") == {"deleted": 3}
    assert database == "postgres" or b"marked-secret" not in (home() / "registry.db").read_bytes()
    assert (modelyard.json("votes", "forget", "--older-than=1h"), len(pairs(modelyard))) == ({"deleted": 0}, 1)
    assert modelyard.json("votes", "forget", "--older-than=0s") == {"deleted": 1}
    assert modelyard.json("leaderboard") == ratings


def test_texts_go_when_their_stated_time_is_up_whatever_the_manager_is_told():
    registry = Registry.open()

    def battle(days):
        return registry.votes.open_battle(
            "a", "b", Texts(ASKED | {"user_name": "You"}, "x", "y", None, timedelta(days), 1e6)
        )[0]

    battle(1)
    for days in (1, -1):
        registry.votes.vote(battle(days), 1)
    assert len(list(registry.battle_texts.voted_on())) == 1
    api.reconcile(registry=registry)
    registry.votes.drop_unvoted(now())
    assert (registry.battle_texts.forget(), registry.votes.tallies()["a"]) == (1, ("a", 2, 2))


@pytest.mark.parametrize("name", ["all.csv", "all.jsonl"])
def test_an_export_adds_nothing_here_and_gives_the_same_tallies_elsewhere(arena, modelyard, write, name):
    with arena() as client:
        vote(client)
    modelyard("votes", "import", write("old.csv", 'left,right,winner\n=A1,"b, ""c""",left\n=A1,x,tie\n=A1,x,tie'))
    modelyard("votes", "export", name)
    assert ",=A1" not in Path(name).read_text()
    assert modelyard.json("votes", "import", name)["already_imported"] == 4
    modelyard.environment["MODELYARD_DATABASE_URL"] = f"sqlite:///{Path('other.db').absolute()}"
    assert modelyard.json("votes", "import", name)["imported"] == 4
    elsewhere = {row["submission_id"]: row["num_wins"] for row in modelyard.json("leaderboard")["rows"]}
    assert elsewhere == {name: wins for name, _, wins in Registry.open().votes.tallies().values()}


def test_the_vote_page_says_what_is_kept_and_under_which_name(arena, modelyard, page):
    with arena("arena.keep_texts=14d") as client:
        page.goto(f"{client.base_url}/ui/vote")
        expect(page.locator("#keeping")).to_contain_text("kept for 14 days")
        voter = page.inner_text("#voter")
        page.reload()
        page.get_by_label("Message").fill("Hello")
        page.get_by_role("button", name="Send").click()
        page.get_by_role("button", name="Left is better").click()
        expect(page.locator("#revealed")).to_contain_text("Your vote is counted")
    assert modelyard.json("votes", "forget", "--user", voter) == {"deleted": 1}
