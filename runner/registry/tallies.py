"""Adds votes to the totals of each pair, each model and each voter, and takes them off again."""

import hmac
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import delete, null, select, union_all
from sqlalchemy.orm import Session

from runner.registry.tables import Base, FitRow, Json, PairRow, TallyRow, VoterPairRow
from runner.registry.vote_lists import Cast, in_order

_A_HASH = re.compile(r"h~[0-9a-f]{20}")


def voter_hash(registry_id: str, voter: str | None) -> str | None:
    """A name is not kept, and gets another hash in each registry. A hash from an export stays as it is."""
    if voter and _A_HASH.fullmatch(voter):
        return voter
    name = (voter or "").strip().lower().encode(errors="replace")
    return "h~" + hmac.new(registry_id.encode(), name, "sha256").hexdigest()[:20] if name else None


def pairs_and_voters(session: Session, among: Collection[str] | None = None) -> tuple[list[Any], list[Any]]:
    """Returns the pairs' totals, and each voter's share of them. One query keeps a vote from coming between the two."""
    queries = [
        select(voter, table.first, table.second, table.wins, table.battles).where(
            *([] if among is None else [table.first.in_(among), table.second.in_(among)])
        )
        for table, voter in ((VoterPairRow, VoterPairRow.voter), (PairRow, null()))
    ]
    rows = session.connection().execute(union_all(*queries)).all()
    return [row[1:] for row in rows if row[0] is None], [row for row in rows if row[0] is not None]


def count_votes(session: Session, votes: Iterable[Cast]) -> None:
    _change_totals(session, votes, 1)


def take_back_votes(session: Session, votes: Iterable[Cast]) -> None:
    _change_totals(session, votes, -1)
    for table in (PairRow, TallyRow, VoterPairRow):
        session.execute(delete(table).filter_by(battles=0))
    session.execute(delete(FitRow))  # a fit is known by its number of votes, which may now come round again


def _change_totals(session: Session, votes: Iterable[Cast], sign: int) -> None:
    totals: dict[type[Base], dict[object, Json]] = {PairRow: {}, TallyRow: {}, VoterPairRow: {}}
    for ((left, right, score), voter), count in Counter(votes).items():
        first, second, share = in_order((left, right, score))
        pair = {"first": first, "second": second}
        counted: list[tuple[type[Base], object, Json, float]] = [
            (PairRow, (first, second), pair, share),
            (TallyRow, left.lower(), {"key": left.lower(), "name": left}, score),
            (TallyRow, right.lower(), {"key": right.lower(), "name": right}, 1 - score),
        ]
        if voter:
            counted.append((VoterPairRow, (first, second, voter), pair | {"voter": voter}, share))
        for table, key, new_row, won in counted:
            row = totals[table].setdefault(key, new_row)
            row["battles"] = row.get("battles", 0) + sign * count
            row["wins"] = row.get("wins", 0) + sign * count * won
    for table, rows in totals.items():
        if rows:
            _add(session, table, [rows[key] for key in sorted(rows)])  # type: ignore[type-var]


def _add(session: Session, table: type[Base], rows: list[Json]) -> None:
    from sqlalchemy.dialects import postgresql, sqlite

    sql_table: Any = table.__table__
    dialect: Any = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    insert = dialect.insert(sql_table)
    sums = {column: sql_table.c[column] + insert.excluded[column] for column in ("battles", "wins")}
    session.connection().execute(
        insert.on_conflict_do_update(index_elements=list(sql_table.primary_key), set_=sums), rows
    )
