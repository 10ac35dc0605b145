"""The evaluation section."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from runner.config.defaults import section_defaults
from runner.config.strict import UNLESS_EMPTY, UNLESS_UNSET, Count, Positive, Strict, Text, Url

REWARD = "reward"


def _a_judge(judge: str) -> str:
    if judge != REWARD and not judge.startswith(("http://", "https://")):
        raise ValueError("names no judge. Write reward, null, or a URL that starts with http:// or https://.")
    if "?" in judge:
        raise ValueError("has a query. Give the address up to /v1, and put a key in MODELYARD_JUDGE_API_KEY.")
    return judge.rstrip("/")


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
    min_win_rate: Annotated[float, Field(ge=0, le=1)] | None
    max_loss_increase: Annotated[float, Field(ge=-100, le=100)] | None

    @property
    def is_all_default(self) -> bool:
        """Whether nothing but the size of the test has been chosen."""
        defaults = section_defaults("evaluation", {"kind": self.kind})
        values = self.model_dump(mode="json", exclude={"replies", "max_conversations", "output_tokens"})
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
