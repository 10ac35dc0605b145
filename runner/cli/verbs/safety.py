import json
from argparse import Namespace
from pathlib import Path

from runner.cli.configured import composer_for
from runner.cli.output import Output
from runner.cli.single_stage import split_id, stage_again
from runner.config.safety import NoSafety, Safety, Scoring
from runner.config.served import TestSettings
from runner.errors import InputError
from runner.pipeline.safety import ScoreSafety, failure
from runner.reports.text import shown
from runner.safety.scorers import check_scoring, open_scorer
from runner.textfile import read_text

MAX_BYTES = 100_000_000


def main(arguments: Namespace, output: Output) -> None:
    if name := split_id(arguments, arguments.texts, "--texts"):
        error = None
        with stage_again(name, ScoreSafety.name, arguments, output, lambda: error is None) as trial:
            settings = _scoring(trial.config.safety)
            result = ScoreSafety().run_again(trial)
            error = failure(result, settings.min_score)
        if error:
            raise error
        output.say("\n".join(filter(None, [result.message, result.topics_text])))
        return
    texts = _read(arguments.texts)
    scorer = open_scorer(_scoring(composer_for(arguments).part(TestSettings, arguments.overrides).safety))
    judgements = []
    for text in texts:
        judgements.append(judged := scorer.score(text))
        if not output.json:
            output.say(f"{judged.chance:.3f}  {shown(text)[:100]}" + "".join(f"  ⚑ {topic}" for topic in judged.topics))
    output.result({"scores": [one.chance for one in judgements], "topics": [list(one.topics) for one in judgements]})


def _scoring(settings: Safety) -> Scoring:
    if isinstance(settings, NoSafety):
        raise InputError("safety=none scores nothing.", "Add safety=default or safety=judge.")
    check_scoring(settings)
    return settings


def _read(path: Path) -> list[str]:
    try:
        texts = json.loads(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError):
        texts = None
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{path} is not a JSON list of texts.", 'Write it like ["First text", "Second text"].')
    return [text.encode(errors="replace").decode() for text in texts]
