"""A race from the command line, decided by votes through the real gateway."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from playwright.sync_api import expect

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from tests.command import QUICK


@pytest.mark.long
@pytest.mark.parametrize("database", [pytest.param("sqlite", marks=pytest.mark.exhaustive), "postgres"])
def test_votes_end_a_race_with_no_manager(request, database, modelyard, tiny_model, server, page, monkeypatch):
    """The voters like the longest reply, and the third variant may write the most."""
    if database == "postgres":
        request.getfixturevalue("postgres")
    sweep = [*QUICK, "generation.max_output_tokens=2,3,12", "generation.stopping_words=[zzzz]", "batch.max_parallel=1"]
    said = modelyard("-m", f"model.repo={tiny_model}", *sweep, "race=true", "race.margin=60").stdout
    assert re.search(r"Race 1: 3 of 3 are left after 0 votes, and about [\d,]+ more", said)
    monkeypatch.setenv("MODELYARD_WEBHOOK_URL", f"{server.url}/v1/completions")
    server.reply = str
    asked = {"bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}
    with running_gateway(Registry.open(), compose([]).config) as url, httpx2.Client(base_url=url, timeout=60) as client:
        page.goto(url)
        page.get_by_role("link", name="See the race").click()
        expect(page.locator("tbody tr")).to_have_count(3)

        def vote_until_the_end(_):
            for _ in range(200):
                battle = client.post("/arena/battles", json=asked)
                if server.bodies or battle.status_code == 409:
                    return
                texts = battle.raise_for_status().json()
                winner = max(("left", "right"), key=lambda side: len(texts[side]))
                client.post(f"/arena/battles/{texts['battle_id']}/vote", json={"winner": winner}).raise_for_status()

        with ThreadPoolExecutor(3) as voters:
            list(voters.map(vote_until_the_end, range(3)))
        page.reload()
        expect(page.locator(".good")).to_contain_text("/tiny-chat_v3” has won race 1")
        expect(page.locator("pre")).to_contain_text("generation.max_output_tokens=12")
    status = modelyard.json("status")
    assert [record["retired_because"] for record in status["submissions"]] == ["lost", "lost", None]
    assert [status["races"][0]["winner"], *(body["winner"] for body in server.bodies)] == ["tiny-chat_v3"] * 2
    assert "beaten; retired" in modelyard("status").stdout
