"""The manual's walks, run as a reader would run them: in one shell, with real training and a real model."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import ROOT, Modelyard

PART_ONE, PART_TWO = (ROOT / "docs/tutorial.md").read_text().split("\n## Part two")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone/examples").symlink_to(ROOT / "examples")
    return tmp_path / "clone"


def run_in_one_shell(blocks, clone, printed):
    """Stops at the first command that fails. Returns each block's standard output."""
    printed.mkdir()
    steps = [f"{{\n{block}}} > '{printed}/{number}'" for number, block in enumerate(blocks)]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    errors = printed / "errors"
    with errors.open("w") as file:  # a pipe would stay open for as long as the gateway runs
        shell = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", "\n".join(steps)],
            cwd=clone,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=file,
            timeout=1500,
        )
    assert shell.returncode == 0, errors.read_text()[-3000:]
    return {block: (printed / str(number)).read_text() for number, block in enumerate(blocks)}


@pytest.mark.long
def test_the_tutorial_puts_the_best_checkpoint_behind_the_alias_and_ends_with_a_rollout(tmp_path, clone):
    page = PART_ONE.replace("8080", str(free_port()))
    install, *steps, clean_up = re.findall(r"```bash\n(.*?)```", page, re.DOTALL)
    assert install == "make install\nsource .venv/bin/activate\n", "the tests' own environment stands in for this"
    read_records = "modelyard status --json\n"

    with Modelyard(tmp_path) as modelyard:  # it stops what a failure leaves running
        modelyard.home = tmp_path / "modelyard-tutorial/state"
        printed = run_in_one_shell([*steps, read_records, clean_up], clone, tmp_path / "printed")
        assert modelyard.processes() == []
        assert not modelyard.home.parent.exists()

    def printed_by(command):
        (output,) = [output for block, output in printed.items() if command in block]
        return output

    records = json.loads(printed[read_records])["submissions"]
    assert [record["status"] for record in records] == ["deployed"] * 3, "the fleet made no fourth submission"
    losses = {record["submission_id"]: record["evaluation"]["loss"] for record in records}
    best = min(losses, key=losses.get)
    assert f"Best: {best}," in printed_by("modelyard submission=pirate")
    assert f"Best: {best}," in page
    assert "Clearly worse in dialogue: pirate-checkpoint-6_v1" in printed_by("modelyard submission=pirate")
    for name, loss in losses.items():
        (shown,) = re.findall(rf"^{name} .* deployed +([\d.]+)", page, re.MULTILINE)
        assert loss == pytest.approx(float(shown), rel=0.1), name

    answer = json.loads(printed_by("--retry "))
    reply = answer["choices"][0]["message"]["content"]
    assert answer["model"] == best
    assert reply.startswith("Arr"), "the base model does not talk like this"
    assert printed_by("from openai import") == f"{best}: {reply}\n"
    assert "It waits for 10 more users" in printed_by("rollouts:")
    assert printed_by("for user in").endswith("aliases:\n  chat: next\n")


@pytest.mark.long
def test_retries_become_an_adapter_that_serves_beside_the_model_that_they_were_of(tmp_path, clone):
    page = PART_TWO.replace("8080", str(free_port()))
    *steps, clean_up = re.findall(r"```bash\n(.*?)```", page, re.DOTALL)
    likelihoods = """python - <<'EOF'
import json, httpx2
from runner import api
from transformers import AutoTokenizer
members, tokenizer = api.live("chat").members, AutoTokenizer.from_pretrained("runs/dpo")
def likelihood(member, said):
    asked = {"prompt": tokenizer.apply_chat_template(said, tokenize=False), "echo": True, "logprobs": 0}
    asked |= {"model": member.submission_id, "max_tokens": 0}
    answer = httpx2.post("URL/completions", json=asked, timeout=60, trust_env=False)
    return sum(answer.json()["choices"][0]["logprobs"]["token_logprobs"][1:])
rows = list(map(json.loads, open("pairs.jsonl")))
def margin(member, row):
    return likelihood(member, row["prompt"] + row["chosen"]) - likelihood(member, row["prompt"] + row["rejected"])
print(json.dumps({member.name: sum(margin(member, row) for row in rows[:8]) for member in members}))
EOF
""".replace("URL", re.findall(r"http://127\S+/v1", page)[0])
    reads = ["cat pairs.jsonl\n", "modelyard live chat --json\n", likelihoods]
    with Modelyard(tmp_path) as modelyard:
        modelyard.home = tmp_path / "modelyard-loop/state"
        printed = run_in_one_shell([*steps, *reads, clean_up], clone, tmp_path / "printed")
        assert modelyard.processes() == []
    pairs = list(map(json.loads, printed[reads[0]].splitlines()))
    assert len(pairs) >= 4
    assert all(len(pair["chosen"][0]["content"]) <= len(pair["rejected"][0]["content"]) for pair in pairs)
    live, margins = (json.loads(printed[read]) for read in reads[1:])
    assert [(member["name"], member["percent"]) for member in live["members"]] == [("stable", 50), ("canary", 50)]
    assert sum(member["users"] for member in live["members"]) >= 10
    assert (len(live["history"]), "against the control" in printed[steps[-1]]) == (2, True)
    assert margins["canary"] > margins["stable"] + 1, "as it is served, the adapter prefers what users chose"
