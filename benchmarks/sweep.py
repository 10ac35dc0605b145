"""A sweep of 12 sampling variants beside 12 cold runs, and planning time by the number of variants."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Target, measure, modelyard
from testbed.smollm import DEMO

SETTINGS = (*DEMO, "stress.requests=3", "safety=none")
TOP_K = range(10, 22)


def run(folder: Path) -> Iterator[Target]:
    def cold(number: int, *arguments: str) -> str:
        home = f"env MODELYARD_HOME={shlex.quote(str(folder / str(number)))}"
        return (
            f"{home} {shlex.join(modelyard(*SETTINGS, *arguments))} && {home} "
            f"{shlex.join(modelyard('teardown', '--all'))}"
        )

    swept = measure("a sweep of 12", ["sh", "-c", cold(0, "-m", f"generation.top_k={','.join(map(str, TOP_K))}")])
    apart = measure("12 cold runs", ["sh", "-c", " && ".join(cold(k, f"generation.top_k={k}") for k in TOP_K)])
    yield Target("the sweep, times as fast", apart.seconds / swept.seconds, at_least=1.5)
    plans = [
        measure(f"plan of {n}", modelyard("plan", "-m", *SETTINGS, f"generation.top_k=range(1,{n + 1})"))
        for n in (10, 100, 1000)
    ]
    yield Target("planning time for 100 over that for 10", plans[1].seconds / plans[0].seconds, at_most=10)
    yield Target("planning time for 1,000 over that for 100", plans[2].seconds / plans[1].seconds, at_most=10)
