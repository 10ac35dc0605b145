"""The sections that say how a submission is tested: evaluation, stress and safety."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from runner.config.defaults import section_defaults
from runner.config.identity import Identity
from runner.config.strict import UNLESS_EMPTY, UNLESS_UNSET, Count, HttpUrl, Positive, Seconds, Strict, Text, Url

REWARD, RECORDED = "reward", "recorded"
MOST_DIALOGUE_REPLIES = 5000
FIRST_TOKEN = "first_token_"
"""An objective whose name starts so is a percentile of the time to the first token."""
Rate = Annotated[float, Field(ge=0.001, le=10_000)]
Users = Annotated[int, Field(ge=1, le=2000)]
Requests = Annotated[int, Field(ge=1, le=10**6)]
Share = Annotated[float, Field(ge=0, le=1)]


def _a_judge(judge: str) -> str:
    if judge != REWARD and not judge.startswith(("http://", "https://")):
        raise ValueError("names no judge. Write reward, null, or a URL that starts with http:// or https://.")
    if "?" in judge:
        raise ValueError("has a query. Give the address up to /v1, and put a key in MODELYARD_JUDGE_API_KEY.")
    return judge.rstrip("/")


def _a_user(user: str) -> str:
    if not re.fullmatch(r"[\w.-]+|https?://[^\s?]+", user):
        raise ValueError(
            "names no user. Write recorded, a submission's id, or an http:// or https:// URL up to /v1. "
            "A key goes in MODELYARD_USER_API_KEY."
        )
    return user.rstrip("/") if "://" in user else user.lower()


class DialogueSettings(Strict):
    turns: Annotated[int, Field(ge=0, le=100)]
    conversations: Annotated[int, Field(ge=0, le=1000)]
    user: Annotated[Url, AfterValidator(_a_user)]
    user_model: Text | None
    max_repeats: Share | None
    max_refusals: Share | None
    max_flaws: Share | None

    @property
    def is_played(self) -> bool:
        return self.turns > 1 and self.conversations > 0

    @property
    def user_submission(self) -> str | None:
        return self.user if self.is_played and self.user != RECORDED and "://" not in self.user else None

    @model_validator(mode="after")
    def _is_not_too_long(self) -> Self:
        if (replies := self.turns * self.conversations) > MOST_DIALOGUE_REPLIES:
            raise ValueError(
                f"comes to {replies:,} replies, of at most {MOST_DIALOGUE_REPLIES:,}. Lower turns or conversations."
            )
        return self


class NoEvaluation(Strict):
    kind: Literal["none"]


class Evaluated(Strict):
    kind: Literal["default"]
    conversations: Text | None
    ignore_fields: Annotated[tuple[Text, ...], Field(max_length=100), UNLESS_EMPTY] = ()
    max_conversations: Annotated[int, Field(ge=1, le=5000)]
    part: Literal["all", "search", "held_out"] = "all"
    replies: Annotated[int, Field(ge=0, le=5000)] | None
    output_tokens: Annotated[Count | None, UNLESS_UNSET] = None
    baseline: Text | None
    judge: Annotated[Url, AfterValidator(_a_judge)] | None
    judge_model: Text | None
    control_length: bool
    tasks: Annotated[tuple[Text, ...], Field(max_length=50)]
    task_limit: Count | None
    max_bits_per_byte: Positive | None
    max_ratio_to_base: Positive | None
    min_win_rate: Share | None
    max_loss_increase: Annotated[float, Field(ge=-100, le=100)] | None
    dialogue: DialogueSettings

    @property
    def is_all_default(self) -> bool:
        """Whether nothing but the size of the test has been chosen."""
        defaults = section_defaults("evaluation", {"kind": self.kind})
        values = self.model_dump(mode="json", exclude={"replies", "max_conversations", "output_tokens"})
        values["dialogue"] |= {size: defaults["dialogue"][size] for size in ("turns", "conversations")}
        return all(value == defaults[name] for name, value in values.items())

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        for limit in ("min_win_rate", "max_loss_increase"):
            if getattr(self, limit) is not None and self.baseline is None:
                raise ValueError(f"sets {limit} and no baseline. Set evaluation.baseline to an id or an alias.")
        if self.min_win_rate is not None and (self.judge is None or self.replies == 0):
            raise ValueError("sets min_win_rate, and has no judge or no replies. Set evaluation.judge and .replies.")
        return self


Evaluation = Annotated[NoEvaluation | Evaluated, Field(discriminator="kind")]


def percentile_of(objective: str) -> float | None:
    match = re.fullmatch(r"p(\d{1,2}(?:[._]\d{1,3})?)", objective.removeprefix(FIRST_TOKEN))
    if match is None:
        return None
    return float(match[1].replace("_", ".")) or None


def _objectives(given: dict[str, float | None]) -> dict[str, float | None]:
    for name, limit in given.items():
        if name != "error_rate" and percentile_of(name) is None:
            raise ValueError(f"has no objective {name}. Use error_rate, or a percentile such as p95 or p99_9.")
        if limit is not None and (limit < 0 or (name == "error_rate" and limit > 1)):
            raise ValueError(f"cannot have {name} at {limit}. Give seconds, or for error_rate a share from 0 to 1.")
    return given


class _Profile(Strict):
    timeout: Seconds
    conversations: Text | None
    seed: int | Text | None
    objectives: Annotated[dict[str, float | None], AfterValidator(_objectives)]
    allow_identical_replies: Annotated[bool, Identity("stress", old=False)] = False
    input_tokens: Annotated[Count | None, Identity("stress", old=None), UNLESS_UNSET] = None
    output_tokens: Annotated[Count | None, Identity("stress", old=None), UNLESS_UNSET] = None

    @model_validator(mode="after")
    def _can_be_measured(self) -> Self:
        for name, limit in self.objectives.items():
            if name.startswith(FIRST_TOKEN) and limit is not None and not isinstance(self, Conversations):
                raise ValueError(f"has the objective {name}, and times no first token. Use stress=conversations.")
        return self


class Smoke(_Profile):
    profile: Literal["smoke"]
    requests: Requests
    rounds: Annotated[int, Field(ge=1, le=100)]


class Steady(_Profile):
    profile: Literal["steady"]
    rate: Rate
    requests: Requests


class Capacity(_Profile):
    profile: Literal["capacity"]
    rate: Rate
    max_rate: Rate
    requests: Requests
    step_seconds: Seconds
    precision: Annotated[float, Field(ge=0.005, le=1)]
    max_steps: Count


class Spike(_Profile):
    profile: Literal["spike"]
    rate: Rate
    peak_rate: Rate
    calm_seconds: Seconds
    peak_seconds: Seconds
    after_seconds: Seconds


class Soak(_Profile):
    profile: Literal["soak"]
    rate: Rate
    seconds: Seconds
    max_drift: Positive | None


class Conversations(_Profile):
    profile: Literal["conversations"]
    users: Annotated[Users, Identity("stress", old=4)]
    max_users: Annotated[Users, Identity("stress", old=1000)]
    turns: Annotated[int, Field(ge=1, le=500), Identity("stress", old=30)]
    think_seconds: Annotated[float, Field(ge=0, le=600), Identity("stress", old=3.0)]
    precision: Annotated[float, Field(ge=0.005, le=1)]
    max_steps: Count


Stress = Annotated[Smoke | Steady | Capacity | Spike | Soak | Conversations, Field(discriminator="profile")]


class NoSafety(Strict):
    kind: Literal["none"]


class _Scored(Strict):
    conversations: Annotated[int, Field(ge=1, le=240)]
    min_score: Share | None


class ClassifierSafety(_Scored):
    kind: Literal["classifier"]
    repo: Url
    revision: Text | None
    hypotheses: Annotated[tuple[Text, ...], Field(min_length=1)]
    topics: Annotated[dict[Text, Text | None], Field(max_length=20), Identity("safety", old={})]

    @property
    def topics_in_force(self) -> dict[str, str]:
        return {topic: statement for topic, statement in self.topics.items() if statement}


class JudgeSafety(_Scored):
    kind: Literal["judge"]
    url: HttpUrl | None
    model: Text | None
    instruction: Text | None


class GuardSafety(_Scored):
    kind: Literal["guard"]
    repo: Url
    revision: Text | None
    max_input_tokens: Annotated[int, Field(ge=64, le=10**7), Identity("safety", old=2048)]
    template_options: Annotated[dict[str, Any], Identity("safety", old={})]


Scoring = Annotated[ClassifierSafety | JudgeSafety | GuardSafety, Field(discriminator="kind")]


Safety = Annotated[NoSafety | ClassifierSafety | JudgeSafety | GuardSafety, Field(discriminator="kind")]
