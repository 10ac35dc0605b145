"""The starter's workflow, with its steps run as GitHub runs them when a secret or a variable does not exist."""

import subprocess

import pytest
import yaml

from runner.cli.main import main
from runner.runtime.home import home
from tests.command import ROOT

JOBS = yaml.safe_load((ROOT / "runner/starter/workflows/modelyard.yml").read_text())["jobs"]


def run_step(script, **environment):
    """No program is on its PATH, so a step that goes ahead fails with another message."""
    return subprocess.run(["/bin/bash", "-e", "-c", script], env={"PATH": ""} | environment, capture_output=True)


def test_it_does_not_converge_without_the_teams_registry():
    step = JOBS["apply"]["steps"][-1]
    stopped = run_step(step["run"], **dict.fromkeys(step["env"], ""))
    assert b"MODELYARD_DATABASE_URL: Add this secret" in stopped.stderr


@pytest.mark.parametrize("job", JOBS)
def test_it_says_what_to_install_and_has_a_timeout(job):
    (install,) = [step["run"] for step in JOBS[job]["steps"] if "pip install" in step.get("run", "")]
    assert b"MODELYARD_SOURCE: Set it in" in run_step(install, MODELYARD_SOURCE="").stderr
    assert JOBS[job]["timeout-minutes"] < 360


def test_a_workflow_from_an_earlier_starter_is_stopped_by_the_command(monkeypatch, capsys, tiny_model):
    monkeypatch.setenv("MODELYARD_DATABASE_URL", "")
    assert main(["status"]) == 0, "in a shell, that is a way to choose this machine's registry"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert main([f"model.repo={tiny_model}", "reward=likelihood", "safety=none"]) == 2
    assert "is set but empty" in capsys.readouterr().err
    assert not home().exists()
