"""The conversations and replies that battles keep. Deleting them changes no vote."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, func, or_, select
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads, writes
from runner.registry.tables import BattleRow, BattleTextRow, Json
from runner.runtime.clock import now

MOST_BYTES = 200_000
_PAGE = 500
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Texts:
    conversation: Json
    left: str
    right: str
    voter: str | None
    kept_for: timedelta
    hourly_bytes: float


@dataclass(frozen=True)
class BattleTexts:
    database: Database

    def voted_on(self) -> Iterator[tuple[BattleRow, BattleTextRow]]:
        """Leaves out what has expired, although no manager may have deleted it yet."""
        page = self._page("")
        while page:
            yield from page
            page = self._page(page[-1][0].id)

    @writes
    def forget(self, session: Session, before: datetime | None = None, user: str | None = None) -> int:
        """Deletes the texts that meet both conditions, and returns how many there were."""
        conditions: list[ColumnElement[bool]] = []
        if before is not None:
            conditions.append(exists().where(BattleRow.id == BattleTextRow.battle_id, BattleRow.time < before))
        if user is not None:
            conditions.append(or_(BattleTextRow.voter == _folded(user), BattleTextRow.user_name == _folded(user)))
        return delete_texts(session, *conditions)

    @writes
    def drop_expired(self, session: Session) -> int:
        return delete_texts(session, BattleTextRow.expires <= now())

    @reads
    def _page(self, session: Session, after: str) -> list[tuple[BattleRow, BattleTextRow]]:
        query = select(BattleRow, BattleTextRow).join(BattleTextRow).order_by(BattleRow.id).limit(_PAGE)
        query = query.where(BattleRow.id > after, BattleRow.score.is_not(None), BattleTextRow.expires > now())
        return [(battle, texts) for battle, texts in session.execute(query)]


def keep_texts(session: Session, battle: BattleRow, texts: Texts) -> bool:
    """Returns False if they are too long, or if the last hour's have used up the room."""
    delete_texts(session, BattleTextRow.expires <= now())  # a gateway may run with no manager
    size = len(json.dumps([texts.conversation, texts.left, texts.right]))
    expires = battle.time + texts.kept_for
    of_the_last_hour = BattleTextRow.expires.between(expires - timedelta(hours=1), expires)
    taken = session.scalar(select(func.sum(BattleTextRow.size)).where(of_the_last_hour)) or 0
    if size > MOST_BYTES or taken + size > texts.hourly_bytes:
        return False
    row = BattleTextRow(battle_id=battle.id, expires=expires, size=size, conversation=texts.conversation)
    row.voter, row.user_name = texts.voter and _folded(texts.voter), _folded(texts.conversation["user_name"])
    row.left, row.right = texts.left, texts.right
    session.add(row)
    return True


def delete_texts(session: Session, *conditions: ColumnElement[bool]) -> int:
    connection = session.connection()
    if connection.dialect.name == "sqlite":  # it would otherwise leave the words in the file's free pages
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
    return connection.execute(delete(BattleTextRow).where(*conditions)).rowcount


def _folded(name: str) -> str:
    return name.strip().lower()[:_LONGEST_NAME]
