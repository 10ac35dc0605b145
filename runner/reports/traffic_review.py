"""The opening of a plan: each alias's shares before and after, and what speaks for the change."""

from collections.abc import Sequence

from runner.reports.text import markdown, markdown_table, plain_table, shown, wrapped
from runner.reports.traffic import percent_text
from runner.results.traffic import AliasChange, Losses, Replacement, ShareChange

_HEADLINES = {
    "create": "is new",
    "change": "moves traffic",
    "keep": "does not change",
    "remove": "is removed, and requests to it will be refused",
    "unknown": "cannot be compared, as the base is not valid",
}
_SOURCES = {
    "registry": "The shares before are those that are live now.",
    "base": "The shares before are those in the base commit's fleet file.",
}


def traffic_text(aliases: Sequence[AliasChange], width: int | None) -> list[str]:
    """Returns paragraphs for a terminal."""
    paragraphs = []
    for alias in aliases:
        lines = [wrapped(f"The alias {alias.name} {_HEADLINES[alias.action]}.", width)]
        if alias.members:
            table = plain_table([["MEMBER", "ID", "BEFORE", "AFTER"], *map(_row, alias.members)])
            lines.append(wrapped(table, None, "  "))
        for replacement in alias.replacements:
            opening, findings = _evidence(replacement)
            lines += [wrapped(opening, width, "  "), *(wrapped(finding, width, "  - ") for finding in findings)]
        lines += [wrapped(shown(warning), width, "  warning: ") for warning in alias.warnings]
        paragraphs.append("\n".join(lines))
    return paragraphs + [wrapped(remark, width) for remark in _remarks(aliases)]


def traffic_markdown(aliases: Sequence[AliasChange]) -> list[str]:
    """Returns paragraphs for a pull request's comment."""
    paragraphs = ["#### Traffic"] if aliases else []
    for alias in aliases:
        paragraphs.append(f"**The alias {markdown(alias.name)} {_HEADLINES[alias.action]}.**")
        if alias.members:
            paragraphs.append(markdown_table([["Member", "Id", "Before", "After"], *map(_row, alias.members)]))
        for replacement in alias.replacements:
            opening, findings = _evidence(replacement)
            paragraphs.append("\n".join([markdown(opening), *(f"- {markdown(finding)}" for finding in findings)]))
        paragraphs += [f"Warning: {markdown(warning)}" for warning in alias.warnings]
    return paragraphs + _remarks(aliases)


def _remarks(aliases: Sequence[AliasChange]) -> list[str]:
    if not any(alias.action == "change" for alias in aliases):
        return []
    return [f"{_SOURCES[aliases[0].before_from]} An alias moves only if all its members pass their gates."]


def _row(share: ShareChange) -> list[str | None]:
    before = "unknown" if share.before_percent is None else percent_text(share.before_percent)
    return [_label(share), share.submission_id, before, percent_text(share.after_percent)]


def _label(share: ShareChange) -> str:
    if share.earlier_name:
        return f"{shown(share.name)} (was {shown(share.earlier_name)})"
    return shown(share.name) + " (as it was)" * share.is_replaced


def _evidence(replacement: Replacement) -> tuple[str, list[str]]:
    """Returns a sentence that names the two members, and one for each measurement of them."""
    findings = []
    if votes := replacement.votes:
        wins, share = f"{votes.wins:,.1f}".removesuffix(".0"), percent_text(100 * votes.wins / votes.battles)
        findings.append(f"Votes: it won {wins} of {votes.battles:,} head to head ({share}). A tie counts as half.")
    if judged := replacement.win_rate:
        rate, low, high = (percent_text(100 * value) for value in (judged.rate, *judged.interval))
        findings.append(
            f"Evaluation: it won {rate} of {judged.conversations} conversations (95% interval: {low} to {high}), "
            f"as judged by {shown(judged.judge)}."
        )
        findings += map(shown, judged.notes)
    if replacement.loss:
        findings.append(_loss(replacement.loss))
    pair = f"How {_label(replacement.member)} does against {_label(replacement.replaces)}"
    if not findings:
        return f"{pair} is not measured: this registry has no votes between them, and no comparable evaluation.", []
    missing = [
        name for name, figure in (("votes", votes), ("win rate", judged), ("loss", replacement.loss)) if not figure
    ]
    return f"{pair}:", findings + ([f"Not measured: {', '.join(missing)}."] if missing else [])


def _loss(loss: Losses) -> str:
    figures = f"{loss.own:.3f} against {loss.replaced:.3f} nats a token on {loss.conversations} conversations"
    if loss.own == loss.replaced:
        return f"Loss: {figures}. Sampling and rewards do not change a loss, so it cannot compare those."
    if loss.within_the_noise:
        return f"Loss: {figures}, which is within the noise."
    return f"Loss: {figures}, which is {'better' if loss.own < loss.replaced else 'worse'}."
