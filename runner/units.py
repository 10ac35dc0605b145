"""Figures as people read them."""

import re
from collections.abc import Iterable


def size(count: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} bytes"


def parameters(count: int) -> str:
    if count >= 999_500_000:
        return f"{round(count / 1e9)}B"
    return f"{round(count / 1e6)}M" if count >= 999_500 else f"{round(count / 1e3)}K"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def is_duration(text: str) -> bool:
    return re.fullmatch(r"\d{1,6}[smhd]", text) is not None


def seconds(written: str) -> int:
    """Returns the seconds of a duration such as 30m or 7d."""
    return int(written[:-1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[written[-1]]


def rate(written: str) -> tuple[int, int]:
    """Returns 60 and 3600 for 60/hour."""
    periods = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
    if not (match := re.fullmatch(rf"([1-9][0-9]{{0,8}})/({'|'.join(periods)})", written)):
        raise ValueError(f"{written[:40]!r} is not a rate. Write it like 60/minute, or with second, hour or day")
    return int(match[1]), periods[match[2]]


def in_words(written: str) -> str:
    """Returns "30 days" for 30d."""
    count, unit = int(written[:-1]), {"s": "second", "m": "minute", "h": "hour", "d": "day"}[written[-1]]
    return f"{count} {unit}{'' if count == 1 else 's'}"


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def some_of(names: Iterable[str], most: int = 3) -> str:
    """Lists the first few names for a message, and counts the rest."""
    listed = list(names)
    more = len(listed) - most
    return ", ".join(listed[:most]) + (f" and {more} more" if more > 0 else "")
