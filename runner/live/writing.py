"""Writes the log and deletes from it. Each transaction also keeps the sums in step."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeVar

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Table,
    TableValuedAlias,
    bindparam,
    cast,
    func,
    literal,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite

from runner.live import tables
from runner.live.entries import Entry, Reply, Score
from runner.live.inference import FOUND, MOST_ALIKE, infer
from runner.live.reading import Filter
from runner.live.sums import Cell, Changes, Split, apply
from runner.live.tables import REPLY, replies, scores, texts, user_counts
from runner.registry.database import Database
from runner.runtime.clock import monotonic, now

T = TypeVar("T")
PAGE = 2000
_found = attrgetter(*FOUND)


def write(database: Database, batch: Sequence[Entry | Score]) -> None:
    """A batch that is written again adds nothing. A score may come before its reply."""

    def work(connection: Connection) -> None:
        changes, entries = Changes(), [entry for entry in batch if isinstance(entry, Entry)]
        _add_replies(connection, entries, changes)
        _add_scores(connection, [score for score in batch if isinstance(score, Score)], changes)
        shares = {entry.reply.split: entry.shares for entry in entries if entry.reply.split and entry.shares}
        _add_up(connection, changes, shares)

    _in_turn(database, work)


def forget(database: Database, where: Filter) -> int:
    """Deletes these replies with all that was made of them, and returns their number."""
    deleted = 0
    while count := _in_turn(database, lambda connection: _delete_some(connection, *where.conditions())):
        deleted += count
    return deleted


def drop_expired(database: Database, seconds: float = 0) -> bool:
    """Deletes a page at a time for about so long. Returns whether there may be more."""

    def work(connection: Connection) -> bool:
        time = now()
        old_texts = select(texts.c.reply_id).where(texts.c.expires <= time).limit(PAGE)
        count = connection.execute(texts.delete().where(texts.c.reply_id.in_(old_texts))).rowcount
        if max(count, _delete_some(connection, replies.c.expires <= time)) == PAGE:
            return True
        has_its_reply = select(replies.c.id).where(replies.c.id == scores.c.reply_id).exists()
        connection.execute(scores.delete().where(scores.c.expires <= time, ~has_its_reply))
        return False

    until = monotonic() + seconds
    while (is_there_more := _in_turn(database, work)) and monotonic() < until:
        pass
    return is_there_more


def _in_turn(database: Database, work: Callable[[Connection], T]) -> T:
    def attempt() -> T:
        with database.write(fenced=False, of_the_log=True) as session:
            if not database.is_shared:  # it would otherwise leave what is deleted in the file's free pages
                session.connection().exec_driver_sql("PRAGMA secure_delete = ON")
            return work(session.connection())

    return database.with_retries(attempt)


def _add_replies(connection: Connection, entries: Sequence[Entry], changes: Changes) -> None:
    ids = [entry.reply.id for entry in entries]
    logged = set(connection.scalars(select(replies.c.id).where(replies.c.id.in_(ids))))
    entries = [entry for entry in entries if entry.reply.id not in logged]
    new = {entry.reply.id: entry.reply for entry in entries}
    if not new:
        return
    old = [(reply, _found(reply)) for reply in _neighbours(connection, new.values())]
    infer([*new.values(), *(reply for reply, _ in old)])
    changed = [(reply, was) for reply, was in old if _found(reply) != was]
    for reply, was in changed:
        changes.count_reply(replace(reply, **dict(zip(FOUND, was, strict=True))), -1)
        changes.count_reply(reply)
    for reply in new.values():
        changes.count_reply(reply)
    for early in connection.execute(select(scores).where(scores.c.reply_id.in_(new))):
        changes.count_score(new[early.reply_id], early.name, early.value)
    connection.execute(replies.insert(), [_as_a_row(reply) for reply in new.values()])
    if changed:
        findings = [dict(zip(FOUND, _found(reply), strict=True), its_id=reply.id) for reply, _ in changed]
        connection.execute(replies.update().where(replies.c.id == bindparam("its_id")), findings)
    kept = [{"reply_id": one.reply.id, "expires": one.texts_expire, "texts": one.texts} for one in entries if one.texts]
    _put(connection, texts, kept)


def _neighbours(connection: Connection, new: Collection[Reply]) -> Iterable[Reply]:
    """Returns those that these may repeat or go on from, and those that go on from them and were logged sooner."""
    turns, said = {reply.turn_hash for reply in new}, {reply.text_hash for reply in new}
    parents = _latest(connection, "text_hash", {reply.last_text_hash for reply in new})
    turns_before = {reply.last_turn_hash for reply in new} | {parent.turn_hash for parent in parents}
    later = select(*REPLY).where(
        replies.c.user.in_({reply.user for reply in new}),
        replies.c.time > min(reply.time for reply in new),
        replies.c.last_turn_hash.in_(turns - {None}) | replies.c.last_text_hash.in_(said - {None}),
    )
    found = [*parents, *_latest(connection, "turn_hash", turns | turns_before), *connection.execute(later)]
    return {row.id: Reply(*row) for row in found}.values()


def _latest(connection: Connection, name: str, hashes: set[int | None]) -> Sequence[Any]:
    """Returns the latest few rows with each hash. A probe's may have millions."""
    wanted, other = json.dumps(list(hashes - {None})), replies.alias()

    def with_one_of(keys: TableValuedAlias) -> Select[*tuple[Any, ...]]:
        alike = select(other).where(other.c[name] == cast(keys.c.value, BigInteger))
        return alike.order_by(other.c.time.desc()).limit(MOST_ALIKE).correlate(keys)

    if connection.dialect.name == "sqlite":
        keys = func.json_each(wanted).table_valued("value")
        is_among_them = replies.c.id.in_(with_one_of(keys).with_only_columns(other.c.id))
        return connection.execute(select(*REPLY).select_from(keys).join(replies, is_among_them)).all()
    keys = func.json_array_elements_text(cast(literal(wanted), postgresql.JSON)).table_valued("value")
    each = with_one_of(keys).lateral()
    columns = (each.c[column.name] for column in REPLY)
    return connection.execute(select(*columns).select_from(keys).join(each, true())).all()


