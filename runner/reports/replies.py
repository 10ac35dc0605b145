"""A reply of the log, in words."""

from runner.results.live import LoggedReply


def outcome_text(reply: LoggedReply) -> str:
    return reply.outcome.replace("_", " ") + (f" ({reply.status})" if reply.outcome in ("refused", "failed") else "")


def afterwards(reply: LoggedReply) -> str:
    signals = [name for name in ("retried", "chosen", "rejected") if getattr(reply, name)]
    return ", ".join([*signals, *(f"{name}={value:g}" for name, value in reply.scores.items())])


def seconds_text(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.3f} s"


def tokens_text(reply: LoggedReply) -> str:
    return f"{reply.input_tokens:,} in, of which {reply.cached_tokens:,} cached; {reply.output_tokens:,} out"
