"""The showcase's submissions, votes and race."""

import math
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Any

from runner import api
from runner.clusters.service import Deployment
from runner.config.compose import compose
from runner.registry.leases import submission_lease
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.reports.explanations import STAGES
from runner.results.race import Entrant, Race
from runner.results.result import Gate, Verdict
from runner.runtime.clock import now
from runner.runtime.threads import pause
from testbed.entered import enter, hold_a_service
from testbed.showcase.results import add_results
from testbed.showcase.traffic import add_traffic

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
_TOO_SLOW = Gate(
    name="stress",
    passed=False,
    reason="The 95th percentile is 4.8 s, over the limit of 3 s.",
    fix="Lower generation.best_of, or raise the objective.",
)
_FACTS: dict[str, Any] = {"source_digest": "", "architecture": "LlamaForCausalLM", "parameters": 8 * 10**9}
_NO_MEMORY = "The engine ran out of GPU memory while it loaded the weights. Its last lines:\ntorch.OutOfMemoryError"


@dataclass(frozen=True)
class StandIn:
    """Whatever answers at the URL is every submission's engine."""

    tokenizer: Path
    url: str

    def run(self, is_new: bool, name: str, *, check: bool, on_progress: api.OnProgress, registry: Registry) -> None:
        """Stands in for `redeploy` and `resubmit`, since there are no weights and no cluster."""
        row = registry.submissions.get(name)
        config = stored_config(row)
        if is_new:
            name = registry.submissions.claim(row.fingerprint, config, True, **_FACTS)[0]
        with registry.leases.hold(submission_lease(name)):
            registry.trials.begin(name, config, [])
            on_progress(api.Progress("stages", submission_id=name))
            _add_stages(registry, name, len(STAGES), seconds=0.5)
            cluster = compose(["cluster=nvidia", f"cluster.url={self.url}"]).config.cluster
            service = (
                name.replace("_", "-") if row.deployment is None or is_new else Deployment.of(row.deployment).model.name
            )
            deployment = hold_a_service(registry, name, cluster, self.tokenizer, name=service, gpus=1)
            registry.trials.accept(name, [], [], config=config, deployment=deployment, artifacts=[], health="ready")
            add_results(registry, name)


@contextmanager
def showcase(registry: Registry, stand_in: StandIn) -> Iterator[None]:
    """Fills the registry with 12 submissions and 60 outside models. Two of them are running while the block lasts."""
    chance, field = random.Random(0), {}
    for number, (model, strength, battles, overrides) in enumerate(_MEASURED):
        name = enter(
            registry, model, stand_in.tokenizer, stand_in.url, *overrides, service=f"{model.lower()[:40]}-{number:04x}"
        )
        _add_stages(registry, name, len(STAGES))
        add_results(registry, name)
        field[name] = strength, battles
    stable, warmer, wider, small, pirate, talkative, long, bard = field
    _add_votes(registry, field, chance)
    _add_race(registry, {stable: "temperature=1.0", warmer: "temperature=1.2", wider: "top_k=80,best_of=4"})
    members = {"stable": stable, "warmer": warmer, "wider": wider, "pirate": pirate, "talkative": talkative}
    add_traffic(registry, members | {"long": long, "bard": bard})
    registry.submissions.set_status(small, "inactive", "a rating under the bar", retired_because="lost")
    registry.submissions.tear_down(bard, "an administrator's request")
    registry.submissions.revise(talkative, lambda row: [Verdict(_TOO_SLOW)])

    slow = _begin(registry, "knight", *_KNIGHT, "generation.best_of=32")
    _add_stages(registry, slow, 5, last=("failed", _TOO_SLOW.reason, _TOO_SLOW.fix))
    registry.submissions.revise(slow, lambda row: [Verdict(_TOO_SLOW)])
    registry.submissions.set_status(slow, "failed", f"an error: {_TOO_SLOW.reason}")
    large = _begin(registry, "giant-70b", *_OTHERS, "display_name='The giant'", "quantization=none")
    _add_stages(registry, large, 3, last=("failed", _NO_MEMORY, "Quantize it, or give it more GPUs."))
    registry.submissions.set_status(large, "failed", "an error: The engine ran out of GPU memory.")
    with ExitStack() as leases:
        for model, stages_done in (("wizard", 4), ("pirate", 0)):
            running = _begin(registry, model, *_KNIGHT, "generation.min_p=0.05")
            leases.enter_context(registry.leases.hold(submission_lease(running)))
            _add_stages(registry, running, stages_done, last=("running", None, None))
        yield


def _begin(registry: Registry, model: str, *overrides: str) -> str:
    config = compose([f"model.repo=org/{model}", "cluster=nvidia", *overrides]).config
    return registry.submissions.claim(model, config, True, **_FACTS)[0]


def _add_stages(
    registry: Registry, name: str, done: int, last: tuple[str, str | None, str | None] | None = None, seconds: float = 0
) -> None:
    """`last` has a status, a reason and a fix. Each stage before it takes so many seconds."""
    journal, stages = registry.journal, list(STAGES)
    for place, stage in enumerate(stages[:done]):
        status, reason = ("skipped", "not amd cluster") if "AMD" in stage else ("succeeded", None)
        number = journal.start_stage(name, stage)
        pause(seconds)
        journal.end_stage(number, status, seconds or 143.0 / (1 + place), reason)
        journal.log(name, f"{stage} {status}")
    if last:
        number = journal.start_stage(name, stages[done])
        if last[0] != "running":
            journal.end_stage(number, last[0], 31.0, *last[1:])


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
