"""Every page at a desktop's width and a phone's. MODELYARD_TEST_SCREENSHOTS may name a folder for pictures of them."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.command import ROOT

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("dashboard_layout")]
AXE = ROOT / ".venv/axe-core/axe.min.js"
LONG_ID = "org-mistral-small-24b-i_30485_v1"
PAGES = {
    "overview": ("/", "Overview"),
    "submissions": ("/ui/submissions", "Submissions"),
    "live-submission": ("/ui/submissions/org-knight_v2", "Knight, warmer"),
    "long-named-submission": (f"/ui/submissions/{LONG_ID}", "Mistral_Small"),
    "failed-submission": ("/ui/submissions/org-giant-70b_v1", "The giant"),
    "running-submission": ("/ui/submissions/org-wizard_v1", "org-wizard_v1"),
    "report": ("/ui/submissions/org-knight_v2/report", "Knight, warmer"),
    "comparison": (f"/ui/compare?id=org-knight_v1&id=org-knight_v2&id=org-knight_v5&id={LONG_ID}", "side by side"),
    "alias-under-way": ("/ui/aliases/chat", "The alias chat"),
    "alias-finished": ("/ui/aliases/support", "The alias support"),
    "alias-taken-back": ("/ui/aliases/tavern", "The alias tavern"),
    "alias-with-no-rollout": ("/ui/aliases/story", "The alias story"),
    "replies": ("/ui/replies?model=story", "Replies"),
    "reply": ("/ui/replies?model=story", "Replies"),
    "keys": ("/ui/keys", "Keys"),
    "leaderboard": ("/ui/leaderboard?owner=&together=false", "Leaderboard"),
    "races": ("/ui/races", "Races"),
    "gpus": ("/ui/gpus", "GPUs and cost"),
    "playground": ("/ui/chat", "Playground"),
    "vote": ("/ui/vote", "Which reply is better?"),
    "docs": ("/docs", "API"),
    "error": ("/ui/submissions/nobody", "Not found"),
    "sign-in": ("/login", "Sign in"),
}
FIND_VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter((rule) => ["serious", "critical"].includes(rule.impact))
  .map((rule) => `${rule.id}: ${rule.nodes[0].html}`)"""


def each_page(visit, site, width):
    """Yields each page's name once the browser shows it. The two that hold a conversation have had a message."""
    page = visit("/")
    page.set_viewport_size({"width": width, "height": 800})
    for name, (path, title) in PAGES.items():
        page.goto(site.url + path)
        expect(page.locator("h1")).to_contain_text(title)
        if name == "reply":
            page.locator("tbody a").first.click()
            expect(page.locator("#input")).to_be_visible()
        if name in ("playground", "vote"):
            page.get_by_label("Message").fill("Who goes there? " + "x" * 200)
            page.keyboard.press("Enter")
            expect(page.locator(".said, #left")).to_contain_text("Hello there")
        yield name


@pytest.mark.parametrize("width", [1280, 390])
def test_no_page_is_wider_than_the_screen(visit, site, page, width):
    too_wide = []
    for name in each_page(visit, site, width):
        if folder := os.environ.get("MODELYARD_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)
        page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        if page.evaluate("document.documentElement.scrollWidth") > width:
            too_wide.append(name)
    assert too_wide == []


@pytest.mark.skipif(not AXE.exists(), reason="`make test` fetches axe-core, if npm is on PATH")
@pytest.mark.parametrize("width", [1280, 390])
def test_axe_finds_nothing_serious(visit, site, page, width):
    violations = []
    for name in each_page(visit, site, width):
        page.evaluate(AXE.read_text())
        violations += [f"{name}, {violation}" for violation in page.evaluate(FIND_VIOLATIONS)]
    assert violations == []
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert "button-name" in page.evaluate(FIND_VIOLATIONS)[0], "The check has to be able to fail."


def test_a_phone_shows_each_name_beside_its_wins(visit, site):
    page = visit("/")
    page.set_viewport_size({"width": 390, "height": 800})
    for path, count in (("/ui/leaderboard", 72), ("/ui/races", 3)):
        page.goto(site.url + path)
        measure = "(cells) => cells.map((cell) => cell.getBoundingClientRect().toJSON())"
        names, wins = (page.locator(cell).evaluate_all(measure) for cell in ("td.model", "td.wins"))
        assert len(names) == len(wins) == count
        assert min(name["left"] for name in names) >= 0
        assert min(name["width"] for name in names) > 120
        assert max(cell["right"] for cell in wins) <= 390


def test_a_phone_shows_every_compared_value_with_its_submissions_name(visit):
    page = visit(PAGES["comparison"][0])
    page.set_viewport_size({"width": 390, "height": 800})
    measure = """(cells) => cells.map((cell) => [cell.getBoundingClientRect().right,
      getComputedStyle(cell, "::before").content])"""
    cells = page.locator("#figures td, #differences td:visible, .replies td + td").evaluate_all(measure)
    assert len(cells) > 50
    assert max(right for right, _ in cells) <= 390
    assert {'"Knight, stable"', '"Knight, warmer"'} < {label for _, label in cells}
    assert "none" not in {label for _, label in cells}


def test_the_keyboard_alone_picks_and_compares(visit):
    page = visit("/ui/submissions?search=Knight,")

    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                assert target.evaluate("(element) => getComputedStyle(element).outlineStyle") == "solid"
                return
        pytest.fail(f"Tab does not reach {target}")

    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Name, id or model")).to_be_focused()
    for name in ("org-knight_v2", "org-knight_v1"):
        tab_to(page.get_by_label(f"Pick {name}"))
        page.keyboard.press("Space")
    tab_to(page.get_by_role("button", name="Compare"))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("2 submissions, side by side")
