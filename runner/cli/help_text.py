"""What `--help` says before a verb has been chosen."""

import shutil
from collections.abc import Mapping

from runner.reports.text import wrapped

TASKS = {
    "Set up": ("init", "doctor", "check", "import"),
    "Deploy": ("plan", "run", "upload"),
    "See what is there": ("status", "logs", "report"),
    "Try and measure": ("chat", "preview", "evaluate", "stress", "safety"),
    "Serve users and count their votes": ("serve", "leaderboard", "votes", "reconcile"),
    "Retire and bring back": ("deactivate", "redeploy", "resubmit", "teardown"),
    "Look after the store": ("verify", "gc"),
}
_EXAMPLES = (
    "submission=demo quantization=w4a16",
    "-m submission=demo generation.temperature=0.6,0.8,1.0",
    "model.repo=./my-model formatter=chatml generation.top_k=20",
)


def overview(program: str, summaries: Mapping[str, str]) -> str:
    tasks = [_section(task, {verb: summaries[verb] for verb in verbs}) for task, verbs in TASKS.items()]
    return "\n\n".join(
        [
            f"usage: {program} [VERB] [KEY=VALUE ...] [OPTIONS]",
            paragraph("Modelyard takes a language model from its checkpoint to a tested, live chat service."),
            *tasks,
            settings_help(program),
            paragraph(
                "Each verb has its own --help, and takes --json and --verbose. With no verb, the command is `run`. "
                "An id can be shortened, as in `status v2`, if it then matches only one submission. "
                "--version prints the release."
            ),
        ]
    )


def settings_help(program: str) -> str:
    from runner.config.folders import GROUPS, LISTS, Folders

    folders = Folders.find()
    options = {
        group: ", ".join(name for name in folders.options(group) if not name.startswith("_")) or "(none yet)"
        for group in (*GROUPS, *LISTS)
    }
    examples = "\n".join(f"  {program} {example}" for example in _EXAMPLES)
    return f"{_section('Config groups, chosen as GROUP=OPTION', options)}\n\nExamples:\n{examples}"


def paragraph(text: str, first: str = "") -> str:
    return wrapped(text, max(shutil.get_terminal_size().columns - 2, 40), first)


def _section(title: str, entries: Mapping[str, str]) -> str:
    return "\n".join([f"{title}:", *(paragraph(text, f"  {name:<14}") for name, text in entries.items())])
