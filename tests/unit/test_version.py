"""The release is written once, and all that names it follows."""

import subprocess

import pytest

from runner import __version__
from runner.cli.parser import parse
from runner.clusters.kubernetes.manifests import gateway, manifests
from runner.clusters.service import Job
from runner.config.compose import compose
from runner.errors import InputError
from tests.command import ROOT


def test_the_command_prints_it(capsys):
    with pytest.raises(SystemExit, match="0"):
        parse(["--version"], "modelyard")
    assert capsys.readouterr().out == f"modelyard {__version__}\n"


def image_in(objects):
    (pod,) = (each["spec"]["template"]["spec"] for each in objects if each["kind"] in ("Job", "Deployment"))
    return pod["containers"][0]["image"]


def test_the_default_image_is_the_one_that_make_builds():
    image = image_in(gateway(compose(["cluster=nvidia"]).config))
    commands = subprocess.check_output(["make", "--dry-run", "image", "image-light"], cwd=ROOT, text=True)
    assert image == f"modelyard:{__version__}"
    assert f"--tag {image} ." in commands and f"--tag {image}-light ." in commands


@pytest.mark.parametrize(("is_light", "tag"), [(False, "9.9"), (True, "9.9-light")])
def test_a_stored_job_of_the_starter_runs_the_release_that_starts_it(monkeypatch, is_light, tag):
    cluster = compose(["cluster=nvidia"], [ROOT / "runner/starter/conf"]).config.cluster
    stored = Job(name="j", registry_id="r", cluster=cluster, module="m", spec="{}", is_light=is_light).stored()
    monkeypatch.setattr("runner.config.cluster.__version__", "9.9")
    assert image_in(manifests(Job.of(stored))) == f"registry.example.com/modelyard:{tag}"


def test_a_mistyped_version_is_refused():
    with pytest.raises(InputError, match=r"cluster\.images\.light .*has braces"):
        compose(["cluster=nvidia", "cluster.images.light='m:{Version}'"])


def test_the_changelog_starts_with_it():
    headings = [line for line in (ROOT / "CHANGELOG.md").read_text().splitlines() if line.startswith("## ")]
    assert headings[0] == f"## {__version__}"
