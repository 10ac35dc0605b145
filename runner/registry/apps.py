"""The apps that call the gateway: their keys, what each has used, and the names of their scores."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from runner import units
from runner.errors import InputError, suggest
from runner.registry.database import Database, reads, writes
from runner.registry.tables import AppKeyRow, HashKeyRow, ScoreNameRow
from runner.runtime.clock import now

KEY_PREFIX = "modelyard-key-"
MOST_KEYS, MOST_SCORE_NAMES = 1000, 20


@dataclass
class Use:
    """What one gateway has seen of a key since it last told the registry."""

    first: datetime
    last: datetime
    requests: int = 0
    refused: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


def digest_of(key: str) -> str:
    """A key is random and long, so a fast hash will do."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Apps:
    database: Database

    @writes
    def create_key(self, session: Session, app: str, aliases: Sequence[str], rate: str | None) -> str:
        valid = _valid_keys(session)
        if any(row.app == app for row in valid):
            raise InputError(f"The app {app} has a key.", f"Choose another name, or first run `keys revoke {app}`.")
        if len(valid) >= MOST_KEYS:
            raise InputError(f"There are {MOST_KEYS:,} keys, which is the limit.", "Revoke one first.")
        key = KEY_PREFIX + secrets.token_hex(24)
        session.add(AppKeyRow(digest=digest_of(key), app=app, aliases=list(aliases), rate=rate))
        return key

    @writes
    def revoke_key(self, session: Session, app: str) -> AppKeyRow:
        valid = {row.app: row for row in _valid_keys(session)}
        if app not in valid:
            raise InputError(f"No app {app!r} has a key.", suggest(app, valid) if valid else "See `keys list`.")
        valid[app].revoked = now()
        return valid[app]

    @reads
    def all_keys(self, session: Session) -> list[AppKeyRow]:
        return list(session.scalars(select(AppKeyRow).order_by(AppKeyRow.created)))

    def add_uses(self, uses: Mapping[str, Use]) -> None:
        """Busy gateways call this twice a second, so it takes the log's turn and not the registry's."""
        with self.database.write(fenced=False, of_the_log=True) as session:
            for row in session.scalars(select(AppKeyRow).where(AppKeyRow.digest.in_(uses))):
                _add_use(row, uses[row.digest])

    @writes
    def use_score_name(self, session: Session, app: str, name: str, kept_for: timedelta) -> None:
        """A name that has not been used for so long makes room for another."""
        session.execute(delete(ScoreNameRow).where(ScoreNameRow.expires <= now()))
        names = set(session.scalars(select(ScoreNameRow.name).filter_by(app=app)))
        if name not in names and len(names) >= MOST_SCORE_NAMES:
            raise InputError(
                f"This app has scores of {MOST_SCORE_NAMES} names, which is the limit.",
                f"Use one of them: {', '.join(sorted(names))}.",
            )
        session.merge(ScoreNameRow(app=app, name=name, expires=now() + kept_for))

    @reads
    def hash_key(self, session: Session) -> bytes:
        return bytes.fromhex(session.scalars(select(HashKeyRow.key)).one())


def _add_use(row: AppKeyRow, use: Use) -> None:
    row.requests += use.requests
    row.refused += use.refused
    row.input_tokens += use.input_tokens
    row.output_tokens += use.output_tokens
    row.last_used = max(use.last, row.last_used or use.last)
    if row.rate and use.requests:
        count, seconds = units.rate(row.rate)
        row.spent_until = max(row.spent_until, use.first.timestamp()) + use.requests * seconds / count


def _valid_keys(session: Session) -> Sequence[AppKeyRow]:
    return session.scalars(select(AppKeyRow).filter_by(revoked=None)).all()
