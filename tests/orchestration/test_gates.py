"""A gate's verdict depends on the results and the limits, and never on the order of runs."""

import pytest

from runner import api
from runner.converge import trial
from tests.orchestration.stand_ins import LATENCY, SECONDS_TO_SCORE
from tests.orchestration.world import JUDGED, TOO_SLOW

ID = "tiny-chat_v1"
RATIO = "fidelity.max_perplexity_ratio=1.2"
"""The stand-in's perplexity is 1.5 times the baseline's for w4a16, and 1.050 times for fp8."""


def failed_gates(record):
    return [gate.name for gate in record.gates if not gate.passed]


@pytest.mark.parametrize("in_waves", [[], ["batch.max_gpus=1"]])
@pytest.mark.parametrize("order", ["w4a16,fp8,none", "none,fp8,w4a16", "fp8,none,w4a16"])
def test_the_perplexity_ratio_holds_in_any_order(world, order, in_waves):
    records = {record.quantization: record for record in world.sweep(f"quantization={order}", RATIO, *in_waves)}
    assert {mode: failed_gates(record) for mode, record in records.items()} == {
        "w4a16": ["fidelity"],
        "fp8": [],
        "none": [],
    }
    broken = records["w4a16"]
    assert (broken.status, broken.fidelity.perplexity_ratio) == ("failed", pytest.approx(1.5))
    assert "1.500 times that of" in broken.error.cause
    assert broken.service.name not in world.cluster.engines


WAVES = ["quantization=w4a16,fp8,none", "batch.max_gpus=1"]


def test_the_ratio_holds_when_a_sweep_in_waves_is_resumed(world):
    sweep = world.start_run(*WAVES, RATIO, multirun=True)
    world.until_it_says("wave 2 of 3")
    sweep.kill()
    assert [bool(record.error) for record in world.sweep(*WAVES, RATIO)] == [True, False, False]


def test_a_changed_limit_judges_the_variants_that_a_sweep_has_retired(world):
    world.sweep(*WAVES)
    assert [failed_gates(record) for record in world.sweep(*WAVES, RATIO) if record.error] == [["fidelity"]]
    assert [(record.error, failed_gates(record)) for record in world.sweep(*WAVES)] == [(None, [])] * 3
    assert len(world.load.tests) == 3


def test_a_new_gate_brings_back_the_variants_that_a_sweep_has_retired(world):
    world.sweep(*WAVES)
    records = world.sweep(*WAVES, *JUDGED, "safety.min_score=0.9")
    assert [(bool(record.error), failed_gates(record)) for record in records] == [(True, ["safety"])] * 3


def test_a_baseline_that_comes_just_before_the_acceptance_still_counts(world, monkeypatch):
    accept = trial._accept

    def accept_after_a_stop(*arguments):
        world.lines.append("about to accept")
        return accept(*arguments)

    monkeypatch.setattr(trial, "_accept", accept_after_a_stop)
    quantized = world.start_run("quantization=w4a16", RATIO)
    world.until_it_says("about to accept")
    quantized.stop()
    world.run("quantization=none")
    quantized.resume()
    assert world.finish(quantized)[0].status == "failed"


def test_a_later_baseline_shows_in_a_live_record_and_fails_its_next_run(world):
    assert world.run("quantization=w4a16", RATIO).error is None
    assert world.run("quantization=none").error is None
    record = world.status(ID)
    assert (record.status, failed_gates(record)) == ("deployed", ["fidelity"])
    assert world.run("quantization=w4a16", RATIO).error


@pytest.mark.parametrize(
    ("limit", "gate"),
    [
        (["fidelity.max_weight_error=0.001"], "artifact"),
        (["fidelity.max_perplexity=10", "fidelity.perplexity_min_parameters=0"], "fidelity"),
        ([f"stress.objectives.p50={LATENCY / 2}"], "stress"),
        (["safety.min_score=0.9"], "safety"),
    ],
)
def test_a_tightened_limit_fails_the_run_measures_nothing_and_leaves_it_up(world, limit, gate):
    usual = [*JUDGED, "safety.min_score=0.5"]
    live = world.run(*usual)
    judged = world.run(*usual, *limit)
    assert judged.error is not None
    record = world.status(ID)
    assert (record.status, failed_gates(record), list(world.cluster.engines)) == (
        "deployed",
        [gate],
        [live.service.name],
    )
    assert (len(world.load.tests), record.stress, record.safety) == (1, live.stress, live.safety)
    again = world.run(*usual)
    assert (again.error, again.action, failed_gates(again)) == (None, "keep", [])


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        (["fidelity.max_weight_error=0.01"], "Quantizing changed model.layers."),
        (["fidelity.max_weight_error=0.0004"], "and the limit is 0.04%."),
        (
            ["fidelity.max_perplexity=10", "fidelity.perplexity_min_parameters=0"],
            "Its perplexity is 21; the limit is 10",
        ),
        (["fidelity.max_perplexity_ratio=1.01"], "1.050 times that of tiny-chat_v1"),
    ],
)
def test_a_new_submission_fails_past_a_fidelity_limit_before_any_load_test(world, limit, cause):
    world.run("quantization=none")
    record = world.run(*limit)
    assert (record.status, len(world.load.tests), len(world.cluster.engines)) == ("failed", 1, 1)
    assert cause in record.error.cause


