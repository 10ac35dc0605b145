"""The log of an engine that failed to start. It goes into the submission's own log, and so outlasts the engine."""

from collections.abc import Sequence

from runner.operations.reporter import Reporter
from runner.registry.journal import Journal

_HEADINGS = {
    "generate": "the log of the engine that failed:",
    "classify": "the log of the reward model that failed:",
    "guard": "the log of the guard that failed:",
}
_MARGIN = "  | "


def keep_log(reporter: Reporter, task: str, lines: Sequence[str]) -> None:
    if lines:
        parts = (part for line in lines for part in line[:2000].splitlines())
        reporter.store("\n".join([_HEADINGS[task], *(_MARGIN + part for part in parts)]))


def last_kept_log(journal: Journal, submission_id: str, task: str) -> list[str]:
    """Returns nothing if the last deployment did not fail in that engine."""
    kept, heading = list[str](), None
    for line in journal.lines(submission_id):
        if line.text == "VLLMDeployer started":
            kept, heading = [], None
        elif line.text in _HEADINGS.values():
            heading = line.text
        elif heading == _HEADINGS[task] and line.text.startswith(_MARGIN):
            kept.append(line.text.removeprefix(_MARGIN))
    return kept
