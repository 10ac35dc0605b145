"""What a load test found. Times are in seconds."""

from typing import ClassVar

from pydantic import Field

from runner.results.result import Figures, Result


class Times(Figures):
    percentiles: dict[str, float]
    mean: float


class Summary(Times):
    """The figures of some requests. A failed request counts at the time that it took."""

    requests: int
    failed: int
    intervals: dict[str, list[float | None]]
    """Each percentile's 95% interval. An end is None with too few requests."""
    successes: Times | None
    causes: dict[str, int]
    split: dict[str, float]
    first_token: Times | None
    between_tokens: Times | None


class Objective(Figures):
    name: str
    value: float | None
    limit: float
    met: bool
    too_few: bool


class Round(Summary):
    rate: float | None
    users: int | None = None
    throughput: float | None
    objectives: list[Objective]
    passed: bool

    @property
    def load(self) -> float:
        return self.users or self.rate or 0


class CapacityFigures(Figures):
    rate: float | None
    fails_at: float | None
    limited_by: list[str]
    rate_per_gpu: float | None
    cost_per_million: float | None


class ConversationFigures(Figures):
    users: int | None
    """The most that met the objectives."""
    fails_at: int | None
    limited_by: list[str]
    users_per_gpu: float | None
    cached_share: float | None
    """Of all input tokens. It is None if the server does not say."""
    first_token_by_turn: list[float | None]
    """Each turn's median. It is None where no request succeeded."""
    input_tokens_by_turn: list[float | None]


class SpikeFigures(Figures):
    peak_start: float
    peak_end: float
    bar_seconds: float
    worst_seconds: float
    recovery_seconds: float | None


class SoakFigures(Figures):
    first_median: float
    last_median: float
    drift: float
    beyond_noise: bool


class StressResult(Round, Result):
    """The figures at the top are those of `rounds[shown_round]`."""

    field: ClassVar[str] = "stress"

    profile: str
    rounds: list[Round]
    shown_round: int
    warnings: list[str] = Field(default_factory=list)
    capacity: CapacityFigures | None = None
    conversations: ConversationFigures | None = None
    spike: SpikeFigures | None = None
    soak: SoakFigures | None = None
    seed: str | None = None
    round_numbers: list[int] = Field(default_factory=list)
    """Where the registry keeps each round's samples."""
    passed_key: str | None = None
    """Names the settings, limits and services that passed the gate. A later test by `stress ID` leaves it alone."""
