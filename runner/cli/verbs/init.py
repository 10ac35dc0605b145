from argparse import Namespace
from pathlib import Path

import runner
from runner.cli.output import Output, program
from runner.config.schema import schemas
from runner.errors import InputError
from runner.home import built_in

_STARTER = Path(runner.__file__).with_name("starter")
_FOR_THE_WORKFLOW = ("constraints.txt", "requirements-light.txt")


def main(arguments: Namespace, output: Output) -> None:
    """Writes the starter files, and never overwrites one."""
    texts = {path.relative_to(_STARTER).as_posix(): path.read_text() for path in sorted(_STARTER.rglob("*.y*ml"))}
    texts = {name.replace("workflows/", ".github/workflows/"): text for name, text in texts.items()}
    texts |= {f"schemas/{name}": text for name, text in schemas().items()}
    texts |= {name: built_in(name).read_text() for name in _FOR_THE_WORKFLOW}
    kept = [name for name in texts if (arguments.folder / name).exists()]
    for name, text in texts.items():
        path = arguments.folder / name
        try:
            if name not in kept:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.", "Name a folder that you can write.") from None
        output.say(f"{'kept ' if name in kept else 'wrote'} {path}")
    steps = f"Edit conf/cluster/nvidia.yaml. Then, in that folder: `{program()} check`, and `plan fleet=production`."
    output.result({"written": [name for name in texts if name not in kept], "kept": kept}, steps)
