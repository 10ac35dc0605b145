"""The verbs that write or check config, and run nothing."""

import os
import sys
from argparse import Namespace
from dataclasses import asdict

from runner import api
from runner.cli.configured import selected
from runner.cli.output import Output, printable, program
from runner.errors import ModelyardError
from runner.runtime.textfile import read_text
from runner.units import counted

_LARGEST_RECORD = 10_000_000  # with its log


def init(arguments: Namespace, output: Output) -> None:
    files = api.init(arguments.folder)
    for name, is_new in files.items():
        output.say(f"{'wrote' if is_new else 'kept '} {arguments.folder / name}")
    steps = f"Edit conf/cluster/nvidia.yaml. Then, in that folder: `{program()} check`, and `plan fleet=production`."
    written = [name for name in files if files[name]]
    output.result({"written": written, "kept": [name for name in files if not files[name]]}, steps)


def import_record(arguments: Namespace, output: Output) -> None:
    imported = api.import_record(read_text(arguments.file, _LARGEST_RECORD))
    output.result({"yaml": imported.yaml, "notes": imported.notes}, imported.yaml.rstrip("\n"))
    if not sys.stdout.isatty():
        for note in imported.notes:
            print(printable(note), file=sys.stderr)


def check(arguments: Namespace, output: Output) -> None:
    checked = api.check(config_dirs=arguments.config_dir)
    problems, files = checked.problems, checked.files
    annotate = arguments.format == "github" or (not arguments.format and os.environ.get("GITHUB_ACTIONS") == "true")
    for problem in problems:
        text = f"{problem.cause} {problem.fix}"
        output.say(
            _annotation(problem.file, problem.line, text) if annotate else f"{problem.file}:{problem.line}: {text}"
        )
    document = {"files": files, "problems": list(map(asdict, problems))}
    output.result(document, None if problems else f"All {files} files are valid.")
    if problems:
        cause = f"{counted(len(problems), 'problem')} in {files} files."
        raise ModelyardError(cause, "Each has its fix beside it.")


def doctor(arguments: Namespace, output: Output) -> None:
    if (selection := selected(arguments, output)) is None:
        return
    checks = []
    for one in api.doctor(selection):
        checks.append(one)
        output.say(f"{one.status:<9}{one.name:<13}{one.detail}")
        if one.fix:
            output.say(f"{'':<22}{one.fix}")
    output.result({"checks": list(map(asdict, checks))})
    if failed := [one.name for one in checks if one.status == "failed"]:
        raise ModelyardError(f"These checks failed: {', '.join(failed)}.", "Each has its fix beside it.")


def preview(arguments: Namespace, output: Output) -> None:
    if selection := selected(arguments, output):
        shown = api.preview(arguments.file, selection)
        output.result({"model_input": shown.text, "token_ids": shown.token_ids}, shown.text)
        print(f"{len(shown.token_ids)} of {shown.most_tokens} tokens", file=sys.stderr)
        if shown.conversations > 1:
            print(f"This is the first of {shown.conversations} conversations in {arguments.file}.", file=sys.stderr)


def _annotation(file: str, line: int, text: str) -> str:
    def escaped(text: str) -> str:
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    return f"::error file={escaped(file).replace(':', '%3A').replace(',', '%2C')},line={line}::{escaped(text)}"
