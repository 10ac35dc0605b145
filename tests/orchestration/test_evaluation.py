"""The stand-in engines have a loss of ln 20 unquantized, ln 21 in fp8 and ln 30 in w4a16."""

import json
import math

import pytest

from runner import api
from runner.errors import InputError
from runner.reports.comparison import comparison, measured_figures
from runner.reports.verdict import read_verdict
from runner.results.stages import SafetyResult
from tests.adapters import train

ON = ["evaluation=default"]
AS_A_REAL_MODEL = [*ON, "fidelity.perplexity_min_parameters=0"]
FIRST = "tiny-chat_v1"


@pytest.fixture
def judged(server):
    """The judge prefers the reply with the higher number, which is its submission's top_k."""

    def prefer(body):
        asked = json.loads(body["messages"][-1]["content"])
        return "A" if str(asked["A"]) > str(asked["B"]) else "B"

    server.reply = prefer
    return [*ON, f"evaluation.judge={server.url}"]


def test_a_broken_model_fails_with_its_replies_and_a_live_one_stays_up(world):
    record = world.run(*AS_A_REAL_MODEL, "evaluation.max_bits_per_byte=0.5")
    assert (record.status, world.load.tests, world.cluster.engines) == ("failed", [], {})
    assert "got 'Reply 40'" in record.error.cause
    assert world.run(*AS_A_REAL_MODEL, "evaluation.max_bits_per_byte=9").status == "deployed"
    asked = len(world.cluster.repliers)
    record = world.run(*AS_A_REAL_MODEL, "evaluation.max_bits_per_byte=0.5")
    assert (record.status, bool(record.error), len(world.cluster.repliers)) == ("deployed", True, asked)


def test_a_baseline_is_measured_once_and_need_not_stay_live(world, judged):
    world.run()
    better = world.run(*judged, f"evaluation.baseline={FIRST}", "generation.top_k=50").evaluation
    world.call(api.teardown, [FIRST])
    worse = world.run(*judged, f"evaluation.baseline={FIRST}", "generation.top_k=30", "quantization=w4a16").evaluation
    assert (better.win_rate, worse.win_rate) == (1, 0)
    assert (better.loss_increase, worse.loss_increase) == (0, pytest.approx(math.log(30 / 21), abs=1e-4))
    assert world.cluster.repliers.count(FIRST) == 1


def test_a_new_comparison_costs_no_generation(world, judged):
    world.sweep(*ON, "generation.top_k=30,50")
    record = world.run(*judged, "generation.top_k=50", f"evaluation.baseline={FIRST}")
    assert (record.evaluation.win_rate, len(world.cluster.repliers), len(world.load.tests)) == (1, 2, 2)


def test_a_baseline_that_cannot_be_measured_fails_the_candidate(world):
    world.run()
    world.call(api.teardown, [FIRST])
    assert "was never measured" in world.run(*ON, f"evaluation.baseline={FIRST}", "generation.top_k=3").error.cause
    with pytest.raises(InputError, match="no submission or alias"):
        world.run(*ON, "evaluation.baseline=chta", "generation.top_k=4")
    assert len(world.statuses()) == 2


def test_a_fleet_moves_no_traffic_to_a_candidate_that_is_worse(world, judged):
    gated = [*judged, "evaluation.baseline=chat", "evaluation.min_win_rate=0.5"]

    def apply(top_k):
        members = {"stable": [], "next": [f"generation.top_k={top_k}"]} if top_k else {"stable": []}
        records = world.fleet(members, {"chat": {"next" if top_k else "stable": 1}}, gated)
        return [bool(record.error) for record in records[: len(members)]], list(world.alias())

    assert apply(None) == ([False], [FIRST])
    assert apply(30) == ([False, True], [FIRST])
    assert apply(50) == ([False, False], ["tiny-chat_v3"])
    assert apply(50) == ([False, False], ["tiny-chat_v3"]), "the alias has moved, and fails nobody for that"


def test_a_limit_on_the_loss(world):
    world.run(*ON, "quantization=none")
    gated = [*ON, f"evaluation.baseline={FIRST}", "evaluation.max_loss_increase=0.1"]
    assert [record.status for record in world.sweep(*gated, "quantization=fp8,w4a16")] == ["deployed", "failed"]


@pytest.mark.parametrize("modes", ["none,w4a16", "w4a16,none"])
def test_damage_and_the_best_are_found_in_either_order(world, modes):
    records = {record.quantization: record for record in world.sweep(*ON, f"quantization={modes}")}
    p, q = 1 / 20, 1 / 30
    assert records["w4a16"].evaluation.kl == pytest.approx(
        p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q)), rel=1e-3
    )
    assert records["none"].evaluation.kl is None
    best, noise, *_ = read_verdict(world.registry, list(records.values())).blocks
    assert best.text.startswith(f"Best: {records['none'].submission_id}, as its loss")
    assert noise.text == "No other is within the noise of it."


def test_variants_with_equal_weights_have_no_winner(world):
    records = world.sweep(*ON, "generation.top_k=30,50")
    assert (read_verdict(world.registry, records).blocks[0].text.startswith("Cannot tell"), records.best) == (
        True,
        None,
    )


