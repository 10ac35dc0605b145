"""python -m tests.manual writes the manual's reference tables, each between `<!-- NAME -->` and `<!-- end -->`."""

import inspect
import re
import tomllib
from importlib import import_module

import yaml

from runner import api
from runner.cli.parser import TASKS
from runner.reports.explanations import STAGES, STATUSES
from runner.serving.directory import Serving
from runner.serving.live_gauges import Gauges
from runner.serving.metrics import Metrics
from tests.command import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_A_TABLE = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def code(*names):
    return ", ".join(f"`{name}`" for name in names)


def summary(documented):
    return (inspect.getdoc(documented) or "").partition("\n")[0]


def statuses():
    return [["Status", "Means"], *([code(status), sentence] for status, sentence in STATUSES.items())]


def stages():
    return [["Name in logs and JSON", "What it does"], *([code(name), one.sentence] for name, one in STAGES.items())]


def verbs():
    return [["To", "Use"], *([task, code(*names)] for task, names in TASKS.items())]


def alerts():
    yield ["Alert", "Fires when", "For", "Severity"]
    for rule in yaml.safe_load((ROOT / "monitoring/alerts.yaml").read_text())["groups"][0]["rules"]:
        name, condition = rule["alert"].removeprefix("Modelyard"), rule["annotations"]["condition"].removesuffix(".")
        yield [code(name), condition, rule.get("for", ""), rule["labels"]["severity"]]


def metrics():
    yield ["Metric", "Labels", "Meaning"]
    measures = Metrics(lambda: Serving({}, {}, {}, 0), is_private=False)
    labels = {one._name: one._labelnames for one in vars(measures).values() if hasattr(one, "_labelnames")}
    for family in (*measures.registry.collect(), *Gauges([]).collect()):
        name = family.name.removeprefix("modelyard_") + "_total" * (family.type == "counter")
        named = getattr(family, "_labelnames", None) or labels.get(family.name, ())
        yield [code(name), code(*named), family.documentation + " (a histogram)" * (family.type == "histogram")]


def functions():
    yield ["Function", "What it does"]
    for name in api.__all__:
        if inspect.isfunction(function := getattr(api, name)):
            arguments = [
                argument.name + "=" * (argument.kind == argument.KEYWORD_ONLY)
                for argument in inspect.signature(function).parameters.values()
                if argument.name not in ("registry", "config_dirs", "on_progress")
            ]
            assert summary(function), f"api.{name} needs a docstring"
            yield [code(f"{name}({', '.join(arguments)})"), summary(function)]


def packages():
    yield ["In `runner/`", "What it holds"]
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
    for name in " | ".join(layers).split(" | "):
        if (ROOT / "runner" / name).is_dir():
            yield [code(name), summary(import_module(f"runner.{name}"))]


TABLES = {table.__name__: table for table in (statuses, stages, verbs, alerts, metrics, functions, packages)}


def with_its_tables(text):
    def table(found):
        heading, *rows = (f"| {' | '.join(row)} |" for row in TABLES[found[1]]())
        rule = "|" + "---|" * (heading.count("|") - 1)
        return "\n".join([f"<!-- {found[1]} -->", heading, rule, *rows, "", "<!-- end -->"])

    return _A_TABLE.sub(table, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_its_tables(page.read_text()))
