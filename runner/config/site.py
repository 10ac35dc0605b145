"""The sections that a site sets once, for all of its submissions."""

from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from runner import units
from runner.config.cluster import ClusterConfig, Name
from runner.config.identity import NotIdentity
from runner.config.served import HubSettings
from runner.config.storage import Storage
from runner.config.strict import Count, Duration, HttpUrl, Positive, Seconds, Strict, Text

Natural = Annotated[int, Field(ge=0)]
_MOST_DAYS = 36_500


def _on_or_off(given: object) -> object:
    return ("30d" if given else None) if isinstance(given, bool) else given


def _a_time_to_keep(duration: str) -> str:
    if not 0 < units.seconds(duration) <= _MOST_DAYS * 86400:
        raise ValueError(f"cannot be {duration}. Write null, or a duration from 1s to {_MOST_DAYS}d.")
    return duration


TimeToKeep = Annotated[Duration, AfterValidator(_a_time_to_keep)]


class GatewaySettings(Strict):
    url: HttpUrl | None
    max_running: Count
    max_waiting: Natural
    max_body_bytes: Count
    replicas: Count
    secret: Name
    wake_timeout: Annotated[Seconds, NotIdentity()] = 900
    request_sampling: Annotated[bool, NotIdentity()] = False


class ArenaSettings(Strict):
    anchor: Text | None
    anchor_rating: float
    min_battles: Natural
    retire_battles: Natural
    bar: float
    keep_texts: Annotated[
        TimeToKeep | None, BeforeValidator(_on_or_off, json_schema_input_type=str | bool | None), NotIdentity()
    ] = None
    texts_mb_per_hour: Annotated[Positive, NotIdentity()] = 10


def _a_rate(written: str) -> str:
    units.rate(written)
    return written


def _as_long_as_the_facts(given: object, so_far: ValidationInfo) -> object:
    return ((so_far.data or {}).get("keep") if given else None) if isinstance(given, bool) else given


def _no_longer_than_the_facts(duration: str | None, so_far: ValidationInfo) -> str | None:
    keep = (so_far.data or {}).get("keep", duration)
    if duration and units.seconds(duration) > units.seconds(keep or "0s"):
        raise ValueError("cannot be longer than replies.keep. Raise that too.")
    return duration


class ReplySettings(Strict):
    keep: Annotated[TimeToKeep | None, BeforeValidator(_on_or_off, json_schema_input_type=str | bool | None)]
    keep_texts: Annotated[
        TimeToKeep | None,
        AfterValidator(_no_longer_than_the_facts),
        BeforeValidator(_as_long_as_the_facts, json_schema_input_type=str | bool | None),
    ]
    feedback_rate: Annotated[str, AfterValidator(_a_rate), BeforeValidator(lambda given: str(given))]


class WebhookSettings(Strict):
    runs: Annotated[bool, NotIdentity()]


class ManagerSettings(Strict):
    interval: Seconds
    grace: Duration
    retention: Annotated[TimeToKeep | None, NotIdentity()] = None


class Policy(Strict):
    """When the manager retires the submissions of one cluster, and when it tears them down."""

    arena: ArenaSettings
    grace: Duration

    @property
    def settings(self) -> dict[str, object]:
        return {"arena": self.arena.model_dump(), "manager": {"grace": self.grace}}

    def overruled_by(self, other: "Policy", keys: Collection[str]) -> "Policy":
        """Takes these dotted keys from the other. The bar keeps its distance from the anchor, unless it is one."""
        values = {name: value for name, value in other.arena if f"arena.{name}" in keys}
        shift = values.get("anchor_rating", self.arena.anchor_rating) - self.arena.anchor_rating
        arena = self.arena.model_copy(update={"bar": self.arena.bar + shift} | values)
        return Policy.of(arena, other.grace if "manager.grace" in keys else self.grace)

    @staticmethod
    def of(arena: ArenaSettings, grace: str) -> "Policy":
        """How long battles keep their texts is the gateway's affair."""
        rules = arena.model_dump(exclude={"keep_texts", "texts_mb_per_hour"})
        return Policy(arena=ArenaSettings(**rules), grace=grace)


class Site(Strict):
    """Where models are stored and served, and how they are managed there."""

    cluster: ClusterConfig
    storage: Storage
    hub: HubSettings
    gateway: GatewaySettings
    replies: Annotated[ReplySettings, NotIdentity()]
    arena: ArenaSettings
    manager: ManagerSettings
    webhook: WebhookSettings

    @property
    def policy(self) -> Policy:
        return Policy.of(self.arena, self.manager.grace)
