"""What the overrides on a command line describe."""

from argparse import Namespace

from runner import api
from runner.cli.output import Output


def selected(arguments: Namespace, output: Output) -> "api.Selection | None":
    """Returns None if --cfg asked only to see it."""
    selection = api.select(arguments.overrides, multirun=arguments.multirun, config_dirs=arguments.config_dir)
    if not arguments.cfg:
        return selection
    configs = [variant.config.model_dump(mode="json") for variant in selection.variants]
    texts = [(f"# {variant.name}\n" if variant.name else "") + variant.composed.yaml for variant in selection.variants]
    output.result(configs[0] if selection.kind == "one" else {"variants": configs}, "---\n".join(texts).rstrip("\n"))
    return None
