from contextlib import nullcontext

import pytest

from runner.api import running
from runner.cli.main import main
from runner.clusters.workstation.discovery import FoundGpu
from runner.planning import planner
from runner.registry.registry import Registry
from tests.orchestration.world import Workshop, World


@pytest.fixture(scope="session")
def workshop(tmp_path_factory, tiny_model):
    return Workshop(tmp_path_factory.mktemp("workshop"), tiny_model)


@pytest.fixture(autouse=True)
def without_slow_parts(monkeypatch, workshop):
    """The stand-in load needs no gateway, and nothing here looks at a report."""
    monkeypatch.setattr(running, "gateway_for", lambda registry, sites: nullcontext(lambda: "http://gateway.invalid"))
    monkeypatch.setattr(running, "write_report", lambda *_, **__: None)
    monkeypatch.setattr(running, "Planner", lambda registry: workshop.planner)
    monkeypatch.setattr(planner, "find_gpus", lambda: [FoundGpu("0", "nvidia", "H100", 80, 0, ("fp8", "w4a16"))])


@pytest.fixture
def world(workshop):
    with World(workshop) as world:
        yield world


@pytest.fixture
def typed(world, monkeypatch, capsys):
    """Runs a command against the world's registry, and returns what it printed."""

    def run(*arguments, status=0):
        def command(registry):
            monkeypatch.setattr(Registry, "open", lambda create=True: registry)
            return main(arguments)

        capsys.readouterr()
        assert world.finish(world.start("command", command)) == status
        return capsys.readouterr()

    monkeypatch.setattr("runner.cli.main.signal.signal", lambda *_: None)  # only the main thread may set handlers
    monkeypatch.setattr("runner.cli.main.delay_ctrl_z", lambda: None)
    return run
