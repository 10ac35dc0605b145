"""Commands that have little or nothing to do, beside the same commands of release 0.2."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from huggingface_hub import snapshot_download

from benchmarks.measure import Lacking, Target, cost_of, modelyard
from testbed import tiny
from testbed.smollm import COMMIT, DEMO, REPO

RELEASE = "989b4a5"
ROOT = Path(__file__).parent.parent
RUNS = 9
QUICK = ("safety=none", "stress.requests=3", "evaluation.replies=1")


def run(folder: Path) -> Iterator[Target]:
    released = folder / "released"
    released.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise Lacking(f"a clone that has commit {RELEASE}")
    subprocess.run(["tar", "-xC", released], input=archive.stdout, check=True)

    def command(code: Path, *arguments: str) -> list[str]:
        """Each release has a home of its own, since the earlier cannot open the later's."""
        home = folder / ("now" if code == ROOT else "then")
        places = f"MODELYARD_HOME={home}", f"MODELYARD_CACHE={home}-cache", f"HF_HUB_CACHE={folder}/hub"
        return ["env", f"PYTHONPATH={code}", *places, *modelyard(*arguments)]

    def share(label: str, *arguments: str) -> float:
        """The two take turns, so that a slow minute counts against both."""
        pairs = [[cost_of(command(code, *arguments)).seconds for code in (ROOT, released)] for _ in range(RUNS)]
        ours, theirs = map(median, zip(*pairs, strict=True))
        print(f"{label:<52}{ours:8.2f} s, and {theirs:.2f} s in {RELEASE}", flush=True)
        return float(ours / theirs)

    short = "generation.max_input_tokens=96", "generation.max_output_tokens=8"
    from_a_folder = (f"model.repo={tiny.chat_model(folder / 'tiny')}", "reward=likelihood", *short, *QUICK)
    try:
        for label, settings in (("a folder", from_a_folder), ("the demo", (*DEMO, *QUICK))):
            for code in (ROOT, released):
                cost_of(command(code, *settings))
            yield Target(
                f"{label}, share of the time", share(f"a run of {label}, with nothing to do", *settings), at_most=0.6
            )
        snapshot_download(REPO, revision=COMMIT, cache_dir=folder / "hub", allow_patterns=["*.json", "*.safetensors"])
        share("the demo, with its model in the Hub's cache", *DEMO, *QUICK)
        share("plan", "plan", *from_a_folder)
        share("upload, with nothing to do", "upload", *from_a_folder)
        share("status", "status")
    finally:
        for code in (ROOT, released):
            cost_of(command(code, "teardown", "--all", "--yes"))
