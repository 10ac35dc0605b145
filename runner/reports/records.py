"""Puts a submission's record together from the registry."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from zoneinfo import ZoneInfo

from runner import units
from runner.arena.standings import Standing, standings
from runner.config.config import Config
from runner.config.lenient import read_leniently
from runner.config.site import ArenaSettings
from runner.registry.registry import Registry
from runner.registry.stored import answering_names, shown_results, stored_config, stored_gates, stored_result
from runner.registry.tables import Json, RoundRow, StageRow, StatusChangeRow, SubmissionRow
from runner.registry.usage import Used
from runner.results.record import RESULT_FIELDS, ManagerAction, Record, StageRun, StatusChange, StoredRound
from runner.results.stages import ArtifactResult, SafetyResult


def read_records(
    registry: Registry, rows: Sequence[SubmissionRow], arena: ArenaSettings | None = None, in_full: bool = False
) -> list[Record]:
    """Without `arena`, each is rated by the settings that it was submitted with."""
    journal, ids, rated = registry.journal, [row.id for row in rows], cache(partial(standings, registry))
    stages, changes = journal.history(StageRow, ids), journal.history(StatusChangeRow, ids)
    rounds = journal.history(RoundRow, ids) if in_full else {}
    finished, not_awake = [], registry.powers.not_awake().keys()
    usage = registry.usage.by_submission()
    for row in rows:
        config = stored_config(row)
        settings = arena or config.arena
        fields = _description(row, config) | _measurements(row)
        fields |= rated(settings.anchor).get(row.id, Standing(row.id)).fields(settings)
        fields["asleep"] = row.status == "deployed" and not not_awake.isdisjoint(answering_names(row))
        used = usage.get(row.id, Used())
        fields |= {"gpu_hours": used.gpu_hours, "cost": used.cost, "unpriced_hours": used.unpriced_hours}
        fields["status_history"] = [
            StatusChange(time=_time(change.time), status=change.status, reason=change.reason)
            for change in changes[row.id]
        ]
        fields["stages"] = [
            StageRun(name=stage.name, status=stage.status, seconds=stage.seconds, reason=stage.reason, fix=stage.fix)
            for stage in stages[row.id]
        ]
        if in_full:
            fields["stress_rounds"] = [
                StoredRound(time=_time(stored.time), samples=stored.samples) for stored in rounds[row.id]
            ]
            fields["actions"] = [
                ManagerAction(time=_time(taken.time), action=taken.action, reason=taken.reason, evidence=taken.evidence)
                for taken in journal.actions(row.id)
            ]
        finished.append(read_leniently(Record, fields, f"the record of {row.id}", unknown="allow"))
    return finished


def records(
    registry: Registry, rows: Sequence[SubmissionRow], arena: ArenaSettings | None = None, in_full: bool = False
) -> list[Json]:
    """Returns the same records as JSON."""
    return [record.as_json() for record in read_records(registry, rows, arena, in_full)]


def _time(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def _description(row: SubmissionRow, config: Config) -> Json:
    generation, artifact = config.generation, stored_result(row, ArtifactResult)
    return {
        "submission_id": row.id,
        "status": row.status,
        "developer_uid": config.developer_uid,
        "model_name": row.id,
        "display_name": config.display_name or row.id,
        "timestamp": _time(row.created),
        "us_pacific_date": row.created.astimezone(ZoneInfo("America/Los_Angeles")).date().isoformat(),
        "submission_type": "basic",
        "is_internal_developer": None,
        "model_repo": config.model.repo,
        "language_model": config.model.repo,
        "model_revision": row.commit,
        "base_repo": config.model.base_repo or (artifact.base_repo if artifact else None),
        "base_revision": row.base_commit,
        "model_group": config.model.name[:24],
        "model_architecture": "unknown" if config.model.url else row.architecture,
        "model_num_parameters": row.parameters,
        "model_size": "size unknown" if config.model.url else units.parameters(row.parameters),
        "quantization": config.quantization.mode,
        "cluster": config.cluster.name,
        "best_of": generation.best_of,
        "max_input_tokens": generation.max_input_tokens,
        "max_output_tokens": generation.max_output_tokens,
        "reward_model": config.reward.name,
        "generation_params": generation,
        "formatter": config.formatter,
        "ranking_group": config.ranking_group,
        "pinned": config.pinned,
        "ttl": config.ttl,
        "health": row.health if row.status == "deployed" else None,
        "command": row.command,
        "retired_because": row.retired_because,
    }


def _measurements(row: SubmissionRow) -> Json:
    results = shown_results(row)
    safety = (
        read_leniently(SafetyResult, results["safety"], f"the record of {row.id}") if results.get("safety") else None
    )
    return {
        **dict.fromkeys(RESULT_FIELDS),
        **results,
        "gates": stored_gates(row),
        "family_friendly_score": safety and safety.score,
        "family_friendly_standard_error": safety and safety.standard_error,
    }
