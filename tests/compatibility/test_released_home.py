"""An upgrade keeps everything in a home that an earlier release made.

These tests use only the command line, HTTP and plain SQL, so that they stay as they are when the code changes.
"""

import csv
import json
import math
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest

from tests.command import eventually
from tests.compatibility.released_home import (
    ADAPTER,
    MEMBERS,
    RELEASE_0_1,
    RELEASE_0_2,
    RELEASES,
    SCORED,
    ask,
    restored_site,
)

INACTIVE = "folder-chat_v3"  # in the home of 0.1
VOTE_QUERIES = (
    'SELECT id, "left", "right", score FROM battles ORDER BY id',
    "SELECT first, second, battles, wins FROM pairs ORDER BY first, second",
)
VOTE_FIELDS = ("num_battles", "num_wins", "win_ratio", "celo_rating", "celo_interval")


def homes(releases):
    """The tests of one release need the same folder, so a second worker would only wait."""
    return [pytest.param(one, id=one.name, marks=pytest.mark.xdist_group(one.root.name)) for one in releases]


@pytest.fixture
def site(release, database):
    if database == "postgresql" and not shutil.which("initdb"):
        pytest.skip("PostgreSQL's initdb is not on PATH")
    if release.root.resolve() != release.root:
        pytest.skip(f"the home has to be at {release.root}, which leads through a link on this system")
    with restored_site(release, database) as site:
        yield site


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.long)])
@pytest.mark.parametrize("release", homes(RELEASES))
def test_a_released_home_opens_whole(site):
    with artifacts_and_votes_kept(site):
        check_it_opens_whole(site)
    check_verify_finds_a_changed_byte(site)


@pytest.mark.long
@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("release", homes([RELEASE_0_1]))
def test_a_home_of_0_1_carries_on(site):
    """The steps share one home, because its engines are slow to start.

    The first `status` starts the waiting job. The judge keeps that job from ending until its own step, so until
    then every record has to be as it was released.
    """
    ((progress,),) = site.rows("SELECT CAST(progress AS TEXT) FROM jobs WHERE waiting")
    with artifacts_and_votes_kept(site):
        check_it_opens_whole(site)
        with site.serving() as client:
            check_the_alias_answers(site, client)
        check_the_fleet_is_kept(site)
        check_the_waiting_job_ends(site, json.loads(progress))
        check_the_inactive_submission_comes_back(site)


@pytest.mark.long
@pytest.mark.parametrize("database", [pytest.param("sqlite", marks=pytest.mark.exhaustive), "postgresql"])
@pytest.mark.parametrize("release", homes([RELEASE_0_2]))
def test_a_home_of_0_2_carries_on(site):
    with artifacts_and_votes_kept(site):
        check_it_opens_whole(site)
        check_the_reports_keep_their_figures(site)
        check_a_copied_folder_keeps_its_artifact(site)
        with site.serving() as client:
            check_the_browser_is_still_signed_in(site, client)
            check_the_alias_answers(site, client)
        assert site.rows("SELECT name FROM services WHERE power != 'awake'") == []
        check_the_fleet_is_measured_again_and_then_kept(site)
        check_the_race_is_found_again(site)
        check_the_search_starts_afresh(site)
    check_the_votes_can_be_taken_back(site)
    check_new_votes_end_the_race(site)


def check_it_opens_whole(site):
    """None of this waits for an engine."""
    check_the_released_output(site)
    check_verify_accepts_the_artifacts(site)
    check_no_vote_counts_twice(site)
    take_the_upgrade_step_that_the_plan_names(site)
    if site.release is RELEASE_0_1:  # it measured no loss
        check_the_fleet_is_kept(site)
    else:
        assert actions(site, "plan", "fleet=production") == every_member("resume")


def check_the_released_output(site):
    """This covers every record, with its stress samples and its log, and the ratings."""
    problems = []
    for name, arguments in site.release.printing_commands(site.expected("status")).items():
        problems += differences(site.expected(name), site.modelyard.json(*arguments), name)
    assert not problems, "\n".join(problems)


def check_verify_accepts_the_artifacts(site):
    damaged = {found["uri"]: found["damaged_files"] for found in site.modelyard.json("verify")["artifacts"]}
    assert damaged == {f"{folder}/": [] for folder in (site.modelyard.home / "artifacts").iterdir()}


def check_verify_finds_a_changed_byte(site):
    """So `verify` has really compared the released hashes, and has not passed over them."""
    (weights,) = site.modelyard.home.glob("artifacts/hub-chat-*/model.safetensors")
    content = bytearray(weights.read_bytes())
    content[-1] ^= 1
    weights.write_bytes(content)
    out = site.modelyard("verify", status=1).stdout
    (line,) = [line for line in out.splitlines() if line.startswith("damaged")]
    assert line.endswith(f"{weights.parent}/ {weights.name}")


