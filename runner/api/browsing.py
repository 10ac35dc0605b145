"""What the dashboard's pages show. These read a page's worth of rows, however many the registry has."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from runner.arena.standings import BoardRow, best_first, board_rows, leaderboard, matching, ratings_alone
from runner.checkpoint.runs import telling_name
from runner.config.defaults import section_defaults
from runner.config.site import ArenaSettings, Site
from runner.registry.registry import Registry
from runner.registry.stored import answering_names, stored_gates
from runner.registry.tables import ActionRow, StageRow, StatusChangeRow, SubmissionRow
from runner.reports.explanations import RETIREMENTS, Setting, changed_settings, explain_gate, explain_stage
from runner.reports.files import subjects, verdict_on
from runner.reports.pages import Subject
from runner.reports.records import read_records
from runner.reports.rollouts import guards_in
from runner.reports.traffic import read_aliases
from runner.reports.verdict import Verdict
from runner.results.record import Record
from runner.results.rollout import Guard
from runner.results.traffic import Alias

_SHOWN_ANYWAY = ("model.repo", "display_name", "developer_uid")


@dataclass(frozen=True)
class Summary:
    submission_id: str
    name: str
    status: str
    owner: str | None
    repo: str
    changed: datetime
    settings: list[Setting]
    """These are what it changes from the defaults, apart from the changes that the whole list has."""
    asleep: bool
    problem: str | None
    """This says why it failed, or what is wrong with it although it is deployed."""
    fix: str | None
    news: str | None
    """This names the stage that it is in, or says why it was retired."""


@dataclass(frozen=True)
class Overview:
    counts: Mapping[str, int]
    live: list[Summary]
    running: list[Summary]
    running_count: int
    failed: list[Summary]
    troubled: list[Summary]
    best: list[BoardRow]


@dataclass(frozen=True)
class Details:
    subject: Subject
    summary: Summary
    versions: list[Summary]
    settings: list[Setting]
    """These are all that it changes from the defaults."""
    actions: Sequence[ActionRow]
    grace: str
    """The manager tears it down once it has been inactive for so long."""


@dataclass(frozen=True)
class TakenBack:
    time: datetime
    submission_id: str
    action: str
    reason: str
    guards: list[Guard]


def overview(registry: Registry, arena: ArenaSettings, lines: int, live_lines: int) -> Overview:
    registry.trials.close_abandoned()
    browsing = registry.browsing
    running = browsing.under_way()
    troubled = {row.id: row for row in (*browsing.with_a_failing_engine(), *registry.submissions.failing_a_gate())}
    return Overview(
        browsing.counts(),
        _summarise(registry, browsing.page(live_lines, status="deployed")[0]),
        summaries(registry, running[:lines]),
        len(running),
        _summarise(registry, browsing.page(lines, status="failed")[0]),
        _summarise(registry, list(troubled.values())),
        [row for row in leaderboard(registry, arena) if row["rank"] and row["status"] == "deployed"][:lines],
    )


def page(registry: Registry, size: int, number: int, **filters: str) -> tuple[list[Summary], int, Mapping[str, int]]:
    """Returns a page of the submissions that match, how many match, and how many there are of each status."""
    registry.trials.close_abandoned()
    rows, total = registry.browsing.page(size, number, **filters)
    return _summarise(registry, rows), total, registry.browsing.counts()


def summaries(registry: Registry, ids: Sequence[str]) -> list[Summary]:
    """Leaves out an id that does not exist."""
    return _summarise(registry, registry.browsing.with_ids(ids))


def status_of(registry: Registry, name: str) -> str | None:
    registry.trials.close_abandoned()
    row = registry.submissions.find(name)
    return row.status if row else None


def details(registry: Registry, name: str, site: Site, most_versions: int) -> Details:
    row = registry.submissions.get(name)
    summary, *versions = _summarise(registry, [row, *registry.browsing.other_versions(row, most_versions)])
    (subject,) = compared(registry, [name], site.arena)
    policy, grace = registry.policies.all().get(subject.record.cluster), site.manager.grace
    if policy and grace == section_defaults("manager", None)["grace"]:  # one that `serve` was given overrules it
        grace = policy.grace
    return Details(subject, summary, versions, changed_settings(row.config), registry.journal.actions(name), grace)


def compared(registry: Registry, ids: Sequence[str], arena: ArenaSettings | None = None) -> list[Subject]:
    """Returns each one's record, with the replies and the samples behind it."""
    return subjects(registry, ids, arena)


def verdict(registry: Registry, compared: Sequence[Subject]) -> Verdict:
    return verdict_on(registry, compared)


def record(registry: Registry, name: str, arena: ArenaSettings) -> Record:
    return read_records(registry, [registry.submissions.get(name)], arena)[0]


