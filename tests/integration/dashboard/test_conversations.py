"""The playground and the voting page."""

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("dashboard_conversations")]
CHAT_ROUTE = "**/chat?candidates=true"
REPLY = "Hello there, my old friend."


def send(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def hold(page, address, text):
    """Sends a message, and returns its request, which waits until the test lets it go on."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)
    send(page, text)
    while not held:
        page.wait_for_timeout(20)
    return held[0]


def test_a_link_to_an_inactive_model_says_so_and_chats_with_no_other(visit, site):
    page = visit("/ui/chat?model=org-knight_v4", "chat")
    expect(page.locator("#refusal")).to_contain_text("org-knight_v4 is inactive, so it cannot answer.")
    send(page, "Hi")
    expect(page.locator("select:invalid")).to_be_focused()
    expect(page.locator(".turn")).to_have_count(0)
    page.goto(f"{site.url}/ui/chat?model=nobody")
    expect(page.locator("#refusal")).to_contain_text("There is no model 'nobody'.")
    page.goto(f"{site.url}/ui/chat?model=org-knight_v3")
    send(page, "Hi")
    expect(page.locator(".reply small")).to_have_text("org-knight_v3")


def test_the_character_reaches_the_model_and_typing_outlasts_a_wait(visit):
    page = visit("/ui/chat?model=org-knight_v1", "chat")
    page.get_by_label("Character").fill("Zanzibar")
    request = hold(page, CHAT_ROUTE, "First")
    expect(page.locator("#progress")).to_have_text("Waiting for the reply…")
    send(page, "Typed meanwhile")
    request.continue_()
    expect(page.locator(".turn")).to_contain_text(["First", REPLY])
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.get_by_label("Message")).to_have_value("Typed meanwhile")
    expect(page.locator("#input")).to_contain_text("Your name is Zanzibar.")


def test_a_new_conversation_forgets_the_old_one_and_its_late_reply(visit):
    page = visit("/ui/chat", "chat")
    send(page, "First")
    expect(page.locator(".reply")).to_have_count(1)
    hold(page, CHAT_ROUTE, "Second")
    page.get_by_role("button", name="New conversation").click()
    expect(page.locator(".turn")).to_have_count(0)
    expect(page.get_by_label("Message")).to_be_focused()
    with page.expect_request(CHAT_ROUTE) as sent:
        send(page, "Afresh")
    assert [turn["message"] for turn in sent.value.post_data_json["chat_history"]] == ["Afresh"]
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.locator("#problem")).to_be_hidden()


def test_a_failure_is_in_words_on_the_screen_and_loses_no_text(visit):
    page = visit("/ui/chat", "chat")
    page.set_viewport_size({"width": 390, "height": 500})
    request = hold(page, CHAT_ROUTE, "Are you there?")
    page.get_by_label("Message").fill("Hello?")
    request.abort()
    expect(page.locator("#problem")).to_contain_text("The gateway did not answer.")
    for element in ("#problem", "#send"):
        expect(page.locator(element)).to_be_in_viewport(ratio=0.9)
    expect(page.get_by_label("Message")).to_have_value("Are you there? Hello?")
    expect(page.locator(".turn")).to_have_count(0)

    page.context.clear_cookies()
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("Your session has ended.")
    expect(page.get_by_role("link", name="Sign in again")).to_have_attribute("href", "/login?next=%2Fui%2Fchat")


def test_a_second_message_waits_for_the_vote_and_the_history_stays_in_order(visit):
    page, asked = visit("/ui/vote", "chat"), []
    page.on("request", lambda request: "/battles?" in request.url and asked.append(request.post_data_json))
    send(page, "First")
    expect(page.locator("#left")).to_have_text(REPLY)
    send(page, "Second")
    expect(page.locator("#problem")).to_contain_text("Vote on the two replies first")
    expect(page.locator(".mine")).to_have_text(["First"])

    page.get_by_role("button", name="Right is better").press("Enter")
    expect(page.locator("#revealed")).to_contain_text("Your vote is counted.")
    expect(page.get_by_label("Message")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#battle")).to_be_visible()
    assert [[turn["message"] for turn in body["chat_history"]] for body in asked] == [
        ["First"],
        ["First", REPLY, "Second"],
    ]

    page.get_by_role("button", name="New conversation").click()
    expect(page.locator("#battle")).to_be_hidden()
    expect(page.locator("#turns")).to_be_empty()
