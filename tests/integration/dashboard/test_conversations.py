"""The playground and the voting page."""

import re

import pytest
from playwright.sync_api import expect

from runner import api
from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.runtime.clock import now
from testbed.entered import enter
from tests.command import eventually

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("dashboard_conversations")]
CHAT_ROUTE = "**/playground/*"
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
    expect(page.locator(".input")).to_contain_text("Your name is Zanzibar.")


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
    expect(page.get_by_label("Message")).to_have_value("Are you there?\nHello?")
    expect(page.locator(".turn")).to_have_count(0)

    page.context.clear_cookies()
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("Your session has ended.")
    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("Token").fill("marked-chat-token")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Message")).to_have_value("Are you there?\nHello?")


def test_the_conversation_outlasts_a_reload_and_a_double_click_but_not_a_sign_out(visit):
    page = visit("/ui/chat?model=org-knight_v1", "chat")
    page.get_by_label("Persona").fill("Line one\nLine two")
    page.get_by_label("Message").fill("First")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("and more")
    page.get_by_role("button", name="Send").dblclick()
    expect(page.locator(".said")).to_have_text([REPLY])
    page.get_by_label("Model").select_option("org-pirate_v1")
    send(page, "Second")
    expect(page.locator(".said")).to_have_count(2)
    page.get_by_label("Message").fill("A draft")
    page.reload()
    expect(page.locator(".reply small")).to_have_text(["org-knight_v1", "org-pirate_v1"])
    for label, value in (("Model", "org-pirate_v1"), ("Persona", "Line one\nLine two"), ("Message", "A draft")):
        expect(page.get_by_label(label, exact=False).first).to_have_value(value)
    first, second = page.locator(".input").all_text_contents()
    assert "Line one\nLine two" in first
    assert ("First\nand more" in first, "Second" in first, "Second" in second) == (True, False, True)
    page.goto(page.url.replace("org-pirate_v1", "org-knight_v1"))
    expect(page.locator("[name=model]")).to_have_value("org-knight_v1")
    expect(page.locator(".said")).to_have_count(2)
    page.get_by_role("button", name="Sign out").click()
    expect(visit("/ui/chat", "chat").locator(".turn")).to_have_count(0)


def test_an_administrators_conversation_is_not_shown_to_the_next_role(visit):
    page = visit("/ui/chat")
    send(page, "Hi")
    expect(page.locator(".said")).to_have_count(1)
    visit("/ui/chat", "chat")
    assert (page.locator(".turn").count(), "Hi" in page.evaluate("JSON.stringify(sessionStorage)")) == (0, False)


def test_it_streams_and_can_be_stopped(visit, site, monkeypatch):
    monkeypatch.setattr(site.engine, "seconds", 20)
    monkeypatch.setattr(site.engine, "reply", lambda body: "word " * 200 + "end")
    page = visit("/ui/chat?model=org-knight_v1", "chat")
    send(page, "Tell a long story")
    expect(page.locator(".reply")).to_contain_text("word word")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".notes")).to_have_text("You stopped this reply.")
    expect(page.locator(".said")).not_to_contain_text("end")
    expect(page.get_by_label("Message")).to_be_focused()
    eventually(lambda: site.engine.open == 0)


def test_retries_and_thumbs_reach_the_log_and_stay_out_of_the_verdict(visit, site, monkeypatch):
    monkeypatch.setattr(site.engine, "reply", lambda body: f"Reply {len(site.engine.bodies)}")
    before, page = api.live("chat", registry=site.registry), visit("/ui/chat?model=chat", "chat")
    start = now()
    send(page, "Hi")
    page.get_by_label("Bad reply").click()
    expect(page.get_by_label("Bad reply")).to_have_attribute("aria-pressed", "true")
    first = page.locator(".said").inner_text()
    page.get_by_role("button", name="Another reply").click()
    expect(page.locator(".said")).to_have_text(re.compile(f"^(?!{first}$)Reply"))
    page.get_by_label("Good reply").click()
    for number in range(2, 14):
        page.get_by_label("Persona").fill(f"Persona {number}")
        send(page, f"Message {number}")
        expect(page.locator(".said")).to_have_count(number)
    assert len(set(page.locator(".reply small").all_inner_texts())) == 1, "An edited persona keeps its member."
    expect(page.get_by_role("button", name="Another reply")).to_have_count(1)

    def logged():
        return api.replies(app="playground", since=start, registry=site.registry)[::-1]

    eventually(lambda: len(logged()) == 14)
    assert [(one.retried, one.chosen, one.scores) for one in logged()[:2]] == [
        (True, False, {"playground_thumbs": 0}),
        (False, True, {"playground_thumbs": 1}),
    ]
    assert api.live("chat", registry=site.registry) == before


def test_an_empty_reply_and_a_persona_that_is_cut_are_explained(page, server, tiny_model):
    registry = Registry.open()
    name = enter(registry, "a", tiny_model, server.url, "generation=chaiverse")
    with running_gateway(registry, compose([]).config) as url:
        page.goto(f"{url}/ui/chat?model={name}")
        page.get_by_label("Persona").fill("very " * 5000)
        send(page, "Hi")
        expect(page.locator(".notes")).to_contain_text("of the persona was cut", timeout=30_000)
        server.reply = lambda body: ""
        page.get_by_label("Persona").fill("")
        send(page, "And?")
        expect(page.locator(".notes").nth(1)).to_contain_text("The reply is empty: the model ended its turn at once")


def test_a_vote_whose_answer_was_lost_counts_once_and_the_page_goes_on(visit, site):
    page, before = visit("/ui/vote", "chat"), len(site.registry.votes.battles())
    send(page, "First")
    expect(page.locator("#left")).to_have_text(REPLY)
    page.reload()
    page.route("**/vote", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Left is better").click()
    expect(page.locator("#vote-problem")).to_contain_text("The gateway did not answer.")
    page.get_by_role("button", name="Left is better").click()
    expect(page.locator("#revealed")).to_have_text("Your first vote on these replies was counted.")
    send(page, "Second")
    expect(page.locator(".mine")).to_have_text(["First", "Second"])
    assert len(site.registry.votes.battles()) == before + 1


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
