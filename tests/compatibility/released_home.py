"""Puts a stored home back where its release made it. The README in each format_N_home/ says what it holds."""

import json
import lzma
import os
import shutil
import socket
import sqlite3
import threading
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
import psycopg
from filelock import FileLock

from testbed.hub import serving_hub
from testbed.postgres import serving_postgres
from testbed.slots import serving_slots
from tests.command import Modelyard

HERE = Path(__file__).parent
DATABASES = ("sqlite", "postgresql")

# Every home has these models. Release 0.1 made their modification times part of a submission's identity.
MODELS = HERE / "format_1_home" / "files" / "models"
MODELS_MODIFIED_NS = 1_700_000_000 * 10**9

# The judge's URL is part of a score's key, so it cannot hold a port that changes. This name never resolves:
# the commands reach the stand-in judge because it is set as their HTTP proxy.
JUDGE_URL = "http://judge.invalid/v1"
HUB_REPO = "example/hub-chat"
ADMIN_TOKEN = "the-fixture-admin-token"

SCORED = "folder-chat_v1"
ADAPTER = "adapter-chat_v1"
FROM_THE_HUB = "example-hub-chat_v1"
TORN_DOWN = "folder-chat_v2"
MEMBERS = {"stable": SCORED, "canary": ADAPTER, "rewarded": FROM_THE_HUB}

CHAT_REQUEST = {"memory": "Ada keeps bees.", "bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}


@dataclass(frozen=True)
class Release:
    name: str
    commit: str
    format: int
    more_printing_commands: dict = field(default_factory=dict)

    @property
    def stored(self):
        return HERE / f"format_{self.format}_home"

    @property
    def root(self):
        """A folder model's path is part of a submission's identity, so the home can be nowhere else."""
        return Path(f"/tmp/modelyard-format-{self.format}")

    @property
    def stored_server(self):
        """Services and jobs record where they run as "host:home". The dumps have this in place of a real host."""
        return f"fixture-host:{self.root}/home"

    @property
    def this_server(self):
        return f"{socket.gethostname()}:{self.root}/home"

    def printing_commands(self, status):
        """The commands whose released output is stored, by the name of its file. `status` lists the submissions."""
        commands = {
            "status": ["status"],
            "leaderboard": ["leaderboard"],
            # The registry has no stored fit for this anchor, so these ratings have to come from the votes.
            "leaderboard-anchored": ["leaderboard", "arena.anchor=outsider", "arena.min_battles=0"],
        }
        for submission_id in (record["submission_id"] for record in status["submissions"]):
            commands[f"status-{submission_id}"] = ["status", submission_id]
            commands[f"logs-{submission_id}"] = ["logs", submission_id]
        return commands | self.more_printing_commands


RELEASE_0_1 = Release("0.1", "86fb817", format=1)
RELEASE_0_2 = Release(
    "0.2",
    "989b4a5",
    format=2,
    more_printing_commands={
        "status-chat": ["status", "chat"],
        "votes-list": ["votes", "list"],
        "votes-export": ["votes", "export"],
        "votes-pairs": ["votes", "export", "--format=pairs"],
    },
)
RELEASES = (RELEASE_0_1, RELEASE_0_2)


class Judge:
    """Gives the verdicts that it has been handed, and then keeps the job waiting until it is opened."""

    def __init__(self):
        self.verdicts = []
        self.transcripts = []
        self.opened = threading.Event()

    def reply(self, body):
        self.transcripts.append(body["messages"][-1]["content"])
        if self.verdicts:
            return self.verdicts.pop(0)
        self.opened.wait()
        return "safe"


@dataclass
class Site:
    """The command line at a release's root, with its database and its judge."""

    release: Release
    database: str
    modelyard: Modelyard
    judge: Judge
    postgres_url: str

    @property
    def stored(self):
        """The folder of what is stored for this database alone."""
        return self.release.stored / self.database

    def expected(self, name):
        return json.loads((self.stored / "expected" / f"{name}.json").read_text(encoding="utf-8"))

    def connect(self):
        if self.postgres_url:
            return closing(psycopg.connect(self.postgres_url, autocommit=True))
        return closing(sqlite3.connect(self.modelyard.home / "registry.db", timeout=60, isolation_level=None))

    def rows(self, query):
        with self.connect() as connection:
            return connection.execute(query).fetchall()

    @contextmanager
    def serving(self, *settings):
        """Yields a client of `serve`. No manager runs, as it would tear down what has long been inactive."""
        with self.modelyard.start("serve", "--port=0", "--no-manager", *settings) as process:
            try:
                line = process.stdout.readline()
                assert line, process.stderr.read()
                url = next(word for word in line.split() if word.startswith("http://127.0.0.1:"))
                headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
                with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=300) as client:
                    yield client
            finally:
                process.terminate()


