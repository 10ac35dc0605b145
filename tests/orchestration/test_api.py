import json
import pickle
from datetime import timedelta
from pathlib import Path

import pytest

from runner import api
from runner.stages.render import RenderServices
from tests.orchestration.world import TOO_SLOW


def test_a_run_gives_typed_records_with_the_jsons_names(world, workshop):
    (record,) = world.call(api.run, workshop.usual)
    assert (record.status, record.stress.percentiles["50"], record.generation_params.max_input_tokens) == (
        "deployed",
        0.2,
        96,
    )
    as_json = json.loads(json.dumps(record.as_json()))
    assert as_json["stress"]["percentiles"] == record["stress"]["percentiles"] == record.stress.percentiles


def test_a_failure_is_raised_with_every_record(world, workshop):
    with pytest.raises(api.RunFailed, match="1 of 2 variants failed: tiny-chat_v1") as raised:
        world.call(
            api.run, [*workshop.usual, "quantization=fp8,none", "fidelity.max_weight_error=0.001"], multirun=True
        )
    assert [record.status for record in raised.value.records] == ["failed", "deployed"]


def test_results_and_errors_can_leave_a_worker_process(world):
    failure = world.sweep("quantization=fp8,none", "fidelity.max_weight_error=0.001").failure
    for error in (failure, api.LeaseLost("fleet/prod"), api.InputError("A cause.", "A fix.")):
        copied = pickle.loads(pickle.dumps(error))
        assert (type(copied), str(copied), vars(copied)) == (type(error), error.cause, vars(error))
    assert pickle.loads(pickle.dumps(failure)).records.configs == failure.records.configs
    torn_down = world.call(api.teardown, all=True)
    assert pickle.loads(pickle.dumps(torn_down)).removed_services == torn_down.removed_services != []


def test_a_plan_changes_nothing_and_foresees_a_gate_that_fails(world, workshop):
    assert world.call(api.plan, workshop.usual).submissions[0].action == "create"
    world.run()
    before = world.dump()
    (forecast,) = world.call(api.plan, [*workshop.usual, "fidelity.max_weight_error=0.001"]).submissions
    assert "the limit is 0.1%" in " ".join(forecast.warnings)
    assert world.dump() == before


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("submission=demo", "not a list of texts"),
        ({"a": 1}, "not a list of texts"),
        (["-m"], "is a flag"),
        (["modle=x"], "modle"),
    ],
)
def test_bad_overrides_are_named(overrides, cause):
    with pytest.raises(api.InputError, match=cause):
        api.run(overrides)


def test_a_model_can_be_a_path_and_an_age_a_timedelta(world, workshop):
    world.run()
    assert [line.id for line in world.finish(world.start("listing", by_path(workshop.model)))] == ["tiny-chat_v1"]
    assert world.finish(world.start("listing", by_path(Path("elsewhere")))) == []
    assert world.call(api.deactivate, older_than=timedelta(days=1)) == []
    assert [record.status for record in world.call(api.deactivate, older_than=timedelta(0))] == ["inactive"]


def by_path(model):
    return lambda registry: api.listing(model=model, registry=registry)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda **options: api.redeploy(["tiny-chat_v1"], **options), "the type list"),
        (lambda **options: api.resubmit(None, **options), "the type NoneType"),
        (lambda **options: api.teardown(api.status(**options), **options), "the type Record"),
        (lambda **options: api.teardown(7, **options), "the type int"),
        (lambda **options: api.deactivate(older_than=0, **options), "0 is not an age"),
        (lambda **options: api.status("tiny-chat_v1", statuses="failed", **options), "Filters do not apply to ids"),
    ],
)
def test_arguments_of_the_wrong_kind_are_named_and_change_nothing(world, call, cause):
    world.run()
    with pytest.raises(api.InputError, match=cause):
        call(registry=world.registry)
    assert world.statuses() == ["deployed"]


def test_progress_comes_in_order(world, workshop):
    events = []
    world.call(api.run, workshop.selection((), False), on_progress=events.append)
    (stages,) = [event.names for event in events if event.kind == "stages"]
    assert [(event.kind, event.stage) for event in events if event.kind.startswith("stage_")] == [
        (kind, name) for name in stages for kind in ("stage_started", "stage_ended")
    ]
    assert (events[-1].kind, events[-1].submission_id, events[-1].error) == ("ended", "tiny-chat_v1", None)


def test_a_callback_that_fails_does_not_fail_the_run(world, workshop, caplog):
    assert world.call(api.run, workshop.selection((), False), on_progress=lambda event: 1 / 0)[0].status == "deployed"
    assert caplog.text.count("The progress callback failed") == 1


def test_an_unexpected_error_leaves_its_traceback_in_a_file_that_it_names(world, monkeypatch):
    def break_down(stage, context):
        raise ZeroDivisionError("with marked-secret")

    monkeypatch.setenv("HF_TOKEN", "marked-secret")
    monkeypatch.setattr(RenderServices, "run", break_down)
    record = world.run()
    assert (record.status, record.error.cause) == ("failed", "Modelyard met an unexpected ZeroDivisionError: with ***.")
    saved = Path(record.error.fix.removeprefix("Its traceback is in ").partition(".txt")[0] + ".txt").read_text()
    assert "in break_down" in saved
    assert "marked-secret" not in saved + str(world.dump())


class TestTheWebhook:
    @pytest.fixture(autouse=True)
    def receiver(self, server, monkeypatch):
        server.reply = str
        monkeypatch.setenv("MODELYARD_WEBHOOK_URL", f"{server.url}/v1/completions?key=marked")

    def test_it_hears_of_runs_only_if_the_site_asks(self, world, server):
        world.run()
        assert server.bodies == []
        world.run("webhook.runs=true")
        world.run("webhook.runs=true", "generation.top_k=1", *TOO_SLOW)
        passed, failed = server.bodies
        assert (passed["verdict"], passed["text"]) == ("passed", "Modelyard: a run passed: tiny-chat_v1 is deployed")
        (record,) = failed["submissions"]
        assert (failed["verdict"], record["status"], record["gates"][-1]["passed"]) == ("failed", "failed", False)

    def test_no_secret_reaches_it_or_the_log_of_the_calling_program(self, world, server, caplog, monkeypatch):
        def refuse(stage, context):
            raise api.ModelyardError("The engine said marked-secret.", "Look.")

        monkeypatch.setenv("HF_TOKEN", "marked-secret")
        monkeypatch.setattr(RenderServices, "run", refuse)
        caplog.set_level("INFO")
        world.run("webhook.runs=true")
        assert "HTTP Request: POST ***" in caplog.text
        assert server.bodies[0]["submissions"][0]["error"]["cause"] == "The engine said ***."
        assert "marked" not in caplog.text + str(server.bodies)

    def test_it_hears_of_an_interruption(self, world, server):
        run = world.start_run("webhook.runs=true")
        world.until_it_says("round 1 of")
        run.interrupt()
        with pytest.raises(KeyboardInterrupt):
            world.finish(run)
        (body,) = server.bodies
        assert (body["verdict"], body["text"]) == ("interrupted", "Modelyard: a run was interrupted (tiny-chat_v1)")

    def test_its_failure_fails_no_run_and_shows_no_url(self, world, server):
        server.status = 500
        assert world.run("webhook.runs=true").error is None
        assert world.lines[-1] == "the webhook was not told of this run: HTTP 500"
