"""`plan`."""

import sys
from argparse import Namespace
from typing import Literal

from runner import api
from runner.cli.configured import selected
from runner.cli.output import Output, printable
from runner.errors import InputError
from runner.reports.review import plan_markdown, plan_text


def plan(arguments: Namespace, output: Output) -> None:
    if arguments.cfg:
        selected(arguments, output)
        return
    options = {"multirun": arguments.multirun, "base": arguments.base, "config_dirs": arguments.config_dir}
    if arguments.rbac or arguments.gateway or arguments.manifests:
        of: Literal["run", "gateway", "rbac"] = "rbac" if arguments.rbac else "gateway" if arguments.gateway else "run"
        objects = api.manifests(arguments.overrides, of=of, on_progress=_warn, **options)
        output.result({"manifests": objects}, objects.as_yaml())
        return
    review = api.plan(arguments.overrides, on_progress=_warn, **options)
    text = plan_markdown(review) if arguments.format == "markdown" else plan_text(review, output.width)
    output.result(review.as_json(), text)
    for entry in review.submissions:
        if entry.refusal:
            raise InputError(entry.refusal.cause + f" (variant: {entry.name})" * bool(entry.name), entry.refusal.fix)


def _warn(event: api.Progress) -> None:
    print(printable(event.text), file=sys.stderr)
