"""A plan, for people: as text, or as a pull request's comment."""

from collections import Counter
from collections.abc import Iterator, Sequence

from runner import units
from runner.reports.live import live_lines, live_markdown
from runner.reports.rollouts import rollout_lines, rollout_markdown
from runner.reports.text import markdown, markdown_table, plain_table, shown, wrapped
from runner.reports.traffic import percent_text
from runner.results.review import (
    Forecast,
    PlannedArtifact,
    PlannedService,
    PlannedSharing,
    PlannedStep,
    Review,
    Savings,
)
from runner.results.traffic import AliasChange, Losses, Replacement, ShareChange

_WORDS = {
    "run_stage": "run the {} stage",
    "undo_upgrade": "undo the upgrade of {}",
    "move_alias": "point the alias {}",
    "remove_alias": "remove the alias {}",
    "set_policy": "set the policy of the cluster {}",
}
_IN_FULL = 8
_MOST_CHARACTERS = 60_000  # GitHub takes 65,536 in a comment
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


def plan_text(review: Review, width: int | None = None) -> str:
    changes = "\n".join(f"{'  ' * depth}{line}" for depth, line in _change_lines(review))
    ending = f"A run would:\n{changes}" if changes else "A run would change nothing."
    return "\n\n".join([*traffic_text(review.aliases, width), _submissions_text(review), ending])


def _change_lines(review: Review) -> Iterator[tuple[int, str]]:
    """Yields each line with its depth. A long plan leaves out what every new submission needs."""
    for change in review.changes:
        name = f" ({shown(change.variant)})" if change.variant and change.variant != change.subject else ""
        yield 1, _change_text(change, name)
        if change.kind != "create" or len(review.submissions) <= _IN_FULL:
            yield from ((2, _change_text(step, "")) for step in change.steps)


def _change_text(change: PlannedStep, name: str) -> str:
    words = _WORDS.get(change.kind, change.kind.replace("_", " ") + " {}").format(shown(change.subject)) + name
    condition = f", if {shown(change.depends_on)}" if change.depends_on else ""
    return words + condition + (f": {shown(change.reason)}" if change.reason else "")


def _submissions_text(review: Review) -> str:
    entries = review.submissions
    if len(entries) == 1 and review.before is None:
        return _entry(entries[0])
    if len(entries) <= _IN_FULL:
        return "\n\n".join([*map(_entry, entries), _summary(review)])
    warnings = dict.fromkeys(f"warning: {text}" for entry in entries for text in entry.warnings)
    return "\n".join([*(f"{_title(entry)}{_changes(entry)}" for entry in entries), "", *warnings, _summary(review)])


def plan_markdown(review: Review) -> str:
    entries = review.submissions
    rows = [
        [
            entry.action,
            entry.name or None,
            entry.submission_id,
            _reuse(entry.artifact),
            _reuse(entry.service),
        ]
        for entry in entries
    ]
    parts = [
        "### Modelyard plan",
        *traffic_markdown(review.aliases),
        *(["#### Submissions"] if review.aliases else []),
        _summary(review),
        markdown_table([["Action", "Variant", "Id", "Artifact", "Service"], *rows]),
    ]
    changed = [[entry.name, key, *values] for entry in entries for key, values in (entry.changes or {}).items()]
    if changed:
        parts += ["#### Settings that changed", markdown_table([["Variant", "Setting", "Before", "After"], *changed])]
    if warnings := dict.fromkeys(text for entry in entries for text in entry.warnings):
        parts += ["#### Warnings", "\n".join(f"- {markdown(text)}" for text in warnings)]
    if lines := [f"{'  ' * (depth - 1)}- {markdown(line)}" for depth, line in _change_lines(review)]:
        parts += ["#### What a run would do", "\n".join(lines)]
    text = "\n\n".join(parts)
    if len(text) > _MOST_CHARACTERS:
        return text[:_MOST_CHARACTERS].rpartition("\n")[0] + "\n\nThe rest is too long for a comment: run `plan`."
    return text


def _summary(review: Review) -> str:
    counts = Counter(entry.action for entry in review.submissions)
    actions = ", ".join(f"{counts[action]} to {action}" for action in ("create", "resume", "keep", "retire"))
    sides = [side for side in (review.before, review.after) if side]
    figures = [
        f"{name}: {' → '.join(str(side[key]) for side in sides)}"
        for name, key in (("Services", "services"), ("GPUs", "gpus"))
    ]
    if any(side.gpus for side in sides):
        costs = ["unknown" if side.cost_per_hour is None else f"{side.cost_per_hour:.2f}" for side in sides]
        figures.append(f"Cost per hour: {' → '.join(costs)}")
    changing = sum(alias.action in ("create", "change", "remove") for alias in review.aliases)
    if changing:
        figures.insert(0, f"Traffic changes for {changing} alias{'es' * (changing != 1)}")
    prune_note = " (with --prune)" if counts["retire"] else ""
    return f"{actions}{prune_note}. {'. '.join(figures)}.{_savings(review.saved_by_sharing)}"


def _savings(saved: Savings | None) -> str:
    if saved is None or saved.engines < 1:
        return ""
    parts = [
        units.counted(saved.gpus, "GPU") if saved.gpus else units.counted(saved.engines, "engine"),
        *([f"{saved.cost_per_hour:.2f} an hour"] if saved.cost_per_hour else []),
        *([f"{units.size(saved.bytes)} of storage"] if saved.bytes > 0 else []),
    ]
    return f" Sharing {saved.adapters} adapters saves {', '.join(parts)}."


