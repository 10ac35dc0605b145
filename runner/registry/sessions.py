"""The dashboard's sessions. They are kept here so that every replica of the gateway sees one end."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from runner.registry.database import Database, database_time, reads, writes
from runner.registry.tables import SessionRow


@dataclass(frozen=True)
class Sessions:
    database: Database

    @writes
    def begin(self, session: Session, digest: str, lifetime: timedelta) -> None:
        """It also deletes the sessions that have expired."""
        time = database_time(session)
        session.execute(delete(SessionRow).where(SessionRow.expires <= time))
        session.add(SessionRow(digest=digest, expires=time + lifetime))

    @reads
    def current(self, session: Session, digests: Sequence[str]) -> set[str]:
        """Returns those of the digests whose session has neither ended nor expired."""
        unexpired = SessionRow.expires > database_time(session)
        return set(session.scalars(select(SessionRow.digest).where(SessionRow.digest.in_(digests), unexpired)))

    @writes
    def end(self, session: Session, digests: Sequence[str]) -> None:
        session.execute(delete(SessionRow).where(SessionRow.digest.in_(digests)))
