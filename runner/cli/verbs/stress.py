import re
import shlex
import sys
from argparse import Namespace
from datetime import datetime

from runner.chat.conversation_file import read_conversations
from runner.cli.configured import composer_for
from runner.cli.display import showing_stage
from runner.cli.output import Output
from runner.cli.single_stage import split_id, stage_again
from runner.config.served import TestSettings
from runner.config.stress import Stress
from runner.errors import InputError
from runner.pipeline.load_test import conclude, measure
from runner.pipeline.reporter import Reporter
from runner.pipeline.stress import CheckUnderLoad, failure
from runner.registry.registry import Registry
from runner.reports.files import path_for
from runner.reports.pages import of_a_server
from runner.results.stress import StressResult
from runner.stress.profiles import require_few_enough_requests
from runner.stress.protocol import Target
from runner.stress.report import full_report
from runner.textfile import save

STAGE = CheckUnderLoad.name


def main(arguments: Namespace, output: Output) -> None:
    result: StressResult
    if name := split_id(arguments, arguments.url, "--url"):
        with stage_again(name, STAGE, arguments, output, lambda: result.passed) as trial:
            _check(trial.config.stress)
            result = CheckUnderLoad().run_again(trial)
    else:
        result = _any_server(arguments, output)
    if output.is_terminal:
        output.say(full_report(result))
    if error := failure(result, name or "ID"):
        raise error


def _check(settings: Stress) -> None:
    require_few_enough_requests(settings)
    if settings.conversations:
        read_conversations(settings.conversations)


def _any_server(arguments: Namespace, output: Output) -> StressResult:
    if not re.fullmatch(r"https?://[^/@\s?]+(/[^?\s]*)?", arguments.url):
        raise InputError(
            "--url is not a plain http:// or https:// URL.", "Put a key in MODELYARD_API_KEY, not in the URL."
        )
    url = re.sub(r"/v1(/(chat/)?completions)?$", "", arguments.url.rstrip("/"))
    sections = composer_for(arguments).part(TestSettings, arguments.overrides)
    settings, generation = sections.stress, sections.generation
    _check(settings)
    target = Target(model=arguments.model, stream=arguments.stream).sized_by(settings, generation)
    result: StressResult
    with showing_stage(output, STAGE, lambda: result.passed) as (display, _):
        reporter = Reporter(display, Registry.open(create=False).journal, None)
        measured = measure(url, settings, target, reporter, lambda measured: None)
        result = conclude(settings, measured, arguments.gpus, arguments.cost_per_hour)
        reporter.log(full_report(result))
    samples = measured.history[result.shown_round][1]
    page = of_a_server(
        url, result, samples, settings.model_dump(mode="json"), shlex.join(["python", "-m", "runner", *sys.argv[1:]])
    )
    path = save(path_for([f"stress-{datetime.now():%Y%m%d-%H%M%S}-{measured.seed.encode().hex()[:4]}"]), page.html())
    output.result({"stress": result.as_json(), "report": str(path)})
    output.say(f"Report: {path}")
    return result
