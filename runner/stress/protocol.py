"""What a run tells Locust, and what Locust says back."""

from typing import Literal

from pydantic import BaseModel

from runner.config.served import SHORT_REPLY, Generation
from runner.config.testing import Stress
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
    output_tokens: int = SHORT_REPLY
    has_that_window: bool = False
    """The submission cuts a conversation to `input_tokens` by itself."""
    grows: bool = False
    """Each conversation goes on from its last reply. It is sent whole, and its first token is timed."""

    def sized_by(self, stress: Stress, generation: Generation) -> "Target":
        """A submission that sets no limits is tested on the usual lengths."""
        lengths = {
            "input_tokens": stress.input_tokens or generation.max_input_tokens or self.input_tokens,
            "output_tokens": stress.output_tokens or generation.max_output_tokens or self.output_tokens,
        }
        has_that_window = bool(self.submission) and lengths["input_tokens"] == generation.max_input_tokens
        growing = {"grows": True, "stream": True} if stress.profile == "conversations" else {}
        return self.model_copy(update={**lengths, "has_that_window": has_that_window} | growing)


class LoadTest(BaseModel, defer_build=True):
    stress: Stress
    target: Target
    seed: str

    @property
    def timeout(self) -> float:
        """The seconds for one request, which follow the length of its reply."""
        return self.stress.timeout * max(1, self.target.output_tokens / SHORT_REPLY)


class Update(BaseModel):
    step: Step | None = None
    """The step that begins now."""
    samples: list[Sample] = []
    warning: str | None = None
    error: str | None = None
    fix: str = "Check the URL, and that the server is OpenAI-compatible."
    finished: bool = False
    stopped_for: float | None = None
    """The seconds for which Locust itself was stopped."""