@contextmanager
def new_site(release, database):
    """Takes the release's root for this process alone, and puts the models there.

    At the end it stops what was started there, and removes the folder.
    """
    root = release.root
    with ExitStack() as stack:
        stack.enter_context(FileLock(f"{root}.lock", mode=0o666))
        shutil.rmtree(root, ignore_errors=True)  # A run that was killed leaves it behind.
        root.mkdir(mode=0o700)
        stack.callback(shutil.rmtree, root, ignore_errors=True)
        copy_models(root / "models")

        postgres_url = ""
        if database == "postgresql":
            port = stack.enter_context(serving_postgres())
            postgres_url = f"postgresql://postgres@127.0.0.1:{port}/postgres"

        hub = stack.enter_context(serving_hub())
        hub.repos[HUB_REPO] = root / "models" / "hub-chat"

        judge = Judge()
        judge_server = stack.enter_context(serving_slots(reply=judge.reply))
        stack.callback(judge.opened.set)  # The server cannot stop while it keeps a request waiting.

        modelyard = Modelyard(
            root,
            MODELYARD_DATABASE_URL=postgres_url,
            MODELYARD_ADMIN_TOKEN=ADMIN_TOKEN,
            MODELYARD_CHAT_TOKEN="",
            HF_ENDPOINT=hub.url,
            HF_HOME=str(root / "hf"),
            HF_HUB_DISABLE_XET="1",
            HF_TOKEN="",
            http_proxy=judge_server.url,
            no_proxy="127.0.0.1",
        )
        yield Site(release, database, stack.enter_context(modelyard), judge, postgres_url)


@contextmanager
def restored_site(release, database):
    """No command has opened the registry yet, so it still has the released schema."""
    with new_site(release, database) as site:
        for files in (release.stored / "files", site.stored / "files"):
            shutil.copytree(files, release.root, dirs_exist_ok=True)
        copy_borrowed_files(release)
        set_model_times(release.root / "models")
        (dump_file,) = site.stored.glob("registry.sql*")
        dump = stored_text(dump_file).replace(release.stored_server, release.this_server)
        with site.connect() as connection:
            if database == "sqlite":
                connection.executescript(dump)
            else:
                connection.execute(dump)
        yield site


def stored_text(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as file:
        return file.read()


def copy_borrowed_files(release):
    """A file that an earlier home has too is stored only there."""
    listing = release.stored / "borrowed.json"
    for name, source in json.loads(stored_text(listing) if listing.exists() else "{}").items():
        (release.root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(HERE / source, release.root / name)


def copy_models(folder):
    shutil.copytree(MODELS, folder)
    config = folder / "adapter-chat" / "adapter_config.json"  # It names its base by a path.
    config.write_bytes(config.read_bytes().replace(bytes(RELEASE_0_1.root / "models"), bytes(folder)))
    set_model_times(folder)


def set_model_times(folder):
    for path in folder.rglob("*"):
        os.utime(path, ns=(MODELS_MODIFIED_NS, MODELS_MODIFIED_NS))


def ask(client, name, user="ada"):
    response = client.post(f"/models/{name}/chat", params={"user": user}, json=CHAT_REQUEST)
    assert response.status_code == 200, response.text
    return response.json()
