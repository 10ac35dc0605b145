"""How long to wait before asking a busy server again."""

import random
from collections.abc import Mapping

from runner.runtime.threads import pause

_LONGEST_WAIT = 310  # the Hub counts requests in windows of five minutes


def back_off(failures: int, headers: Mapping[str, str], at_least: float = 0) -> None:
    """A server cannot shorten the wait, or a brief outage would use up every try."""
    backoff = min(0.1 * 2**failures, 30) * random.uniform(0.5, 1)
    retry_after = headers.get("Retry-After", "")
    asked = float(retry_after) if retry_after.isdecimal() else 0
    pause(min(max(backoff, at_least, asked), _LONGEST_WAIT))
