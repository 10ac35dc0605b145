"""What `status` and the other verbs print, for a site that has stand-in engines."""

import io
import json
import re

import pytest

from runner import api
from runner.cli.main import main
from runner.cli.output import Output
from runner.cli.parser import TASKS, VERBS
from runner.errors import ModelyardError
from tests.orchestration.world import ON_GPUS, TOO_SLOW, Keyboard

STABLE, CANARY = "tiny-chat_v1", "tiny-chat_v2"
MEMBERS = {"stable": ["generation.top_k=1"], "canary": ["generation.top_k=2"]}


def test_a_summary_says_what_it_is_how_it_did_and_what_to_do(world, typed):
    world.fleet(MEMBERS, {"chat": {"stable": 7, "canary": 3}}, ["display_name='Two\nGates'"])
    text = typed("status", CANARY).out
    assert text.startswith(f"{CANARY} is deployed.\n")
    for line in (
        'Name +"Two\\\\nGates"',
        "chat +It gets 30% of this alias's traffic.",
        "Evaluate +skipped: evaluation=none",
        "Load test +passed",
        "Perplexity +21.00",
        "generation.top_k +2",
        f'.* chat {CANARY} "Hello!"',
    ):
        assert re.search(f"^  {line}$", text, re.MULTILINE), line
    assert "{" not in text
    assert "generation.max_output_tokens" in text
    assert "serving.max_model_len" not in text


def test_a_summary_of_a_failure_says_why(world, typed):
    record = world.run(*TOO_SLOW)
    text = typed("status", STABLE).out
    assert text.startswith(f"{STABLE} has failed.\n")
    assert "It failed due to an error: No stress round passed." in text
    assert f"FAILED: {record.error.cause} {record.error.fix}" in text
    assert f"redeploy {STABLE}" in text


def test_a_failed_stage_has_its_fix_wherever_its_cause_is(world, typed, monkeypatch):
    def fail(*_):
        raise ModelyardError("The store is full.", "Make room in it.")

    monkeypatch.setattr("runner.stages.upload.UploadModel.run", fail)
    (stage,) = world.run().stages
    assert (stage.reason, stage.fix) == ("The store is full.", "Make room in it.")
    for words in (["status"], ["status", "--json"], ["logs"], ["report", "--format=markdown"]):
        assert "Make room in it." in typed(*words, STABLE).out, words


def test_a_run_shows_no_stage_that_does_not_apply_and_its_record_keeps_them(world):
    events = []
    (record,) = world.call(api.run, world.workshop.usual, on_progress=events.append)
    shown = {name for event in events for name in (*event.names, event.stage)}
    assert ("VLLMDeployer" in shown, "VLLMUploaderAMD" in shown, "Evaluator" in shown) == (True, False, False)
    assert ("VLLMUploaderAMD", "not amd cluster") in [(stage.name, stage.reason) for stage in record.stages]


def test_one_owner_in_two_letter_cases_is_one(world):
    world.sweep(*ON_GPUS, "developer_uid=Ada")
    world.sweep(*ON_GPUS, "developer_uid=ada", "quantization=none")
    world.scheduler.wait(3600)
    usage = api.usage(registry=world.registry)
    assert [(owner.name, owner.gpu_hours) for owner in usage.by_owner] == [
        ("Ada", pytest.approx(sum(one.gpu_hours for one in usage.by_submission)))
    ]
    assert len(usage.by_submission) == 2


def test_status_shows_the_shares_that_members_really_get(world, typed):
    world.fleet(MEMBERS, {"chat": {"stable": 7, "canary": 3}})
    assert re.search(f"{STABLE} +70% +70% +stable\n +{CANARY} +30% +30% +canary", typed("status").out)
    world.call(api.deactivate, STABLE)
    assert re.search(f"{STABLE} +0% +70% +stable\n +{CANARY} +100% +30% +canary", typed("status", "chat").out)
    assert "gives it 70%, but it is inactive." in typed("status", STABLE).out

    world.call(api.teardown, all=True)
    assert "The alias chat, of the fleet prod, has no deployed member" in typed("status").out
    (alias,) = json.loads(typed("status", "--json").out)["aliases"]
    assert (alias["is_served"], [member["actual_percent"] for member in alias["members"]]) == (False, [0, 0])


@pytest.mark.parametrize("verb", ["status", "logs", "report", "verify", "deactivate", "redeploy", "teardown"])
def test_a_short_id_is_spelt_out(world, typed, verb, monkeypatch):
    world.fleet(MEMBERS)
    monkeypatch.setattr("sys.stdin", Keyboard("y\n"))
    printed = typed(verb, "v2", "--json")
    assert printed.err.startswith(f"v2 is short for {CANARY}\n")
    assert CANARY in printed.out
    assert world.statuses()[0] == "deployed"


@pytest.mark.parametrize(
    "verb",
    [
        *("status", "logs", "report", "verify", "deactivate", "redeploy", "resubmit", "teardown"),
        *("chat", "evaluate", "stress", "safety"),
    ],
)
def test_an_ambiguous_id_lists_its_matches_and_changes_nothing(world, typed, verb):
    world.fleet(MEMBERS)
    before = world.dump()
    assert f"2 submissions:\n  {STABLE}  deployed\n  {CANARY}  deployed\n" in typed(verb, "tiny", status=2).err
    assert world.dump() == before


