"""The real uploader program, from the Hub stand-in to a folder or to MinIO, with things going wrong."""

import random
import shutil
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import pytest

from runner.artifacts.manifest import MANIFEST
from runner.artifacts.store import Artifact
from runner.errors import InputError, ModelyardError
from runner.storage import s3
from runner.storage.file_system import DiskFull
from runner.storage.folder import open_folder
from runner.storage.location import Location
from testbed import tiny
from testbed.hub import serving_hub
from testbed.minio import free_port
from testbed.relay import relaying
from tests.command import eventually
from tests.uploads import digest_of, manifest, spec, stored

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Some of its shards are large enough to go up in parts."""
    folder = tmp_path_factory.mktemp("sharded")
    return tiny.chat_model(folder, hidden_size=1024, intermediate_size=4096, num_hidden_layers=4, shard_size="30MB")


@pytest.fixture(scope="module")
def expected(model, tmp_path_factory):
    return {name: file.digest for name, file in manifest(stored(model, tmp_path_factory.mktemp("whole"))).files.items()}


@pytest.fixture(params=["folder", "s3"])
def target(request, tmp_path, hub, model):
    hub.repos["org/model"] = model
    return Location(uri=f"{tmp_path}/out/") if request.param == "folder" else request.getfixturevalue("bucket")


def start(target):
    command = [sys.executable, "-m", "runner.uploader", spec("org/model", target).model_dump_json()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def succeed(*uploaders):
    said = [each.communicate()[0] for each in uploaders]
    assert [each.returncode for each in uploaders] == [0] * len(uploaders), "".join(said)


def hashes(target):
    """Of what is really stored. It has to be what the manifest says, and nothing else."""
    artifact = Artifact(target)
    found = {name: digest_of(artifact, name) for name in artifact.folder.files().keys() - {MANIFEST, ".hashes"}}
    assert found == {name: file.digest for name, file in artifact.manifest().files.items()}
    return found


def unfinished_uploads(target, names):
    folder = open_folder(target)
    listed = (folder._call("list_multipart_uploads", Prefix=f"models/{name}") for name in names if target.is_s3)
    return [upload for answer in listed for upload in answer.get("Uploads", ())]


def test_killed_at_random_points_it_keeps_finished_shards(target, hub, expected):
    chance, kept = random.Random(1), set()
    hub.delay = 0.03
    for attempt in range(4):
        hub.reads.clear()
        uploader, limit = start(target), chance.randint(3, 9)
        if attempt == 1:  # however slow the machine, one kill comes after a shard is finished
            eventually(Artifact(target).receipts)
        else:
            eventually(lambda: uploader.poll() is not None or sum(end > 1 << 16 for *_, end in hub.reads) >= limit)  # noqa: B023
            time.sleep(chance.uniform(0, 0.3))
        uploader.kill()
        uploader.wait()
        assert not {name for name, _, end in hub.reads if end > 1 << 16} & kept
        kept |= Artifact(target).receipts().keys()
    hub.reads.clear()
    succeed(start(target))
    assert kept
    assert not {name for name, _, end in hub.reads if end > 1 << 16} & kept
    assert hashes(target) == expected
    assert unfinished_uploads(target, expected) == []


def test_broken_connections_and_a_busy_hub_change_nothing(target, hub, expected):
    chance, dice, faults, passed = random.Random(2), {}, [], []

    def fault(name, start):
        """Each range has its own dice, so the order of the threads does not decide its run of faults."""
        own = dice.setdefault((name, start), random.Random(f"{name} {start}"))
        faults.append(found := own.choice([None] * 6 + ["cut", "cut", 429, 503]))
        return found

    def breaks(count):
        """At least once in 15 MB, however the network divides them."""
        passed.append(count)
        return relay.broken < 6 and (sum(passed) > 15e6 * (relay.broken + 1) or chance.random() < 0.01)

    hub.fault = fault
    if not target.is_s3:
        succeed(start(target))
    else:
        with relaying("127.0.0.1", urlsplit(target.endpoint_url).port) as relay:
            relay.breaks = breaks
            succeed(start(target.model_copy(update={"endpoint_url": f"http://127.0.0.1:{relay.port}"})))
            assert relay.broken >= 3
    assert {"cut", 429, 503} <= set(faults)
    assert hashes(target) == expected


def test_two_uploaders_racing_leave_one_valid_artifact(target, hub, expected):
    both_are_there, meeting_place = threading.Barrier(2, timeout=120), {}

    def meet(name, start):
        """Neither gets this piece of the weights until both have asked for it."""
        if start > 10**6 and meeting_place.setdefault("piece", (name, start)) == (name, start):
            met.append(both_are_there.wait())

    hub.fault, met = meet, []
    succeed(start(target), start(target))
    assert sorted(met) == [0, 1]
    assert hashes(target) == expected


@pytest.mark.parametrize("damaged", ["model-00002", "chat_template.jinja"])
def test_bytes_that_do_not_match_the_hubs_hash_are_never_stored(target, hub, expected, damaged, tmp_path, monkeypatch):
    monkeypatch.setenv("MODELYARD_CACHE", str(tmp_path / "cache"))  # which has no good copy of the small file
    hub.fault = lambda name, start: "corrupt" if name.startswith(damaged) and (start or "jinja" in name) else None
    with pytest.raises(ModelyardError, match="does not match its hash"):
        stored("org/model", target)
    assert not [name for name in open_folder(target).files() if name.startswith((damaged, MANIFEST))]
    assert unfinished_uploads(target, expected) == []


def test_the_cdn_is_read_directly_and_never_gets_the_token(hub, model, tmp_path, monkeypatch, expected):
    monkeypatch.setenv("HF_TOKEN", "hf_marked")
    with serving_hub() as cdn:
        hub.repos["org/model"] = cdn.repos["org/model"] = model
        hub.cdn, expiries = cdn.url, [403, 403]
        cdn.fault = lambda name, start: expiries.pop() if expiries and start > 10**7 else None
        assert hashes(stored("org/model", Location(uri=f"{tmp_path}/out/"))) == expected
    asked = [path for path in hub.authorized if path.endswith(".safetensors")]
    assert (cdn.authorized, expiries) == ([], [])
    assert len(asked) <= len(set(asked)) + 4 < len(cdn.reads)


@pytest.mark.parametrize("checksums", [False, True])
def test_a_bucket_is_created_and_can_be_the_source(bucket, model, tmp_path, expected, checksums):
    copy = stored(model, bucket.model_copy(update={"checksums": checksums}).child("model"), "none")
    stored(model, bucket.child("model-v2"))
    assert hashes(stored(copy.uri.rstrip("/"), bucket.child("out"))) == expected


def test_all_parts_but_the_last_are_equal():
    assert [len(part) for part in s3._parts([b"abc", b"", memoryview(b"defghij"), b"k"], 4)] == [4, 4, 3]


def test_a_store_that_is_down_is_an_error_with_no_traceback(bucket):
    with pytest.raises(ModelyardError, match="Could not connect"):
        open_folder(bucket.model_copy(update={"endpoint_url": f"http://127.0.0.1:{free_port()}"})).files()


def test_a_full_disk_leaves_no_artifact(model, tmp_path, monkeypatch):
    def write(self, data):
        if len(data) > 10**6:
            raise OSError(28, "No space left on device")
        return self.f.write(data)

    monkeypatch.setattr("fsspec.implementations.local.LocalFileOpener.write", write)
    with pytest.raises(DiskFull, match="is full"):
        stored(model, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_gated_repo_leaves_no_artifact(hub, model, tmp_path):
    hub.repos["org/model"] = shutil.copytree(model, tmp_path / "gated")
    hub.gated.add("org/model")
    with pytest.raises(InputError, match="is gated"):
        stored("org/model", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("style", "host"), [("virtual", "bucket.store.example"), ("path", "store.example")])
def test_a_compatible_store_gets_its_addressing_and_no_new_checksums(bucket, style, host):
    location = Location(uri="s3://bucket/", endpoint_url="https://store.example", addressing_style=style)
    file_system = open_folder(location)._fs
    assert urlsplit(file_system.url("bucket/key")).hostname == host  # signing a URL sends nothing
    assert file_system.s3.meta.config.request_checksum_calculation == "when_required"
    assert location.environment()["RUNAI_STREAMER_S3_USE_VIRTUAL_ADDRESSING"] == str(int(style == "virtual"))
