"""python -m benchmarks [NAME...]"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Lacking

NAMES = (
    "start",
    "uploader",
    "network",
    "resume",
    "scaling",
    "modes",
    "gates",
    "dialogues",
    "engine",
    "sweep",
    "load",
    "safety",
    "gateway",
    "conversations",
    "scale",
    "sharing",
    "race",
    "live",
    "log",
    "rollout",
    "search",
)


def main() -> int:
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(NAMES)}.")
    missed = 0
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode, as the peers do
    for name in chosen:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="modelyard-bench-") as folder:
            os.environ |= {"MODELYARD_HOME": f"{folder}/home", "AWS_EC2_METADATA_DISABLED": "true"}
            try:
                for target in importlib.import_module(f"benchmarks.{name}").run(Path(folder)):
                    print(target, flush=True)
                    missed += not target.met
            except Lacking as lacking:
                print(f"NOT RUN: it needs {lacking}. See docs/development.md.", flush=True)
                missed += 1
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