def _title(entry: Forecast) -> str:
    return " ".join(filter(None, (entry.action, entry.submission_id, entry.name and f"({entry.name})")))


def _changes(entry: Forecast) -> str:
    return "".join(
        f"\n  changed   {key}: {shown(old)} → {shown(new)}" for key, (old, new) in (entry.changes or {}).items()
    )


def _reuse(part: PlannedArtifact | PlannedService | None) -> str | None:
    return {True: "reused", False: "new", None: "new, unless it exists"}[part.reused] if part else None


def _entry(entry: Forecast) -> str:
    artifact, service, gpu = entry.artifact, entry.service, entry.gpu
    if not (artifact and service and gpu):  # it is to be retired, or someone else serves it
        return "\n".join([_title(entry) + _changes(entry), *_remarks(entry)])
    model = str(entry.model_repo) + (f" at {entry.model_revision[:10]}" if entry.model_revision else "")
    if count := entry.model_num_parameters:
        model += f": {entry.model_architecture}, {count:,} parameters"
    rows = [
        ("model", model),
        ("artifact", _artifact(artifact, "the adapter alone" if entry.sharing else entry.quantization)),
        *(_sharing(entry.sharing, entry.quantization) if entry.sharing else []),
        ("service", f"{_service(service)} on {entry.cluster}"),
        *([("reward", _reward(entry.reward_service))] if entry.reward_service else []),
        *([("guard", _reward(entry.guard_service))] if entry.guard_service else []),
    ]
    if gpu.type:
        fit = {None: "fit unknown", False: "does not fit"}.get(gpu.fits)
        fit = fit or f"fits, with a KV cache of {gpu.kv_cache_tokens:,} tokens"
        cost = f", {service.cost_per_hour:.2f} an hour" if service.cost_per_hour else ""
        replicas = f" in each of {service.gpus // gpu.count} replicas" if service.gpus > gpu.count else ""
        rows.append(("gpu", f"{gpu.count} x {gpu.type}{replicas}{cost}: {fit}"))
        rows.append(("total", _total([service, *filter(None, [entry.reward_service, entry.guard_service])])))
    return "\n".join(
        [_title(entry) + _changes(entry), *(f"  {name:<10}{text}" for name, text in rows), *_remarks(entry)]
    )


def _artifact(artifact: PlannedArtifact, what: str | None) -> str:
    action = f"copy {artifact.hub_copy} as" if artifact.hub_copy else "build"
    size = units.size(artifact.bytes) if artifact.bytes else "size unknown"
    return f"{'reuse' if artifact.reused else action} {what}, {size}: {artifact.uri}"


def _sharing(sharing: PlannedSharing, mode: str | None) -> list[tuple[str, str]]:
    room = f"up to {sharing.max_adapters} of rank {sharing.rank} or less"
    at_once = f"{sharing.adapters_per_batch} at once take {units.size(sharing.gpu_bytes)}"
    return [("base", _artifact(sharing.base, mode)), ("adapters", f"{room}; {at_once}")]


def _remarks(entry: Forecast) -> list[str]:
    rows = [("note", note) for note in entry.notes] + [("warning", text) for text in entry.warnings]
    return [f"  {name:<10}{text}" for name, text in rows]


def _service(service: PlannedService) -> str:
    return f"{'reuse' if service.reused else 'start'} {service.name}"


def _reward(service: PlannedService) -> str:
    place = f"{service.gpus} x {service.gpu_type}" if service.gpus else f"a shared {service.gpu_type}"
    return _service(service) + (f" on {place}" if service.gpu_type else "")


def _total(services: list[PlannedService]) -> str:
    gpus, costs = sum(service.gpus for service in services), [each.cost_per_hour for each in services if each.gpus]
    unpriced = [each.gpu_type for each in services if each.gpus and each.cost_per_hour is None]
    cost = f"; the {unpriced[0]} has no price" if unpriced else f", {sum(filter(None, costs)):.2f} an hour"
    return units.counted(gpus, "GPU") + cost


def traffic_text(aliases: Sequence[AliasChange], width: int | None) -> list[str]:
    """Returns paragraphs for a terminal."""
    paragraphs = []
    for alias in aliases:
        lines = [wrapped(f"The alias {alias.name} {_HEADLINES[alias.action]}.", width)]
        if alias.members:
            lines.append(plain_table([["MEMBER", "ID", "BEFORE", "AFTER"], *map(_row, alias.members)], width, "  "))
        for replacement in alias.replacements:
            opening, findings = _evidence(replacement)
            lines += [wrapped(opening, width, "  "), *(wrapped(finding, width, "  - ") for finding in findings)]
        lines += rollout_lines(alias.name, alias.rollout, width, with_settings=True) if alias.rollout else []
        lines += live_lines(alias.live, width) if alias.live else []
        lines += [wrapped(shown(warning), width, "  warning: ") for warning in alias.warnings]
        paragraphs.append("\n".join(lines))
    return paragraphs + [wrapped(remark, width) for remark in _about_the_shares(aliases)]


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
        paragraphs += rollout_markdown(alias.name, alias.rollout) if alias.rollout else []
        paragraphs += live_markdown(alias.live) if alias.live else []
        paragraphs += [f"Warning: {markdown(warning)}" for warning in alias.warnings]
    return paragraphs + _about_the_shares(aliases)


def _about_the_shares(aliases: Sequence[AliasChange]) -> list[str]:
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
