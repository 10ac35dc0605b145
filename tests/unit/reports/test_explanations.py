from typing import get_args

import pytest

from runner.config.compose import Composer
from runner.config.folders import Folders
from runner.config.selection import select
from runner.registry.statuses import Cause
from runner.reports import explanations
from runner.results.record import Status
from runner.stages.order import STAGES


def stored(*overrides):
    (variant,) = select(Composer(Folders.find()), ["model.repo=org/model", *overrides]).variants
    return variant.config.model_dump(mode="json")


def test_every_stage_status_and_cause_is_explained():
    assert list(explanations.STAGES) == list(dict.fromkeys(stage.name for stage in STAGES))
    assert set(explanations.STATUSES) == set(get_args(Status))
    assert set(explanations.RETIREMENTS) == set(get_args(Cause))


@pytest.mark.parametrize(
    ("overrides", "changed"),
    [
        ([], {}),
        (["generation.top_k=7", "pinned=true"], {"generation.top_k": 7, "pinned": True}),
        (["quantization=w4a16", "formatter=chatml"], {"quantization.mode": "w4a16", "formatter": "chatml"}),
        (["stress=steady", "stress.rate=7"], {"stress.profile": "steady", "stress.rate": 7}),
        (["evaluation=none", "safety=none"], {"evaluation.kind": "none", "safety.kind": "none"}),
        (["fidelity.max_perplexity=null"], {"fidelity.max_perplexity": None}),
        (["cluster=workstation"], {"cluster.name": "workstation"}),
    ],
)
def test_only_what_was_changed_is_listed(overrides, changed):
    assert dict(explanations.changed_settings(stored(*overrides))) == {"model.repo": "org/model"} | changed


def test_a_key_that_an_old_record_lacks_is_no_change():
    config = stored()
    del config["serving"]["max_adapters"], config["evaluation"]
    assert explanations.changed_settings(config) == [("model.repo", "org/model")]
