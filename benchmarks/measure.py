"""Times whole commands, and holds figures against their targets."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


class Lacking(Exception):
    """Names a tool or data without which a benchmark cannot run."""


@dataclass(frozen=True)
class Target:
    what: str
    figure: float
    at_least: float = float("-inf")
    at_most: float = float("inf")

    @property
    def met(self) -> bool:
        return self.at_least <= self.figure <= self.at_most

    def __str__(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        wanted = " and ".join(f"{name} {bound:g}" for name, bound in bounds.items() if abs(bound) < 1e300)
        return f"{'met   ' if self.met else 'MISSED'} {self.what}: {self.figure:.4g} ({wanted})"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The most resident memory that all of its processes held together, sampled every 50 ms."""


def modelyard(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "runner", *map(str, arguments)]


def peer(*arguments: object) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name("peers.py")), *map(str, arguments)]


def measure(label: str, command: Sequence[str], runs: int = 1, reset: Callable[[], object] = int) -> Cost:
    """The run with the median time. Writes that are still pending are flushed before each."""
    costs = []
    for _ in range(runs):
        reset()
        os.sync()
        costs.append(cost_of(command))
    cost = sorted(costs, key=lambda each: each.seconds)[runs // 2]
    print(f"{label:<52}{cost.seconds:8.2f} s{cost.megabytes:8.0f} MB", flush=True)
    return cost


def cost_of(command: Sequence[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, cwd=folder)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.05)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    return Cost(seconds, peak / 1e6)


def result_of(command: Sequence[str]) -> Any:
    done = subprocess.run([*command, "--json"], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout)
