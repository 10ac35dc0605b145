"""Battles, and the tallies of their votes. Names are matched without regard to letter case."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from runner.registry.battle_texts import Texts, delete_texts, keep_texts
from runner.registry.database import Database, reads, writes
from runner.registry.imports import Imports, uncount_a_voter
from runner.registry.tables import BattleRow, BattleTextRow, FitRow, Json, PairRow, TallyRow, VoteFileRow
from runner.registry.tallies import count_votes, pairs_and_voters, take_back_votes, voter_hash
from runner.registry.vote_lists import Cast, Vote, VoteList
from runner.runtime.clock import now


@dataclass(frozen=True)
class Votes:
    database: Database

    @writes
    def open_battle(
        self, session: Session, left: str, right: str, texts: Texts | None = None, voter: str | None = None
    ) -> tuple[str, bool]:
        """Returns its id, and whether its texts were kept."""
        battle = BattleRow(id=secrets.token_hex(16), left=left, right=right, time=now())
        battle.voter = voter_hash(self.database.id, voter)
        session.add(battle)
        session.flush()
        return battle.id, texts is not None and keep_texts(session, battle, texts)

    @writes
    def vote(self, session: Session, battle_id: str, score: float) -> tuple[BattleRow, bool] | None:
        """Returns the battle, and whether this was its first vote. No later one counts."""
        battle = session.get(BattleRow, battle_id)
        if battle is None:
            return None
        first = battle.score is None
        if first:
            battle.score = score
            count_votes(session, [((battle.left, battle.right, score), battle.voter)])
        return battle, first

    @writes
    def drop_unvoted(self, session: Session, before: datetime) -> None:
        unvoted = BattleRow.score.is_(None), BattleRow.time < before
        delete_texts(session, BattleTextRow.battle_id.in_(select(BattleRow.id).where(*unvoted)))
        session.execute(delete(BattleRow).where(*unvoted))

    @writes
    def remove_voter(self, session: Session, name: str) -> int:
        """Takes back the votes of a voter, by name or by the hash that an export shows, and returns their number."""
        taken: list[Cast] = []
        if voter := voter_hash(self.database.id, name.strip()):
            battles = session.scalars(select(BattleRow).filter_by(voter=voter).where(BattleRow.score.is_not(None)))
            taken += [((battle.left, battle.right, battle.score or 0), voter) for battle in battles]
            taken += uncount_a_voter(session, voter)
            delete_texts(session, BattleTextRow.battle_id.in_(select(BattleRow.id).filter_by(voter=voter)))
            session.execute(delete(BattleRow).filter_by(voter=voter))
        take_back_votes(session, taken)
        return len(taken)

    @reads
    def battles(self, session: Session) -> list[BattleRow]:
        """Returns those that have their vote, oldest first."""
        query = select(BattleRow).where(BattleRow.score.is_not(None))
        return list(session.scalars(query.order_by(BattleRow.time, BattleRow.id)))

    def add_file(self, votes: Sequence[Vote]) -> int:
        """Imports a list of votes, and returns how many were new."""
        return Imports(self.database).add(VoteList(votes)).added

    @reads
    def tallies(self, session: Session, *keys: str) -> dict[str, tuple[str, int, float]]:
        """Returns, for each key, the name as it was first written, its battles and its wins."""
        query = select(TallyRow.key, TallyRow.name, TallyRow.battles, TallyRow.wins)
        rows = session.execute(query.where(TallyRow.key.in_(keys)) if keys else query)
        return {key: (name, battles, wins) for key, name, battles, wins in rows}

    @reads
    def pairs(self, session: Session) -> Sequence[Any]:
        query = select(PairRow.first, PairRow.second, PairRow.wins, PairRow.battles)
        return session.connection().execute(query).all()

    @reads
    def pairs_and_voters(self, session: Session, among: Sequence[str] | None = None) -> tuple[list[Any], list[Any]]:
        return pairs_and_voters(session, among)

    @reads
    def fit(self, session: Session, anchor: str) -> FitRow | None:
        return session.get(FitRow, anchor)

    @reads
    def removals(self, session: Session) -> int:
        """Counts the imports that have been taken back."""
        return _removals(session)

    @writes
    def keep_fit(self, session: Session, anchor: str, votes: int, estimates: Json, removals: int | None = None) -> None:
        """`removals` is their count before the fit. A fit of votes that have been taken back since is not kept."""
        if removals in (None, _removals(session)):
            session.merge(FitRow(anchor=anchor, votes=votes, time=now(), estimates=estimates))


def _removals(session: Session) -> int:
    return session.scalar(select(func.count(VoteFileRow.removed))) or 0
