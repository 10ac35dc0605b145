"""Where text goes. With --json, standard output is one JSON document and all else is on standard error."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from runner.errors import InputError, ModelyardError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NARROWEST = 40


def printable(text: str) -> str:
    """Model output and users' text must not drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def timestamped(time: datetime, text: str) -> str:
    stamp = time.astimezone().isoformat(timespec="seconds")
    return "\n".join(f"{stamp} {line}" for line in text.splitlines() if line.strip())


def program() -> str:
    """Returns the command that calls Modelyard again, in a form that works from this shell."""
    called = Path(sys.argv[0])
    executable = Path(sys.executable) if called.name == "__main__.py" else called
    name = "python" if called.name == "__main__.py" else called.name
    on_path = shutil.which(name)
    if not on_path or Path(on_path).parent != executable.absolute().parent:
        here = executable.absolute().is_relative_to(Path.cwd())
        name = shlex.quote(str(executable.absolute().relative_to(Path.cwd()) if here else executable))
    return f"{name} -m runner" if called.name == "__main__.py" else name


@dataclass
class Output:
    json: bool
    has_result: bool = False

    @property
    def stream(self) -> TextIO:
        return sys.stderr if self.json else sys.stdout

    @property
    def is_terminal(self) -> bool:
        return self.stream.isatty() and os.environ.get("TERM") != "dumb"

    @property
    def width(self) -> int | None:
        """The terminal's columns. Text for a pipe is not wrapped, so that each fact stays on one line."""
        return max(shutil.get_terminal_size().columns, _NARROWEST) if self.is_terminal else None

    def say(self, text: str = "") -> None:
        print(printable(text), file=self.stream, flush=True)

    def result(self, document: dict[str, Any], text: str | None = None) -> None:
        self.has_result = True
        if self.json:
            print(json.dumps(document, indent=2))
        elif text is not None:
            self.say(text)

    def error(self, error: ModelyardError) -> None:
        print(printable(f"Error: {error.cause}\n{error.fix}"), file=sys.stderr)
        if not self.has_result:
            self.result({"error": {"cause": error.cause, "fix": error.fix}})


def ask_to_go_ahead(consequences: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"{consequences}\nNothing was stopped.", "Add --yes to go ahead.")
    print(f"{printable(consequences)}\nGo ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise ModelyardError("Nothing was stopped.", "Answer y, or add --yes.")
