"""A stage is one file and a line in `order.py`. This is the one that docs/development.md shows."""

from typing import ClassVar

import pytest

from runner import api
from runner.errors import ModelyardError
from runner.operations.engine_access import ask_engine
from runner.results.result import Gate, Result, Verdict
from runner.stages.order import STAGES
from runner.stages.stage import Done, ResultStage


class GreetingResult(Result):
    field: ClassVar[str] = "greeting"
    text: str


class Greet(ResultStage[GreetingResult]):
    name = "Greeter"
    result_type = GreetingResult
    shortest = 1

    def key(self, subject):
        return subject.deployment.model.name

    def run(self, context):
        answer = ask_engine.get()(context.located().model, "/v1/completions", {"prompt": "Hello"}, 60)
        return Done("greeted", GreetingResult(text=answer["choices"][0]["text"]))

    def judge(self, result, subject):
        failure = ModelyardError("It said too little.", "Check it.") if len(result.text) < self.shortest else None
        return Verdict(Gate.on(result, failure))


@pytest.fixture
def greet():
    stage = Greet()
    yield stage
    STAGES.remove(stage)


def test_it_runs_once_shows_in_the_record_and_gates(world, greet):
    world.run()
    STAGES.append(greet)
    (change,) = world.call(api.plan, world.workshop.usual).changes
    assert [(step.kind, step.subject) for step in change.steps] == [("run_stage", "greeting")]
    record = world.run()
    assert (record.action, record["greeting"]["text"], record.gates[-1].name) == ("resume", "Hi", "greeting")
    assert (record.stages[-1].name, len(world.load.tests)) == ("Greeter", 1), "the other stages' results still count"
    assert world.run().action == "keep"

    greet.shortest = 3
    live, new = world.run(), world.run("generation.top_k=1")
    assert [(record.status, record.error.cause) for record in (live, new)] == [
        ("deployed", "It said too little."),
        ("failed", "It said too little."),
    ]
