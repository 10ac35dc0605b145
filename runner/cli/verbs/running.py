"""The verbs that run the stages."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

from runner import api
from runner.cli.configured import selected
from runner.cli.display import showing_events
from runner.cli.output import Output
from runner.runtime.processes import started_ahead


def run(arguments: Namespace, output: Output) -> None:
    if (selection := selected(arguments, output)) is None:
        return
    from runner.cli.running import show_batch, show_one  # only now, so that a mistake in the config need not wait

    if selection.kind == "one" and arguments.csv:
        selection = replace(selection, kind="sweep")
    work = partial(api.run, selection, prune=arguments.prune, check=False)
    if selection.kind == "one":
        show_one(work, output)
    else:
        show_batch(work, output, arguments.csv)


def run_stored(arguments: Namespace, output: Output) -> None:
    from runner.cli.running import show_one

    show_one(partial(api.resubmit if arguments.verb == "resubmit" else api.redeploy, arguments.id, check=False), output)


def upload(arguments: Namespace, output: Output) -> None:
    with started_ahead("runner.uploader"):
        if selection := selected(arguments, output):
            with showing_events(output) as show:
                artifact = api.upload(selection, on_progress=show)
            output.result({"artifact": artifact.as_json()}, artifact.uri if output.is_terminal else None)
