"""What a made-up submission's stages have measured."""

import random

from runner.chat.conversation import Conversation, Turn
from runner.evaluation.dialogues import Exchange, Played, figures_of, worst_of
from runner.evaluation.items import Item
from runner.evaluation.users import User
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.registry.tables import UsageRow
from runner.results.dialogue import DialogueResult
from runner.results.result import Gate, Verdict
from runner.results.stages import MEASURE, EvaluationResult
from runner.results.stress import Round, StressResult
from runner.stress.statistics import Sample, summarise

PERSONA = "You guard the castle's gate."
MESSAGES = ["Who goes there?", "Tell me about the dragon.", "I have lost my way in the forest.", "What is for supper?"]
REPLIES = [
    "*lowers his visor* A friend, I hope. State your business, traveller.",
    "It sleeps beneath the northern pass, and I would rather that it went on sleeping.",
    "Then stay close to my lantern. The path is a mile to the east.",
    "Bread, cheese, and whatever the squire has not yet found.",
    "That is a long story, and the night is cold. Come and sit by the fire.",
]


def add_results(registry: Registry, name: str) -> None:
    """A loss goes by the weights alone, as a real one does."""
    config, chance = stored_config(registry.submissions.get(name)), random.Random(name)
    of_the_weights, is_small = random.Random(config.model.repo), config.quantization.mode == "w4a16"
    usual = of_the_weights.uniform(1.8, 2.2) + 0.3 * is_small
    losses = [of_the_weights.gauss(usual, 0.03) for _ in MESSAGES]
    items = [
        Item(message=message, reply=reply if chance.random() < 0.6 else REPLIES[-1], logprobs=[-loss] * 20, bytes=90)
        for message, reply, loss in zip(MESSAGES, REPLIES, losses, strict=False)
    ]
    measurement = registry.measurements.add(name, "held-out", name, [item.model_dump(mode="json") for item in items])
    evaluation = dict.fromkeys(EvaluationResult.model_fields) | {
        "set": f"{MEASURE}/held-out",
        "built_in": False,
        "preference_rows": 0,
        "loss": sum(losses) / len(losses),
        "dialogue": _dialogues(registry, name, chance, repeats=is_small).as_json(),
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


def _dialogues(registry: Registry, name: str, chance: random.Random, repeats: bool) -> DialogueResult:
    played = []
    for _ in range(3):
        said = [(Turn("You", message),) for message in MESSAGES]
        replies, other = REPLIES[:4], chance.randrange(4)
        replies[other:] = [REPLIES[-1]] * (4 - other) if repeats else [REPLIES[-1], *replies[other + 1 :]]
        exchanges = [Exchange(said=message, reply=reply) for message, reply in zip(said, replies, strict=True)]
        played.append(
            Played(User(Conversation(memory=PERSONA, bot_name="Bot", chat_history=()), tuple(said)), exchanges)
        )
    items = [{"exchanges": [each.model_dump(mode="json") for each in one.exchanges]} for one in played]
    number = registry.measurements.add(name, "visitors", name, items).number
    facts = {"set": "visitors", "built_in": False, "user": "recorded", "conversations": 3, "turns": 4, "replies": 12}
    found = dict(figures_of(played)) | {"worst": worst_of(played, (), ()), "measurement": number}
    return DialogueResult.model_validate(dict.fromkeys(DialogueResult.model_fields) | facts | found)
