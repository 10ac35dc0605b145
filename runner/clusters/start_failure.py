"""Why an engine did not start, from its log."""

import re
from collections.abc import Sequence

from runner.clusters.cluster import last_lines
from runner.errors import ModelyardError
from runner.runtime.diagnosis import redacted

_LINES_KEPT = 300
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_VLLMS_PREFIX = re.compile(r"(\(\w[^)]* pid=\d+\) )?((?P<level>[A-Z]+) \d\d-\d\d [\d:]+ \[[^]]*\] ?)?")
_AN_ERROR = re.compile(r"[\w.]*(Error|Exception)(: |$)|[\w .-]+: error: ")


class StartFailed(ModelyardError):
    """It carries the engine's log, since the engine is about to be removed."""

    def __init__(self, cause: str, fix: str, log: Sequence[str] = ()) -> None:
        super().__init__(cause, fix)
        self.log = list(log)


def start_failed(what_happened: str, fix: str, log: Sequence[str]) -> StartFailed:
    lines = [redacted(_COLOURS.sub("", line)) for line in log]
    found = _first_error(lines)
    if found is None:
        return StartFailed(f"{what_happened}{last_lines(lines)}", fix, lines[-_LINES_KEPT:])
    number, error = found
    around_it = lines[max(0, number - _LINES_KEPT // 2) :][:_LINES_KEPT]
    return StartFailed(f"{what_happened} Its first error: {error[:600]}", fix, around_it)


def _first_error(lines: Sequence[str]) -> tuple[int, str] | None:
    """vLLM's last lines only say "See root cause above". What it logs as a warning, it has survived."""
    texts = []
    for line in lines:
        prefix = _VLLMS_PREFIX.match(line)
        assert prefix
        texts.append("" if prefix["level"] in ("DEBUG", "INFO", "WARNING") else line[prefix.end() :])
    for number, text in enumerate(texts):
        if _AN_ERROR.match(text):
            # Pydantic, and vLLM's choice of a kernel, give the reason on the lines that follow.
            has_more = "validation error" in text or text.rstrip().endswith(":")
            return number, " ".join(part.strip() for part in texts[number : number + (3 if has_more else 1)])
    return None
