"""The verbs that talk to what is deployed, or test it again."""

import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from runner import api
from runner.cli.display import showing_events
from runner.cli.output import Output
from runner.cli.running import comparison_text
from runner.cli.short_ids import full_ids
from runner.errors import InputError, ModelyardError
from runner.reports.text import shown
from runner.runtime.textfile import read_text
from runner.stress.report import full_report

_MOST_BYTES_OF_TEXTS = 100_000_000


def chat(arguments: Namespace, output: Output) -> None:
    names, reply = {"bot_name": arguments.bot_name, "user_name": arguments.user_name}, None
    with api.chat(arguments.id, memory=arguments.memory, **names) as send:
        for message in _typed(arguments.user_name) if arguments.message is None else [arguments.message]:
            reply = send(message)
            if not output.json:
                output.say((f"{arguments.bot_name}: " if arguments.message is None else "") + reply["model_output"])
    if reply is None and not sys.stdin.isatty():
        raise InputError("There is no message.", "Give one after the id, or on standard input.")
    output.result(reply or {})


def evaluate(arguments: Namespace, output: Output) -> None:
    result = _again(partial(api.evaluate, _take_ids(arguments), fresh=arguments.fresh), arguments, output)
    output.result({"submissions": [one.as_json() for one in result], "best": result.best, "report": str(result.report)})
    settings = [config.model_dump(mode="json") for config in result.configs]
    output.say(f"\n{comparison_text(result.verdict, result, settings, output.width)}\n\nReport: {result.report}")
    if errors := {record.submission_id: record.error for record in result if record.error}:
        causes = [f"{name}: {error.cause}" for name, error in errors.items()]
        raise ModelyardError("\n".join(causes), next(iter(errors.values())).fix)


def stress(arguments: Namespace, output: Output) -> None:
    document: dict[str, Any]
    error: ModelyardError | None
    if name := _one_id(arguments, arguments.url, "--url"):
        result = _again(partial(api.stress, name), arguments, output)
        figures, error = result[0].stress, result.failure
        document, report = {"submissions": [result[0].as_json()]}, result.report
    else:
        of_the_server = {name: getattr(arguments, name) for name in ("model", "stream", "gpus", "cost_per_hour")}
        command = shlex.join(["python", "-m", "runner", *sys.argv[1:]])
        with showing_events(output) as show:
            tested = api.stress_server(
                arguments.url,
                arguments.overrides,
                command=command,
                config_dirs=arguments.config_dir,
                on_progress=show,
                **of_the_server,
            )
        figures, error, report = tested.stress, tested.error, tested.report
        document = {"stress": figures.as_json(), "report": str(report)}
    output.result(document)
    output.say(f"Report: {report}")
    if output.is_terminal and figures and not (error and figures.passed):
        output.say(full_report(figures))
    if error:
        raise error


def safety(arguments: Namespace, output: Output) -> None:
    if name := _one_id(arguments, arguments.texts, "--texts"):
        (record,) = result = _again(partial(api.safety, name), arguments, output)
        output.result({"submissions": [record.as_json()]})
        output.say(f"Report: {result.report}")
        result.raise_for_failure()
        if record.safety:
            output.say("\n".join(filter(None, [record.safety.message, record.safety.topics_text])))
        return
    texts, judgements = _read_texts(arguments.texts), []
    for text, judged in zip(
        texts, api.score_texts(texts, arguments.overrides, config_dirs=arguments.config_dir), strict=True
    ):
        judgements.append(judged)
        if not output.json:
            output.say(f"{judged.chance:.3f}  {shown(text)[:100]}" + "".join(f"  ⚑ {topic}" for topic in judged.topics))
    output.result({"scores": [one.chance for one in judgements], "topics": [list(one.topics) for one in judgements]})


def _again(verb: Callable[..., api.RunResult], arguments: Namespace, output: Output) -> api.RunResult:
    with showing_events(output) as show:
        return verb(arguments.overrides, config_dirs=arguments.config_dir, check=False, on_progress=show)


def _take_ids(arguments: Namespace) -> list[str]:
    """Takes the ids, which are the arguments that are no overrides, out of the overrides."""
    names = [word for word in arguments.overrides if "=" not in word and not word.startswith("~")]
    arguments.overrides = [word for word in arguments.overrides if word not in names]
    return full_ids(names)


def _one_id(arguments: Namespace, alternative: object, flag: str) -> str | None:
    names = _take_ids(arguments)
    if len(names) + bool(alternative) != 1:
        raise InputError(f"`{arguments.verb}` needs one thing to work on.", f"Give either a submission's id or {flag}.")
    return names[0] if names else None


def _typed(user_name: str) -> Iterator[str]:
    if sys.stdin.isatty():
        print("Type a message. Ctrl-D ends the chat.", file=sys.stderr)
    while True:
        if sys.stdin.isatty():
            print(f"{user_name}: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            return
        if line.strip():
            yield line.strip()


def _read_texts(path: Path) -> list[str]:
    try:
        texts = json.loads(read_text(path, _MOST_BYTES_OF_TEXTS))
    except (ValueError, RecursionError):
        texts = None
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{path} is not a JSON list of texts.", 'Write it like ["First text", "Second text"].')
    return texts
