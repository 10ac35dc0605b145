from typing import Annotated, Any, Literal

from pydantic import Field

from runner.config.identity import Identity
from runner.config.strict import HttpUrl, Strict, Text, Url


class NoSafety(Strict):
    kind: Literal["none"]


class _Scored(Strict):
    conversations: Annotated[int, Field(ge=1, le=240)]
    min_score: Annotated[float, Field(ge=0, le=1)] | None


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
