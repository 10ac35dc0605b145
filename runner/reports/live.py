"""What real traffic says of an alias, for a terminal and for a pull request's comment."""

from collections.abc import Iterator

from runner import units
from runner.config.metrics import figure, interval_text
from runner.reports.text import markdown, markdown_table, plain_table, shown, wrapped
from runner.reports.traffic import percent_text, shares_text
from runner.results.live import Live, LiveMember, Metric

_MOVES_SHOWN = 5
_MOST_USERS_SHOWN = 1_000_000
_HEADING = ["Metric", "Control", "Member", "Difference", "Interval", "Verdict"]
_KEY = (
    "Each figure is a mean of users' own means. A difference is taken only while both members had users, within each "
    "set of shares. The verdicts hold however often you look."
)


def live_text(live: Live, width: int | None) -> str:
    paragraphs = [wrapped(alarm, width, "ALARM: ") for alarm in alarms(live)]
    members = [
        [
            member.submission_id,
            member.name,
            percent_text(member.percent),
            *(f"{count:,}" for count in (member.users, member.requests, member.replies)),
            ", ".join(f"{count:,} {flaw}" for flaw, count in member.flaws.items()) or None,
        ]
        for member in live.members
    ]
    table = plain_table([["ID", "MEMBER", "GETS", "USERS", "REQUESTS", "REPLIES", "FLAWS"], *members], width, "  ")
    paragraphs.append(f"The alias {live.alias}:\n{table}")
    if not any(member.users for member in live.members):
        paragraphs.append(wrapped("The log has no request to it. Only those that name the alias count.", width))
    else:
        for title, rows in _comparisons(live):
            table = plain_table([[str(name).upper() for name in rows[0]], *rows[1:]], width, "  ")
            paragraphs.append(f"{wrapped(title, width)}\n{table}")
        paragraphs += [wrapped(_KEY, width)] if len(live.members) > 1 else []
    moves = [
        f"{move.time.astimezone():%Y-%m-%d %H:%M} by {shown(move.by)}, {_commit(move.commit)}: "
        + (shares_text(move.percents) or "removed")
        for move in live.history[:_MOVES_SHOWN]
    ]
    if len(live.history) > _MOVES_SHOWN:
        moves.append(f"--json has all {len(live.history)} moves.")
    if moves:
        paragraphs.append("\n".join(["History:", *(wrapped(move, width, "  ", "    ") for move in moves)]))
    return "\n\n".join(paragraphs)


def live_lines(live: Live, width: int | None) -> list[str]:
    """For a plan in a terminal."""
    lines = [wrapped(alarm, width, "  ALARM: ") for alarm in alarms(live)]
    for title, rows in _comparisons(live):
        lines += [wrapped(f"On live traffic, {title}", width, "  "), plain_table(rows, width, "    ")]
    return lines


def live_markdown(live: Live) -> list[str]:
    paragraphs = [f"**Alarm:** {markdown(alarm)}" for alarm in alarms(live)]
    for title, rows in _comparisons(live):
        paragraphs += [markdown(f"On live traffic, {title}"), markdown_table(rows)]
    return paragraphs


def _comparisons(live: Live) -> Iterator[tuple[str, list[list[str | None]]]]:
    control, *others = live.members
    if not others:
        values = [[name, _figure(name, metric.value)] for name, metric in control.metrics.items()]
        yield f"{_label(control)}:", [["Metric", "Value"], *values]
    for member in others:
        rows = [_row(name, metric, control.metrics[name]) for name, metric in member.metrics.items()]
        yield f"{_label(member)} against the control, {_label(control)}:", [[*_HEADING], *rows]


def _row(name: str, metric: Metric, control: Metric) -> list[str | None]:
    interval = interval_text(name, metric.interval) if metric.interval else None
    verdict = ": ".join(filter(None, [metric.verdict, users_needed(metric, control)]))
    values = (_figure(name, control.value), _figure(name, metric.value))
    return [name, *values, _figure(name, metric.difference, "+"), interval, verdict]


def users_needed(metric: Metric, control: Metric) -> str | None:
    if not metric.more_users or (metric.value is None and control.value is None):
        return None
    count = f"over {_MOST_USERS_SHOWN:,}" if metric.more_users > _MOST_USERS_SHOWN else f"{metric.more_users:,}"
    return f"needs {count} more user{'s' * (metric.more_users > 1)}"


def _figure(name: str, value: float | None, sign: str = "") -> str | None:
    return None if value is None else figure(name, value, sign)


def _label(member: LiveMember) -> str:
    return f"{shown(member.name or member.submission_id)} ({units.counted(member.users, 'user')})"


def alarms(live: Live) -> Iterator[str]:
    for alarm in live.split_alarms:
        shares = shares_text(alarm.percents)
        seen = ", ".join(f"{member} {users:,}" for member, users in alarm.users.items())
        yield (
            f"The split of users does not match the shares. At {shares}, the users were {seen}. "
            "No verdict uses that traffic. One member's users may have stopped coming, or the gateways may have "
            "dropped entries of the log."
        )


def _commit(commit: str | None) -> str:
    if commit is None:
        return "from no commit"
    return f"from {commit[:10]}" + " with changes" * commit.endswith("-dirty")
