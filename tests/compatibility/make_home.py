"""Makes the stored home of the newest release in released_home.RELEASES, once on each database.

    python -m tests.compatibility.make_home CHECKOUT

CHECKOUT has that release's commit, and a .venv. Nothing in it is changed. PostgreSQL's programs have to be on PATH.
"""

import json
import lzma
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests import command
from tests.command import eventually
from tests.compatibility.released_home import (
    ADAPTER,
    ADMIN_TOKEN,
    CHAT_REQUEST,
    DATABASES,
    FROM_THE_HUB,
    HERE,
    HUB_REPO,
    JUDGE_URL,
    RELEASES,
    SCORED,
    TORN_DOWN,
    ask,
    new_site,
    stored_text,
)

RELEASE = RELEASES[-1]
FOLDER_CHAT, ADAPTER_CHAT, REWARD = (
    RELEASE.root / "models" / name for name in ("folder-chat", "adapter-chat", "reward")
)

# Members run one at a time, because one that waits for another logs the name of the host.
SETTINGS = [
    *command.QUICK,
    "evaluation.conversations=held-out.jsonl",
    "evaluation.replies=4",
    "arena.min_battles=10",
    "developer_uid=ada",
    "batch.max_parallel=1",
]
REWARDED = ["reward=default", f"reward.repo={REWARD}"]
COMPARED = ["evaluation.baseline=chat", "evaluation.control_length=false", "evaluation.max_loss_increase=5"]
# An engine sleeps only if all its submissions allow it.
SLEEPY = "serving.idle_timeout=1s"
VARIANT = [f"model.repo={FOLDER_CHAT}", *SETTINGS, SLEEPY]
SEARCH = ["-m", *VARIANT, "search=tpe", "search.trials=2", "search.keep=1", "search.objective=loss"]
SEARCH += ["generation.top_k=15", "formatter=vicuna,chatml"]
RACE = ["-m", *VARIANT, "generation.top_k=50,60", "race=true"]
ENTRANTS = ("folder-chat_v6", "folder-chat_v7")

