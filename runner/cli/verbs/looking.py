"""The verbs that look at submissions and aliases, and `rollout`, which shows the alias that it has changed."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from runner import api, units
from runner.cli.output import Output, program, timestamped
from runner.cli.summary import summary_text
from runner.errors import InputError
from runner.reports.races import race_text
from runner.reports.rollouts import rollout_lines
from runner.reports.text import plain_table, shown, wrapped
from runner.reports.traffic import percent_text, unready_receivers, why_it_differs
from runner.reports.usage import hours, money, usage_text

_LEAST_NEEDED_FIRST = ("MODEL", "SIZE", "GPU HOURS", "FRIENDLY", "COST", "MODE", "MEDIAN")


def status(arguments: Namespace, output: Output) -> None:
    filters = {"statuses": arguments.status or (), "owner": arguments.owner, "model": arguments.model}
    registry = api.open_registry()
    if arguments.id:
        _show_one(arguments.id, registry, output)
    elif output.json:
        records, usage = api.status(**filters, registry=registry), api.usage(registry=registry)
        aliases = api.aliases(registry=registry)
        of_the_site = {
            "usage": usage.as_json(),
            "races": [race.as_json() for race in api.races(registry=registry)],
            "aliases": [alias.as_json() for alias in _with_any_of({one.submission_id for one in records}, aliases)],
        }
        is_relevant = records or _has_an_unused_engine(usage)
        output.result({"submissions": [record.as_json() for record in records]} | (of_the_site if is_relevant else {}))
    else:
        lines = api.listing(**filters, registry=registry)
        usage, listed = api.usage(registry=registry), {line.id for line in lines}
        output.say("\n".join([_listing(lines, usage, output.width), *_failed_gates(lines)]))
        for alias in _with_any_of(listed, api.aliases(registry=registry)):
            output.say(f"\n{_alias_text(alias, output.width)}")
        if (lines or _has_an_unused_engine(usage)) and (text := usage_text(usage, listed, output.width)):
            output.say(f"\n{text}")
        for race in api.races(registry=registry):
            output.say(f"\n{race_text(race, output.width)}")


def logs(arguments: Namespace, output: Output) -> None:
    if arguments.follow and output.json:
        raise InputError("--follow never ends, and --json is one document.", "Use one of them.")
    name, is_an_engines = arguments.id.strip().lower(), arguments.engine or arguments.reward
    if is_an_engines:
        entries = ({"text": text} for text in api.engine_logs(name, reward=arguments.reward, follow=arguments.follow))
    else:
        entries = (
            {"time": line.time.isoformat(), "text": line.text} for line in api.logs(name, follow=arguments.follow)
        )
    if output.json:
        output.result({"submission_id": name, "lines": list(entries)})
    for entry in entries:
        output.say(
            entry["text"] if is_an_engines else timestamped(datetime.fromisoformat(entry["time"]), entry["text"])
        )


def report(arguments: Namespace, output: Output) -> None:
    made = api.report(arguments.ids, format=arguments.format, output=arguments.output)
    document = {"submissions": [record.as_json() for record in made.records], "best": made.best}
    if made.path:
        output.result({"path": str(made.path)} | document, str(made.path))
    else:
        output.result({"text": made.text} | document, made.text.rstrip("\n"))


def _has_an_unused_engine(usage: api.SiteUsage) -> bool:
    """No filter can match such an engine, and it still costs money."""
    return any(not engine.submissions for engine in usage.engines)


def rollout(arguments: Namespace, output: Output) -> None:
    alias = (api.resume_rollout if arguments.action == "resume" else api.stop_rollout)(arguments.alias)
    output.result({"aliases": [alias.as_json()]}, _alias_text(alias, output.width))


def _show_one(name: str, registry: api.Registry, output: Output) -> None:
    of_the_site = api.aliases(registry=registry)
    for alias in of_the_site:
        if alias.name == name and name not in api.ids(registry=registry):
            members = api.status([member.submission_id for member in alias.members], registry=registry)
            document = {"submissions": [record.as_json() for record in members], "aliases": [alias.as_json()]}
            output.result(document, _alias_text(alias, output.width))
            return
    (record,) = api.status(name, registry=registry)
    name, races = record.submission_id, api.races(registry=registry)
    aliases = _with_any_of({name}, of_the_site)
    config = api.settings(name, registry=registry)
    entered = [
        race_text(race, output.width)
        for race in races
        if any(entrant.submission_id == name for entrant in race.entrants)
    ]
    output.result(
        {"submissions": [record.as_json()], "aliases": [alias.as_json() for alias in aliases]},
        None
        if output.json
        else "\n\n".join([summary_text(record, config, aliases, program(), output.width), *entered]),
    )


def _with_any_of(ids: Collection[str], aliases: Sequence[api.Alias]) -> list[api.Alias]:
    return [alias for alias in aliases if any(member.submission_id in ids for member in alias.members)]


def _alias_text(alias: api.Alias, width: int | None) -> str:
    opening = f"The alias {alias.name}, of the fleet {shown(alias.fleet)}"
    if not alias.is_served:
        opening += ", has no deployed member, so requests to it are refused. Run the fleet to serve it again."
    rows = [
        [member.submission_id, percent_text(member.actual_percent), percent_text(member.set_percent), member.name]
        for member in alias.members
    ]
    reasons = [f"{member.submission_id}: {reason}" for member in alias.members if (reason := why_it_differs(member))]
    if unready := unready_receivers(alias):
        reasons += [f"{member.submission_id}: its engine is {member.health}" for member in unready]
        reasons.append("No member is ready, so requests to this alias may fail.")
    table = plain_table([["ID", "GETS", "SET TO", "MEMBER"], *rows], width, "  ")
    heading = wrapped(opening + ":" * alias.is_served, width)
    lines = [heading, table, *(wrapped(reason, width, "  ") for reason in reasons)]
    return "\n".join(lines + (rollout_lines(alias.name, alias.rollout, width) if alias.rollout else []))


def _fitted(table: list[list[Any]], width: int | None) -> str:
    """Leaves columns out until the table fits the terminal, and says which."""
    header = table[0]
    widths = {name: max(len(shown(row[index])) for row in table) for index, name in enumerate(header)} if width else {}
    left_out = []
    for name in _LEAST_NEEDED_FIRST:
        if width and name in widths and sum(widths.values()) + 2 * (len(widths) - 1) > width:
            left_out.append(name)
            del widths[name]
    if not left_out:
        return plain_table(table, width)
    kept = [[cell for name, cell in zip(header, row, strict=True) if name in widths] for row in table]
    note = wrapped(f"A wider terminal, or a pipe, also gets: {', '.join(left_out)}", width)
    return f"{plain_table(kept, width)}\n{note}"


def _listing(lines: Sequence[api.Line], usage: api.SiteUsage, width: int | None) -> str:
    if not lines:
        return f"No submissions match. `{program()}` runs the demo."
    spent = {one.name: [hours(one.gpu_hours), money(one)] for one in usage.by_submission}
    spending = ["GPU HOURS", "COST"] if spent else []
    table = [
        [
            line.id,
            line.status,
            line.mode,
            line.bytes and units.size(line.bytes),
            line.median_seconds and f"{line.median_seconds:.3f} s",
            _friendly(line),
            *spent.get(line.id, [None] * len(spending)),
            line.repo,
        ]
        for line in lines
    ]
    return _fitted([["ID", "STATUS", "MODE", "SIZE", "MEDIAN", "FRIENDLY", *spending, "MODEL"], *table], width)


def _friendly(line: api.Line) -> str | None:
    """A classifier that was not asked about the topics passes much that the default one flags."""
    if line.family_friendly_score is None:
        return None
    is_narrow = line.safety_kind == "classifier" and line.safety_topics in (None, "{}")
    return f"{line.family_friendly_score:.1%}" + " (no topics)" * is_narrow


def _failed_gates(lines: Sequence[api.Line]) -> list[str]:
    return [
        f"{line.id} is deployed, but fails its {gate.name} gate: {gate.reason}"
        for line in lines
        for gate in line.failed_gates
    ]
