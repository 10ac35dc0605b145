"""Talks to what is deployed, and tests it again."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx2

from runner.api.arguments import Ids, Paths, as_list, one_id, overrides_of
from runner.api.configs import composer_for
from runner.api.looking import open_registry
from runner.api.progress import Announcer, OnProgress
from runner.api.results import RunResult
from runner.chat.conversation_file import read_conversations
from runner.config.compose import amend
from runner.config.config import Config
from runner.config.served import TestSettings
from runner.config.testing import NoEvaluation, NoSafety, Safety, Scoring, Stress
from runner.errors import InputError, ModelyardError, first_line
from runner.operations.jobs import advance_jobs
from runner.operations.load_test import conclude, measure
from runner.operations.reporter import Reporter
from runner.planning.config_checks import check_evaluation
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.reports.files import path_for, write_report
from runner.reports.pages import of_a_server
from runner.reports.records import read_records
from runner.reports.verdict import read_verdict
from runner.results.record import Problem
from runner.results.result import Gate
from runner.results.stress import StressResult
from runner.runtime.fencing import all_or_nothing, stop_if_lease_lost
from runner.runtime.textfile import save
from runner.safety.scorers import check_scoring, open_scorer
from runner.safety.scoring import Judgement
from runner.serving.own_gateway import authorization, gateway_for
from runner.stages.evaluation import Evaluate
from runner.stages.safety import ScoreSafety
from runner.stages.stage import TestStage, Trial
from runner.stages.stress import CheckUnderLoad
from runner.stages.stress import failure as why_the_load_test_failed
from runner.stress.profiles import require_few_enough_requests
from runner.stress.protocol import Target
from runner.stress.report import full_report


@dataclass(frozen=True)
class ServerTest:
    stress: StressResult
    report: Path
    error: ModelyardError | None


@contextmanager
def chat(
    submission_id: str,
    *,
    memory: str = "",
    bot_name: str = "Assistant",
    user_name: str = "You",
    registry: Registry | None = None,
) -> Iterator[Callable[[str], dict[str, Any]]]:
    """Yields a function that takes the next message of a conversation, and returns the chat route's answer."""
    registry, history = registry or open_registry(), list[dict[str, str]]()
    row = registry.submissions.deployed(one_id(submission_id))
    if bot_name == user_name:
        raise InputError("The bot and the user have the same name.", "Change --bot-name or --user-name.")

    def send(message: str) -> dict[str, Any]:
        turns = [*history, {"sender": user_name, "message": message}]
        request = {"memory": memory, "bot_name": bot_name, "user_name": user_name, "chat_history": turns}
        reply = _ask(client, f"{url()}/models/{row.id}/chat", request)
        history[:] = [*turns, {"sender": bot_name, "message": reply["model_output"]}]
        return reply

    with (
        gateway_for(registry, [stored_config(row)]) as url,
        httpx2.Client(timeout=None, trust_env=False, headers=authorization()) as client,
    ):
        yield send


def evaluate(
    ids: Ids,
    overrides: Iterable[str] = (),
    *,
    fresh: bool = False,
    config_dirs: Paths = (),
    check: bool = True,
    on_progress: OnProgress | None = None,
    registry: Registry | None = None,
) -> RunResult:
    """Evaluates submissions again, and says which is the `best`. `fresh` asks for new replies in place of the stored.

    One that is no longer served can still be compared, from what was stored.
    """
    registry, composer, words = registry or open_registry(), composer_for(config_dirs), overrides_of(overrides)
    registry.trials.close_abandoned()
    configs = {}
    for row in map(registry.submissions.get, as_list(ids)):
        stored = stored_config(row)
        has_none = isinstance(stored.evaluation, NoEvaluation) and not any(w.startswith("evaluation=") for w in words)
        configs[row.id] = config = amend(stored, "evaluation", ["evaluation=default"] * has_none + words, composer)
        if isinstance(config.evaluation, NoEvaluation):
            raise InputError("evaluation=none evaluates nothing.", "Leave it out.")
        list(check_evaluation(config, is_a_sketch=False))
    if not configs:
        raise InputError("`evaluate` needs a submission.", "Give one id or several. `status` lists them.")
    return _again(Evaluate(), configs, check, Announcer(on_progress), registry, fresh)


def stress(
    submission_id: str,
    overrides: Iterable[str] = (),
    *,
    config_dirs: Paths = (),
    check: bool = True,
    on_progress: OnProgress | None = None,
    registry: Registry | None = None,
) -> RunResult:
    """Load-tests a deployed submission again. With other settings than its own, that leaves its gate alone."""
    registry = registry or open_registry()
    name, config = _amended(submission_id, "stress", overrides, config_dirs, registry)
    _check_the_load(config.stress)
    return _again(CheckUnderLoad(), {name: config}, check, Announcer(on_progress), registry)


def safety(
    submission_id: str,
    overrides: Iterable[str] = (),
    *,
    config_dirs: Paths = (),
    check: bool = True,
    on_progress: OnProgress | None = None,
    registry: Registry | None = None,
) -> RunResult:
    """Scores a deployed submission's replies again. With other settings than its own, that leaves its gate alone."""
    registry = registry or open_registry()
    name, config = _amended(submission_id, "safety", overrides, config_dirs, registry)
    _scoring(config.safety)
    return _again(ScoreSafety(), {name: config}, check, Announcer(on_progress), registry)