# Each line is two models, and how many votes went to the left, to the right and to neither.
VOTES = [
    (SCORED, ADAPTER, 9, 5, 1),
    (SCORED, ENTRANTS[0], 8, 3, 2),
    (ADAPTER, FROM_THE_HUB, 6, 7, 0),
    (FROM_THE_HUB, "Outsider", 4, 6, 1),
    (*ENTRANTS, 3, 5, 0),
    (TORN_DOWN, SCORED, 1, 4, 0),
]


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    checkout = Path(sys.argv[1]).resolve()
    require_the_release(checkout)
    if any((RELEASE.stored / name).exists() for name in ("files", *DATABASES)):
        sys.exit(f"{RELEASE.stored} already holds a home. A later release needs an entry of its own in RELEASES.")
    os.environ |= {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1", "OMP_NUM_THREADS": "1"}
    os.environ["MODELYARD_CACHE"] = str(RELEASE.root / "cache")
    for database in DATABASES:
        with new_site(RELEASE, database) as site:
            site.modelyard.python = str(checkout / ".venv" / "bin" / "python")
            fill_home(site)
            store_registry(site)
            store_files(site)
            store_output(site)
    share_equal_files()
    borrow_from_earlier_homes()
    reject_traces_of_this_machine(checkout)


def require_the_release(checkout):
    def git(*arguments):
        return subprocess.check_output(["git", "--no-optional-locks", *arguments], cwd=checkout, text=True)

    changes = git("status", "--porcelain", "runner", "conf", "load_tests")
    if changes or not git("rev-parse", "HEAD").startswith(RELEASE.commit):
        sys.exit(f"{checkout} differs from commit {RELEASE.commit}, which is release {RELEASE.name}.")


def fill_home(site):
    modelyard = site.modelyard
    write_conversations(modelyard.cwd / "held-out.jsonl")
    site.judge.verdicts = ["unsafe", *["safe"] * 7]
    for weights in ({"stable": 1, "canary": 0}, {"stable": 3, "canary": 1}):
        write_fleet(modelyard, weights)
        modelyard("fleet=production")
        eventually(lambda: modelyard.record("status", SCORED)["family_friendly_score"], seconds=300)

    modelyard(*VARIANT, "generation.top_k=10")
    modelyard("deactivate", TORN_DOWN)
    modelyard("reconcile", "manager.grace=0s")
    # A tiny model fails the limit on bits per byte, once it is no longer spared for its size.
    modelyard(*VARIANT, *REWARDED, *COMPARED, "fidelity.perplexity_min_parameters=0", status=1)

    # The tests run these two again.
    for name, arguments in {"search": SEARCH, "race": RACE}.items():
        printed = modelyard.json(*arguments)
        ids = [record["submission_id"] for record in printed["submissions"]]
        write_expected(site, name, {"arguments": arguments, "ids": ids, "search": printed.get("search")})

    import_votes(modelyard)
    use_the_gateway(site)
    modelyard("leaderboard")  # This stores the fit of all the votes.
    modelyard("reconcile")
    assert site.rows("SELECT count(*) FROM services WHERE power = 'asleep'") == [(1,)]
    modelyard("report", ADAPTER, "--output=report.html")
    modelyard("report", *ENTRANTS, ADAPTER, "--output=report.csv")


def write_conversations(path):
    lines = []
    for thing in ("bees", "bread", "boats", "books", "birds", "beans"):
        turns = {"user": f"Do you like {thing}?", "assistant": f"Yes, I like {thing} a lot."}
        lines.append(json.dumps({"messages": [{"role": role, "content": text} for role, text in turns.items()]}))
    path.write_text("\n".join(lines) + "\n")


def write_fleet(modelyard, weights):
    judged = ["safety=judge", f"safety.url={JUDGE_URL}", "safety.conversations=8"]
    members = [
        {
            "name": "stable",
            "model.repo": str(FOLDER_CHAT),
            "overrides": [*judged, SLEEPY, "pinned=true", "display_name=Stable"],
        },
        {
            "name": "canary",
            "model.repo": str(ADAPTER_CHAT),
            "overrides": ["formatter=chatml", "serving.adapter=shared", *COMPARED],
        },
        {
            "name": "rewarded",
            "model.repo": HUB_REPO,
            "overrides": ["quantization=none", *REWARDED],
        },
    ]
    fleet = {"overrides": SETTINGS, "submissions": members, "aliases": {"chat": weights}}
    write_json(modelyard.cwd / "conf" / "fleet" / "production.yaml", fleet)


def import_votes(modelyard):
    """The second file has ids, and is taken back."""
    lines = ["left,right,winner"]
    for left, right, *counts in VOTES:
        for winner, count in zip(("left", "right", "tie"), counts, strict=True):
            lines += [f"{left},{right},{winner}"] * count
    (modelyard.cwd / "votes.csv").write_text("\n".join(lines) + "\n")
    (modelyard.cwd / "mistaken.csv").write_text(f"id,left,right,winner\na17,{SCORED},Outsider,right\n")
    modelyard("votes", "import", "votes.csv")
    modelyard("votes", "import", "mistaken.csv")
    modelyard("votes", "remove", "2")


def use_the_gateway(site):
    users = [f"user-{number}" for number in range(12)]
    with site.serving("arena.keep_texts=36500d") as client:
        ask(client, SCORED)  # The manager has put it to sleep, and an alias would pass it over.
        replies = {user: ask(client, "chat", user) for user in users}
        for winner in ("left", "right", "tie"):
            battle = client.post("/arena/battles?user=voter", json=CHAT_REQUEST).raise_for_status().json()
            client.post(f"/arena/battles/{battle['battle_id']}/vote", json={"winner": winner}).raise_for_status()
        write_expected(site, "cookies", dict(client.post("/login", data={"token": ADMIN_TOKEN}).cookies))
    assert {reply["model_name"] for reply in replies.values()} == {SCORED, ADAPTER}
    # The reply itself is sampled, and differs every time.
    routes = {user: {key: reply[key] for key in ("model_name", "model_input")} for user, reply in replies.items()}
    write_expected(site, "alias", routes)


def store_registry(site):
    assert not site.rows("SELECT name FROM leases"), "A lease names this machine and a pid."
    with site.connect() as connection:
        # A sign-in lasts 12 hours, and the tests have to be able to use this one.
        connection.execute("UPDATE sessions SET expires = '2126-01-01 00:00:00.000000'")
        dump = dump_postgres(site.postgres_url) if site.postgres_url else "\n".join(connection.iterdump())
    dump = dump.replace(RELEASE.this_server, RELEASE.stored_server)
    # Each evaluation keeps half a megabyte of log-probabilities.
    (site.stored / "registry.sql.xz").write_bytes(lzma.compress(f"{dump}\n".encode()))


def dump_postgres(url):
    """Gives plain statements, without the psql commands and session settings that only some versions know."""
    pg_dump = Path(shutil.which("initdb")).resolve().with_name("pg_dump")
    arguments = [pg_dump, "--column-inserts", "--no-owner", "--no-privileges", url]
    lines = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout.split("\n")
    session_lines = ("--", "\\restrict", "\\unrestrict", "SET ", "SELECT pg_catalog.set_config")
    # A blank line may be part of a logged text, so only those that follow a dropped line are dropped too.
    kept, dropping = [], True
    for line in lines:
        dropping = line.startswith(session_lines) or (dropping and not line)
        if not dropping:
            kept.append(line)
    return "\n".join(kept).strip()


def store_files(site):
    """Leaves out what names a process, and what is written again: the runs' reports, and an engine's agent."""
    left_out = shutil.ignore_patterns(
        "*.pid", "answered", "*.lock", "locks", "jobs", "registry.db*", "reports", "agent"
    )
    for name in ("cwd", "home"):
        shutil.copytree(RELEASE.root / name, site.stored / "files" / name, ignore=left_out)


def store_output(site):
    """This comes from the original home, so the tests also show that the stored copy is faithful."""
    for name, arguments in RELEASE.printing_commands(site.modelyard.json("status")).items():
        write_expected(site, name, site.modelyard.json(*arguments))


def share_equal_files():
    first, second = (RELEASE.stored / database / "files" for database in DATABASES)
    for path in files_under(first):
        name = path.relative_to(first)
        if (second / name).is_file() and (second / name).read_bytes() == path.read_bytes():
            (second / name).unlink()
            (RELEASE.stored / "files" / name).parent.mkdir(parents=True, exist_ok=True)
            path.rename(RELEASE.stored / "files" / name)


def borrow_from_earlier_homes():
    earlier = {path.read_bytes(): path for release in RELEASES[:-1] for path in files_under(release.stored / "files")}
    borrowed = {}
    for path in files_under(RELEASE.stored / "files"):
        if source := earlier.get(path.read_bytes()):
            borrowed[str(path.relative_to(RELEASE.stored / "files"))] = str(source.relative_to(HERE))
            path.unlink()
    write_json(RELEASE.stored / "borrowed.json", borrowed)


def reject_traces_of_this_machine(checkout):
    host = re.escape(socket.gethostname())
    folders = (command.ROOT, checkout, Path.home(), sys.prefix, sys.base_prefix)
    paths = "|".join(re.escape(str(folder)) for folder in folders)
    trace = re.compile(rf"\b{host}\b|{paths}|/tmp/(?!{RELEASE.root.name})")
    for name in ("files", *DATABASES):
        for path in files_under(RELEASE.stored / name):
            if path.suffix != ".safetensors" and (match := trace.search(stored_text(path))):
                sys.exit(f"{path} holds {match[0]!r}, which belongs to this machine.")


def write_expected(site, name, value):
    write_json(site.stored / "expected" / f"{name}.json", value)


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
