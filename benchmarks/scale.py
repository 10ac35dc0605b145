"""The verbs and the dashboard with 10,000 submissions and a million votes, and with a tenth of that."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2
import numpy as np
from sqlalchemy import insert

from benchmarks.measure import Target, measure, modelyard
from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.registry.tables import StageRow, StatusChangeRow, SubmissionRow
from runner.runtime.clock import now
from runner.runtime.home import home
from testbed import tiny
from testbed.entered import enter

LIVE_SHARE, NEIGHBOURS = 0.01, 100


def run(folder: Path) -> Iterator[Target]:
    model, seconds = tiny.chat_model(folder / "tiny"), []
    for count in (1_000, 10_000):
        print(f"{count:,} submissions, {100 * count:,} votes")
        os.environ["MODELYARD_HOME"] = str(folder / str(count))
        registry = Registry.open()
        names = _submissions(registry, model, count)
        measure("votes import", modelyard("votes", "import", _votes(folder / "votes.csv", names)))
        (folder / "two.csv").write_text(f"left,right,winner\n{names[0]},new,left\n{names[1]},new,right\n")
        two_votes = measure("votes import, of two more", modelyard("votes", "import", folder / "two.csv")).seconds
        commands: dict[str, list[object]] = {
            "status": ["status"],
            "status ID": ["status", names[-1]],
            "plan": ["plan", f"model.repo={model}", "reward=likelihood"],
            "reconcile": ["reconcile"],
            "leaderboard": ["leaderboard"],
        }
        seconds.append({name: measure(name, modelyard(*words)).seconds for name, words in commands.items()})
        with (
            running_gateway(registry, compose([]).config) as url,
            httpx2.Client(trust_env=False, timeout=60) as client,
        ):
            pages = {
                "the overview": "/",
                "the leaderboard's page": "/ui/leaderboard",
                "the list of submissions": "/ui/submissions",
                "a submission's page": f"/ui/submissions/{names[-1]}",
                "a comparison of two": f"/ui/compare?id={names[-1]}&id={names[-2]}",
            }
            for label, path in pages.items():
                started = time.perf_counter()
                client.get(url + path).raise_for_status()
                seconds[-1][label] = time.perf_counter() - started
                print(f"{label:<52}{seconds[-1][label]:8.2f} s")
    yield Target("seconds to import two votes into a million", two_votes, at_most=2)
    for name, full in seconds[1].items():
        yield Target(f"{name}, at full size over a tenth", full / seconds[0][name], at_most=12)


def _submissions(registry: Registry, model: Path, count: int) -> list[str]:
    """As on a real site, few are live at a time."""
    live = [enter(registry, f"live{n}", model, None) for n in range(int(count * LIVE_SHARE))]
    for service in registry.holds.services():
        (home() / "services" / service).mkdir(parents=True)
    first = registry.submissions.get(live[0])
    row = {
        column.key: getattr(first, column.key) for column in SubmissionRow.__table__.columns if column.key != "number"
    }
    old = [f"old{n}_v1" for n in range(count - len(live))]
    with registry.database.write() as session:
        session.execute(
            insert(SubmissionRow), [row | {"id": n, "slug": n, "fingerprint": n, "status": "torndown"} for n in old]
        )
        change, stage = (
            {"time": now(), "status": "deployed", "reason": "a test"},
            {"name": "S", "status": "succeeded", "started": now()},
        )
        session.execute(insert(StatusChangeRow), [change | {"submission_id": name} for name in old * 4])
        session.execute(insert(StageRow), [stage | {"submission_id": name} for name in old * 6])
    return [*old, *live]


def _votes(path: Path, names: list[str]) -> Path:
    """Each meets only those that were live in its time, which is the hard case for the fit."""
    chance, count = np.random.default_rng(0), len(names)
    strengths, left = chance.normal(0, 0.3, count), chance.integers(count, size=100 * count)
    step = chance.integers(1, NEIGHBOURS, len(left))
    right = np.where(left + step < count, left + step, left - step)
    won = chance.random(len(left)) < 1 / (1 + np.exp(strengths[right] - strengths[left]))
    lines = (f"{names[a]},{names[b]},{'left' if w else 'right'}\n" for a, b, w in zip(left, right, won, strict=True))
    path.write_text("left,right,winner\n" + "".join(lines))
    return path
