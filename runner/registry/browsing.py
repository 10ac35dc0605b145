"""Finds submissions for people to look through. It decodes only the rows that are shown, however many there are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from runner.registry.database import Database, reads
from runner.registry.submissions import searchable
from runner.registry.tables import SubmissionRow

_IDS_IN_A_QUERY = 500


@dataclass(frozen=True)
class Browsing:
    database: Database

    @reads
    def counts(self, session: Session) -> dict[str, int]:
        """Returns how many submissions have each status."""
        return dict(session.execute(select(SubmissionRow.status, func.count()).group_by(SubmissionRow.status)).all())

    @reads
    def page(
        self, session: Session, size: int, number: int = 1, *, status: str = "", owner: str = "", search: str = ""
    ) -> tuple[list[SubmissionRow], int]:
        """Returns a page of the matches, and how many there are. Those whose status changed last come first."""
        row, conditions = SubmissionRow, []
        if status:
            conditions.append(row.status == status)
        if owner:
            conditions.append(func.lower(row.owner) == owner.lower())
        if search:
            columns = (row.id, row.repo, _display_name(session))
            conditions.append(or_(*(column.icontains(search, autoescape=True) for column in columns)))
        newest_first = row.changed.desc(), row.number.desc()
        ids = session.scalars(select(row.id).where(*conditions).order_by(*newest_first)).all()
        return _with_ids(session, ids[(number - 1) * size : number * size]), len(ids)

    @reads
    def with_ids(self, session: Session, ids: Sequence[str]) -> list[SubmissionRow]:
        """Returns them in the order given, and leaves out the ids that name nothing."""
        return _with_ids(session, ids)

    @reads
    def with_a_failing_engine(self, session: Session) -> list[SubmissionRow]:
        failing = select(SubmissionRow).filter_by(status="deployed", health="failing")
        return list(session.scalars(failing.order_by(SubmissionRow.number)))

    @reads
    def under_way(self, session: Session) -> list[str]:
        """Returns the ids of those that a run is working on, newest first. It may be checking a live one again."""
        row = SubmissionRow
        live = select(row.id).where(row.status.in_(("pending", "deployed"))).order_by(row.number.desc())
        return list(session.scalars(live.where(or_(row.status == "pending", row.trial_results.is_not(None)))))

    @reads
    def other_versions(self, session: Session, row: SubmissionRow, most: int) -> list[SubmissionRow]:
        """Returns the newest of the other submissions of this row's model."""
        others = select(SubmissionRow).where(SubmissionRow.slug == row.slug, SubmissionRow.id != row.id)
        return list(session.scalars(others.order_by(SubmissionRow.number.desc()).limit(most)))

    @reads
    def labels(self, session: Session, ids: Collection[str]) -> dict[str, tuple[str | None, str, str | None]]:
        """Returns each one's display name, repo and owner."""
        wanted, found = list(ids), dict[str, tuple[str | None, str, str | None]]()
        query = select(SubmissionRow.id, _display_name(session), SubmissionRow.repo, SubmissionRow.owner)
        for start in range(0, len(wanted), _IDS_IN_A_QUERY):
            rows = session.execute(query.where(SubmissionRow.id.in_(wanted[start : start + _IDS_IN_A_QUERY])))
            found |= {submission_id: (name, repo, owner) for submission_id, name, repo, owner in rows}
        return found

    @reads
    def named_like(self, session: Session, search: str) -> set[str]:
        """Returns the ids of the submissions whose display name holds this text."""
        holds_it = _display_name(session).icontains(search, autoescape=True)
        return set(session.scalars(select(SubmissionRow.id).where(holds_it)))


def _display_name(session: Session) -> ColumnElement[str]:
    name: ColumnElement[str] = searchable(session, SubmissionRow.config)["display_name"].as_string()
    return name


def _with_ids(session: Session, ids: Sequence[str]) -> list[SubmissionRow]:
    rows = {row.id: row for row in session.scalars(select(SubmissionRow).where(SubmissionRow.id.in_(ids)))}
    return [rows[name] for name in ids if name in rows]
