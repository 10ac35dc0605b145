from datetime import timedelta

import pytest

from runner.artifacts.store import Artifact
from runner.clusters.service import Job
from runner.config.compose import compose
from runner.operations import gc
from runner.registry.leases import artifact_lease
from runner.registry.registry import Registry
from runner.registry.tables import JobRow
from runner.storage.location import Location
from runner.uploader.upload import upload
from tests.uploads import spec


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return Location(uri=f"{tmp_path}/store/") if request.param == "folder" else request.getfixturevalue("bucket")


def test_only_this_registrys_unused_artifacts_go(store, tiny_model, monkeypatch):
    registry = Registry.open()

    def artifact(name, owner=registry.id, finished=True):
        made = Artifact(store.child(f"{name}-{name.encode().hex():0<16.16}"))
        if finished:
            upload(
                spec(tiny_model, made.location, "none").model_copy(update={"registry_id": owner}), lambda event: None
            )
        else:
            made.begin(owner)
        return made

    def kept(delete):
        found = gc.collect_garbage(registry, store, delete)
        return {each.uri.split("/")[-2].partition("-")[0]: each.kept_because for each in found}

    unused, live, leased = artifact("unused"), artifact("live"), artifact("leased")
    artifact("theirs", "other")
    artifact("abandoned", finished=False)
    spec_of_a_pod = artifact("writing", finished=False).uri
    job = Job(
        name="j", registry_id="r", cluster=compose(["cluster=nvidia"]).config.cluster, module="m", spec=spec_of_a_pod
    )
    registry.jobs.add(JobRow(name="j", purpose="upload", lease="l", spec=job.stored()))
    artifact("shared").set_used("other", True)
    facts = {"architecture": "A", "parameters": 1, "source_digest": "d"}
    name, _ = registry.submissions.claim("f", compose([]).config, False, **facts)
    registry.submissions.update(name, artifacts=[live.uri])
    with registry.leases.hold(artifact_lease(leased.location.name)):
        expected = {
            "unused": None,
            "abandoned": None,
            "live": f"is used by {name}",
            "leased": "is being written",
            "writing": "is being written",
            "theirs": "was not made by this registry",
            "shared": "is used by another registry",
        }
        assert kept(delete=False) == expected
        assert unused.manifest()
        assert kept(delete=True) == expected
    assert unused.folder.files() == {}
    assert live.manifest()
    registry.submissions.set_status(name, "torndown", "a test")
    monkeypatch.setattr(gc, "SILENCE", timedelta(0))
    kept(delete=True)
    assert kept(delete=False).keys() == {"theirs", "shared"}


def test_an_artifact_is_known_by_its_key_and_in_doubt_every_attempt_stays(tmp_path, tiny_model):
    registry, store = Registry.open(), Location(uri=f"{tmp_path}/moved/")
    root, source = store.child(f"model-{'a' * 16}"), store.child(f"source-{'b' * 16}")
    first, second, third = (root.child(f"attempt-{number}") for number in range(3))
    for location in (first, second, third, source):
        upload(spec(tiny_model, location, "none").model_copy(update={"registry_id": registry.id}), lambda event: None)
    facts = {"architecture": "A", "parameters": 1, "source_digest": "d"}
    name, _ = registry.submissions.claim("f", compose([f"model.repo={source.uri}"]).config, False, **facts)

    def unused(in_use):
        registry.submissions.update(name, artifacts=[in_use.uri.replace("/moved/", "/before/")])
        return [found.uri for found in gc.collect_garbage(registry, store, False) if not found.kept_because]

    assert unused(root) == [second.uri, third.uri]
    assert unused(second) == [third.uri]
    for attempt in (first, second, third):
        Artifact(attempt).folder.remove("config.json")
    assert unused(root) == []
