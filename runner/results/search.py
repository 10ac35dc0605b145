"""A search, as the registry keeps it, and as `--json` and `runner.api` show it."""

from typing import Literal

from runner.config.config import JUDGED, Objective
from runner.results.result import Figures


class Measure(Figures):
    value: float
    """The figure that is the search's objective. A loss is in nats a token."""
    interval: list[float] | None
    conversations: int
    tokens_a_byte: float | None = None
    """The loss is for each token of a tokenizer that needs so many."""


class SearchTrial(Figures):
    number: int
    point: dict[str, int | float]
    overrides: list[str]
    state: Literal["proposed", "measured", "rejected", "broken", "beaten"]
    """A rejected trial failed a gate or has no figure. A broken one failed otherwise, and the next run retries it.

    A beaten one has lost in the arena, which overrules its figure.
    """
    submission_id: str | None
    measure: Measure | None
    reason: str | None


class Search(Figures):
    objective: Objective
    baseline: str | None
    deployed: list[str]
    """The fingerprints of what the search has deployed and not yet let go of. It retires nothing else."""
    trials: list[SearchTrial]
    winner: str | None
    held_out: Measure | None
    """The winner's figure on conversations that no trial saw."""
    verdict: str | None
    submission_file: str | None

    def score(self, trial: SearchTrial) -> float | None:
        """A higher score is better."""
        return trial.measure.value * (1 if self.objective in JUDGED else -1) if trial.measure else None

    @property
    def best(self) -> str | None:
        """The winner, unless it has proved worse than the baseline."""
        interval = self.held_out.interval if self.held_out else None
        return None if interval and interval[1] < 0.5 else self.winner

    @property
    def ranked(self) -> list[SearchTrial]:
        """The measured trials, the best first, with each submission once."""
        measured = {trial.submission_id: trial for trial in reversed(self.trials) if trial.measure}
        return sorted(measured.values(), key=lambda trial: (-(self.score(trial) or 0), trial.number))


def measure_text(search: Search, measure: Measure) -> str:
    if search.objective == "loss":
        return f"{measure.value:.3f} nats a token"
    if search.objective == "repetition":
        return f"{measure.value:.3f}"
    return f"{measure.value:.0%}" + (" ({:.0%} to {:.0%})".format(*measure.interval) if measure.interval else "")