def test_no_other_model_is_retired_for_a_script_or_without_a_yes(world, typed, monkeypatch):
    world.fleet(MEMBERS)
    before = world.dump()
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    for command in (["teardown", "v2"], ["deactivate", "v2"], ["status", "chat_v2"], ["resubmit", "chat_v2"]):
        assert f"If you mean {CANARY}" in typed(*command, status=2).err
    assert CANARY in typed("status", "v2").out
    monkeypatch.setattr("sys.stdin", Keyboard("\n"))
    assert "Nothing was stopped" in typed("teardown", "chat_v2", status=1).err
    assert world.dump() == before
    assert "Go ahead" not in typed("teardown", "chat_v2", "--yes").err
    assert world.statuses() == ["deployed", "torndown"]


def test_a_teardown_says_which_alias_it_empties(world, typed):
    world.fleet(MEMBERS, {"chat": "stable"})
    assert "alias" not in typed("teardown", CANARY).out
    assert "alias chat, which now has no deployed member" in typed("teardown", STABLE, "--yes").out


def test_an_alias_is_never_taken_for_a_short_id_and_the_api_takes_none(world, typed):
    world.fleet({"stable": []}, {"chat": "stable"})
    assert "chat is an alias, not a submission" in typed("teardown", "chat", status=2).err
    with pytest.raises(api.InputError, match="no submission"):
        world.call(api.teardown, "v1")
    assert world.statuses() == ["deployed"]


def test_a_narrow_terminal_gets_lines_that_fit(world, typed, monkeypatch):
    world.run(*ON_GPUS, *TOO_SLOW)
    monkeypatch.setattr(Output, "width", 80)
    listing = typed("status").out
    assert "also gets: MODEL" in listing
    lines = (listing + typed("status", STABLE).out).splitlines()
    assert [line for line in lines if len(line) > 80 and "/" not in line] == [], "only a path is never broken"


def test_every_table_fits_a_narrow_terminal(world, typed, monkeypatch):
    members = {f"{name}-of-a-long-name-such-as-people-give": own for name, own in MEMBERS.items()}
    world.fleet(members, {"chat": dict.fromkeys(members, 1)}, [*ON_GPUS, "evaluation=default"])
    world.sweep("generation.top_k=3,4", "generation.temperature=0.5,0.75", "race=true")
    world.traffic(40)
    world.registry.votes.add_file([(STABLE, "an-outside-model-with-a-name-that-goes-on-and-on", 1)])
    typed("keys", "create", "an-app-with-a-long-name", "--alias=chat", "--rate=600/minute")
    monkeypatch.setattr(Output, "width", 80)
    verbs = ["status", "status chat", "live chat", "replies list", "keys list", "leaderboard", "votes list"]
    printed = {verb: typed(*verb.split()).out for verb in (*verbs, f"evaluate {STABLE} {CANARY}")}
    assert all(header in printed["replies list"] for header in ("TIME", "SUBMISSION", "NOTES"))
    printed[f"evaluate {STABLE} {CANARY}"] = printed[f"evaluate {STABLE} {CANARY}"].partition("\n\n")[2]
    lines = "\n".join(printed.values()).splitlines()
    assert [line for line in lines if len(line) > 80 and not line.startswith("Report: ")] == []


def test_help_lists_every_verb_once_under_its_task(capsys, monkeypatch):
    assert sorted(verb for verbs in TASKS.values() for verb in verbs) == sorted(VERBS)
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    text = capsys.readouterr().out
    assert re.search(r"Retire and bring back:\n  deactivate +Stop serving", text)
    assert max(map(len, text.partition("Examples:")[0].splitlines())) <= 80


def test_an_engine_that_runs_for_nobody_is_still_listed(world, typed):
    world.fleet(MEMBERS, {}, ON_GPUS)
    world.call(api.deactivate, [STABLE, CANARY])
    for name in (STABLE, CANARY):
        world.registry.holds.release(name)  # as a run does that is killed before it removes the engine
    (engine,) = world.cluster.engines
    assert re.search(rf"{engine} +awake +1 .* nobody", typed("status").out)
    assert "nobody" in typed("status", "--status", "deployed").out
    (listed,) = json.loads(typed("status", "--status", "deployed", "--json").out)["usage"]["engines"]
    assert (listed["service"], listed["submissions"]) == (engine, [])


def test_an_alias_whose_members_all_fail_does_not_look_healthy(world, typed):
    world.fleet(MEMBERS, {"chat": {"stable": 7, "canary": 3}})
    world.registry.submissions.update(STABLE, health="failing")
    assert "No member is ready" not in typed("status", "chat").out
    world.registry.submissions.update(CANARY, health="failing")
    for text in (typed("status").out, typed("status", "chat").out):
        assert f"{CANARY}: its engine is failing\n  No member is ready" in text
