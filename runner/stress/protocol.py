"""What a run tells Locust, and what Locust says back."""

from typing import Literal

from pydantic import BaseModel

from runner.config.stress import Stress
from runner.stress.profiles import Step
from runner.stress.statistics import Sample

MARK = "modelyard "
"""This mark begins each line that holds an `Update`."""


class Target(BaseModel):
    submission: str | None = None
    """Asked on the gateway's chat route. With none, the host is taken for an OpenAI-compatible server."""
    trial: bool = False
    """Whether the services that a run is still checking answer, rather than the live ones."""
    deadline: bool = True
    """Whether the gateway's own deadline applies, beside the test's timeout."""
    model: str | None = None
    api: Literal["chat", "completions"] = "chat"
    stream: bool = False
    input_tokens: int = 1024
    output_tokens: int = 64


class LoadTest(BaseModel, defer_build=True):
    stress: Stress
    target: Target
    seed: str


class Update(BaseModel):
    step: Step | None = None
    """The step that begins now."""
    samples: list[Sample] = []
    warning: str | None = None
    error: str | None = None
    finished: bool = False
    stopped_for: float | None = None
    """The seconds for which Locust itself was stopped."""
