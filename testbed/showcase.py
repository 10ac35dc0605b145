"""A registry that looks like a busy team's. `python -m testbed.showcase [PORT]` serves its dashboard.

Every figure in it is made up, and a stand-in server writes the replies.
"""

import math
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations, product
from pathlib import Path

from sqlalchemy import URL

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.evaluation.items import Item
from runner.registry.database import Database
from runner.registry.leases import submission_lease
from runner.registry.registry import Registry
from runner.registry.tables import UsageRow
from runner.reports.explanations import STAGES
from runner.results.race import Entrant, Race
from runner.results.result import Gate, Verdict
from runner.results.stages import MEASURE, EvaluationResult
from runner.results.stress import Round, StressResult
from runner.runtime.clock import now
from runner.runtime.signals import wait_until_interrupted
from runner.stress.statistics import Sample, summarise
from testbed import tiny
from testbed.entered import enter
from testbed.slots import serving_slots

LONG_NAME = "Mistral-Small-24B-Instruct-roleplay-dpo-second-attempt-checkpoint-12000"
_KNIGHT = ["developer_uid=ada", "cluster.gpu.cost_per_hour=2.5"]
_OTHERS = ["developer_uid=grace", "cluster.gpu.cost_per_hour=4"]
# Each has a model, a strength, a number of battles and its overrides.
_MEASURED = [
    ("knight", 0.5, 2400, [*_KNIGHT, "display_name='Knight, stable'"]),
    ("knight", 0.9, 1800, [*_KNIGHT, "display_name='Knight, warmer'", "generation.temperature=1.2"]),
    ("knight", 0.8, 1500, [*_KNIGHT, "generation.top_k=80", "generation.best_of=4"]),
    ("knight", -0.6, 1200, [*_KNIGHT, "quantization=w4a16", "generation.top_k=20"]),
    ("pirate", 0.1, 1100, [*_OTHERS, "display_name=Blackbeard", "formatter=chatml"]),
    ("pirate", 0.6, 140, [*_OTHERS, "formatter=chatml", "generation.max_output_tokens=128"]),
    (LONG_NAME, 0, 0, [*_OTHERS, f"display_name={LONG_NAME.replace('-', '_')}", "stress=steady"]),
    ("bard", -0.2, 300, [*_OTHERS, "ttl=7d"]),
]
_MESSAGES = ["Who goes there?", "Tell me about the dragon.", "I have lost my way in the forest.", "What is for supper?"]
_REPLIES = [
    "*lowers his visor* A friend, I hope. State your business, traveller.",
    "It sleeps beneath the northern pass, and I would rather that it went on sleeping.",
    "Then stay close to my lantern. The path is a mile to the east.",
    "Bread, cheese, and whatever the squire has not yet found.",
    "That is a long story, and the night is cold. Come and sit by the fire.",
]
_TOO_SLOW = Gate(
    name="stress",
    passed=False,
    reason="The 95th percentile is 4.8 s, over the limit of 3 s.",
    fix="Lower generation.best_of, or raise the objective.",
)
_NO_MEMORY = "The engine ran out of GPU memory while it loaded the weights. Its last lines:\ntorch.OutOfMemoryError"


@contextmanager
def showcase(registry: Registry, tokenizer: Path, engine_url: str) -> Iterator[None]:
    """Fills the registry with 12 submissions and 60 outside models. Two of them are running while the block lasts."""
    chance, field = random.Random(0), {}
    for number, (model, strength, battles, overrides) in enumerate(_MEASURED):
        name = enter(registry, model, tokenizer, engine_url, *overrides, service=f"{model.lower()[:40]}-{number:04x}")
        _add_stages(registry, name, len(STAGES))
        _add_results(registry, name, strength, chance)
        field[name] = strength, battles
    stable, warmer, wider, small, pirate, talkative, long, bard = field
    _add_votes(registry, field, chance)
    _add_race(registry, {stable: "temperature=1.0", warmer: "temperature=1.2", wider: "top_k=80,best_of=4"})
    registry.fleets.set_aliases("prod", {"chat": {stable: 90, warmer: 10}, "story": {pirate: 6, long: 3, bard: 1}})
    registry.submissions.set_status(small, "inactive", "a rating under the bar", retired_because="lost")
    registry.submissions.tear_down(bard, "an administrator's request")
    registry.submissions.revise(talkative, lambda row: [Verdict(_TOO_SLOW)])

    slow = _begin(registry, "knight", *_KNIGHT, "generation.best_of=32")
    _add_stages(registry, slow, 5, last=("failed", _TOO_SLOW.reason))
    registry.submissions.revise(slow, lambda row: [Verdict(_TOO_SLOW)])
    registry.submissions.set_status(slow, "failed", f"an error: {_TOO_SLOW.reason}")
    large = _begin(registry, "giant-70b", *_OTHERS, "display_name='The giant'", "quantization=none")
    _add_stages(registry, large, 3, last=("failed", _NO_MEMORY))
    registry.submissions.set_status(large, "failed", "an error: The engine ran out of GPU memory.")
    with ExitStack() as leases:
        for model, stages_done in (("wizard", 4), ("pirate", 0)):
            running = _begin(registry, model, *_KNIGHT, "generation.min_p=0.05")
            leases.enter_context(registry.leases.hold(submission_lease(running)))
            _add_stages(registry, running, stages_done, last=("running", None))
        yield


