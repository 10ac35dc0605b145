"""The release is written once, and all that names it follows."""

import subprocess

import pytest

from runner import __version__
from runner.cli.parser import parse
from runner.config.compose import compose
from tests.command import ROOT


def test_the_command_prints_it(capsys):
    with pytest.raises(SystemExit, match="0"):
        parse(["--version"], "modelyard")
    assert capsys.readouterr().out == f"modelyard {__version__}\n"


def test_the_default_image_is_the_one_that_make_builds():
    image = compose(["cluster=nvidia"]).config.cluster.images.modelyard
    commands = subprocess.check_output(["make", "--dry-run", "image", "image-light"], cwd=ROOT, text=True)
    assert image == f"modelyard:{__version__}"
    assert f"--tag {image} ." in commands and f"--tag {image}-light ." in commands


def test_the_starters_images_follow_it():
    images = compose(["cluster=nvidia"], [ROOT / "runner/starter/conf"]).config.cluster.images
    assert images.modelyard == f"registry.example.com/modelyard:{__version__}"
    assert images.light == f"{images.modelyard}-light"


def test_the_changelog_starts_with_it():
    headings = [line for line in (ROOT / "CHANGELOG.md").read_text().splitlines() if line.startswith("## ")]
    assert headings[0] == f"## {__version__}"