def board(
    registry: Registry,
    arena: ArenaSettings,
    statuses: Collection[str],
    search: str,
    filters: Mapping[str, str],
    is_admin: bool,
) -> list[BoardRow]:
    """Returns the leaderboard's rows that match, the best first. Only an admin gets more than ratings."""
    rows, named = (
        board_rows(registry, arena, statuses),
        registry.browsing.named_like(search) if search and is_admin else (),
    )
    return best_first(matching(rows if is_admin else ratings_alone(rows), search, filters, named))


def display_names(registry: Registry, ids: Collection[str]) -> dict[str, str]:
    """Returns the name of each that has another than its id. Of two that would read the same, each has its id too."""
    names = {one: _name(one, name, repo) for one, (name, repo, _) in registry.browsing.labels(ids).items()}
    counts = Counter(names.values())
    return {one: name if counts[name] == 1 else f"{name} ({one})" for one, name in names.items() if name != one}


def owners(registry: Registry, ids: Collection[str]) -> dict[str, str | None]:
    return {one: owner for one, (_, _, owner) in registry.browsing.labels(ids).items()}


def alias(registry: Registry, name: str) -> Alias | None:
    return next(iter(read_aliases(registry, [name])), None)


def taken_back(registry: Registry, alias: str, members: Collection[str]) -> list[TakenBack]:
    """Returns the rollbacks and the ejections of these members, the newest first."""
    found = [
        TakenBack(action.time, member, action.action, action.reason, guards_in(action.evidence))
        for member in members
        for action in registry.journal.actions(member)
        if action.action in ("roll_back", "take_out") and action.evidence.get("alias") == alias
    ]
    return sorted(found, key=lambda one: one.time, reverse=True)


def _name(submission_id: str, display_name: str | None, repo: str) -> str:
    """Many people call a folder `good`, so the one above it is shown too."""
    folder = PurePosixPath(repo)
    is_named_after_it = repo.startswith(("/", "s3://")) and telling_name(repo) == folder.name
    return display_name or (f"{folder.parent.name}/{submission_id}".lstrip("/") if is_named_after_it else submission_id)


def _summarise(registry: Registry, rows: Sequence[SubmissionRow]) -> list[Summary]:
    ids, not_awake = [row.id for row in rows], registry.powers.not_awake().keys()
    stages, changes = registry.journal.history(StageRow, ids), registry.journal.history(StatusChangeRow, ids)
    settings = {row.id: _settings(row) for row in rows}
    problems = {row.id: _problem(row, stages[row.id], changes[row.id]) for row in rows}
    common = (
        [setting for setting in settings[ids[0]] if all(setting in own for own in settings.values())] if ids[1:] else []
    )
    return [
        Summary(
            submission_id=row.id,
            name=_name(row.id, row.config.get("display_name"), row.repo),
            status=row.status,
            owner=row.owner,
            repo=row.repo,
            changed=row.changed,
            settings=[setting for setting in settings[row.id] if setting not in common],
            asleep=row.status == "deployed" and not not_awake.isdisjoint(answering_names(row)),
            problem=problems[row.id][0],
            fix=problems[row.id][1],
            news=_news(row, stages[row.id]),
        )
        for row in rows
    ]


def _settings(row: SubmissionRow) -> list[Setting]:
    return [setting for setting in changed_settings(row.config) if setting.key not in _SHOWN_ANYWAY]


def _problem(
    row: SubmissionRow, stages: Sequence[StageRow], changes: Sequence[StatusChangeRow]
) -> tuple[str | None, str | None]:
    """Returns the cause, and the fix."""
    stopped = next((stage for stage in stages if stage.status in ("failed", "interrupted") and stage.reason), None)
    gate = next((gate for gate in stored_gates(row) if not gate.passed), None)
    if row.status == "failed" and stopped:
        fix = stopped.fix or (gate.fix if gate else None)
        return f"It stopped at “{explain_stage(stopped.name).title}”. {_first_line(stopped.reason)}", fix
    if row.status == "failed":
        fix = gate.fix if gate else "Redeploy tries it again, and does only what is left."
        return f"It failed due to {changes[-1].reason}" if changes else "It failed.", fix
    if row.status == "deployed" and row.health == "failing":
        return "Its engine is failing, so it cannot answer.", f"`logs {row.id} --engine` shows what the engine says."
    if row.status == "deployed" and gate:
        return f"It is live, but fails the gate “{explain_gate(gate.name).title}”. {_first_line(gate.reason)}", gate.fix
    return None, None


def _news(row: SubmissionRow, stages: Sequence[StageRow]) -> str | None:
    if running := next((stage for stage in stages if stage.status == "running"), None):
        return f"It has reached “{explain_stage(running.name).title}”."
    if row.status == "pending":
        return "It is waiting for its next stage."
    if row.status == "deployed":
        return "Its engine is starting." if row.health == "starting" else None
    return None if row.status == "failed" else RETIREMENTS.get(row.retired_because or "")


def _first_line(reason: str | None) -> str:
    return (reason or "").partition("\n")[0].removesuffix(" Its last lines:")
