"""Runs the real command line, with a home and a working directory of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
QUICK = [
    "reward=likelihood",
    "safety=none",
    "stress.requests=3",
    "generation.max_input_tokens=96",
    "generation.max_output_tokens=8",
    "generation.best_of=2",
    "evaluation.replies=1",
]


def eventually(condition, seconds=90, otherwise="it never happened"):
    deadline, pause = time.monotonic() + seconds, 0.05
    while not (result := condition()):
        assert time.monotonic() < deadline, otherwise
        time.sleep(pause := min(pause * 1.05, 0.5))
    return result


class Modelyard:
    def __init__(self, folder, **environment):
        self.home, self.cwd, self.environment = folder / "home", folder / "cwd", environment
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.python = sys.executable

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def start(self, *arguments, **options):
        defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [self.python, "-m", "runner", *map(str, arguments)],
            cwd=self.cwd,
            env=os.environ | {"MODELYARD_HOME": str(self.home)} | self.environment,
            text=True,
            **defaults | options,
        )

    def __call__(self, *arguments, status=0, input="", seconds=600):
        process = self.start(*arguments)
        out, err = process.communicate(input, timeout=seconds)
        assert process.returncode == status, err[-2500:] or out[-2500:]
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def record(self, *arguments, **options):
        (record,) = self.json(*arguments, **options)["submissions"]
        return record

    def processes(self, module=""):
        """Those that were started for this home, and are alive."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("MODELYARD_HOME") == str(self.home)
                ours = ours or process.cwd().startswith(f"{self.home}/services/")  # vLLM's workers hide their variables
                if ours and process.pid != os.getpid() and module in " ".join(process.cmdline()):
                    found.append(process)
        return found


def read_until(process, text):
    seen = ""
    while text not in seen:
        line = process.stdout.readline()
        assert line, f"it ended before {text!r}:\n{seen}{process.stderr.read()}"
        seen += line
    return seen
