"""The pages answer what is live, what has failed, which variant is best, and what it costs."""

import json
import os
import re
import subprocess
import sys

import httpx2
import pytest
from playwright.sync_api import expect

from runner.api import browsing
from runner.arena.standings import wilson_interval
from runner.config.compose import compose
from runner.dashboard import submissions
from runner.dashboard.server import running_gateway
from runner.registry.leases import submission_lease
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from testbed.entered import enter
from tests.compatibility.fixtures import ID as RELEASED_ID
from tests.compatibility.fixtures import stored_registry

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("dashboard_questions")]
STABLE, WARMER, SMALL, TOO_SLOW = (f"org-knight_v{version}" for version in (1, 2, 4, 5))


def cells(page, table, row):
    return page.locator(f"{table} tr", has_text=row).locator("td")


def test_the_overview_shows_traffic_runs_failures_and_cost(visit, site):
    page = visit("/")
    expect(page.locator(".tile strong")).to_contain_text(["6", "2", "2 and 1 live with a fault", "8 at 26.00 an hour"])
    expect(page.locator("#traffic li strong")).to_have_text(
        ["75%", "25%", "66.7%", "33.3%", "0%", "100%", "0%", "100%", "0%"]
    )
    expect(page.locator("#traffic")).to_contain_text("It is set to 10%, but it is torn down.")
    expect(page.locator("#running li", has_text="org-wizard_v1")).to_contain_text("It has reached “Evaluate”.")
    expect(page.locator("#failures li")).to_contain_text(
        ["fails the gate “Load test”", "“Start the engine”. The engine ran out of GPU memory", "over the limit of 3 s"]
    )
    expect(page.locator("#failures .fix").nth(1)).to_have_text("Quantize it, or give it more GPUs.")
    expect(page.locator("#live li")).to_have_count(6)
    page.get_by_role("link", name="GPUs and cost").click()
    spent = site.registry.usage.by_submission()["org-bard_v1"]
    expect(cells(page, "main", "org-bard_v1")).to_contain_text(["grace", f"{spent.gpu_hours:.2f}", f"{spent.cost:.2f}"])


def test_a_live_submission_that_is_checked_again_counts_as_running(site):
    registry = site.registry
    with registry.leases.hold(submission_lease("org-pirate_v1")):
        registry.trials.begin("org-pirate_v1", stored_config(registry.submissions.get("org-pirate_v1")), [])
        assert registry.browsing.under_way() == ["org-pirate_v3", "org-wizard_v1", "org-pirate_v1"]
    registry.trials.close_abandoned()
    assert registry.browsing.under_way() == ["org-pirate_v3", "org-wizard_v1"]


def test_the_leaderboard_leads_with_the_teams_own_and_numbers_only_the_rated(visit, site):
    page = visit("/ui/leaderboard")
    expect(page.locator("main h2")).to_contain_text(["Our submissions", "Other ranked models", "Not ranked"])
    own = page.locator("#own tbody tr")
    expect(own.first).to_contain_text("Knight, warmer")
    assert own.locator(".status").all_inner_texts()[4:] == [
        "inactive",
        *["deployed"] * 2,
        *["pending"] * 2,
        *["failed"] * 2,
    ]
    assert [rank.isdigit() for rank in own.locator(".rank").all_inner_texts()] == [True] * 5 + [False] * 6
    expect(page.locator("#unranked .rank")).to_have_count(0)
    wins = [re.findall(r"[\d.]+", text) for text in page.locator("#unranked td.wins").all_inner_texts()]
    sure = [wilson_interval(float(percent) / 100, int(battles))[0] for percent, battles in wins]
    assert (len(sure), sure) == (49, pytest.approx(sorted(sure, reverse=True), abs=0.001))
    expect(page.locator("#terms dt")).to_contain_text(["The bar", "outside"])

    page.goto(f"{site.url}/ui/leaderboard?together=true")
    ranks = [int(rank) for rank in page.locator("#ranked td.rank").all_inner_texts()]
    assert (len(ranks), ranks[0]) == (17, 1)
    page.goto(f"{site.url}/?search=blackBEARD")
    expect(page.locator("td.model .name")).to_have_text(["Blackbeard"])
    assert int(page.locator("td.rank").inner_text()) > 1, "A filter does not change a rank."
    page.goto(f"{site.url}/?status=failed&owner=ada&group=single")
    expect(page.locator("td.model .name")).to_have_text([TOO_SLOW])


