"""What one request asks for besides its conversation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from runner.config.served import Generation

SAMPLING = ("temperature", "top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty")
BEYOND_THE_WINDOW = "messages.beyond_window"
_MOST_CANDIDATES = 64


@dataclass(frozen=True)
class ReplyOptions:
    stop: tuple[str, ...] = ()
    seed: int | None = None
    count: int = 1
    sampling: Mapping[str, float] = field(default_factory=dict)
    sampling_wins: bool = False
    """The request's sampling replaces the submission's."""
    names_speakers: bool = False
    not_applied: set[str] = field(default_factory=set)
    """The responder that answers puts here the name of each field that it could not apply."""

    def applied_to(self, generation: Generation) -> Generation:
        stopping_words = tuple(dict.fromkeys([*generation.stopping_words, *self.stop]))
        sampling = self.sampling if self.sampling_wins else {}
        return generation.model_copy(update={**sampling, "stopping_words": stopping_words})

    def overruled_by(self, generation: Generation) -> set[str]:
        def same(name: str, asked: float) -> bool:
            used = getattr(generation, name)
            return bool(asked == used or (name == "top_k" and max(asked, used) <= 0))  # 0 and -1 both mean no limit

        return {name for name, asked in self.sampling.items() if not same(name, asked)}

    def for_each_reply(self) -> list["ReplyOptions"]:
        """vLLM gives a request's candidates the seeds that follow its own, so the replies' seeds lie far apart."""
        return [
            replace(self, seed=None if self.seed is None else (self.seed + number * _MOST_CANDIDATES) % 2**62)
            for number in range(self.count)
        ]