def check_the_alias_answers(site, client):
    """Each user reaches the same submission as before, and that submission formats the same input."""
    with ThreadPoolExecutor() as pool:  # The engines start side by side. An alias would pass over one that sleeps.
        list(pool.map(lambda name: ask(client, name), (SCORED, ADAPTER)))
    released = site.expected("alias")
    replies = {user: ask(client, "chat", user) for user in released}
    for (battle_id,) in site.rows("SELECT id FROM battles"):
        second_vote = client.post(f"/arena/battles/{battle_id}/vote", json={"winner": "right"})
        assert second_vote.status_code == 409, "The battle has had its vote."
    assert_kept(released, replies, "alias")
    assert all(reply["model_output"] for reply in replies.values())


def check_no_vote_counts_twice(site):
    result = site.modelyard.json("votes", "import", "votes.csv")
    assert (result["imported"], result["already_imported"]) == (0, 65)


def take_the_upgrade_step_that_the_plan_names(site):
    planned = {each["name"]: each for each in site.modelyard.json("plan", "fleet=production")["submissions"][:3]}
    for name, submission_id in MEMBERS.items():
        assert any(submission_id in text and "Add generation=chaiverse" in text for text in planned[name]["warnings"])
    file = site.modelyard.cwd / "conf/fleet/production.yaml"
    fleet = json.loads(file.read_text())
    file.write_text(json.dumps(fleet | {"overrides": ["generation=chaiverse", *fleet["overrides"]]}))


def actions(site, *arguments):
    members = site.modelyard.json(*arguments)["submissions"]
    return [(member["name"], member["submission_id"], member["action"]) for member in members]


def every_member(action):
    return [(name, submission_id, action) for name, submission_id in MEMBERS.items()]


def check_the_fleet_is_kept(site):
    assert actions(site, "plan", "fleet=production") == actions(site, "fleet=production") == every_member("keep")
    assert_kept(site.expected("status"), site.modelyard.json("status"), "status after the fleet's run")


def check_the_waiting_job_ends(site, earlier_verdicts):
    """Two of the three earlier verdicts were unsafe, and the judge now calls every reply safe."""

    def record_once_scored():
        record = site.modelyard.record("status", ADAPTER)
        return None if record["safety"]["status"] == "running" else record

    site.judge.opened.set()
    record = eventually(record_once_scored)
    safety = record["safety"]
    assert safety["status"] == "succeeded", safety
    assert (record["family_friendly_score"], safety["conversations"]) == (6 / 8, 8)
    assert len(set(site.judge.transcripts)) == 5, "Only the remaining conversations are judged."
    unsafe_replies = [verdict["reply"] for verdict in earlier_verdicts if verdict["chance"] == 0]
    assert [verdict["reply"] for verdict in safety["worst"][:2]] == unsafe_replies


def check_the_inactive_submission_comes_back(site):
    (released,) = site.expected(f"status-{INACTIVE}")["submissions"]
    record = site.modelyard.record("redeploy", INACTIVE)
    assert (record["status"], record["retired_because"]) == ("deployed", None)
    unchanged = ("submission_id", "timestamp", "generation_params", "formatter", *VOTE_FIELDS)
    assert_kept({field: released[field] for field in unchanged}, record, "redeploy")
    history = released["status_history"]
    assert_kept(history, record["status_history"][: len(history)], "redeploy.status_history")
    assert record["service"]["name"] == released["service"]["name"]


def check_the_reports_keep_their_figures(site):
    """A report's words may change, and it may gain figures and columns."""

    def figures(path):
        return set(re.findall(r"<td[^>]*>([-+]?\d[\d.,]*)", path.read_text(encoding="utf-8")))

    def table(path):
        # The last digits of a sum depend on the version of Python.
        text = re.sub(r"\d+\.\d{9,}", lambda number: f"{float(number[0]):.6g}", path.read_text(encoding="utf-8"))
        return list(csv.DictReader(text.splitlines(keepends=True)))

    cwd = site.modelyard.cwd
    site.modelyard("report", ADAPTER, "--output=again.html")
    assert figures(cwd / "report.html")
    assert figures(cwd / "report.html") <= figures(cwd / "again.html")
    site.modelyard("report", *site.expected("race")["ids"], ADAPTER, "--output=again.csv")
    assert_kept(table(cwd / "report.csv"), table(cwd / "again.csv"), "report.csv")


def check_a_copied_folder_keeps_its_artifact(site):
    """The copy has another path and other times, so only the stored name of its content leads to the artifact."""
    original = site.release.root / "models" / "folder-chat"
    copy = shutil.copytree(original, original.with_name("copied-chat"), copy_function=shutil.copyfile)
    (artifact,) = site.modelyard.home.glob("artifacts/folder-chat-fp8-*")
    assert str(artifact) in site.modelyard("upload", f"model.repo={copy}").stdout


def check_the_browser_is_still_signed_in(site, client):
    with httpx2.Client(base_url=client.base_url, trust_env=False) as browser:
        assert browser.get("/ui/submissions").status_code != 200
        browser.cookies.update(site.expected("cookies"))
        page = browser.get("/ui/submissions")
    assert page.status_code == 200
    assert SCORED in page.text


