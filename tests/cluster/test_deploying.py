import os

import pytest

from tests.cluster.site import Site
from tests.command import read_until

COMMAND = ["submission=kaniwara", "quantization=fp8"]
ID = "chaiml-kaniwara-japan-fut_433_v1"


@pytest.mark.parametrize(
    ("vendor", "serving"),
    [
        ("nvidia", "kserve"),
        pytest.param("amd", "deployment", marks=pytest.mark.exhaustive),
        pytest.param("nvidia", "deployment", marks=pytest.mark.exhaustive),
        pytest.param("amd", "kserve", marks=pytest.mark.exhaustive),
    ],
)
def test_the_kaniwara_command_ends_deployed(site, request, vendor, serving):
    if serving == "kserve":
        request.getfixturevalue("kserve")
    site.configure(serving)
    record = site.record(*COMMAND, *(["cluster=amd"] if vendor == "amd" else []))
    assert (record["submission_id"], record["status"], record["stress"]["failed"]) == (ID, "deployed", 0)
    assert record["artifact"]["uri"].startswith(site.bucket)
    assert record["stages"][1]["status"] == ("succeeded" if vendor == "amd" else "skipped")
    assert record["service"]["seconds"].keys() == {"scheduling", "image_pull", "model_load"}
    assert record["service"]["seconds"]["model_load"] > 0
    log = site("logs", ID).stdout
    assert "-uploader: quantizing 14 layers to FP8" in log
    assert not [name for name in site.admin.names() if "-uploader" in name]
    limits = [pod["spec"]["containers"][0]["resources"]["limits"] for pod in site.admin.all("v1", "Pod")]
    assert [each.get(f"{vendor}.com/gpu") for each in limits].count("1") == 2, "the model and the reward model"
    assert site.token not in log
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in log
    assert "context the-site" in site("teardown", "--all", status=2).stderr
    site("teardown", "--all", "--yes")
    assert site.admin.names() == []


@pytest.mark.exhaustive
def test_a_second_registry_shares_the_artifact_and_is_spared(site, tmp_path):
    quick = [*COMMAND, "reward=likelihood"]
    mine = site.record(*quick)
    with Site(tmp_path / "other", site.admin, site.hub).configure() as other:
        before = site.admin.names()
        theirs = other.record(*quick)
        assert (theirs["artifact"]["reused"], theirs["service"]["reused"]) == (True, False)
        follower = other.start("logs", ID, "--engine", "-f")
        read_until(follower, "serving ")
        assert site.record(*quick)["action"] == "keep"
        their_objects = sorted({*site.admin.names()} - {*before})
        site("teardown", "--all", "--yes")
        assert site.admin.names() == their_objects
        (found,) = site.json("gc", "cluster=nvidia", "--delete")["artifacts"]
        assert (found["uri"], found["kept_because"]) == (mine["artifact"]["uri"], "is used by another registry")
        assert other("chat", ID, "Hello").stdout.strip()
        other("teardown", ID)
        assert follower.wait(60) == 0


def test_an_amd_site_copies_the_artifact_into_its_own_bucket(site):
    stored = site.json("upload", *COMMAND)["artifact"]
    site.hub.reads.clear()
    own = f"cluster.site_storage={{uri:'{site.bucket}/amd',endpoint_url:'{os.environ['AWS_ENDPOINT_URL']}'}}"
    record = site.record(*COMMAND, "cluster=amd", "reward=likelihood", own)
    assert (record["artifact"]["uri"], record["artifact"]["reused"]) == (stored["uri"], True)
    assert all(end <= 1 << 16 for name, _, end in site.hub.reads if name == "model.safetensors")
    (engine,) = site.admin.all("v1", "Pod")
    assert engine["spec"]["containers"][0]["args"][0] == stored["uri"].replace("/artifacts/", "/amd/")
