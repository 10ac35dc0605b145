"""A submission as a line of a list: what it is, and what has become of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from runner.registry.registry import Registry
from runner.registry.stored import answering_names, stored_gates
from runner.registry.tables import StageRow, StatusChangeRow, SubmissionRow
from runner.reports.explanations import RETIREMENTS, Setting, changed_settings, explain_gate, explain_stage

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
    news: str | None
    """This names the stage that it is in, or says why it was retired."""


def summarise(registry: Registry, rows: Sequence[SubmissionRow]) -> list[Summary]:
    ids, not_awake = [row.id for row in rows], registry.powers.not_awake().keys()
    stages, changes = registry.journal.history(StageRow, ids), registry.journal.history(StatusChangeRow, ids)
    settings = {row.id: _settings(row) for row in rows}
    common = (
        [setting for setting in settings[ids[0]] if all(setting in own for own in settings.values())] if ids[1:] else []
    )
    return [
        Summary(
            submission_id=row.id,
            name=row.config.get("display_name") or row.id,
            status=row.status,
            owner=row.owner,
            repo=row.repo,
            changed=row.changed,
            settings=[setting for setting in settings[row.id] if setting not in common],
            asleep=row.status == "deployed" and not not_awake.isdisjoint(answering_names(row)),
            problem=_problem(row, stages[row.id], changes[row.id]),
            news=_news(row, stages[row.id]),
        )
        for row in rows
    ]


def _settings(row: SubmissionRow) -> list[Setting]:
    return [setting for setting in changed_settings(row.config) if setting.key not in _SHOWN_ANYWAY]


def _problem(row: SubmissionRow, stages: Sequence[StageRow], changes: Sequence[StatusChangeRow]) -> str | None:
    stopped = next((stage for stage in stages if stage.status in ("failed", "interrupted") and stage.reason), None)
    if row.status == "failed" and stopped:
        return f"It stopped at “{explain_stage(stopped.name).title}”. {_first_line(stopped.reason)}"
    if row.status == "failed":
        return f"It failed due to {changes[-1].reason}" if changes else "It failed."
    if row.status != "deployed":
        return None
    if row.health == "failing":
        return "Its engine is failing, so it cannot answer."
    if gate := next((gate for gate in stored_gates(row) if not gate.passed), None):
        return f"It is live, but fails the gate “{explain_gate(gate.name).title}”. {_first_line(gate.reason)}"
    return None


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