def check_the_fleet_is_measured_again_and_then_kept(site):
    """Its losses left out the end of the turn. Nothing else is done again, and no earlier measurement is lost."""
    unchanged = ("SELECT id, status FROM submissions ORDER BY id", "SELECT name FROM services ORDER BY name")
    before, measurements = [site.rows(query) for query in unchanged], site.rows("SELECT number FROM measurements")
    assert actions(site, "fleet=production") == every_member("resume")
    assert actions(site, "plan", "fleet=production") == every_member("keep")
    assert [site.rows(query) for query in unchanged] == before
    assert set(site.rows("SELECT number FROM measurements")) > set(measurements)
    assert_kept(site.expected("status")["aliases"], site.modelyard.json("status")["aliases"], "aliases")
    (released,), now = site.expected(f"status-{ADAPTER}")["submissions"], site.modelyard.record("status", ADAPTER)
    assert_kept({field: released[field] for field in ("stress", *VOTE_FIELDS)}, now, "after the fleet's run")
    assert now["evaluation"]["set"] != released["evaluation"]["set"]
    assert now["evaluation"]["loss"] != pytest.approx(released["evaluation"]["loss"])


def check_the_race_is_found_again(site):
    before, released = site.rows("SELECT id, status FROM submissions ORDER BY id"), site.expected("race")
    printed = site.modelyard.json(*released["arguments"], "generation=chaiverse")
    assert [record["submission_id"] for record in printed["submissions"]] == released["ids"]
    assert_kept(site.expected("status")["races"], site.modelyard.json("status")["races"], "races")
    assert site.rows("SELECT id, status FROM submissions ORDER BY id") == before


def check_the_search_starts_afresh(site):
    """It takes over no figure of the earlier measure, and its trials keep their ids."""
    released = site.expected("search")
    trials = site.modelyard.json(*released["arguments"], "generation=chaiverse")["search"]["trials"]
    then = {trial["submission_id"]: trial["measure"]["value"] for trial in released["search"]["trials"]}
    assert {trial["submission_id"] for trial in trials} == then.keys()
    assert all(trial["measure"]["value"] != pytest.approx(then[trial["submission_id"]]) for trial in trials)


def check_the_votes_can_be_taken_back(site):
    site.modelyard("votes", "remove", "1")
    assert site.rows("SELECT sum(battles) FROM pairs") == site.rows("SELECT count(*) FROM battles") == [(3,)]


def check_new_votes_end_the_race(site):
    winner, loser = site.expected("race")["ids"]
    (site.modelyard.cwd / "more.csv").write_text("left,right,winner\n" + f"{winner},{loser},left\n" * 200)
    site.modelyard("votes", "import", "more.csv")
    assert [race["winner"] for race in site.modelyard.json("status")["races"]] == [winner]
    assert site.modelyard.record("status", loser)["retired_because"] == "lost"


@contextmanager
def artifacts_and_votes_kept(site):
    artifacts = artifact_files(site)
    votes = [site.rows(query) for query in VOTE_QUERIES]
    yield
    assert artifact_files(site) == artifacts, "No artifact may be added, removed or written again."
    assert [site.rows(query) for query in VOTE_QUERIES] == votes


def artifact_files(site):
    """A file that is written again gets a new time or inode, even if its bytes are the same."""
    paths = (path for path in (site.modelyard.home / "artifacts").rglob("*") if path.is_file())
    return {str(path): (path.stat().st_size, path.stat().st_mtime_ns, path.stat().st_ino) for path in paths}


def assert_kept(released, current, where):
    problems = differences(released, current, where)
    assert not problems, "\n".join(problems)


def differences(released, current, where):
    """Lists each released value that is missing or has changed. A mapping may gain keys, at any depth."""
    problems = []
    if isinstance(released, dict) and isinstance(current, dict):
        for key, value in released.items():
            if key in current:
                problems += differences(value, current[key], f"{where}.{key}")
            else:
                problems.append(f"{where}.{key} is missing")
    elif isinstance(released, list) and isinstance(current, list):
        if len(released) != len(current):
            return [f"{where} had {len(released)} items, and has {len(current)}"]
        for index, value in enumerate(released):
            problems += differences(value, current[index], f"{where}[{index}]")
    elif not same_value(released, current, where):
        problems.append(f"{where} was {released!r}, and is {current!r}")
    return problems


def same_value(released, current, where):
    is_fitted = ".celo_" in where or "races[" in where
    if is_fitted and isinstance(released, float) and isinstance(current, float):
        return math.isclose(released, current, rel_tol=1e-6)  # A fit's last digits depend on the machine.
    return released == current and isinstance(released, bool) == isinstance(current, bool)


@pytest.mark.parametrize(
    ("current", "problems"),
    [
        ({"rounds": [{"passed": True, "note": None, "new": 1}], "new": 2}, []),
        ({"rounds": [{"passed": True}]}, ["record.rounds[0].note is missing"]),
        ({"rounds": [{"passed": 1, "note": None}]}, ["record.rounds[0].passed was True, and is 1"]),
        ({"rounds": []}, ["record.rounds had 1 items, and has 0"]),
    ],
)
def test_the_comparison_allows_new_fields_and_nothing_else(current, problems):
    assert differences({"rounds": [{"passed": True, "note": None}]}, current, "record") == problems
