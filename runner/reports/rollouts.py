"""A rollout, for people: where it is, what it waits for, and what guards it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner import units
from runner.config.metrics import BUILT_IN, WIN_RATE, figure, interval_text
from runner.config.rollout import LATENCY_MARGIN, LEAST_LATENCY_MARGIN, SCORE_MARGIN, RolloutSettings
from runner.config.yaml_file import yaml_text
from runner.registry.registry import Registry
from runner.reports.text import markdown, markdown_table, plain_table, shown, wrapped
from runner.results.rollout import Guard, RolloutStatus
from runner.results.routing import NOT_YET, Routing, with_a_share
from runner.serving.routing import States


def read_rollout(registry: Registry, alias: Routing, states: States, names: Mapping[str, str]) -> RolloutStatus | None:
    """`names` has the members' names in the fleet's file, by their ids."""
    if (rollout := alias.rollout) is None:
        return None
    progress, since = None, None if rollout.since == NOT_YET else rollout.since
    if since and rollout.is_guarded:
        from runner.serving.watching import watch  # slow to import, and most aliases have no rollout

        progress = watch(registry, alias, states).progress
    lines = _to_make_it_permanent(alias, names) if rollout.is_complete else None
    return RolloutStatus.model_validate(
        rollout.model_dump() | {"since": since, "progress": progress, "fleet_change": lines}
    )


def _to_make_it_permanent(alias: Routing, names: Mapping[str, str]) -> str:
    shares = {names.get(member, member): round(share, 6) for member, share in with_a_share(alias.shares).items()}
    change: dict[str, Any] = {"aliases": {alias.name: shares if len(shares) > 1 else next(iter(shares))}}
    opening = f"# To make it permanent, remove rollouts.{alias.name} from conf/fleet/{alias.fleet}.yaml, and set:\n"
    return opening + yaml_text(change)


def rollout_sentences(alias: str, rollout: RolloutStatus) -> list[str]:
    settings, progress = rollout.settings, rollout.progress
    it = f"The rollout of {alias} to {shown(settings.to)}"
    if rollout.state == "rolled_back":
        assert rollout.since
        at = f"at {percent:g}%" if (percent := rollout.evidence["percent"]) else "before it had users"
        when = f"{rollout.since.astimezone():%Y-%m-%d at %H:%M %Z}"
        return [
            f"{it} was rolled back {at}, on {when}, due to {rollout.reason}.",
            f"It stays so until it has a new member, or until `rollout resume {alias}`.",
        ]
    if rollout.state == "settled":
        return [
            f"{it} is complete, and no longer guarded.",
            *["What it replaced can be retired."] * (rollout.percent == 100),
        ]
    place = f"at {rollout.percent:g}% of users" if rollout.percent else "on shadow traffic"
    if rollout.state == "complete":
        place = f"complete, {place}, and can still go back"
    elif rollout.percent in settings.steps:
        place += f", step {settings.steps.index(rollout.percent) + 1} of {len(settings.steps)}"
    if progress is None:
        return [f"{it} will be {place}."]
    if progress.failure:
        outlook = f"A manager will roll it back, due to {progress.failure}. `serve` runs one."
    elif progress.waits_for:
        outlook = f"It waits for {', and for '.join(progress.waits_for)}."
    else:
        outlook = "It can move on, which takes a manager. `serve` runs one."
    return [f"{it} is {place}.", outlook]


def settings_sentences(settings: RolloutSettings) -> Iterator[str]:
    steps = ", ".join(f"{step:g}%" for step in settings.steps)
    yield f"Steps: {steps}. Each needs {units.counted(settings.min_users, 'user')} and {settings.min_time}."
    if settings.shadow:
        where = (
            "may go to outside endpoints"
            if settings.shadow_outside
            else "go to no outside endpoint, nor to a judge's URL"
        )
        yield f"Shadow traffic comes first: {units.counted(settings.shadow, 'request')}. They {where}."
    margins = []
    for name in dict.fromkeys([*BUILT_IN, *[WIN_RATE] * bool(settings.shadow), *settings.guards]):
        if name == "latency" and name not in settings.guards:
            margins.append(f"latency {LATENCY_MARGIN:.0%} of the control's and at least {LEAST_LATENCY_MARGIN} s")
        elif (margin := settings.margin(name, 0)) is not None:
            margins.append(f"{shown(name)} {figure(name, margin)}" + " if there is a judge" * (name == WIN_RATE))
    margins.append(f"other scores {SCORE_MARGIN:.0%} of the control's")
    yield f"Guards, with their margins: {', '.join(margins)}."
    if unguarded := [shown(name) for name, margin in settings.guards.items() if margin is None]:
        yield f"Not guarded: {', '.join(unguarded)}."
    if settings.goal:
        yield f"Goal: a better {shown(settings.goal)}, before the last step."


def guards_in(evidence: Mapping[str, Any]) -> list[Guard]:
    return [Guard.model_validate(guard) for guard in evidence.get("guards", ())]


def guard_rows(guards: Sequence[Guard]) -> list[list[str | None]]:
    """Returns a table with its heading, or nothing if no guard has a figure yet."""
    rows = [
        [
            guard.metric,
            *(None if value is None else figure(guard.metric, value) for value in (guard.control, guard.value)),
            interval_text(guard.metric, guard.interval) if guard.interval else None,
            figure(guard.metric, guard.margin),
            guard.finding.replace("_", " ") if guard.interval else "cannot tell",
        ]
        for guard in guards
        if guard.value is not None
    ]
    return [["Guard", "Control", "Member", "Difference", "Margin", "Finding"], *rows] if rows else []


def rollout_lines(alias: str, rollout: RolloutStatus, width: int | None, with_settings: bool = False) -> list[str]:
    """For a terminal."""
    sentences = [
        " ".join(rollout_sentences(alias, rollout)),
        *(settings_sentences(rollout.settings) if with_settings else ()),
    ]
    lines = [wrapped(sentence, width, "  ") for sentence in sentences]
    lines += [plain_table(rows, width, "    ")] if (rows := guard_rows(rollout.guards)) else []
    return lines + (["", rollout.fleet_change.rstrip()] if rollout.fleet_change else [])


def rollout_markdown(alias: str, rollout: RolloutStatus) -> list[str]:
    listed = [f"- {markdown(sentence)}" for sentence in settings_sentences(rollout.settings)]
    paragraph = "\n".join([markdown(" ".join(rollout_sentences(alias, rollout))), *listed])
    return [paragraph, *([markdown_table(rows)] if (rows := guard_rows(rollout.guards)) else [])]
