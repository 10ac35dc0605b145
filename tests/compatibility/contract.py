"""python -m tests.compatibility.contract adds what is new to contract.txt.

A line is removed by hand, and only with an upgrade step in CHANGELOG.md.
"""

import argparse
import json
import tempfile
from pathlib import Path

from runner.cli.parser import VERBS
from runner.config.compose import Composer
from runner.config.differences import flatten
from runner.config.folders import GROUPS, Folders
from runner.config.selection import select
from runner.converge.preview import preview
from runner.converge.wanted import of_submissions
from runner.dashboard.server import create_app
from runner.planning.planner import Planner
from runner.reports.records import records
from runner.runtime.home import built_in
from runner.serving.access import Tokens
from tests.compatibility.fixtures import ID, stored_registry

SNAPSHOT = Path(__file__).with_name("contract.txt")


def contract(folder):
    lines = set()
    for name, verb in VERBS.items():
        verb.add_arguments(parser := argparse.ArgumentParser())
        lines |= {
            f"verb {name} {flag}" for action in parser._actions for flag in action.option_strings or [action.dest]
        }
    composer = Composer(Folders((built_in("conf"),)))
    for choice in (f"{group}={name}" for group in GROUPS for name in composer.folders.options(group) if name[0] != "_"):
        config = composer.compose([choice, "model.repo=org/model"]).config.model_dump(mode="json")
        lines |= {f"option {choice}", *(f"key {key}" for key, _ in flatten(config))}
    registry, selection = stored_registry(folder), select(composer, ["model.repo=org/model", "generation=chaiverse"])
    (record,) = records(registry, [registry.submissions.get(ID)], in_full=True)
    (planned,) = preview(
        of_submissions(Planner(sketch=True, offline=True).plan_all(selection), registry), registry
    ).as_json()["submissions"]
    lines |= {
        f"json {what} {key}"
        for what, found in (("record", record), ("plan", planned))
        for key, _ in flatten(json.loads(json.dumps(found)))
    }
    api = create_app(registry, selection.variants[0].config, Tokens()).openapi()
    lines |= {f"route {method.upper()} {path}" for path, methods in api["paths"].items() for method in methods}
    lines |= {
        f"body {name} {key}" for name, schema in api["components"]["schemas"].items() for key in schema["properties"]
    }
    return sorted(lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = {*SNAPSHOT.read_text().splitlines(), *contract(Path(scratch))}
    SNAPSHOT.write_text("\n".join(sorted(lines)) + "\n")
