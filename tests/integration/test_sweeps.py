import csv
import json
import signal
from datetime import timedelta
from itertools import pairwise

import pytest

from runner.registry.registry import Registry
from runner.registry.tables import RoundRow
from tests.command import QUICK, read_until


@pytest.mark.exhaustive
def test_twelve_variants_share_one_artifact_and_one_engine_and_resume(modelyard, tiny_model):
    sweep = [
        "-m",
        f"model.repo={tiny_model}",
        *QUICK,
        "generation.temperature=0.7,0.8,0.9,1,1.0",
        "generation.top_k=10,20,30",
    ]
    run = modelyard.start(*sweep)
    for _ in range(3):
        read_until(run, "status is now deployed")
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130
    assert not modelyard.processes("locust")
    assert "pending" not in {record["status"] for record in modelyard.json("status")["submissions"]}
    result = modelyard(*sweep, "--json", "--csv=out.csv")
    records = json.loads(result.stdout)["submissions"]
    assert [(r["submission_id"], r["status"]) for r in records] == [
        (f"tiny-chat_v{n}", "deployed") for n in range(1, 13)
    ]
    assert 3 <= [record["action"] for record in records].count("keep") < 12
    assert "3 of 15 variants are the same" in result.stderr
    assert len(list(modelyard.home.glob("artifacts/*"))) == len(modelyard.processes("runner.engine")) == 1
    rows = list(csv.DictReader((modelyard.cwd / "out.csv").open()))
    assert list(rows[0])[:4] == ["submission_id", "generation.temperature", "generation.top_k", "status"]
    assert [float(row["p50_seconds"]) for row in rows] == [r["stress"]["percentiles"]["50"] for r in records]
    tests = sorted(load_test_times(record["submission_id"]) for record in records)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(tests)), "two load tests overlapped"


def load_test_times(submission_id):
    """Its first request was sent no later than the first time, and its last was answered shortly before the second."""
    (last_round,) = Registry.open().journal.history(RoundRow, [submission_id])[submission_id][-1:]
    return last_round.time - timedelta(seconds=sum(sample["seconds"] for sample in last_round.samples)), last_round.time


def test_one_variant_that_cannot_be_planned_stops_all_before_anything_starts(modelyard, tiny_model):
    error = modelyard("-m", f"model.repo={tiny_model}", *QUICK, "generation.max_input_tokens=64,9000", status=2).stderr
    assert "(variant: generation.max_input_tokens=9000)" in error
    assert not modelyard.home.exists()
