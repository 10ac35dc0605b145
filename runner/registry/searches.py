"""Each search's trials, so that an interrupted one resumes."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from runner.config.lenient import read_leniently
from runner.registry.database import Database, reads, writes
from runner.registry.tables import SearchRow
from runner.results.search import Search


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
