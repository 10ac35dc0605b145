"""What a scorer says of one text."""

from collections.abc import Sequence
from typing import NamedTuple

FRIENDLY_FROM = 0.5


class Judgement(NamedTuple):
    chance: float
    """The chance that the text is family friendly."""
    topics: Sequence[str] = ()
    """It has these of `safety.topics`. Only the default scorer tells them apart."""
