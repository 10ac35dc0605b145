import json

import pytest

from runner.artifacts.store import Artifact
from runner.clusters.kubernetes.manifests import manifests
from runner.clusters.service import Deployment, Service
from runner.config.compose import compose
from runner.config.differences import flatten
from runner.planning.planner import Planner
from runner.reports.files import document, subjects
from runner.reports.records import records
from runner.storage.location import Location
from tests.compatibility.contract import SNAPSHOT, contract
from tests.compatibility.fixtures import FORMAT_1, FORMAT_2, ID, stored_registry


def test_the_public_contract(tmp_path):
    promised, found = set(SNAPSHOT.read_text().splitlines()), set(contract(tmp_path))
    assert promised - found == set(), "these were released, and have to keep working"
    assert found - promised == set(), "add these with `python -m tests.compatibility.contract`"


def test_a_stored_registry_opens_whole(tmp_path):
    registry = stored_registry(tmp_path)
    rows = registry.submissions.all()
    found = json.loads(json.dumps(records(registry, rows, in_full=True)))
    for now, then in zip(found, json.loads((FORMAT_1 / "records.json").read_text()), strict=True):
        assert now["celo_interval"] == pytest.approx(then.pop("celo_interval"), rel=1e-9)  # it is fitted again
        # Its last bit follows the processor's BLAS kernel.
        assert now["celo_rating"] == pytest.approx(then.pop("celo_rating"), rel=1e-14)
        then["stages"] = [stage | {"fix": None} for stage in then["stages"]]  # it kept none
        assert [key for key, value in flatten(then) if dict(flatten(now))[key] != value] == []
    assert {Service.of(spec).name for spec in registry.holds.specs()} >= set(Deployment.of(rows[0].deployment).names)
    assert "StressChecker succeeded" in " ".join(line.text for line in registry.journal.lines(ID))


def test_a_stored_manifest_opens_whole():
    manifest = Artifact(Location(uri=f"{FORMAT_1}/")).recorded()
    assert manifest.model_dump(mode="json", exclude_unset=True) == json.loads(
        (FORMAT_1 / "modelyard-manifest.json").read_text()
    )


@pytest.mark.long
def test_a_stored_report_opens_and_can_be_written_again(tmp_path, page):
    registry = stored_registry(tmp_path)
    (tmp_path / "again.html").write_text(document(registry, subjects(registry, [ID]))[0].html())
    median = json.loads((FORMAT_1 / "records.json").read_text())[0]["stress"]["percentiles"]["50"]
    for path in (FORMAT_1 / "report.html", tmp_path / "again.html"):
        page.goto(f"file://{path}")
        assert f"50th\t{median:.3f}" in page.inner_text("main")


def stored_services(folder):
    return pytest.mark.parametrize(
        "released", json.loads((folder / "services.json").read_text()), ids=["kserve", "deployment"]
    )


@stored_services(FORMAT_2)
def test_a_service_of_release_0_2_renders_as_it_did_so_applying_it_restarts_nothing(released):
    """The first has a site's own copy of a template, which reads the pod's version."""
    assert manifests(Service.of(released["service"])) == released["manifests"]


@stored_services(FORMAT_1)
def test_a_service_of_release_0_1_is_made_again_under_its_name_with_todays_pod(released):
    objects = manifests(Service.of(released["service"]))
    assert [(each["kind"], each["metadata"]["name"]) for each in objects] == [
        (each["kind"], each["metadata"]["name"]) for each in released["manifests"]
    ]
    pod, old_pod = (
        spec.get("predictor") or spec["template"]["spec"]
        for spec in (objects[0]["spec"], released["manifests"][0]["spec"])
    )
    (engine,), (old_engine,) = pod["containers"], old_pod["containers"]
    assert engine["args"] == [*old_engine["args"], "--shutdown-timeout=30"]
    assert pod["terminationGracePeriodSeconds"] == 45
    assert engine["resources"]["requests"]["ephemeral-storage"] == "10240Mi"
    assert "RUNAI_STREAMER_MEMORY_LIMIT" not in str(engine["env"]), "its largest tensor is not known"


def test_the_next_run_replaces_a_service_of_release_0_1():
    """A new name is what makes `plan` show a replacement, and a run roll it."""
    released = json.loads((FORMAT_1 / "services.json").read_text())[0]["service"]
    config = compose(["model.repo=org/model", "formatter=chatml", "cluster=nvidia"]).config
    name = Planner(sketch=True, offline=True).plan(config).deployment("registry").model.name
    assert (name[:-8], name[-8:] == released["name"][-8:]) == (released["name"][:-8], False)
