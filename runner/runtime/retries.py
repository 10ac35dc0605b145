"""Asks a busy server again."""

import random
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from runner.runtime.threads import pause

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")
Headers = Mapping[str, str]
_LONGEST_WAIT = 310  # the Hub counts requests in windows of five minutes


def with_retries(
    work: Callable[[], T], tries: Callable[[Any], int], at_least: Callable[[Headers], float] = lambda headers: 0
) -> T:
    """`tries` says of an error how many tries it allows in all. The last error is raised as it is.

    An error with a `response`, or with `headers`, may ask for a longer wait.
    """
    from tenacity import Retrying, retry_if_exception_type  # most commands ask no server

    def error_of(state: "RetryCallState") -> Any:
        return state.outcome and state.outcome.exception()

    def wait(state: "RetryCallState") -> float:
        headers = getattr(getattr(error_of(state), "response", error_of(state)), "headers", None) or {}
        return seconds_to_wait(state.attempt_number - 1, headers, at_least(headers))

    def stop(state: "RetryCallState") -> bool:
        return state.attempt_number >= tries(error_of(state))

    return Retrying(sleep=pause, stop=stop, wait=wait, retry=retry_if_exception_type(), reraise=True)(work)


def seconds_to_wait(failures: int, headers: Headers, at_least: float = 0) -> float:
    """A server cannot shorten the wait, or a brief outage would use up every try."""
    backoff = min(0.1 * 2.0**failures, 30) * random.uniform(0.5, 1)
    retry_after = headers.get("Retry-After", "")
    return min(max(backoff, at_least, float(retry_after) if retry_after.isdecimal() else 0), _LONGEST_WAIT)