def _add_scores(connection: Connection, given: Sequence[Score], changes: Changes) -> None:
    """Of two under one name the later counts, whichever gateway writes first."""
    if not (ids := {score.reply_id for score in given}):
        return
    rated = {row.id: Reply(*row) for row in connection.execute(select(*REPLY).where(replies.c.id.in_(ids)))}
    stored = [Score(*row) for row in connection.execute(select(scores).where(scores.c.reply_id.in_(ids)))]
    latest = {(score.reply_id, score.name): score for score in sorted([*stored, *given], key=attrgetter("time"))}
    for counted, sign in ((stored, -1), (latest.values(), 1)):
        for score in counted:
            if score.reply_id in rated:
                changes.count_score(rated[score.reply_id], score.name, score.value, sign)
    _put(connection, scores, [_as_a_row(score) for score in latest.values()])


def _delete_some(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    doomed = {row.id: Reply(*row) for row in connection.execute(select(*REPLY).where(*conditions).limit(PAGE))}
    if not doomed:
        return 0
    changes = Changes()
    for reply in doomed.values():
        changes.count_reply(reply, -1)
    for score in connection.execute(select(scores).where(scores.c.reply_id.in_(doomed))):
        changes.count_score(doomed[score.reply_id], score.name, score.value, -1)
    for column in (texts.c.reply_id, scores.c.reply_id, replies.c.id):
        connection.execute(column.table.delete().where(column.in_(doomed)))
    _add_up(connection, changes, {})
    return len(doomed)


def _add_up(connection: Connection, changes: Changes, shares: Mapping[str, Mapping[str, float]]) -> None:
    """`shares` has those of each split that may be new."""
    if not (changed := changes.by_cell):
        return
    theirs = select(user_counts).where(user_counts.c.user.in_({cell.user for cell in changed}))
    cells = {Cell(*row[:-1]): row.counts for row in connection.execute(theirs)}
    named = select(tables.splits).where(tables.splits.c.id.in_({cell.split for cell in (*cells, *changed)}))
    splits = {cell.split: Split(cell.split, cell.alias, shares[cell.split]) for cell in changed if cell.split in shares}
    splits |= {row.id: Split(*row) for row in connection.execute(named)}
    apply(changed, cells, splits)
    _put_or_delete(connection, user_counts, [cell._asdict() | {"counts": cells[cell]} for cell in changed], "counts")
    _put_or_delete(connection, tables.splits, list(map(vars, splits.values())), "sums")


def _put_or_delete(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], content: str) -> None:
    """A row that has no content left is deleted."""
    _put(connection, table, [row for row in rows if row[content]])
    if empty := [{key.name: row[key.name] for key in table.primary_key} for row in rows if not row[content]]:
        connection.execute(table.delete().where(*(key == bindparam(key.name) for key in table.primary_key)), empty)


def _put(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each takes the place of the row with its key."""
    if rows:
        insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
        rest = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        connection.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=rest), rows)


def _as_a_row(entry: Reply | Score) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in entry.__slots__}