def test_picks_outlast_a_filter_and_a_page_and_are_compared(visit, monkeypatch):
    monkeypatch.setattr(submissions, "_PAGE", 3)
    page = visit("/ui/submissions?search=knight&status=deployed")
    expect(page.locator("li", has_text="Knight, warmer").locator(".chips")).to_have_text("generation.temperature=1.2")
    page.get_by_label(f"Pick {WARMER}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".compare-bar")).to_contain_text("Tick at least one more submission first.")
    page.get_by_label("Status").select_option("")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".paging")).to_contain_text("1 to 3 of 5")
    page.get_by_label(f"Pick {SMALL}").check()
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".paging")).to_contain_text("4 to 5 of 5")
    page.get_by_role("button", name="Compare").click()

    expect(page.locator("#verdict")).to_contain_text("Best: “Knight, warmer”, by votes.")
    expect(page.locator("#differences tbody code")).to_have_text(
        ["quantization.mode", "generation.temperature", "generation.top_k"]
    )
    expect(cells(page, "#differences", "quantization.mode")).to_have_text(["w4a16", "fp8"])
    expect(cells(page, "#figures", "Loss")).to_have_text(["2.222", "1.922"])
    expect(cells(page, "#figures", "Cost so far")).to_have_count(2)
    prompts, dialogue = page.locator(".replies").all()[:2]
    for table in (prompts, dialogue):
        expect(table.locator("th").filter(has_not_text=re.compile("prompt|user"))).to_have_text(
            [SMALL, "Knight, warmer"]
        )
    expect(dialogue.locator("td:first-child")).to_contain_text(["1. Who goes there?", "4. ", "Replies with a fault"])


def test_a_submissions_page_is_in_plain_words_and_follows_its_run(visit, site):
    page = visit(f"/ui/submissions/{WARMER}")
    expect(page.locator("#state")).to_contain_text("It gets 25% of the traffic of chat.")
    expect(page.locator("#stages li", has_text="StressChecker")).to_contain_text("Load test succeeded")
    expect(page.locator("#gates .passed")).to_have_count(3)
    expect(page.locator("#replies .mine").first).to_have_text("Who goes there?")
    expect(page.locator("#settings tr", has_text="generation.")).to_have_text(
        "generation.temperatureA higher value makes the replies more varied.1.2"
    )
    page.get_by_label(f"Pick {TOO_SLOW}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#verdict")).to_contain_text("Failed, and so not ranked")
    expect(cells(page, "#differences", "reward.name")).to_have_text(["likelihood", "default"])
    expect(cells(page, "#differences", "reward.repo").last).to_be_hidden()
    page.get_by_text("more differences").click()
    expect(cells(page, "#differences", "reward.repo").last).to_be_visible()

    page.get_by_role("link", name=TOO_SLOW).first.click()
    expect(page.locator("#gates")).to_contain_text("Lower generation.best_of")
    expect(page.locator("#stages .status")).to_contain_text(["succeeded", "failed", "not reached"])

    page.goto(f"{site.url}/ui/submissions/org-pirate_v3")
    expect(page.locator("#log")).to_contain_text("status is now pending")
    site.registry.journal.start_stage("org-pirate_v3", "VLLMDeployer")
    site.registry.journal.log("org-pirate_v3", "VLLMDeployer started")
    expect(page.locator("#stages li", has_text="VLLMDeployer").locator(".status")).to_have_text("running")


def test_an_alias_with_no_ready_member_does_not_look_healthy(page, server, tiny_model):
    registry = Registry.open()
    name = enter(registry, "a", tiny_model, server.url)
    registry.fleets.set_aliases("prod", {"chat": {name: 1}})
    with running_gateway(registry, compose([]).config) as url:
        page.goto(url)
        expect(page.locator("#traffic .bad")).to_have_count(0)
        registry.submissions.update(name, health="failing")
        page.reload()
        expect(page.locator("#traffic .bad")).to_have_text("None of its members is ready, so requests to it may fail.")


def test_a_change_of_status_changes_the_buttons_without_a_reload(page, server, tiny_model):
    """A reload would cancel a link that had just been followed."""
    registry = Registry.open()
    name = enter(registry, "a", tiny_model, server.url)
    with running_gateway(registry, compose([]).config) as url:
        page.goto(f"{url}/ui/submissions/{name}")
        page.evaluate("window.wasKept = true")
        registry.submissions.set_status(name, "inactive", "a colleague's request")
        expect(page.locator("#actions button")).to_have_text(["Redeploy", "Resubmit"], timeout=30_000)
        expect(page.locator("#history")).to_contain_text("a colleague's request")
        assert page.evaluate("window.wasKept")


