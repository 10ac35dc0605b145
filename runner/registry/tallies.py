"""Adds votes to the totals of each pair and of each model, and takes them off again."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from sqlalchemy import delete
from sqlalchemy.orm import Session

from runner.registry.tables import Base, FitRow, Json, PairRow, TallyRow
from runner.registry.vote_lists import Vote


def count_votes(session: Session, votes: Iterable[Vote]) -> None:
    _change_totals(session, votes, 1)


def take_back_votes(session: Session, votes: Iterable[Vote]) -> None:
    _change_totals(session, votes, -1)
    session.execute(delete(PairRow).filter_by(battles=0))
    session.execute(delete(TallyRow).filter_by(battles=0))
    session.execute(delete(FitRow))  # a fit is known by its number of votes, which may now come round again


def _change_totals(session: Session, votes: Iterable[Vote], sign: int) -> None:
    pairs: dict[tuple[str, str], Json] = {}
    tallies: dict[str, Json] = {}
    for (left, right, score), count in Counter(votes).items():
        sides = sorted([(left.lower(), left, score), (right.lower(), right, 1 - score)])
        (first, _, share), (second, _, _) = sides
        counted = [(pairs.setdefault((first, second), {"first": first, "second": second}), share)]
        counted += [(tallies.setdefault(key, {"key": key, "name": name}), won) for key, name, won in sides]
        for row, won in counted:
            row["battles"] = row.get("battles", 0) + sign * count
            row["wins"] = row.get("wins", 0) + sign * count * won
    if pairs:
        _add(session, PairRow, [pairs[key] for key in sorted(pairs)])
        _add(session, TallyRow, list(tallies.values()))


def _add(session: Session, table: type[Base], rows: list[Json]) -> None:
    from sqlalchemy.dialects import postgresql, sqlite

    sql_table: Any = table.__table__
    dialect: Any = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    insert = dialect.insert(sql_table)
    sums = {column: sql_table.c[column] + insert.excluded[column] for column in ("battles", "wins")}
    session.connection().execute(
        insert.on_conflict_do_update(index_elements=list(sql_table.primary_key), set_=sums), rows
    )
