"""Seeded faults at random moments. After every few, the same command has to converge."""

import os
import random
import subprocess
import time
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import urlsplit

import pytest

from runner.artifacts.store import Artifact
from runner.errors import ModelyardError
from runner.registry.registry import Registry
from runner.storage.location import Location
from testbed import tiny
from testbed.relay import relaying
from tests.command import eventually
from tests.uploads import digest_of

FAULTS = int(os.environ.get("MODELYARD_TEST_FAULTS", "14"))
KINDS = ["runner", "uploader", "engine", "manager", "api", "store", "database"]


def test_the_same_command_always_converges(site, postgres, tmp_path):
    if "MODELYARD_TEST_ON_THE_BED" not in os.environ:
        pytest.skip("this needs an API server whose certificate names 127.0.0.1")
    chance, admin, endpoint = random.Random(7), site.admin, os.environ["AWS_ENDPOINT_URL"]
    with ExitStack() as stack:
        places = {
            "api": urlsplit(admin.host),
            "store": urlsplit(endpoint),
            "database": urlsplit(f"//127.0.0.1:{postgres}"),
        }
        relays = {kind: stack.enter_context(relaying(url.hostname, url.port or 443)) for kind, url in places.items()}
        site.through(relays["api"].port)
        site.environment["MODELYARD_DATABASE_URL"] = (
            f"postgresql://postgres@127.0.0.1:{relays['database'].port}/postgres"
        )
        shared = [
            "cluster=nvidia",
            "reward=likelihood",
            "generation.max_input_tokens=64",
            "generation.max_output_tokens=4",
        ]
        shared += [
            f"storage.endpoint_url=http://127.0.0.1:{relays['store'].port}",
            f"storage.pod_endpoint_url={endpoint}",
        ]
        running, errors = {}, stack.enter_context((tmp_path / "errors").open("w+"))

        def keep_running(kind, *arguments):
            if kind not in running or running[kind].poll() is not None:
                running[kind] = site.start(*arguments, stdout=subprocess.DEVNULL, stderr=errors)

        def inject(kind, name):
            """Returns whether there was something to hit."""
            if kind in running:
                running[kind].kill()
                return running[kind].wait() == -9
            if kind in relays:
                relays[kind].down = True
                relays[kind].cut_all()
                time.sleep(chance.uniform(0.2, 2))
                relays[kind].down = False
                return True
            pods = [pod["metadata"]["name"] for pod in admin.all("v1", "Pod")]
            pods = [pod for pod in pods if pod.startswith(f"{name}-") and ("-uploader" in pod) == (kind == "uploader")]
            for pod in pods:
                with suppress(ModelyardError):
                    admin.call("DELETE", admin.path("v1", "Pod", pod), {"gracePeriodSeconds": 1})
            return bool(pods)

        def inject_at_random(name, command):
            keep_running("runner", *command)
            keep_running("manager", "serve", "--port=0", "manager.interval=2")
            time.sleep(chance.uniform(0.2, 4))
            rarest_first = sorted(
                KINDS, key=lambda kind: hits.count(kind) + 2 * chance.random() - 9 * (kind not in hits)
            )
            return next(kind for kind in rarest_first if inject(kind, name))

        def reaches(kind, name, command):
            keep_running("runner", *command)
            return inject(kind, name)

        site.hub.repos["org/live"] = tiny.chat_model(tmp_path / "live")
        live = site.record("model.repo=org/live", *shared)
        (live_pod,), registry, hits, known = admin.all("v1", "Pod"), Registry.open(), [], {live["submission_id"]}
        while len(hits) < FAULTS:
            name, goal = f"m{len(known)}", min(len(hits) + 20, FAULTS)
            site.hub.repos[f"org/{name}"] = tiny.chat_model(tmp_path / name, seed=len(known), shard_size="200kB")
            command = [f"model.repo=org/{name}", *shared]
            # Chance would miss the uploader's short life, and faults may keep a run from ever starting its engine.
            for kind, until in (("uploader", (len(hits) + goal) // 2), ("engine", goal)):
                eventually(partial(reaches, kind, name, command), 240, f"no {kind} was started")
                hits.append(kind)
                while len(hits) < until:
                    hits.append(inject_at_random(name, command))
            running["runner"].kill()
            record = site.record(*command)
            known.add(record["submission_id"])
            assert (record["status"], {row.id for row in registry.submissions.all()}) == ("deployed", known)
            artifact = Artifact(Location(uri=record["artifact"]["uri"], endpoint_url=endpoint))
            assert all(digest_of(artifact, n) == f.digest for n, f in artifact.manifest().files.items())
            assert site("chat", record["submission_id"], "Hello").stdout.strip()
            site("teardown", record["submission_id"])
            eventually(
                lambda: [pod["metadata"]["uid"] for pod in admin.all("v1", "Pod")] == [live_pod["metadata"]["uid"]]
            )
            assert admin.names([("batch/v1", "Job")]) == []
        errors.seek(0)
        assert "Traceback" not in (text := errors.read()), text[text.find("Traceback") :][:3000]
    assert set(hits) == set(KINDS)