def test_deactivate_says_that_it_becomes_final_and_which_alias_it_would_empty(visit):
    page, questions = visit("/ui/submissions/org-knight_v3"), []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Deactivate").click()
    assert "100% of the traffic of support, which would be left with no member" in questions[0]
    assert "You can redeploy it for 1 hour. After that the manager tears it down for good." in questions[0]


def test_the_grace_is_the_one_that_the_manager_goes_by(tiny_model):
    registry = Registry.open()
    name = enter(registry, "a", tiny_model, None)
    registry.policies.record("local", compose(["manager.grace=7d"]).config.policy)
    sites = [compose(overrides).config for overrides in ([], ["manager.grace=5m"])]
    assert [browsing.details(registry, name, site, 1).grace for site in sites] == ["7d", "5m"]


def test_a_folder_is_shown_with_the_one_above_it_and_equal_names_are_told_apart(tiny_model):
    registry = Registry.open()
    miras, bobs = (enter(registry, who, tiny_model, None, f"model.repo=/runs/{who}/good") for who in ("mira", "bob"))
    twins = [enter(registry, name, tiny_model, None, "display_name=Twin") for name in "ab"]
    assert browsing.display_names(registry, [miras, bobs, *twins, enter(registry, "c", tiny_model, None)]) == {
        miras: "mira/good_v1",
        bobs: "bob/good_v2",
        "org-a_v1": "Twin (org-a_v1)",
        "org-b_v1": "Twin (org-b_v1)",
    }


def test_resubmit_asks_first_shows_progress_and_says_why_it_failed(visit):
    page, held, questions = visit(f"/ui/submissions/{STABLE}"), [], []
    page.route("**/resubmit", lambda route: held.append(route))
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Resubmit").click()
    expect(page.locator("#progress")).to_be_empty()
    assert (f"Make a new version of {STABLE}" in questions[0], held) == (True, [])

    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_request("**/resubmit"):
        page.get_by_role("button", name="Resubmit").click()
    expect(page.locator("#progress")).to_contain_text("Planning the next version")
    expect(page.get_by_role("button", name="Deactivate")).to_be_disabled()
    held[0].fulfill(status=502, body="<html>Bad Gateway</html>")
    expect(page.locator("#submission #problem")).to_contain_text("(HTTP 502) could not be read")
    expect(page.get_by_role("button", name="Resubmit")).to_be_enabled()


def shape_of(value):
    if isinstance(value, dict):
        return {name: shape_of(each) for name, each in value.items()}
    return [shape_of(value[0])] if isinstance(value, list) else type(value)


def test_a_click_is_not_lost_on_a_page_whose_script_comes_late(visit, site):
    page = visit("/ui/chat", "chat")
    page.context.grant_permissions(["clipboard-write"])
    page.route("**/static/app.js", lambda route: (page.wait_for_timeout(1500), route.continue_()))
    page.get_by_role("link", name="API").click()
    page.get_by_role("button", name="Copy: List the models").click()
    expect(page.locator(".example").first).to_contain_text("Copied.", timeout=8000)


