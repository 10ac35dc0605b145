import csv
import math
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM

from runner.evaluation.scoring import PASSAGE
from testbed import tiny
from tests.command import QUICK

pytestmark = pytest.mark.long


def test_perplexity_and_weight_error_are_measured(modelyard, tiny_model):
    """`tests/orchestration/test_gates.py` has what the limits make of these figures."""
    sweep = ["-m", f"model.repo={tiny_model}", *QUICK, "quantization=fp8,none", "--csv=out.csv"]
    quantized, exact = records = modelyard.json(*sweep)["submissions"]
    rows = csv.DictReader((modelyard.cwd / "out.csv").read_text().splitlines())
    assert [(row["submission_id"], float(row["p50_seconds"])) for row in rows] == [
        (record["submission_id"], record["stress"]["percentiles"]["50"]) for record in records
    ]
    tokens = torch.tensor([tiny.tokenizer().encode(PASSAGE)])
    loss = AutoModelForCausalLM.from_pretrained(tiny_model, dtype=torch.float32)(tokens, labels=tokens).loss
    assert exact["fidelity"]["perplexity"] == pytest.approx(math.exp(loss.item()), rel=1e-4)
    assert quantized["artifact"]["weight_error"]["mean"] == pytest.approx(0.026, abs=0.003)
    compared = quantized["fidelity"]
    assert compared["baseline"] == exact["submission_id"]
    assert compared["perplexity_ratio"] == pytest.approx(compared["perplexity"] / exact["fidelity"]["perplexity"])
    assert Path(quantized["artifact"]["uri"], "modelyard-errors.json").exists()
