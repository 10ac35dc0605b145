"""The sections that say what is served and how it is tested."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from runner import units
from runner.checkpoint.runs import telling_name
from runner.config.formatter import Formatter
from runner.config.identity import Identity, NotIdentity
from runner.config.strict import Count, Duration, HttpUrl, Positive, Strict, Text, Url
from runner.config.testing import Evaluation, NoEvaluation, Safety, Stress

GroupSize = Literal[32, 64, 128] | None
Penalty = Annotated[float, Field(ge=-2, le=2)]
SHORT_REPLY = 64
"""Tokens. A timeout is for so many, and a longer reply gets more time."""
JUDGED_TOKENS = 128
"""An evaluation and a safety score stop a reply there, if its submission sets no limit."""
KEY_PREFIX = "MODELYARD_EXTERNAL_"


class CalibrationSettings(Strict):
    conversations: Text | None
    samples: Count
    tokens: Annotated[int, Field(ge=16, le=10**7)]


class PlainQuantization(Strict):
    mode: Literal["none", "fp8", "fp8_block", "int8", "mxfp4", "nvfp4a16"]


class GroupedQuantization(Strict):
    mode: Literal["w4a16"]
    group_size: GroupSize


class OptimizedQuantization(Strict):
    mode: Literal["w4a16_opt"]
    group_size: GroupSize
    calibration: CalibrationSettings


class TunedQuantization(Strict):
    mode: Literal["w4a16_tuned"]
    group_size: GroupSize
    iterations: Count
    calibration: CalibrationSettings


class RecipeQuantization(Strict):
    mode: Literal["recipe"]
    file: Text | None
    calibration: CalibrationSettings


Calibrated = OptimizedQuantization | TunedQuantization | RecipeQuantization


Quantization = Annotated[PlainQuantization | GroupedQuantization | Calibrated, Field(discriminator="mode")]


def _a_key_variable(name: str) -> str:
    """With any other name, a config file could send one of the site's own secrets to an address of its choice."""
    if not re.fullmatch(f"{KEY_PREFIX}[A-Z0-9_]+", name):
        raise ValueError(
            f"is not a variable's name that starts with {KEY_PREFIX}. Write one like {KEY_PREFIX}KEY, never the key."
        )
    return name


def _an_endpoint(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("has a query. Give the address up to /v1, and put a key in model.key_variable.")
    url = url.removesuffix("/chat/completions")
    return url if url.count("/") > 2 else f"{url}/v1"


def _not_zero(duration: str) -> str:
    if not units.seconds(duration):
        raise ValueError("is no time at all. Write null for never, or a duration such as 15m.")
    return duration


class Model(Strict):
    repo: Url
    revision: Text | None
    trust_remote_code: bool
    base_repo: Url | None
    base_revision: Text | None
    ignore_adapter: Annotated[bool, NotIdentity()] = False
    url: Annotated[Annotated[HttpUrl, AfterValidator(_an_endpoint)] | None, Identity("submission", old=None)] = None
    key_variable: Annotated[Annotated[str, AfterValidator(_a_key_variable)] | None, NotIdentity()] = None

    @property
    def name(self) -> str:
        return Path(self.repo).name if self.repo.startswith(("/", "s3://")) else self.repo

    @property
    def id_stem(self) -> str:
        """New ids are made from this."""
        return telling_name(self.repo) if self.repo.startswith(("/", "s3://")) else self.repo

    @classmethod
    def whole(cls, repo: str, revision: str | None) -> "Model":
        return cls(repo=repo, revision=revision, trust_remote_code=False, base_repo=None, base_revision=None)


class Sampling(Strict):
    """A value of None is left to whoever has the next say."""

    temperature: Annotated[float, Field(ge=0, le=2)] | None
    top_p: Annotated[float, Field(gt=0, le=1)] | None
    min_p: Annotated[float, Field(ge=0, le=1)] | None
    top_k: Annotated[int, Field(ge=-1, le=10**7)] | None
    presence_penalty: Penalty | None
    frequency_penalty: Penalty | None
    repetition_penalty: Annotated[Annotated[float, Field(gt=0, le=10)] | None, Identity("submission", old=1.0)] = 1.0


class Generation(Sampling):
    stopping_words: tuple[Text, ...]
    max_input_tokens: Count | None
    overflow: Annotated[Literal["refuse", "cut"], Identity("submission", old="cut")] = "cut"
    window_step: Annotated[float, Field(ge=0, le=0.5), Identity("submission", old=0.0)] = 0.0
    best_of: Annotated[int, Field(ge=1, le=64)]
    max_output_tokens: Count | None

    @property
    def candidates(self) -> int:
        return 1 if self.temperature == 0 else self.best_of


class LikelihoodReward(Strict):
    name: Text
    kind: Literal["likelihood"]


class ModelReward(Strict):
    name: Text
    kind: Literal["preference", "relevance"]
    repo: Url
    revision: Text | None
    max_input_tokens: Annotated[int, Field(ge=32, le=10**7)]


Reward = Annotated[LikelihoodReward | ModelReward, Field(discriminator="kind")]


class Serving(Strict):
    max_model_len: Count
    dedicated: bool
    # These name work only where an adapter is in fact shared, so a whole model keeps its id whatever they say.
    adapter: Annotated[Literal["merged", "shared"], NotIdentity()] = "merged"
    max_adapters: Annotated[int, Field(ge=1, le=1000), NotIdentity()] = 64
    adapters_per_batch: Annotated[int, Field(ge=1, le=64), NotIdentity()] = 8
    adapter_rank: Annotated[int, Field(ge=1, le=512), NotIdentity()] = 64
    warm_swap: Annotated[bool, NotIdentity()] = False
    """This names a service only where its model can be swapped."""
    idle_timeout: Annotated[Annotated[Duration, AfterValidator(_not_zero)] | None, NotIdentity()] = None


class HubSettings(Strict):
    org: Annotated[str, Field(pattern=r"^[\w.-]+$")] | None
    private: bool
    reuse: bool
    trust_copies: bool


class Fidelity(Strict):
    max_weight_error: Positive | None
    max_perplexity_ratio: Positive | None
    max_perplexity: Positive | None
    perplexity_min_parameters: Annotated[int, Field(ge=0)]


class Submission(Strict):
    """What is served, and the gates that it has to pass."""

    model: Model
    quantization: Quantization
    generation: Generation
    formatter: Formatter
    reward: Reward
    evaluation: Annotated[Evaluation, NotIdentity()] = NoEvaluation(kind="none")
    stress: Stress
    safety: Safety
    serving: Serving
    fidelity: Fidelity
    developer_uid: Text | None
    display_name: Text | None
    ranking_group: Text
    pinned: bool
    ttl: Duration | None

    @property
    def reward_model(self) -> ModelReward | None:
        """The reward model to serve. A single candidate needs none."""
        needed = self.generation.candidates > 1
        return self.reward if needed and isinstance(self.reward, ModelReward) else None


class TestSettings(Strict):
    """The sections that also apply to what is no submission: another server, or a list of texts."""

    generation: Generation
    stress: Stress
    safety: Safety
    evaluation: Evaluation = NoEvaluation(kind="none")
