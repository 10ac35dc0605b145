"""What is asked of a real S3 server, and what it then refuses."""

import shutil

import pytest

from runner.config.compose import compose
from runner.errors import ModelyardError
from runner.operations.doctor_checks import region_checks
from runner.storage.folder import open_folder
from runner.storage.location import Location
from runner.storage.s3 import PART_BYTES, S3Folder
from testbed.minio import MINIO_KEYS, serving_minio

SIZES = pytest.mark.parametrize("size", [10, PART_BYTES + 10], ids=["whole", "in-parts"])


def created(location, **settings):
    folder = open_folder(location.model_copy(update=settings))
    folder.create()
    return folder


@SIZES
def test_a_byte_that_changes_on_the_way_is_refused(bucket, monkeypatch, size):
    folder = created(bucket)
    send = folder._call

    def damaging(operation, **arguments):
        changed = {"Body": b"y" + arguments["Body"][1:]} if "Body" in arguments else {}
        return send(operation, **arguments | changed)

    monkeypatch.setattr(folder, "_call", damaging)
    with pytest.raises(ModelyardError, match=r"(?i)Content-MD5"):
        folder.write("weights", [b"x" * size], size)
    assert folder.files() == {}


@SIZES
def test_each_upload_asks_for_the_sites_encryption(bucket, size):
    folder = created(bucket, encryption="aws:kms", kms_key="team-key")
    folder.write("weights", [b"x" * size], size)
    stored = folder._call("head_object", Key="models/weights")
    assert (stored["ServerSideEncryption"], stored["SSEKMSKeyId"].endswith("team-key")) == ("aws:kms", True)
    assert folder.read("weights", size - 2, size) == b"xx"


def test_a_bucket_is_made_in_the_region_that_aws_region_names(tmp_path, monkeypatch):
    if not shutil.which("minio"):
        pytest.skip("minio is not on PATH")
    for name, value in (MINIO_KEYS | {"AWS_REGION": "eu-north-1", "AWS_DEFAULT_REGION": "us-west-2"}).items():
        monkeypatch.setenv(name, value)
    with serving_minio(tmp_path, MINIO_SITE_REGION="eu-north-1") as url:
        folder = created(Location(uri="s3://bucket/models/", endpoint_url=url))
        assert (folder._fs.s3.meta.region_name, folder.region()) == ("eu-north-1", "eu-north-1")
        store = ["cluster=nvidia", "storage.uri=s3://bucket/models", f"storage.endpoint_url={url}"]
        (told_by_the_variable,) = region_checks(compose(store).config)
        assert (told_by_the_variable.status, told_by_the_variable.detail) == ("ok", "eu-north-1")
        monkeypatch.setattr(S3Folder, "region", lambda folder: "ap-south-1")  # MinIO refuses what AWS redirects
        assert next(region_checks(compose(store).config)).fix == "Set storage.region=ap-south-1."
