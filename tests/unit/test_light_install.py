import tomllib

from packaging.requirements import Requirement

from runner.runtime.install import ONLY_IN_THE_FULL_INSTALL
from tests.command import ROOT


def test_the_light_install_lacks_only_what_it_can_explain():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    full = {Requirement(line).name for line in project["dependencies"]}
    light = {Requirement(line).name for line in (ROOT / "requirements-light.txt").read_text().splitlines()[1:]}
    only_for_transformers = {"protobuf", "sentencepiece"}
    assert light < full
    assert {name.replace("-", "_") for name in full - light} <= ONLY_IN_THE_FULL_INSTALL | only_for_transformers