def test_the_examples_can_be_copied_and_they_run(visit, site):
    page = visit("/ui/chat", "chat")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="API").click()
    expect(page.locator(".example")).to_have_count(5)
    environment = os.environ | {"MODELYARD_CHAT_TOKEN": site.tokens["chat"], "no_proxy": "127.0.0.1"}
    printed = []
    for example in page.locator(".example").all():
        example.get_by_role("button").click()
        expect(example).to_contain_text("Copied.")
        code = page.evaluate("navigator.clipboard.readText()")
        code = code.replace("REPLY_ID", json.loads(printed[-1])["id"]) if "REPLY_ID" in code else code
        program = "sh" if code.startswith("curl") else sys.executable
        printed.append(subprocess.check_output([program, "-c", code], env=environment, text=True))
    for real, sample in zip(printed, page.locator(".answer").all_text_contents(), strict=True):
        if real.startswith("{"):
            assert shape_of(json.loads(sample)) == shape_of(json.loads(real))
    models, completion, _, streamed, reply = printed
    assert "chat" in [model["id"] for model in json.loads(models)["data"]]
    replies = json.loads(completion)["choices"][0]["message"]["content"], streamed, json.loads(reply)["model_output"]
    assert set(replies) == {"Hello there, my old friend."}


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/ui/submissions/nobody", 404, "There is no submission &#39;nobody&#39;."),
        ("/ui/aliases/nobody", 404, "There is no alias &#39;nobody&#39;."),
        ("/ui/replies/nothing", 404, "The log has no reply or request &#39;nothing&#39;."),
        ("/ui/replies?since=yesterday", 422, "Write it like 2027-01-31T14:30"),
        ("/ui/replies?model=nobody", 422, "nobody"),
        ("/ui/replies?id=%00x&user=%00y", 200, "No reply in the log matches."),
        ("/?utm_source=mail", 200, "<h1>Overview"),
        ("/ui/nothing", 404, "There is no page at this address."),
        ("/nothing", 404, "There is no page at this address."),
        ("/logout", 405, "There is no page at this address."),
        ("/?page=0", 422, "Correct the address"),
        (f"/ui/compare?id={STABLE}&id={STABLE}", 422, "takes 2 to 64 submissions, and this one has 1."),
        (f"/ui/compare?id={STABLE}&id=<b>%00", 404, "There is no submission &#39;&lt;b&gt;&#39;."),
        (f"/ui/submissions?page={10**30}&id=%00", 200, "Nothing matches."),
        ("/ui/submissions?search=%25", 200, "Nothing matches."),
    ],
)
def test_a_wrong_address_gets_a_page(client, path, status, words):
    response = client("admin").get(path, headers={"Accept": "text/html"})
    assert (response.status_code, response.headers["Content-Type"]) == (status, "text/html; charset=utf-8")
    assert words in response.text


def test_a_crash_gets_a_page_and_the_api_keeps_its_json(client, monkeypatch):
    monkeypatch.setattr("runner.api.browsing.board_rows", lambda *_: 1 / 0)
    crashed = client("admin").get("/ui/leaderboard")
    assert (crashed.status_code, '<p class="bad">The gateway met an unexpected' in crashed.text) == (500, True)
    assert (
        "no submission" in client("admin").get("/submissions/nobody", headers={"Accept": "text/html"}).json()["detail"]
    )


def test_the_chat_role_sees_no_names_settings_reasons_shares_or_costs(client):
    chat = client("chat")
    for path in ("/ui/submissions", f"/ui/submissions/{STABLE}", f"/ui/compare?id={STABLE}&id={WARMER}", "/ui/gpus"):
        assert chat.get(path).status_code == 303
    reply = client("admin").get("/ui/replies").text.split('href="/ui/replies/')[1].partition('"')[0]
    for path in ("/ui/aliases/chat", "/ui/aliases/nobody", "/ui/replies", f"/ui/replies/{reply}", "/ui/keys"):
        assert chat.get(path).status_code == client(None).get(path).status_code == 303
    assert [one.post("/aliases/chat/rollout/stop").status_code for one in (chat, client(None))] == [403, 401]
    for path in ("/", "/ui/leaderboard", "/ui/races", "/ui/chat", "/ui/vote", "/docs", "/arena/leaderboard"):
        text = chat.get(path).raise_for_status().text
        assert re.findall("Blackbeard|Knight, |GPU memory|/ui/submissions|Where traffic goes|an hour", text) == []
    assert "Nothing matches" in chat.get("/?search=Blackbeard").text
    assert re.findall('org-knight|"chat"|&#34;chat&#34;', client(None).get("/docs").text.partition("Routes")[0]) == []


@pytest.mark.parametrize("is_empty", [True, False], ids=["empty", "released"])
def test_every_page_opens_on_an_empty_registry_and_on_a_released_one(tmp_path, is_empty):
    registry = Registry.open() if is_empty else stored_registry(tmp_path)
    paths = ["/", "/docs", *(f"/ui/{name}" for name in ("submissions", "leaderboard", "races", "gpus", "chat", "vote"))]
    paths += ["/ui/replies", "/ui/keys", *(f"/ui/aliases/{name}" for name in registry.fleets.aliases())]
    paths += [f"/ui/submissions/{row.id}" for row in registry.submissions.all()]
    with running_gateway(registry, compose([]).config) as url, httpx2.Client(base_url=url, trust_env=False) as client:
        texts = [client.get(path, timeout=60).raise_for_status().text for path in paths]
    assert all("Role: admin (no tokens are set)" in text for text in texts)
    assert ("There are no submissions yet." if is_empty else RELEASED_ID) in texts[0]
