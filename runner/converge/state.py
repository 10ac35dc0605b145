"""What is wanted, what has been observed, and what a change is. All of these are plain values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Literal

from runner.arena.standings import Standing
from runner.config.rollout import RolloutSettings
from runner.config.site import Policy
from runner.errors import InputError, ModelyardError
from runner.results.record import Action
from runner.results.result import Verdict
from runner.results.rollout import Watched
from runner.results.routing import Rollout, Routing

ArtifactState = Literal["stored", "missing", "damaged", "unknown"]
ServiceState = Literal["ready", "asleep", "starting", "failing", "hung", "gone", "unknown"]


@dataclass(frozen=True)
class Variant:
    name: str
    fingerprint: str
    services: Mapping[str, int]
    """The GPUs that each of its services takes of a budget. The chat model's comes first."""
    artifacts: tuple[str, ...] = ()
    stem: str = ""
    """Its ids begin with this."""
    baseline: str | None = None
    """The id or the alias in `evaluation.baseline`."""
    references: frozenset[str] = frozenset()
    """Its gates hold it against these variants: its model unquantized, or its adapter's base."""
    shape: str | None = None
    """It can take over an engine of this shape."""
    user: str | None = None
    """The submission that plays the user in its dialogues."""

    @property
    def chat_service(self) -> str:
        return next(iter(self.services))


@dataclass(frozen=True)
class Wanted:
    kind: Literal["one", "sweep", "race", "fleet", "site", "traffic"]
    variants: Mapping[str, Variant] = field(default_factory=dict)
    name: str = ""
    """The registry lists a fleet's or a sweep's members under this."""
    aliases: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The weights of the variants that get a share of each."""
    rollouts: Mapping[str, RolloutSettings] = field(default_factory=dict)
    """By alias. `to` is the name of a variant."""
    prune: bool = False
    budget: float = math.inf
    cap: float = math.inf
    """These two are `batch.max_gpus` and `cluster.max_gpus`."""
    max_rolling: int = 1
    live: frozenset[str] = frozenset()
    """These variants have to be deployed, even if they have been measured and set aside."""
    no_room: InputError | None = None
    """If this is set, the variants cannot run in waves, and it is the error for when they do not fit."""
    unwanted: Mapping[str, str] = field(default_factory=dict)
    """These submissions have been measured and are not needed. Each has the reason."""
    submission_id: str | None = None
    """`redeploy` names the submission that is to come back."""
    new_version: bool = False
    policies: Mapping[str, Policy] = field(default_factory=dict)
    """Each cluster's, by its name."""
    chosen_keys: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Those keys of each cluster's config that are no mere defaults. Only they change a recorded policy."""

    def members_of(self, alias: str) -> list[str]:
        return [*self.aliases[alias], *([self.rollouts[alias].to] if alias in self.rollouts else [])]


@dataclass(frozen=True)
class SubmissionState:
    id: str
    fingerprint: str = ""
    status: str = "deployed"
    retired_because: str | None = None
    health: str = "ready"
    services: tuple[str, ...] = ()
    """These answer for it, or last did."""
    failed_gates: tuple[str, ...] = ()
    """Its record shows these as failed, by the limits of its last run."""
    fleets: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Finding:
    """What one stage says of its stored result."""

    stale_because: str | None = None
    """None if the result is current."""
    verdict: Verdict = field(default_factory=Verdict)
    """By the limits that are wanted. A result that is not current has none, unless the next one is known already."""
    depends_on: str | None = None
    """It may turn out to be current after all."""
    makes_something: bool = False
    outlives_services: bool = False
    holds_up_traffic: bool = True


@dataclass(frozen=True)
class Outcome:
    """What this command has done with a variant."""

    submission_id: str
    action: Action
    error: ModelyardError | None = None
    went_live: bool = False


@dataclass(frozen=True)
class Seen:
    """All that has been observed of one variant."""

    submission: SubmissionState | None = None
    findings: Mapping[str, Finding] = field(default_factory=dict)
    """Those of the stages that apply, in order, by the name of their result."""
    artifacts: Mapping[str, ArtifactState] = field(default_factory=dict)
    services: Mapping[str, ServiceState] = field(default_factory=dict)
    """A run looks at these two only for a live submission, and only until it has visited the variant."""
    has_other_settings: bool = False
    stands_in: bool = False
    """The variant is a new one, and `submission` is the stopped member of its fleet for which it stands."""
    compared_with: str | None = None
    """The fingerprint of the baseline of its stored evaluation."""
    served_in: frozenset[str] = frozenset()
    """It has, or has had, a share of these aliases."""
    succeeded_in: frozenset[str] = frozenset()
    """It has led these aliases, and a new member has taken its place."""
    services_before: tuple[str, ...] = ()
    """It was deployed on these when the command began its work."""
    outcome: Outcome | None = None
    unchecked: tuple[str, ...] = ()
    """Why some of its artifacts or services are unknown."""

    @property
    def status(self) -> str | None:
        return self.submission.status if self.submission else None

    @property
    def is_live(self) -> bool:
        return self.status in ("deployed", "inactive")


