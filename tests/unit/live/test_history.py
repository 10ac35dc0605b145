import subprocess

from runner import api
from runner.config.fleet import read_fleet
from runner.config.folders import Folders
from tests.unit.live.log import A, B


def test_an_alias_records_who_moved_it_and_from_which_commit(log, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTOR", "ada")
    monkeypatch.delenv("GITHUB_TRIGGERING_ACTOR", raising=False)
    for weights in ({A: 60, B: 40}, None, None, {B: 3, A: 1}):
        log.registry.fleets.set_aliases("prod", {"chat": weights}, commit="c0ffee")
    moved, removed, created = api.live("chat").history
    assert (moved.by, moved.commit, moved.percents, removed.percents) == ("ada on GitHub", "c0ffee", {B: 75, A: 25}, {})
    assert (created.percents, created.commit, created.time <= moved.time) == ({A: 60, B: 40}, None, True)


def test_a_fleets_commit_says_whether_its_config_was_changed(write):
    def git(*words):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        return subprocess.check_output(["git", *who, *words], text=True).strip()

    def commit():
        return read_fleet(Folders.find(), "prod").commit

    write("conf/fleet/prod.yaml", "submissions: []")
    git("init", "--quiet")
    assert commit() is None
    git("add", ".")
    git("commit", "--quiet", "-m", "a")
    write("notes.yaml", "a: 1")
    assert commit() == git("rev-parse", "HEAD")
    write("conf/submission/new.yaml", "a: 1")
    assert commit() == git("rev-parse", "HEAD") + "-dirty"
