"""The pages of an alias, of the replies and of the keys, and the showcase as its command serves it."""

import re
import subprocess
import sys
from datetime import timedelta

import httpx2
import pytest
from playwright.sync_api import expect

from runner import api
from runner.config.metrics import figure
from tests.command import ROOT, eventually

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("dashboard_traffic")]


def test_an_aliass_page_has_its_step_its_shares_and_the_figures_of_live(visit, site):
    page = visit("/")
    page.get_by_role("link", name="chat", exact=True).click()
    expect(page.locator("#rollout .note")).to_contain_text("at 25% of users, step 2 of 4. It waits for")
    expect(page.locator(".steps li")).to_have_text(["10%done", "25%now", "50%to come", "100%to come"])
    heights = page.locator(".periods .series-1").evaluate_all("(bars) => bars.map((bar) => bar.offsetHeight)")
    assert heights == [12, 30], "The plot is 120 px high."
    control, member = api.live("chat", registry=site.registry).members
    row, metric = page.locator(".plots tr", has_text="retry_rate"), member.metrics["retry_rate"]
    values = [figure("retry_rate", one.metrics["retry_rate"].value) for one in (control, member)]
    expect(row.locator("td")).to_contain_text([*values, figure("retry_rate", metric.interval[0]), "better"])
    interval, zero = (row.locator(part).bounding_box() for part in (".track i", ".track b"))
    low, high = interval["x"] - zero["x"], interval["x"] + interval["width"] - zero["x"]
    assert high / low == pytest.approx(metric.interval[1] / metric.interval[0], abs=0.02)
    page.goto(f"{site.url}/ui/aliases/support")
    expect(page.locator("#rollout")).to_contain_text("To make it permanent")


def test_it_says_why_a_rollout_went_back_and_the_keyboard_resumes_and_stops_it(visit, site):
    page = visit("/ui/aliases/tavern")
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("#taken-back li")).to_contain_text(["This was due to its retry_rate"])
    expect(page.locator("#rollout code")).to_have_text("rollout resume tavern")
    page.get_by_role("button", name="Resume the rollout").press("Enter")
    expect(page.locator("#members strong")).to_have_text(["75%", "25%"])
    page.wait_for_load_state()
    page.get_by_role("button", name="Stop and roll back").press("Enter")
    expect(page.locator("#members strong")).to_have_text(["100%", "0%"])
    expect(page.locator("#taken-back li")).to_contain_text(["a request by an administrator", "its retry_rate"])
    api.resume_rollout("tavern", registry=site.registry)
    page.reload()
    expect(page.locator("#taken-back li")).to_have_count(2)
    assert api.live("tavern", registry=site.registry).history[1].by == "an administrator, through the gateway"


def test_a_reply_is_found_by_id_time_user_or_app(visit, site, client):
    body = {"model": "story", "user": "<b>Ann</b>", "messages": [{"role": "user", "content": "Hi"}]}
    asked = [client("chat").post("/v1/chat/completions", json=body, headers={"X-Request-Id": "r1"}) for _ in range(2)]
    mine = asked[0].json()
    eventually(lambda: len(api.replies(user="<b>Ann</b>", registry=site.registry)) == 2)
    page = visit("/ui/replies")

    def find(**typed):
        page.goto(f"{site.url}/ui/replies")
        for name, text in typed.items():
            page.locator(f"[name={name}]").fill(text)
        page.get_by_role("button", name="Find").click()
        return page.locator("tbody tr")

    for typed in ({"user": "<b>Ann</b>"}, {"id": "r1"}, {"app": "chat-token", "since": "1h"}):
        expect(find(**typed)).to_have_count(2)
    find(id=f" {mine['id']} ")
    expect(page.locator("#facts a").first).to_have_attribute("href", f"/ui/submissions/{mine['model']}")
    expect(page.locator("#texts")).to_contain_text("The log has no texts of it.")

    scored = next(one for one in api.replies(app="helpdesk", registry=site.registry) if one.scores)
    since, until = (f"{scored.time + timedelta(seconds=after):%Y-%m-%d %H:%M:%S}" for after in (0, 1))
    find(since=since, until=until, app="helpdesk").get_by_role("link").click()
    expect(page.locator("#feedback")).to_contain_text(f"thumbs: {scored.scores['thumbs']:g}")
    assert page.locator("#input").text_content() == api.reply(scored.id, registry=site.registry).texts["input"]


def test_older_replies_go_on_where_the_page_ends(client, site):
    pages = [client("admin").get("/ui/replies?app=web").text]
    pages.append(client("admin").get(re.search(r'href="([^"]+)">Older', pages[0])[1].replace("&amp;", "&")).text)
    listed = re.findall(r'href="/ui/replies/([^"]+)"', "".join(pages))
    assert listed == [one.id for one in api.replies(app="web", limit=100, registry=site.registry)]


def test_the_keys_page_has_each_apps_limits_and_usage(visit, site):
    page, web = visit("/ui/keys"), next(key for key in api.keys(registry=site.registry) if key.app == "web")
    figures = ["chat", "600/minute", f"{web.requests:,}", "0", f"{web.input_tokens:,}"]
    expect(page.locator("tr", has_text="web").locator("td")).to_contain_text(figures)
    expect(page.locator("tbody .status")).to_have_text(["valid"] * 3 + ["revoked"])


def test_the_showcase_asks_for_tokens_shows_rewards_and_redeploys(site, monkeypatch, stack):
    for role, token in site.tokens.items():
        monkeypatch.setenv(f"MODELYARD_{role.upper()}_TOKEN", token)
    command = [sys.executable, "-m", "testbed.showcase"]
    process = stack.enter_context(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True))
    stack.callback(process.terminate)
    url = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
    admin = stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=60))
    assert admin.get("/v1/models").status_code == 401
    admin.headers["Authorization"] = f"Bearer {site.tokens['admin']}"
    body = {"messages": [{"role": "user", "content": "Hi"}]}
    candidates = admin.post("/models/org-knight_v3/chat?candidates=true", json=body).json()["candidates"]
    assert all(candidate["reward"] < 0 for candidate in candidates)
    losses = [admin.get(f"/submissions/org-knight_v{n}").json()["evaluation"]["loss"] for n in (1, 2, 3, 4)]
    assert losses[0] == losses[1] == losses[2] < losses[3]
    runs = [("org-knight_v4", "redeploy"), ("org-giant-70b_v1", "redeploy"), ("org-knight_v1", "resubmit")]
    names = [admin.post(f"/submissions/{name}/{verb}").json()["submission_id"] for name, verb in runs]
    assert names == ["org-knight_v4", "org-giant-70b_v1", "org-knight_v6"]
    for name in names:
        eventually(lambda: admin.post(f"/models/{name}/chat", json=body).status_code == 200, seconds=60)  # noqa: B023
