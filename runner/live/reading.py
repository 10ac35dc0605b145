"""Questions to the log. None is answered with what has expired, although that may not have been deleted yet."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, case, func, select, tuple_

from runner.live.entries import HUNG_UP, Reply
from runner.live.sums import Split
from runner.live.tables import REPLY, replies, scores, splits, texts
from runner.registry.database import Database
from runner.results.live import LoggedReply
from runner.runtime.clock import now

_PAGE = 1000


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
        yield replies.c.expires > now()
        if self.since:
            yield replies.c.time >= self.since
        if self.until:
            yield replies.c.time < self.until
        for name in ("id", "request_id", "user", "app", "alias", "submission_id"):
            if (value := getattr(self, name)) is not None:
                yield replies.c[name] == value


def splits_of(log: Database, alias: str) -> list[Split]:
    return [Split(*row) for row in _rows(log, select(splits).filter_by(alias=alias).order_by(splits.c.id))]


def newest(log: Database, chosen: Filter, most: int, with_texts: bool = False) -> list[LoggedReply]:
    query = select(*REPLY).where(*chosen.conditions()).order_by(replies.c.time.desc()).limit(most)
    found = [Reply(*row) for row in _rows(log, query)]
    ids = [reply.id for reply in found]
    rated, said = scores_of(log, ids), texts_of(log, ids) if with_texts else None
    return [
        _described(reply, rated[reply.id], {} if said is None else {"texts": said.get(reply.id)}) for reply in found
    ]


def with_kept_texts(log: Database, chosen: Filter) -> Iterator[tuple[Reply, dict[str, float]]]:
    """Yields each whole reply with its scores: user by user, and in the order of time."""
    order = (replies.c.user, replies.c.time, replies.c.id)
    has_texts = select(texts).where(texts.c.reply_id == replies.c.id, texts.c.expires > now()).exists()
    query = select(*REPLY).where(*chosen.conditions(), replies.c.status == 200, has_texts).order_by(*order).limit(_PAGE)
    page = _rows(log, query)
    while page:
        rated = scores_of(log, [row.id for row in page])
        yield from ((Reply(*row), rated[row.id]) for row in page)
        page = _rows(log, query.where(tuple_(*order) > (page[-1].user, page[-1].time, page[-1].id)))


def scores_of(log: Database, ids: Collection[str]) -> defaultdict[str, dict[str, float]]:
    rated = defaultdict[str, dict[str, float]](dict)
    for row in _rows(log, select(scores).where(scores.c.reply_id.in_(ids)).order_by(scores.c.name)):
        rated[row.reply_id][row.name] = row.value
    return rated


def values_of_scores(log: Database) -> dict[str, set[float]]:
    """Returns each name's least and greatest value, and one between 0 and 1 if it has any such."""
    within = case((func.abs(scores.c.value) < 1, func.abs(scores.c.value)))
    query = select(scores.c.name, func.min(scores.c.value), func.max(scores.c.value), func.max(within))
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
