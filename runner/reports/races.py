"""Races as people read them, and the change to a fleet that a winner asks for."""

import json
import shlex
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from runner.config.testing import Evaluated
from runner.config.yaml_file import yaml_text
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.registry.tables import AliasRow, SubmissionRow
from runner.reports.text import plain_table
from runner.results.race import Entrant, Race
from runner.runtime.clock import now

_SHOWN_AFTER_ITS_END = timedelta(days=14)


def read_races(registry: Registry) -> list[Race]:
    """Returns those that are under way or have lately ended, the newest first."""
    races = registry.races.open(or_changed_since=now() - _SHOWN_AFTER_ITS_END)[::-1]
    if all(race.ended for race in races):
        return races
    from runner.arena.race import with_standings  # numpy is slow to import

    return [with_standings(race, registry.races.field(race)) for race in races]


def headline(race: Race) -> str:
    return race.outcome or (
        f"Race {race.number}: {len(race.racing)} of {len(race.entrants)} are left after {race.votes:,} votes"
        f"{f' by {race.voters:,} known voters' if race.voters else ''}, "
        f"and about {race.votes_to_go or 0:,} more {'voters ' if race.voters else ''}should decide it."
    )


def in_order(race: Race) -> list[Entrant]:
    """Those that are racing come first, by their place. Of the others, those that lasted longest do."""

    def place(entrant: Entrant) -> tuple[int, float]:
        if entrant.state != "racing":
            return 2, -entrant.battles
        return (0, entrant.behind or 0) if entrant.battles else (1, 0)

    return sorted(race.entrants, key=place)


def state_text(race: Race, entrant: Entrant) -> str:
    if entrant.state == "beaten":
        return f"beaten; {entrant.fate or 'about to be retired'}"
    if entrant.state == "withdrawn":
        return f"withdrawn; {entrant.reason}"
    if race.ended:
        return "winner" if entrant.submission_id == race.winner else "undecided"
    return "leads" if entrant.submission_id == race.leader else "racing"


def gap_text(entrant: Entrant) -> str:
    return "-" if entrant.behind is None else f"{entrant.behind:.0f} ± {entrant.standard_error:.0f}"


def race_text(race: Race) -> str:
    rows = [
        [entrant.submission_id, entrant.name, entrant.battles, gap_text(entrant), state_text(race, entrant)]
        for entrant in in_order(race)
    ]
    table = plain_table([["ID", "VARIANT", "BATTLES", "ELO BEHIND", "STATE"], *rows])
    return "\n".join([headline(race), table, *(["", race.fleet_change.rstrip()] if race.fleet_change else [])])


def fleet_change(registry: Registry, race: Race) -> str:
    """Returns YAML for a fleet's file. Its alias is one that an entrant serves, or the winner's baseline."""
    winner = registry.submissions.get(str(race.winner))
    aliases = _related_aliases(registry.fleets.aliases(), race, winner)
    listing = registry.fleets.listing(winner.id)
    fleet = aliases[0].fleet if aliases else min(listing, default=None)
    aliases = [alias for alias in aliases if alias.fleet == fleet]
    if aliases and all({name for name, weight in alias.weights.items() if weight} == {winner.id} for alias in aliases):
        return f"# No fleet has to change: {winner.id} has all the traffic of {aliases[0].name}.\n"
    change: dict[str, Any] = {}
    if fleet in listing:
        member = registry.fleets.members(str(fleet))[winner.id]
    else:
        member = f"race-{race.number}-winner"
        others = [registry.submissions.get(name) for name in (registry.fleets.members(fleet) if fleet else ())]
        change["submissions"] = [{"name": member, "overrides": _overrides(winner, others)}]
    change["aliases"] = {name: {member: 100} for name in [alias.name for alias in aliases] or ["chat"]}
    where = f"conf/fleet/{fleet}.yaml" if fleet else "a file in conf/fleet/"
    check = (
        f"# `plan` has to list {winner.id} then. If it creates another, the fleet's own overrides have changed it.\n"
    )
    return f"# To give {winner.id} the traffic, merge this into {where}:\n{yaml_text(change)}{check}"


def _overrides(winner: SubmissionRow, members: list[SubmissionRow]) -> list[str]:
    """A fleet may set some sampling for all its members, so the winner's is spelt out wherever theirs differs."""
    overrides = [word for word in shlex.split(winner.command or "")[3:] if not word.startswith("batch.")]
    keys = {word.partition("=")[0].lstrip("+") for word in overrides}
    theirs = [stored_config(member).generation for member in members]
    for name, value in stored_config(winner).generation:
        differs = any(getattr(other, name) != value for other in theirs)
        if differs and not (value and isinstance(value, tuple)) and f"generation.{name}" not in keys:
            overrides.append(f"generation.{name}={value if isinstance(value, str) else json.dumps(value)}")
    return overrides if keys & {"submission", "model", "model.repo"} else ["submission=demo", *overrides]


def _related_aliases(aliases: Mapping[str, AliasRow], race: Race, winner: SubmissionRow) -> list[AliasRow]:
    evaluation, entered = stored_config(winner).evaluation, {entrant.submission_id for entrant in race.entrants}
    baseline = evaluation.baseline if isinstance(evaluation, Evaluated) else None
    return [alias for alias in aliases.values() if alias.name == baseline or entered & alias.weights.keys()]
