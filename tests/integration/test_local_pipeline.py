"""One submission's life on real processes. The tests that share it change nothing, and pass in any order."""

import json
import os
import re
import subprocess
import sys

import httpx2
import pytest

from tests.command import QUICK, Modelyard, eventually, read_until

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("one-life")]
ID = "tiny-chat_v1"
REQUEST = {"memory": "Kind.", "bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, overrides):
    with Modelyard(tmp_path_factory.mktemp("life")) as command:
        yield command, command(*overrides, "--json")


@pytest.fixture
def modelyard(deployed):
    return deployed[0]


@pytest.fixture(scope="module")
def overrides(tiny_model, tiny_reward):
    return [f"model.repo={tiny_model}", *QUICK, "reward=default", f"reward.repo={tiny_reward}"]


@pytest.fixture
def first(deployed):
    return deployed[1]


def engines(modelyard):
    return {process.pid for process in modelyard.processes("runner.engine")}


def test_a_run_deploys_through_every_stage(first, modelyard):
    (record,) = json.loads(first.stdout)["submissions"]
    assert (record["submission_id"], record["status"]) == (ID, "deployed")
    assert [(stage["name"], stage["status"]) for stage in record["stages"]][:6] == [
        ("VLLMUploader", "succeeded"),
        ("VLLMUploaderAMD", "skipped"),
        ("VLLMTemplater", "succeeded"),
        ("VLLMDeployer", "succeeded"),
        ("Evaluator", "succeeded"),
        ("StressChecker", "succeeded"),
    ]
    assert (record["stress"]["requests"], record["stress"]["failed"]) == (3, 0)
    assert record["artifact"]["bytes_written"] > 500_000
    assert any(record["artifact"]["uri"] in p.cmdline() for p in modelyard.processes("runner.engine"))
    assert list(modelyard.cwd.iterdir()) == []


def test_a_pipe_gets_timestamped_lines_and_the_log_keeps_them(first, modelyard):
    assert all(re.match(r"\d{4}-\d\d-\d\dT\S+ ", line) for line in first.stderr.splitlines())
    for text in (first.stderr, modelyard("logs", ID).stdout):
        assert f"{ID} status is now deployed due to a passed stress check" in text
        assert "3 requests\n" in text
    assert "VLLMUploaderAMD" not in first.stderr
    assert re.search(r"VLLMUploaderAMD skipped after \d\.\d s: not amd cluster", modelyard("logs", ID).stdout)
    assert "/v1/completions 200" in modelyard("logs", ID, "--engine").stdout


def test_the_same_command_changes_nothing(modelyard, overrides):
    before = modelyard.json("status", ID), modelyard.json("logs", ID), engines(modelyard)
    record = modelyard.record(*overrides)
    assert (record["action"], record["artifact"]["bytes_written"]) == ("keep", 0)
    assert (modelyard.json("status", ID), modelyard.json("logs", ID), engines(modelyard)) == before


def test_the_chat_route_uses_what_preview_shows(modelyard, overrides, tmp_path):
    (request := tmp_path / "request.json").write_text(json.dumps(REQUEST))
    preview = modelyard.json("preview", str(request), *overrides)
    server = modelyard.start("serve", "--port=0")
    url = re.search(r"http://[\d.:]+", read_until(server, "http://"))[0]
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        reply = client.post(f"/models/{ID}/chat", json=REQUEST).json()
        assert client.post("/models/nobody/chat", json=REQUEST).status_code == 404
        assert client.post(f"/models/{ID}/chat", json={}).status_code == 422
    server.terminate()
    assert server.wait() == 0
    assert reply.keys() >= {"model_input", "reward_input", "model_output", "model_name"}
    assert (reply["model_input"], reply["model_name"]) == (preview["model_input"], ID)


def test_chat_keeps_the_history(modelyard):
    reply = json.loads(modelyard("chat", ID, "--json", input="First.\nSecond.\n").stdout)
    assert re.search(r"First\..*assistant.*Second\.", reply["model_input"], re.DOTALL)


def test_status_imports_neither_torch_nor_transformers(modelyard):
    command = [sys.executable, "-X", "importtime", "-m", "runner", "status"]
    result = subprocess.run(command, env={"MODELYARD_HOME": modelyard.home}, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert ID in result.stdout
    assert "sqlalchemy" in imported
    assert not imported & {"torch", "transformers"}


def test_a_program_gets_the_same_record_from_the_api(modelyard, overrides):
    script = (
        "import sys; from runner import api; (record,) = api.run(sys.argv[1:]); print(record.action, record.status)"
    )
    environment = os.environ | {"MODELYARD_HOME": str(modelyard.home)}
    done = subprocess.run([sys.executable, "-c", script, *overrides], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("keep deployed\n", "")


def test_a_life_of_changes(tmp_path_factory, overrides):
    """Each step builds on those before it, so they have a site of their own."""
    with Modelyard(tmp_path_factory.mktemp("changing")) as modelyard:
        modelyard(*overrides)
        a_changed_stress_setting_runs_that_stage_again(modelyard, overrides)
        stress_after_a_killed_upgrade_tests_what_is_live(modelyard, overrides)
        resubmit_makes_the_next_version_on_the_same_engine(modelyard)
        empty_replies_fail_every_round_and_spare_the_shared_engine(modelyard, overrides)
        an_engine_that_died_starts_again_on_the_next_request(modelyard)
        a_service_goes_with_its_last_holder(modelyard)


def a_changed_stress_setting_runs_that_stage_again(modelyard, overrides):
    record = modelyard.record(*overrides, "stress.requests=2", "display_name=Tiny")
    assert (record["submission_id"], record["display_name"], record["stress"]["requests"]) == (ID, "Tiny", 2)


def stress_after_a_killed_upgrade_tests_what_is_live(modelyard, overrides):
    def requests_to_the_live_engine():
        return (modelyard.home / "services" / live / "engine.log").read_text().count("/v1/completions 200")

    live = modelyard.record("status", ID)["service"]["name"]
    upgrade = modelyard.start(*overrides, "serving.max_model_len=1500")
    read_until(upgrade, "waiting for tiny-chat")
    upgrade.kill()
    upgrade.wait()
    before = requests_to_the_live_engine()
    assert modelyard.record("stress", ID)["service"]["name"] == live
    assert requests_to_the_live_engine() >= before + 2
    assert "a run of tiny-chat_v1 died, and it stays deployed as it was" in modelyard("logs", ID).stdout
    assert [action["action"] for action in modelyard.json("reconcile")["actions"]] == ["remove_service"]


def resubmit_makes_the_next_version_on_the_same_engine(modelyard):
    before = engines(modelyard)
    record = modelyard.record("resubmit", ID)
    assert (record["submission_id"], record["artifact"]["bytes_written"]) == ("tiny-chat_v2", 0)
    assert record["service"]["reused"]
    assert engines(modelyard) == before
    assert modelyard.record("status", ID)["status"] == "deployed"


def empty_replies_fail_every_round_and_spare_the_shared_engine(modelyard, overrides):
    before = engines(modelyard)
    letters = ",".join(f"'{letter}'" for letter in " abcdefghijklmnopqrstuvwxyz")
    # A reply that opens with no letter has text, so a round of three could pass by chance.
    record = modelyard.record(*overrides, f"generation.stopping_words=[{letters}]", "stress.requests=30", status=1)
    assert (record["status"], len(record["stress"]["rounds"])) == ("failed", 3)
    assert "empty reply" in record["status_history"][-1]["reason"]
    assert engines(modelyard) == before


def an_engine_that_died_starts_again_on_the_next_request(modelyard):
    for process in modelyard.processes("runner.engine"):
        process.kill()
    eventually(lambda: not engines(modelyard))
    assert modelyard("chat", ID, "Hello").stdout.strip()


def a_service_goes_with_its_last_holder(modelyard):
    assert modelyard.json("teardown", ID)["removed_services"] == []
    assert len(modelyard.json("teardown", "--all")["removed_services"]) == 2
    assert modelyard.processes() == []
    assert "is torndown" in modelyard("chat", ID, "Hello", status=1).stderr