def test_the_verdict_and_the_table_have_one_unit_and_the_baseline(world):
    world.run(*ON, "quantization=w4a16")
    records = world.sweep(*ON, f"evaluation.baseline={FIRST}", "quantization=none,fp8")
    assert records.best == "tiny-chat_v2"
    heading, *rows = comparison(records, [config.model_dump(mode="json") for config in records.configs], True)
    losses = {row[0]: row[heading.index("loss")] for row in rows}
    assert losses == {"tiny-chat_v2": "2.996", "tiny-chat_v3": "3.045", FIRST: "3.401"}
    assert "is 2.996 nats a token, and the next is 3.045" in read_verdict(world.registry, records).blocks[0].text
    worse = world.sweep(*ON, "evaluation.baseline=tiny-chat_v2", "quantization=fp8,w4a16")
    assert (read_verdict(world.registry, worse).blocks[0].text.startswith("All are worse"), worse.best) == (True, None)


def test_figures_of_an_earlier_method_stand_beside_no_others(world):
    def scored(record, **safety):
        result = SafetyResult(status="succeeded", score=0.9, conversations=9, **safety)
        return record.model_copy(update={"safety": result, "family_friendly_score": 0.9})

    old, new = world.sweep(*ON, "quantization=none,fp8")
    old = old.model_copy(update={"evaluation": old.evaluation.model_copy(update={"set": "built-in/1/16/1"})})
    records = [
        scored(old, key="old"),
        scored(old, key="new", earlier_key="old"),
        scored(new, key="new", topics={"sex": 0}),
    ]
    shown = {figure.title: cells for figure, cells in measured_figures(records)}
    assert (shown["loss"], shown["family friendly"]) == (
        [*["not comparable"] * 2, "3.045"],
        [*["not comparable"] * 2, "90.0%"],
    )
    verdict = read_verdict(world.registry, [old, new])
    assert (verdict.best, verdict.blocks[1].text.startswith("Measured by an earlier release")) == (None, True)


def test_a_win_rate_fails_only_if_its_interval_is_too_low(world, judged, server):
    world.run()
    shares = iter("AB" * 7 + "BA" * 9)
    server.reply = lambda _: next(shares)
    gated = [*judged, f"evaluation.baseline={FIRST}", "generation.top_k=30", "evaluation.dialogue.turns=1"]
    record = world.run(*gated, "evaluation.min_win_rate=0.5")
    assert (record.error, record.evaluation.win_rate) == (None, 7 / 16)
    assert "too few conversations to tell" in record.evaluation.notes[-1]
    assert "It wins 44%" in world.run(*gated, "evaluation.min_win_rate=0.9").error.cause


def test_an_adapter_is_held_against_its_base(world, tmp_path):
    train(world.workshop.model, tmp_path / "adapter", target_modules=["q_proj"])
    gated = [*AS_A_REAL_MODEL, "evaluation.max_bits_per_byte=9", "evaluation.max_ratio_to_base=1.1"]
    world.run(*gated, "quantization=none")
    record = world.run(*gated, f"model.repo={tmp_path / 'adapter'}", "quantization=w4a16")
    assert (record.status, record.evaluation.base) == ("failed", FIRST)
    assert record.evaluation.ratio_to_base == pytest.approx(math.log(30) / math.log(20), rel=1e-3)


def test_a_new_alias_gates_too_and_an_old_win_earns_no_traffic(world, judged):
    gated = [*judged, "evaluation.baseline=chat", "evaluation.min_win_rate=0.5"]
    members = {name: [f"generation.top_k={top_k}"] for name, top_k in (("low", 30), ("middle", 50), ("high", 70))}
    records = world.fleet(members, {"chat": {"middle": 9, "low": 1}}, gated)
    assert ([record.status for record in records], world.registry.fleets.aliases()) == (
        ["failed", "deployed", "deployed"],
        {},
    )
    del members["low"]
    for target in ("middle", "high"):
        assert not any(record.error for record in world.fleet(members, {"chat": {target: 1}}, gated))
    members["fair"] = ["generation.top_k=60"]
    world.fleet(members, {"chat": {"middle": 1}}, gated)
    assert world.fleet(members, {"chat": {"high": 1}}, gated)[2].evaluation.win_rate == 1, "it has beaten middle"
    _, high, fair = world.fleet(members, {"chat": {"fair": 1}}, gated)
    assert (fair.status, fair.evaluation.win_rate, list(world.alias())) == ("deployed", 0, [high.submission_id])


def test_the_defaults_bring_back_nothing_that_an_earlier_sweep_has_measured(world):
    swept = ["quantization=none,fp8", "batch.max_gpus=1"]
    world.sweep(*swept)
    world.sweep(*swept, *ON)
    assert (len(world.cluster.starts), len(world.statuses())) == (2, 2)


@pytest.mark.parametrize("of_release_0_1", [True, False])
def test_only_what_is_older_than_the_stage_is_spared_its_defaults(world, of_release_0_1):
    world.run()
    if of_release_0_1:
        world.sql.execute("UPDATE submissions SET config = json_remove(config, '$.evaluation')")
        world.sql.commit()
    assert [bool(world.run(*ON).evaluation) for _ in range(2)] == [not of_release_0_1] * 2
    assert world.run(*ON, "evaluation.max_bits_per_byte=1.2").evaluation