@dataclass(frozen=True)
class AliasState:
    routing: Routing
    leader: str
    """The fingerprint of the established member that gets the most traffic."""
    rollbacks: Mapping[str, Rollout] = field(default_factory=dict)
    """By their members' fingerprints."""

    @property
    def fleet(self) -> str:
        return self.routing.fleet

    @property
    def weights(self) -> Mapping[str, float]:
        return self.routing.weights


@dataclass(frozen=True)
class EngineState:
    """A service, as the manager sees it."""

    state: ServiceState = "unknown"
    problem: str | None = None
    """Why its state could not be seen."""
    power: str = "awake"
    last_used: datetime | None = None
    is_held: bool = True
    has_the_wrong_size: bool = False
    is_needed_by_a_job: bool = False
    can_sleep: bool = True
    scales: bool = False
    requests_wait_for_it: bool = False
    """A request does not fail while it starts."""


@dataclass(frozen=True)
class Tenant:
    """A deployed or inactive submission, as the manager sees it."""

    id: str
    group: str
    since: datetime
    pinned: bool = False
    ttl: str | None = None
    health: str = "ready"
    status: str = "deployed"
    cluster: str = ""
    services: tuple[str, ...] = ()
    answering: tuple[str, ...] = ()
    idle_timeout: str | None = None


@dataclass(frozen=True)
class SiteState:
    now: datetime
    tenants: Sequence[Tenant] = ()
    engines: Mapping[str, EngineState] = field(default_factory=dict)
    damaged_adapters: Mapping[str, list[str]] = field(default_factory=dict)
    """The damaged files, by submission id."""
    health_before: Mapping[str, str] = field(default_factory=dict)
    """Each tenant had this when the engines were looked at."""
    standings: Mapping[str | None, Mapping[str, Standing]] = field(default_factory=dict)
    """By the anchor that they were fitted with."""


@dataclass(frozen=True)
class Change:
    """Two changes are equal if they do the same, whatever their reasons."""

    kind: ClassVar[str | None] = None
    """What a plan calls it. It is None for bookkeeping, which a plan leaves out."""

    subject: str
    reason: str = field(default="", compare=False)
    depends_on: str | None = field(default=None, compare=False, kw_only=True)
    """It is made only if this, which has yet to be measured, turns out so."""
    at_once: bool = field(default=False, kw_only=True)
    """It does not wait for an earlier run of the same fleet."""


Step = Sequence[Change]
"""Changes that can be made together, with no new look at the site."""


@dataclass(frozen=True)
class Observed:
    variants: Mapping[str, Seen] = field(default_factory=dict)
    aliases: Mapping[str, AliasState] = field(default_factory=dict)
    members: Mapping[str, str] = field(default_factory=dict)
    """The names of those that the registry lists for this fleet or sweep, by id."""
    submissions: Mapping[str, SubmissionState] = field(default_factory=dict)
    """The members, and those that the fleet's aliases point at."""
    in_fleets: frozenset[str] = frozenset()
    """A fleet's file lists these submissions, or an alias gives them a share."""
    holders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The ids of those that hold each service."""
    gpus_in_use: Sequence[tuple[str, int, set[str]]] = ()
    """Each service that counts against the cap, with its GPUs and its users."""
    spare_engines: Mapping[str, str] = field(default_factory=dict)
    """The shape of each service that could be taken over."""
    best: str | None = None
    """The variant that a sweep's evaluations put first."""
    unknown_ids: Mapping[str, InputError] = field(default_factory=dict)
    """The baselines and users that an evaluation names, and that the registry does not have."""
    policies: Mapping[str, Policy] = field(default_factory=dict)
    site: SiteState | None = None
    traffic: Sequence[Watched] = ()
    done: Mapping[Change, bool] = field(default_factory=dict)
    """What this command has applied, and whether that worked. It applies nothing twice."""

    @property
    def alias_targets(self) -> set[str]:
        return {name for alias in self.aliases.values() for name in alias.routing.members}
