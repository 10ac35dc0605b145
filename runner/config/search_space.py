"""What a search may choose from, as its overrides describe it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hydra.core.override_parser.types import IntervalSweep

from runner.checkpoint.runs import is_a_pattern, matching_folders
from runner.config.compose import Composed, Composer
from runner.config.differences import flatten
from runner.config.fleet import in_hydras_grammar
from runner.config.overrides import choices, parse_override
from runner.errors import InputError

_SEARCHABLE = ("model", "quantization", "generation", "formatter", "reward", "submission")
_MOST_AXES, _MOST_CHOICES = 16, 200

Point = Mapping[str, float]
"""A value for each axis, by its key. For a list, the value is a place in it."""


@dataclass(frozen=True)
class Interval:
    key: str
    low: float
    high: float
    is_whole: bool
    is_log: bool

    @property
    def ends(self) -> list[float]:
        return [self.low, self.high]

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.is_whole else math.inf

    def rounded(self, value: float) -> float:
        """A winner's file is read by people, and no evaluation can tell a hundredth of the interval."""
        decimals = 2 - math.floor(math.log10(min(value, self.high - self.low) if self.is_log else self.high - self.low))
        return min(max(round(value, decimals), self.low), self.high)

    def override(self, value: float) -> str:
        return f"{self.key}={int(value) if self.is_whole else float(value)}"


@dataclass(frozen=True)
class Choice:
    key: str
    overrides: tuple[str, ...]
    is_ordered: bool
    """Whether neighbours are likely to do alike, as numbers and a run's checkpoints are."""

    @property
    def ends(self) -> list[float]:
        return list(range(len(self.overrides)))

    @property
    def size(self) -> float:
        return len(self.overrides)

    def override(self, value: float) -> str:
        return self.overrides[int(value)]


Axis = Interval | Choice


@dataclass(frozen=True)
class SearchSpace:
    composer: Composer
    fixed: tuple[str, ...]
    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, composer: Composer, arguments: Sequence[str]) -> "SearchSpace":
        latest = {parse_override(argument).key_or_group: argument for argument in arguments}
        axes = {key: axis for key, argument in latest.items() if (axis := _axis(argument, composer))}
        for key in axes:
            if key.partition(".")[0].lower() not in _SEARCHABLE:
                raise InputError(
                    f"A search cannot vary {key}, which does not change a model's replies.",
                    f"Give it one value. These can vary: {', '.join(_SEARCHABLE)}.",
                )
        if not 1 <= len(axes) <= _MOST_AXES:
            raise InputError(
                f"A search needs 1 to {_MOST_AXES} keys to vary, and this has {len(axes)}.",
                "Write them like 'generation.temperature=interval(0.5,1.3)' generation.top_k=20,40,80.",
            )
        fixed = [choices(argument, composer.folders)[0] for key, argument in latest.items() if key not in axes]
        space = cls(composer, tuple(fixed), tuple(axes.values()))
        return replace(space, axes=tuple(map(space._with_its_type, space.axes)))

    def varied(self, point: Point) -> list[str]:
        return [axis.override(point[axis.key]) for axis in self.axes]

    def compose(self, point: Point, *more: str) -> Composed:
        return self.composer.compose([*self.fixed, *self.varied(point), *more])

    def starting_point(self) -> Composed:
        """Returns the submission without the search's choices. If they name the model, it takes the first."""
        named = [
            axis.override(axis.ends[0])
            for axis in self.axes
            if axis.key.lstrip("+").startswith(("model", "submission"))
        ]
        return self.composer.compose([*self.fixed, *named])

    def edges(self) -> Iterator[Point]:
        """Yields points that have each listed value and each end of an interval at least once, to be checked early."""
        first = {axis.key: axis.ends[0] for axis in self.axes}
        yield first
        yield from (first | {axis.key: end} for axis in self.axes for end in axis.ends[1:])

    def _with_its_type(self, axis: Axis) -> Axis:
        """Hydra reads interval(10,100) as floats, which a key such as top_k does not take."""
        if isinstance(axis, Choice) or not axis.is_whole:
            return axis
        config = self.compose(next(self.edges())).config
        return replace(axis, is_whole=isinstance(dict(flatten(config.model_dump())).get(axis.key.lstrip("+")), int))


def _axis(argument: str, composer: Composer) -> Axis | None:
    """An interval with whole ends is taken to be whole until its key's type is known."""
    override, key = parse_override(argument), argument.partition("=")[0]
    value = override.value()
    if isinstance(value, IntervalSweep):
        low, high, is_log = float(value.start or 0), float(value.end or 0), "log" in value.tags
        if not -math.inf < low < high < math.inf or (is_log and low <= 0):
            raise InputError(
                f"{argument} is no interval.", "Give the lower end first, and with the tag log one above 0."
            )
        return Interval(key, low, high, low.is_integer() and high.is_integer(), is_log)
    listed = list(dict.fromkeys(choices(argument, composer.folders)))
    values = [parse_override(one).value() for one in listed]
    is_ordered = all(type(one) in (int, float) for one in values)
    if is_ordered:
        listed = [one for _, one in sorted(zip(values, listed, strict=True))]
    elif override.key_or_group == "model.repo":
        repos = [found for one in map(str, values) for found in (is_a_pattern(one) and matching_folders(one)) or [one]]
        listed, is_ordered = [f"{key}={in_hydras_grammar(repo)}" for repo in repos], len(values) == 1
    if len(listed) > _MOST_CHOICES:
        raise InputError(
            f"{key} has {len(listed)} values, and a search takes {_MOST_CHOICES}.", "Use interval(low,high)."
        )
    return Choice(key, tuple(listed), is_ordered) if len(listed) > 1 else None
