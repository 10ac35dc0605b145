"""How well the evaluation's figures have predicted what live traffic showed."""

from runner.results.result import Figures


class Prediction(Figures):
    """Of one offline figure and one live metric."""

    offline: str
    live: str
    pairs: int
    """Live traffic has told so many pairs apart by this metric, and both of each have comparable offline figures."""
    right: int
    wrong: int
    """In the other pairs the offline figures were equal."""
    interval: list[float] | None
    """The 95% interval of the share that is right, of those that are right or wrong."""


class Predictions(Figures):
    pairs: int
    """So many pairs of evaluated submissions have shared an alias's users."""
    decided: int
    """Live traffic has told so many of them apart."""
    figures: list[Prediction]
