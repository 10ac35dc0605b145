"""A fleet through the command line. `tests/orchestration/test_fleets.py` has what needs no real engine."""

import json

import pytest

from runner.registry.registry import Registry
from tests.command import QUICK


@pytest.mark.exhaustive
def test_a_fleet_converges_and_a_new_file_moves_its_alias_and_prunes(modelyard, write, tiny_model):
    def fleet(aliases, **top_ks):
        entries = [
            {"name": name, "model.repo": str(tiny_model), "overrides": [f"generation.top_k={top_k}"]}
            for name, top_k in top_ks.items()
        ]
        shared = [*QUICK, "cluster.request_timeout=4"]
        write("conf/fleet/prod.yaml", json.dumps({"overrides": shared, "submissions": entries, "aliases": aliases}))

    def actions(*command):
        return [(record["submission_id"], record["action"]) for record in modelyard.json(*command)["submissions"]]

    fleet({"chat": {"a": 3, "b": 1}}, a=10, b=20)
    (a, _), (b, _) = actions("fleet=prod")
    assert Registry.open().fleets.aliases()["chat"].weights == {a: 3, b: 1}

    fleet({"chat": "b"}, b=20)
    assert actions("plan", "fleet=prod", "--prune") == actions("fleet=prod", "--prune") == [(b, "keep"), (a, "retire")]
    assert Registry.open().fleets.aliases()["chat"].weights == {b: 1}
    assert modelyard.record("status", a)["retired_because"] == "pruned"
