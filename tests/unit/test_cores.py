"""How many cores the product takes itself to have."""

import pytest

from runner.runtime.processes import cores


@pytest.mark.parametrize(("given", "count"), [("37", 37), ("0", 1)])
def test_a_number_sets_the_cores(monkeypatch, given, count):
    monkeypatch.setenv("MODELYARD_CORES", given)
    assert cores() == count


@pytest.mark.parametrize("given", ["", "many", "³⁷"])
def test_anything_else_leaves_the_machines_count(monkeypatch, given):
    monkeypatch.delenv("MODELYARD_CORES", raising=False)
    machines = cores()
    monkeypatch.setenv("MODELYARD_CORES", given)
    assert cores() == machines