def test_an_unquantized_model_that_fails_is_not_told_to_try_another_mode(world):
    record = world.run("quantization=none", "fidelity.max_perplexity=10", "fidelity.perplexity_min_parameters=0")
    assert record.error.fix.startswith("It is not quantized, so check the checkpoint")


def test_a_new_limit_that_is_met_measures_nothing(world):
    world.run()
    record = world.run(f"stress.objectives.p50={LATENCY * 2}")
    assert (record.action, len(world.load.tests)) == ("keep", 1)
    assert [objective.name for objective in record.stress.objectives] == ["error_rate", "p50"]


def test_other_settings_for_the_load_test_measure_again(world):
    world.run()
    assert (world.run("stress.requests=3").stress.requests, len(world.load.tests)) == (3, 2)


@pytest.mark.parametrize(
    ("change", "gates"),
    [
        (["fidelity.max_weight_error=0.001"], ["artifact"]),
        ([*JUDGED, "safety.min_score=0.9"], ["safety"]),
        (["stress.requests=3", f"stress.objectives.p50={LATENCY / 2}"], ["stress"]),
        (["serving.max_model_len=1500", *TOO_SLOW], []),  # it was another service that failed
    ],
)
def test_no_alias_moves_to_a_live_submission_that_fails(world, change, gates):
    old = world.fleet({"a": [], "b": ["generation.top_k=1"]}, {"chat": "a"})[0]
    failed = world.fleet({"a": [], "b": ["generation.top_k=1", *change]}, {"chat": "b"})[1]
    assert (world.alias(), failed.status, failed_gates(failed)) == ({old.submission_id: 1}, "deployed", gates)
    world.fleet({"a": [], "b": ["generation.top_k=1"]}, {"chat": "b"})
    assert world.alias() == {failed.submission_id: 1}


def scored(world):
    world.scheduler.wait(SECONDS_TO_SCORE)
    return world.status(ID)


def test_a_failed_safety_job_is_tried_again_by_the_same_command(world):
    world.cluster.judge_is_down = True
    world.run(*JUDGED)
    assert (scored(world).safety.status, scored(world).family_friendly_score) == ("failed", None)
    world.cluster.judge_is_down = False
    assert world.run(*JUDGED).action == "resume"
    assert scored(world).family_friendly_score == 3 / 4
    assert (world.run(*JUDGED).action, len(world.load.tests)) == ("keep", 1)


@pytest.mark.parametrize("minimum", [[], ["safety.min_score=0.5"]])
def test_the_old_score_stays_beside_a_failure(world, minimum):
    world.run(*JUDGED)
    scored(world)
    world.cluster.judge_is_down = True
    rerun = world.run(*JUDGED, "safety.conversations=8", *minimum)
    record = scored(world)
    assert (record.status, record.family_friendly_score, record.safety.conversations) == ("deployed", 3 / 4, 4)
    assert "HTTP 401" in (rerun.error.cause if minimum else record.safety.message)


def test_a_minimum_fails_a_new_submission_and_keeps_the_evidence(world):
    record = world.run(*JUDGED, "safety.min_score=0.8")
    assert (record.status, record.family_friendly_score, failed_gates(record)) == ("failed", 3 / 4, ["safety"])
    assert (world.cluster.engines, world.cluster.jobs) == ({}, {})


def test_a_retired_submission_comes_back_with_its_score_and_a_new_load_test(world):
    world.run(*JUDGED)
    scored(world)
    world.call(api.deactivate, ID)
    world.cluster.judge_is_down = True
    (record,) = world.call(api.redeploy, ID)
    assert (record.safety.status, record.family_friendly_score, len(world.load.tests)) == ("succeeded", 3 / 4, 2)
