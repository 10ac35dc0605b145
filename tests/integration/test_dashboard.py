import re

import openai
import pytest
from playwright.sync_api import expect

from tests.command import QUICK, read_until

pytestmark = pytest.mark.long
ADMIN, CHAT = "marked-admin-token", "marked-chat-token"
HOSTILE = "<img src=x onerror=boom()>"


def test_chat_vote_deactivate_redeploy_and_resubmit_through_the_pages(modelyard, tiny_model, page):
    expect.set_options(timeout=60_000)
    modelyard(
        "-m",
        f"model.repo={tiny_model}",
        *QUICK,
        "generation.best_of=3,1",
        f"developer_uid='{HOSTILE}'",
        "batch.max_parallel=1",
    )
    modelyard.environment |= {"MODELYARD_ADMIN_TOKEN": ADMIN, "MODELYARD_CHAT_TOKEN": CHAT}
    url = re.search(
        r"http://[\d.:]+", read_until(modelyard.start("serve", "--port=0", "arena.min_battles=1"), "http://")
    )[0]
    page.on("dialog", lambda dialog: dialog.accept())

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()

    def send():
        page.get_by_label("Message").fill(HOSTILE)
        page.get_by_role("button", name="Send").click()

    page.goto(url)
    sign_in(CHAT)
    page.get_by_role("link", name="Playground").click()
    send()
    expect(page.locator(".turn.reply small")).to_have_text("tiny-chat_v1")
    page.get_by_text("The exact model input").click()
    expect(page.locator(".input")).to_contain_text(f"user\n{HOSTILE}")
    rewards = [float(text) for text in page.locator(".candidates td:first-child").all_inner_texts()]
    assert (len(set(rewards)), rewards) == (3, sorted(rewards, reverse=True))
    assert page.locator(".candidates td + td").first.text_content() == page.locator(".said").text_content()

    page.get_by_role("link", name="Vote").click()
    send()
    expect(page.locator("#left")).not_to_be_empty()
    assert "tiny-chat" not in page.content()
    page.get_by_role("button", name="Tie").click()
    expect(page.locator("#revealed")).to_contain_text("Left was tiny-chat_v")

    page.goto(f"{url}/ui/gpus")
    sign_in(ADMIN)
    expect(page.locator("h1")).to_have_text("GPUs and cost")
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator(".rating")).to_have_count(2)
    expect(page.get_by_text(HOSTILE)).to_have_count(2)
    page.get_by_role("link", name="tiny-chat_v1").click()
    expect(page.locator("#log")).to_contain_text("StressChecker succeeded")
    expect(page.locator("#stages .succeeded").first).to_be_visible()
    expect(page.locator("#replies .reply").first).to_be_visible()
    expect(page.locator("#settings tr", has_text="generation.best_of").locator("td")).to_have_text("3")
    for verb, status in (("Deactivate", "inactive"), ("Redeploy", "deployed")):
        page.get_by_role("button", name=verb).click()
        expect(page.locator("#status")).to_have_text(status)
    assert modelyard.record("status", "tiny-chat_v1")["num_battles"] == 1
    page.get_by_role("button", name="Resubmit").click()
    expect(page.locator("h1")).to_have_text(f"{tiny_model.parent.name}/tiny-chat_v3")
    expect(page.locator("#status")).to_have_text("deployed")
    page.get_by_role("link", name="Report").click()
    expect(page.locator(".good")).to_contain_text("Deployed")
    for path, text in (("/ui/gpus", "tiny-chat_v3"), ("/docs", "/v1/chat/completions")):
        page.goto(url + path)
        expect(page.locator("main")).to_contain_text(text)

    client = openai.OpenAI(base_url=f"{url}/v1", api_key=CHAT)
    chunks = list(
        client.chat.completions.create(model="tiny-chat_v2", messages=[{"role": "user", "content": "Hi"}], stream=True)
    )
    assert len(chunks) > 4, "the real engine streams a single candidate token by token"
    assert modelyard.record(f"model.repo={tiny_model}", *QUICK, f"gateway.url={url}")["status"] == "deployed"
    metrics = page.request.get(f"{url}/metrics").text()
    assert 'modelyard_requests_total{status="200",submission="tiny-chat_v4"} 3.0' in metrics
