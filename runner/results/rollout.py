"""What the latest traffic says of an alias, and of its rollout."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import Field

from runner.config.rollout import RolloutSettings
from runner.results.result import Figures
from runner.results.routing import RolloutState, Routing

Finding = Literal["holds", "in_doubt", "broken"]


class ShadowReply(Figures):
    seconds: float
    is_flawed: bool
    length: int


class ShadowPair(Figures):
    """One request, as its user's member answered it and as the new member did. One that failed has no reply."""

    control: ShadowReply | None
    new: ShadowReply | None
    asked_the_judge: bool = False
    score: float | None = None
    """The new member's share of the win, if the judge gave a verdict."""
    is_foregone: bool = False


class Guard(Figures):
    metric: str
    control: float | None
    value: float | None
    difference: float | None
    interval: list[float] | None
    margin: float
    finding: Finding
    """It is in doubt once the new member is shown worse and seems to be past the margin, and broken once it is."""


class Progress(Figures):
    users: int = 0
    """The new member has answered so many at this step."""
    shadowed: int = 0
    guards: list[Guard] = Field(default_factory=list)
    waits_for: list[str] = Field(default_factory=list)
    failure: str | None = None
    """It is to be rolled back for this."""


class Harm(NamedTuple):
    reason: str
    evidence: dict[str, Any]
    is_certain: bool
    """The other member has answered well at the same time."""


class Watched(NamedTuple):
    routing: Routing
    time: datetime
    harms: dict[str, Harm]
    """By the member that does each."""
    progress: Progress | None
    """That of its rollout, while that is guarded."""


class RolloutStatus(Figures):
    member: str | None
    """In a plan it is None if the new member's id is not known."""
    settings: RolloutSettings
    state: RolloutState
    percent: float
    since: datetime | None
    """In a plan it is None unless the registry has the rollout in this state."""
    reason: str | None
    evidence: dict[str, Any]
    progress: Progress | None = None
    fleet_change: str | None = None
    """These lines make a complete one permanent."""

    @property
    def guards(self) -> list[Guard]:
        return self.progress.guards if self.progress else []
