"""docs/tutorial.md, run as a reader would run it: in one shell, with real training and a real model."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import ROOT, Modelyard

PAGE = ROOT / "docs/tutorial.md"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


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
def test_the_tutorial_ends_with_the_best_checkpoint_behind_the_alias(tmp_path):
    page = PAGE.read_text().replace("8080", str(free_port()))
    install, *steps, clean_up = re.findall(r"```bash\n(.*?)```", page, re.DOTALL)
    assert install == "make install\nsource .venv/bin/activate\n", "the tests' own environment stands in for this"
    clone = tmp_path / "clone"
    clone.mkdir()
    (clone / "examples").symlink_to(ROOT / "examples")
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
    for name, loss in losses.items():
        (shown,) = re.findall(rf"^{name} .* deployed +([\d.]+)", page, re.MULTILINE)
        assert loss == pytest.approx(float(shown), rel=0.1), name

    answer = json.loads(printed_by("curl "))
    reply = answer["choices"][0]["message"]["content"]
    assert answer["model"] == best
    assert reply.startswith("Arr"), "the base model does not talk like this"
    assert printed_by("from openai import") == f"{best}: {reply}\n"
