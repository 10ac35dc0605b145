"""What real traffic says: of an alias's members, of one reply, and of an app's key."""

from datetime import datetime
from typing import Any, Literal

from runner.results.result import Figures

PLAYGROUND = "playground"
"""The log has this as the app of what people try on the dashboard. No verdict and no guard counts it."""


class Metric(Figures):
    value: float | None
    """The mean of its users' own means."""
    difference: float | None
    """From the control."""
    interval: list[float] | None
    verdict: Literal["better", "worse", "undecided"] | None
    more_users: int | None
    """The member needs about so many more for a verdict, if the difference stays as it is."""


class LiveMember(Figures):
    name: str | None
    submission_id: str
    is_control: bool
    percent: float
    """The share of users that it gets now."""
    users: int
    requests: int
    replies: int
    """Of its users' requests, it answered so many in whole."""
    flaws: dict[str, int]
    metrics: dict[str, Metric]


class WrongSplit(Figures):
    percents: dict[str, float]
    users: dict[str, int]
    """Both are by submission."""
    is_current: bool
    """Whether the alias still has these shares."""


class AliasMove(Figures):
    time: datetime
    by: str
    commit: str | None
    percents: dict[str, float]
    """With none, the alias was removed."""


class Live(Figures):
    alias: str
    members: list[LiveMember]
    """The control comes first."""
    split_alarms: list[WrongSplit]
    history: list[AliasMove]
    """The newest move comes first."""


class LoggedReply(Figures):
    id: str
    request_id: str | None
    time: datetime
    app: str
    user: str | None
    """A keyed hash."""
    alias: str | None
    assigned: str | None
    """The alias gives this member to this user."""
    submission_id: str | None
    """This one answered, or was the last to be asked."""
    outcome: Literal["answered", "failed_over", "hung_up", "refused", "failed"]
    status: int
    seconds: float | None
    first_token_seconds: float | None
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    flaws: list[str]
    retried: bool
    chosen: bool
    """The conversation went on from it."""
    rejected: bool
    """It went on from another reply to the same question."""
    scores: dict[str, float]
    texts: dict[str, Any] | None = None


class AppKey(Figures):
    app: str
    aliases: list[str]
    rate: str | None
    created: datetime
    revoked: datetime | None
    last_used: datetime | None
    requests: int
    refused: int
    input_tokens: int
    output_tokens: int