def stress_server(
    url: str,
    overrides: Iterable[str] = (),
    *,
    model: str | None = None,
    stream: bool = False,
    gpus: int = 0,
    cost_per_hour: float | None = None,
    command: str = "",
    config_dirs: Paths = (),
    on_progress: OnProgress | None = None,
) -> ServerTest:
    """Load-tests any OpenAI-compatible server. Its report names `command` as the way to repeat the test."""
    if not re.fullmatch(r"https?://[^/@\s?]+(/[^?\s]*)?", url):
        raise InputError(
            "--url is not a plain http:// or https:// URL.", "Put a key in MODELYARD_API_KEY, not in the URL."
        )
    url = re.sub(r"/v1(/(chat/)?completions)?$", "", url.rstrip("/"))
    sections = composer_for(config_dirs).part(TestSettings, overrides_of(overrides))
    settings, error = sections.stress, None
    _check_the_load(settings)
    target = Target(model=model, stream=stream).sized_by(settings, sections.generation)
    with Announcer(on_progress).stage(CheckUnderLoad.name, lambda: error is None) as (display, _):
        reporter = Reporter(display, open_registry().journal, None)
        measured = measure(url, settings, target, reporter, lambda measured: None)
        result = conclude(settings, measured, gpus, cost_per_hour)
        reporter.log(full_report(result))
        error = why_the_load_test_failed(result)
    page = of_a_server(url, result, measured.history[result.shown_round][1], settings.model_dump(mode="json"), command)
    path = path_for([f"stress-{datetime.now():%Y%m%d-%H%M%S}-{measured.seed.encode().hex()[:4]}"])
    return ServerTest(result, save(path, page.html()), error)


def score_texts(texts: Iterable[str], overrides: Iterable[str] = (), *, config_dirs: Paths = ()) -> Iterator[Judgement]:
    """Yields for each text its `chance` of being family friendly, and its `topics`."""
    scorer = open_scorer(_scoring(composer_for(config_dirs).part(TestSettings, overrides_of(overrides)).safety))
    return (
        scorer.score(text.encode(errors="replace").decode()) for text in ([texts] if isinstance(texts, str) else texts)
    )


def _amended(
    name: str, section: str, overrides: Iterable[str], config_dirs: Paths, registry: Registry
) -> tuple[str, Config]:
    registry.trials.close_abandoned()
    row = registry.submissions.deployed(one_id(name))
    return row.id, amend(stored_config(row), section, overrides_of(overrides), composer_for(config_dirs))


def _again(
    stage: TestStage[Any],
    configs: Mapping[str, Config],
    check: bool,
    announcer: Announcer,
    registry: Registry,
    afresh: bool = False,
) -> RunResult:
    errors = {}
    with all_or_nothing(), gateway_for(registry, list(configs.values()) * stage.needs_a_gateway) as url:
        try:
            for name, config in configs.items():
                title = f"{stage.name} of {name}" if isinstance(stage, Evaluate) else stage.name
                try:
                    with announcer.stage(title) as (display, summary):
                        trial = Trial.of_a_stored(
                            name, config, registry, Reporter(display, registry.journal, name), url
                        )
                        summary.append(stage.run_again(replace(trial, afresh=afresh)))
                except InputError:
                    raise
                except ModelyardError as error:
                    stop_if_lease_lost()
                    errors[name] = Problem(cause=error.cause, fix=error.fix)
        finally:
            advance_jobs(registry)  # measuring pauses the jobs that use the same services
    path = write_report(registry, list(configs))
    records = [
        record.model_copy(update={"report": str(path), "error": errors.get(record.submission_id)})
        for record in read_records(registry, [registry.submissions.get(name) for name in configs])
    ]
    # A verdict under other settings than a submission's own is not in its record, and still counts here.
    failed = Gate(name=stage.result_type.field, passed=False, reason=None, fix=None)
    verdict = read_verdict(
        registry, [one.model_copy(update={"gates": [failed]}) if one.error else one for one in records]
    )
    result = RunResult(records, configs.values(), path, best=verdict.best, verdict=verdict.sentences)
    return result.raise_for_failure() if check else result


def _check_the_load(settings: Stress) -> None:
    require_few_enough_requests(settings)
    if settings.conversations:
        read_conversations(settings.conversations)


def _scoring(settings: Safety) -> Scoring:
    if isinstance(settings, NoSafety):
        raise InputError("safety=none scores nothing.", "Add safety=default or safety=judge.")
    check_scoring(settings)
    return settings


def _ask(client: httpx2.Client, url: str, request: Mapping[str, object]) -> dict[str, Any]:
    try:
        response = client.post(url, json=request)
    except httpx2.HTTPError as error:
        raise ModelyardError(f"The gateway gave no answer: {first_line(error)}.", "Try again.") from None
    with suppress(ValueError, LookupError, TypeError):
        body: dict[str, Any] = response.json()
        if response.status_code != 200:
            raise ModelyardError(body["detail"], body.get("fix") or "See `status`.")
        return body
    raise ModelyardError(
        f"The gateway failed with HTTP {response.status_code}.", "See its log, and `logs ID --engine`."
    )
