"""Races as people read them."""

from datetime import timedelta

from runner.registry.registry import Registry
from runner.reports.text import plain_table, wrapped
from runner.results.race import Entrant, Race
from runner.runtime.clock import now

_SHOWN_AFTER_ITS_END = timedelta(days=14)


def read_races(registry: Registry) -> list[Race]:
    """Returns those that are under way or have lately ended, the newest first."""
    races = registry.races.open(or_changed_since=now() - _SHOWN_AFTER_ITS_END)[::-1]
    if all(race.ended for race in races):
        return races
    from runner.arena.race import decided, with_standings  # numpy is slow to import

    def as_it_stands(race: Race) -> Race:
        """An entrant may have been retired since the race was last judged."""
        field = registry.races.field(race)
        return decided(race, field, now().isoformat(timespec="seconds")) or with_standings(race, field)

    return [race if race.ended else as_it_stands(race) for race in races]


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


def race_text(race: Race, width: int | None) -> str:
    rows = [
        [entrant.submission_id, entrant.name, entrant.battles, gap_text(entrant), state_text(race, entrant)]
        for entrant in in_order(race)
    ]
    table = plain_table([["ID", "VARIANT", "BATTLES", "ELO BEHIND", "STATE"], *rows], width)
    return "\n".join(
        [wrapped(headline(race), width), table, *(["", race.fleet_change.rstrip()] if race.fleet_change else [])]
    )
