"""For a verb with several actions, such as `votes import` and `votes list`."""

from argparse import Namespace
from collections.abc import Callable, Mapping

from runner.cli.output import Output
from runner.errors import InputError

Actions = dict[str, tuple[Callable[[Namespace, Output], None], tuple[str, ...]]]
"""Each action's function, and the arguments that it takes."""


def run_action(actions: Actions, arguments: Namespace, output: Output, positional: Mapping[str, str]) -> None:
    """Refuses an argument that belongs to another action. `positional` has the words for those that are no flags."""
    action, own = actions[arguments.action]
    for name in sorted({name for _, theirs in actions.values() for name in theirs} - set(own)):
        if (value := getattr(arguments, name)) is not None and value is not False and value != []:
            given = positional.get(name, f"--{name.replace('_', '-')}")
            raise InputError(
                f"`{arguments.verb} {arguments.action}` takes no {given}.", f"See `{arguments.verb} --help`."
            )
    action(arguments, output)
