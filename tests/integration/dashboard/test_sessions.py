"""A session is random, expires, and can be ended on every replica at once."""

import hmac
from contextlib import ExitStack
from datetime import timedelta

import httpx2
import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.registry.tables import SessionRow
from runner.runtime.clock import now
from runner.runtime.home import home
from runner.serving.access import COOKIE, Tokens
from testbed.entered import enter

pytestmark = pytest.mark.long
ADMIN, CHAT = "marked-admin-token", "marked-chat-token"


@pytest.fixture
def replica():
    """Starts a gateway on the test's registry, and returns a client of it."""

    def replica(admin=ADMIN):
        tokens = Tokens({"admin": admin, "chat": CHAT})
        url = stack.enter_context(running_gateway(Registry.open(), compose([]).config, tokens))
        return stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=60))

    with ExitStack() as stack:
        yield replica


def sign_in(client, token=ADMIN):
    """Returns the cookie, which the client then forgets."""
    cookie = client.post("/login", data={"token": token}).cookies[COOKIE]
    client.cookies.clear()
    return cookie


def opens(client, cookie, path="/ui/gpus"):
    return client.get(path, headers={"Cookie": f"{COOKIE}={cookie}"}).status_code == 200


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_signing_out_ends_that_session_on_every_replica(request, database, tiny_model, replica):
    if database == "postgres":
        request.getfixturevalue("postgres")
    enter(Registry.open(), "a", tiny_model, None, "display_name=Galahad")
    one, other = replica(), replica()
    mine, theirs = sign_in(one), sign_in(one)
    assert mine != theirs
    for path in ("/", "/?search=galahad%00", "/ui/submissions?search=galahad", "/ui/submissions/org-a_v1"):
        assert "Galahad" in other.get(path, headers={"Cookie": f"{COOKIE}={mine}"}).text
    other.post("/logout", headers={"Cookie": f"{COOKIE}={mine}"})
    assert [opens(one, mine), opens(one, mine, "/v1/models"), opens(one, theirs)] == [False, False, True]


def test_a_session_lasts_twelve_hours_and_is_then_deleted(replica, monkeypatch):
    client = replica()
    assert "Max-Age=43200" in client.post("/login", data={"token": CHAT}).headers["Set-Cookie"]
    cookie = sign_in(client)
    for hours, is_open in ((11.9, True), (12, False)):
        monkeypatch.setattr("runner.registry.database.now", lambda hours=hours: now() + timedelta(hours=hours))
        assert opens(client, cookie) == is_open
    sign_in(client)
    with Registry.open().database.read() as session:
        assert session.scalar(select(func.count()).select_from(SessionRow)) == 1


def test_a_new_token_ends_the_sessions_of_its_role_alone(replica):
    before, after = replica(), replica(admin="another-admin-token")
    admin, chat = sign_in(before), sign_in(before, CHAT)
    assert [opens(after, admin, "/"), opens(after, chat, "/"), opens(after, chat)] == [False, True, False]


def test_only_a_sessions_own_cookie_opens_it_and_the_registry_holds_no_secret(replica):
    client, tokens = replica(), Tokens({"admin": ADMIN})
    cookie, fixed = sign_in(client), hmac.digest(tokens.by_role["admin"].encode(), b"session", "sha256").hex()
    stored_digest = tokens.session_digests(cookie)["admin"]
    assert [opens(client, value) for value in (cookie, fixed, ADMIN, stored_digest)] == [True, False, False, False]
    for value in (cookie, fixed):
        assert client.get("/v1/models", headers={"Authorization": f"Bearer {value}"}).status_code == 401
        assert client.post("/login", data={"token": value}).status_code == 401
    stored = b"".join(path.read_bytes() for path in home().glob("registry.db*"))
    assert [value.encode() in stored for value in (stored_digest, cookie, ADMIN)] == [True, False, False]


def test_sign_in_leads_only_to_this_sites_pages(replica):
    client = replica()
    elsewhere = ["https://example.com", "//example.com", "/\\example.com", "/\t/example.com", "/ui/a\nb", "/logout", ""]
    own = ["/ui/compare?id=a&id=b", "/?search=%C3%A9", "/docs"]
    answers = [client.post("/login", data={"token": ADMIN, "next": asked}) for asked in (*elsewhere, *own)]
    assert [answer.headers["Location"] for answer in answers] == ["/"] * len(elsewhere) + own


def test_the_browser_returns_to_the_page_shows_its_role_and_signs_out(replica, page):
    url = str(replica().base_url).rstrip("/")
    page.goto(f"{url}/ui/submissions?search=a+b&status=failed")
    for token, words in (("wrong", "neither of this gateway's tokens"), (CHAT, "needs the admin token")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(words)
    expect(page.locator("#viewer")).to_contain_text("Role: chat")
    page.get_by_label("Token").fill(ADMIN)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{url}/ui/submissions?search=a+b&status=failed")
    expect(page.locator("#viewer")).to_contain_text("Role: admin")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Sign in")


def test_a_link_from_another_site_stays_signed_in_and_its_form_is_refused(replica, page):
    url = str(replica().base_url).rstrip("/")
    page.goto(f"{url}/login")
    page.get_by_label("Token").fill(ADMIN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Overview")
    mail = f'<a href="{url}/ui/gpus">Look</a><form method="post" action="{url}/logout"><button>Press</button></form>'
    elsewhere = url.replace("127.0.0.1", "localhost") + "/mail"
    page.route(elsewhere, lambda route: route.fulfill(body=mail, content_type="text/html"))
    for control, words in (("Press", "Another site cannot use this gateway"), ("Look", "Role: admin")):
        page.goto(elsewhere)
        page.get_by_text(control).click()
        expect(page.locator("body")).to_contain_text(words)