def _begin(registry: Registry, model: str, *overrides: str) -> str:
    config = compose([f"model.repo=org/{model}", "cluster=nvidia", *overrides]).config
    facts = {"source_digest": "", "architecture": "LlamaForCausalLM"}
    return registry.submissions.claim(model, config, True, parameters=8 * 10**9, **facts)[0]


def _add_stages(registry: Registry, name: str, done: int, last: tuple[str, str | None] | None = None) -> None:
    journal, stages = registry.journal, list(STAGES)
    for place, stage in enumerate(stages[:done]):
        status, reason = ("skipped", "the cluster has no AMD GPUs") if "AMD" in stage else ("succeeded", None)
        journal.end_stage(journal.start_stage(name, stage), status, 143.0 / (1 + place), reason)
        journal.log(name, f"{stage} {status}")
    if last:
        number = journal.start_stage(name, stages[done])
        if last[0] != "running":
            journal.end_stage(number, last[0], 31.0, last[1])


def _add_results(registry: Registry, name: str, strength: float, chance: random.Random) -> None:
    loss = 2.2 - strength / 3
    items = [
        Item(
            message=message,
            reply=_REPLIES[place if chance.random() < 0.6 else -1],
            logprobs=[-chance.gauss(loss, 0.03)] * 20,
            bytes=90,
        )
        for place, message in enumerate(_MESSAGES)
    ]
    measurement = registry.measurements.add(name, "held-out", name, [item.model_dump(mode="json") for item in items])
    evaluation = dict.fromkeys(EvaluationResult.model_fields) | {
        "set": f"{MEASURE}/held-out",
        "built_in": False,
        "preference_rows": 0,
        "loss": loss,
    }
    evaluation |= {"conversations": 4, "replies": 4, "measurement": measurement.number, "examples": [], "notes": []}
    registry.submissions.set_result(name, "evaluation", evaluation)

    median = chance.uniform(0.8, 1.6)
    samples = [Sample(seconds=median * chance.lognormvariate(0, 0.2), ok=True, start=2.0 * at) for at in range(40)]
    number = registry.journal.add_round(name, [sample.model_dump() for sample in samples])
    tested = Round(**dict(summarise(samples)), rate=None, throughput=0.5, objectives=[], passed=True)
    stress = StressResult(**dict(tested), profile="smoke", rounds=[tested], shown_round=0, round_numbers=[number])
    registry.submissions.set_result(name, "stress", stress.as_json())

    gates = [Gate(name=gate, passed=True, reason=None, fix=None) for gate in ("fidelity", "evaluation", "stress")]
    registry.submissions.revise(name, lambda row: [Verdict(gate) for gate in gates])
    hours = chance.uniform(5, 400)
    with registry.database.write() as session:
        session.merge(UsageRow(submission_id=name, gpu_hours=hours, priced_cost=2.5 * hours, unpriced_hours=0))


def _add_votes(registry: Registry, own: dict[str, tuple[float, int]], chance: random.Random) -> None:
    """Twelve of the outside models have enough battles for a rating."""
    families = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan", "Willow"]
    kinds = [
        "7b-chat",
        "8b-instruct",
        "13b",
        "34b-roleplay",
        "70b-instruct",
        "8x22b-instruct-v0.3-uncensored-merge-awq",
    ]
    outside = {f"{family}-{kind}": chance.gauss(0, 0.6) for family, kind in product(families, kinds)}
    rated = chance.sample(list(outside), 12)
    battles = {name: 1300 if name in rated else chance.randint(20, 600) for name in outside}
    battles |= {name: count for name, (_, count) in own.items()}
    strengths = outside | {name: strength for name, (strength, _) in own.items()}
    pairs = [
        (name, chance.choice([other for other in rated if other != name]))
        for name, count in battles.items()
        for _ in range(count)
    ]
    pairs += list(combinations(list(own)[:3], 2)) * 60
    registry.votes.add_file(
        [(one, other, chance.random() < 1 / (1 + math.exp(strengths[other] - strengths[one]))) for one, other in pairs]
    )


def _add_race(registry: Registry, variants: dict[str, str]) -> None:
    race = dict.fromkeys(Race.model_fields) | {"number": 0, "ranking_group": "single", "margin": 1, "votes": 0}
    race |= {"started": now().isoformat(timespec="seconds"), "announced": False, "voters": 0}
    entrants = [Entrant.new(name, variant) for name, variant in variants.items()]
    registry.races.add("showcase", Race.model_validate(race | {"entrants": entrants}))


def main(port: int) -> None:
    with tempfile.TemporaryDirectory() as folder, serving_slots(reply=lambda _: random.choice(_REPLIES)) as engine:
        registry = Registry(Database(URL.create("sqlite", database=f"{folder}/registry.db")))
        with (
            showcase(registry, tiny.chat_model(Path(folder) / "tokenizer"), engine.url),
            running_gateway(registry, compose([]).config, port=port) as url,
            suppress(KeyboardInterrupt),
        ):
            print(f"The dashboard is at {url}/. Ctrl-C stops it.", flush=True)
            wait_until_interrupted()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
