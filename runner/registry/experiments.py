"""Races, and each search's trials, so that an interrupted one resumes. Whoever changes a race holds RACES_LEASE."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from runner.config.lenient import read_leniently
from runner.registry.database import Database, reads, writes
from runner.registry.tables import RaceRow, SearchRow, SubmissionRow
from runner.registry.tallies import pairs_and_voters
from runner.results.race import Race
from runner.results.search import Search
from runner.runtime.clock import now

RACES_LEASE = "races/the races"


@dataclass(frozen=True)
class RaceField:
    """What the registry knows of a race's entrants just now."""

    pairs: Sequence[tuple[str, str, float, int]]
    """Each pair is two entrants, the first's wins, and their battles."""
    of_voters: Sequence[tuple[str, str, str, float, int]]
    """Each is a voter, and their own share of a pair."""
    statuses: dict[str, str]


@dataclass(frozen=True)
class Races:
    database: Database

    @reads
    def open(self, session: Session, or_changed_since: datetime | None = None) -> list[Race]:
        recent = [RaceRow.changed >= or_changed_since] if or_changed_since else []
        query = select(RaceRow).where(or_(RaceRow.is_open, *recent)).order_by(RaceRow.number)
        return list(map(_race, session.scalars(query)))

    @reads
    def all(self, session: Session) -> list[Race]:
        return list(map(_race, session.scalars(select(RaceRow).order_by(RaceRow.number))))

    @reads
    def of_sweep(self, session: Session, sweep: str) -> Race | None:
        row = session.scalar(select(RaceRow).filter_by(sweep=sweep).order_by(RaceRow.number.desc()).limit(1))
        return None if row is None else _race(row)

    @reads
    def field(self, session: Session, race: Race) -> RaceField:
        ids = [entrant.submission_id for entrant in race.entrants]
        statuses = session.execute(select(SubmissionRow.id, SubmissionRow.status).where(SubmissionRow.id.in_(ids)))
        return RaceField(*pairs_and_voters(session, ids), dict(statuses.all()))

    @writes
    def add(self, session: Session, sweep: str, race: Race) -> Race:
        """Returns it with its number."""
        row = RaceRow(sweep=sweep, is_open=True, changed=now(), state=race.model_dump(mode="json"))
        session.add(row)
        session.flush()
        return _race(row)

    @writes
    def save(self, session: Session, race: Race) -> None:
        row = session.get_one(RaceRow, race.number)
        row.is_open, row.changed = race.ended is None or bool(race.unsettled), now()
        row.state = race.model_dump(mode="json")


def _race(row: RaceRow) -> Race:
    return read_leniently(Race, row.state | {"number": row.number}, f"race {row.number}")


@dataclass(frozen=True)
class Searches:
    database: Database

    @reads
    def find(self, session: Session, name: str) -> Search | None:
        row = session.get(SearchRow, name)
        return None if row is None else read_leniently(Search, row.state, f"the search {name}")

    @writes
    def save(self, session: Session, name: str, search: Search) -> None:
        session.merge(SearchRow(name=name, state=search.model_dump(mode="json")))
