"""Questions to the log. None is answered with what has expired, although that may not have been deleted yet."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, and_, case, func, select

from runner.errors import HUNG_UP
from runner.live.entries import Reply
from runner.live.harm import Request
from runner.live.sums import Split
from runner.live.tables import REPLY, replies, scores, splits, texts
from runner.registry.database import Database
from runner.results.live import LoggedReply
from runner.runtime.clock import now

_USERS_AT_ONCE = 200


class Rated(NamedTuple):
    reply: Reply
    scores: dict[str, float]
    matches: bool


@dataclass(frozen=True)
class Filter:
    since: datetime | None = None
    until: datetime | None = None
    id: str | None = None
    request_id: str | None = None
    user: str | None = None
    """As the log has it, hashed."""
    app: str | None = None
    alias: str | None = None
    submission_id: str | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.since:
            yield replies.c.time >= self.since
        if self.until:
            yield replies.c.time < self.until
        rarest_first = ("id", "request_id", "user", "submission_id", "alias", "app")
        for place, name in enumerate(name for name in rarest_first if getattr(self, name) is not None):
            column = replies.c[name].concat("") if place else replies.c[name]  # or SQLite may take the wrong index
            yield column == getattr(self, name)


def splits_of(log: Database, alias: str | None = None) -> list[Split]:
    """With no alias, it returns those of all."""
    query = select(splits) if alias is None else select(splits).filter_by(alias=alias)
    return [Split(*row) for row in _rows(log, query.order_by(splits.c.id))]


def latest_requests(log: Database, alias: str, member: str, since: datetime, most: int) -> list[Request]:
    """Returns those of the member's own users for which it was asked."""
    query = select(*(replies.c[name] for name in Request._fields)).filter_by(alias=alias, assigned=member)
    query = query.where(replies.c.time >= since, replies.c.failed.is_not(None))
    return [Request(*row) for row in _rows(log, query.order_by(replies.c.time.desc()).limit(most))]


def newest(log: Database, where: Filter, most: int, with_texts: bool = False) -> list[LoggedReply]:
    query = select(*REPLY).where(*where.conditions(), replies.c.expires > now()).order_by(replies.c.time.desc())
    found = [Reply(*row) for row in _rows(log, query.limit(most))]
    ids = [reply.id for reply in found]
    rated, said = _scores(log, scores.c.reply_id.in_(ids)), texts_of(log, ids) if with_texts else None
    return [
        _described(reply, rated[reply.id], {} if said is None else {"texts": said.get(reply.id)}) for reply in found
    ]


def by_user(log: Database, where: Filter) -> Iterator[list[Rated]]:
    """Yields all the replies of each user who has a whole one that matches and has its texts, in the order of time."""
    has_texts = select(texts).where(texts.c.reply_id == replies.c.id, texts.c.expires > now()).exists()
    matches = and_(*where.conditions(), replies.c.status == 200, has_texts)
    users = sorted(row.user for row in _rows(log, select(replies.c.user).where(matches).distinct()))
    for start in range(0, len(users), _USERS_AT_ONCE):
        theirs = replies.c.user.in_(users[start : start + _USERS_AT_ONCE])
        rated = _scores(log, scores.c.reply_id.in_(select(replies.c.id).where(theirs)))
        rows = _rows(log, select(*REPLY, matches).where(theirs).order_by(replies.c.user, replies.c.time))
        for _, own in groupby(rows, lambda row: row.user):
            yield [Rated(Reply(*row[:-1]), rated[row.id], bool(row[-1])) for row in own]


def _scores(log: Database, condition: ColumnElement[bool]) -> defaultdict[str, dict[str, float]]:
    rated = defaultdict[str, dict[str, float]](dict)
    for row in _rows(log, select(scores).where(condition).order_by(scores.c.name)):
        rated[row.reply_id][row.name] = row.value
    return rated


def values_of_scores(log: Database, where: Filter) -> dict[str, set[float]]:
    """Returns each name's least and greatest value, and one between 0 and 1 if it has any such."""
    within = case((func.abs(scores.c.value) < 1, func.abs(scores.c.value)))
    query = select(scores.c.name, func.min(scores.c.value), func.max(scores.c.value), func.max(within))
    query = query.join(replies, replies.c.id == scores.c.reply_id).where(*where.conditions())
    return {name: set(values) - {None} for name, *values in _rows(log, query.group_by(scores.c.name))}


def texts_of(log: Database, ids: Collection[str]) -> dict[str, dict[str, Any]]:
    kept = select(texts).where(texts.c.reply_id.in_(ids), texts.c.expires > now())
    return {row.reply_id: json.loads(row.texts) for row in _rows(log, kept)}


def _rows(log: Database, query: Select[*tuple[Any, ...]]) -> Sequence[Row[*tuple[Any, ...]]]:
    def attempt() -> Sequence[Row[*tuple[Any, ...]]]:
        with log.read() as session:
            return session.execute(query).all()

    return log.with_retries(attempt)


def _described(reply: Reply, rated: dict[str, float], more: dict[str, Any]) -> LoggedReply:
    if reply.is_whole:
        outcome = "failed_over" if reply.failed else "answered"
    else:
        outcome = "hung_up" if reply.status == HUNG_UP else "refused" if reply.status < 500 else "failed"
    facts = {name: getattr(reply, name) for name in LoggedReply.model_fields if hasattr(reply, name)}
    return LoggedReply.model_validate(
        facts | {"outcome": outcome, "flaws": reply.flaws.split(), "scores": rated} | more
    )
