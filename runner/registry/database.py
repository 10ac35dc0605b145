"""Opens the database, brings its schema up to date, and hands out transactions."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from functools import partial, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from sqlalchemy import JSON, URL, Connection, func, inspect, make_url, select, text, update
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from runner.errors import DamagedRecord, InputError, ModelyardError
from runner.registry.connections import (
    RegistryAway,
    RegistryLocked,
    UnreadableJson,
    connect,
    explain,
    spending_the_reserve,
)
from runner.registry.tables import Base, LeaseRow, RegistryRow
from runner.runtime.clock import clock, monotonic, now
from runner.runtime.fencing import give_up, held_leases, stop_if_lease_lost
from runner.runtime.home import home
from runner.runtime.suspension import not_stopped

T = TypeVar("T")
MIGRATIONS = Path(__file__).parent / "migrations"
LEASE_LIFETIME = timedelta(seconds=60)
SECONDS_FOR_A_LOCK = 60
SECONDS_FOR_A_FIRST_ANSWER = 10
SECONDS_FOR_AN_OUTAGE = 120

waits_out_outages: ContextVar[bool] = ContextVar("waits_out_outages", default=True)
"""The gateway turns this off, since it has clients to answer."""

# A writer that is stopped in a transaction would otherwise hold up all others for good.
_TAKE_TURN_ON_POSTGRES = text(
    "UPDATE registry SET id = id "
    "RETURNING txid_current(), set_config('idle_in_transaction_session_timeout', '30s', true)"
)
_TAKE_THE_LOGS_TURN_ON_POSTGRES = text(
    "SELECT txid_current(), pg_advisory_xact_lock(1836016742), "
    "set_config('idle_in_transaction_session_timeout', '30s', true)"
)
_ALEMBIC = threading.Lock()  # it keeps its context in globals
_log = logging.getLogger(__name__)


def configured_url() -> URL:
    given = os.environ.get("MODELYARD_DATABASE_URL")
    if given == "" and os.environ.get("GITHUB_ACTIONS"):  # a new registry would start everything again, and forget it
        raise InputError(
            "MODELYARD_DATABASE_URL is set but empty, which is how GitHub passes a secret that does not exist.",
            "Set it to the team's registry, or unset it to use this machine's own.",
        )
    if not given:
        return URL.create("sqlite", database=str(home() / "registry.db"))
    try:
        return make_url(given)
    except (ArgumentError, ValueError):
        raise InputError(
            "MODELYARD_DATABASE_URL is not a database URL.",
            "Write it like postgresql://user@host/modelyard or sqlite:////path/to/registry.db.",
        ) from None


def database_time(session: Session) -> datetime:
    """A shared database goes by its own clock, since those of the machines may differ."""
    if session.get_bind().dialect.name == "sqlite":
        return now()
    time: datetime = session.execute(select(func.clock_timestamp())).scalar_one()
    return time.astimezone(UTC)


class Database:
    def __init__(self, url: URL, create: bool = True) -> None:
        """With `create` off, a SQLite file that is not there reads as empty, and is not made."""
        self.shown = url.set(query={}).render_as_string(hide_password=True)
        self.is_shared = url.get_backend_name() != "sqlite"
        self.url, self._engine = url, connect(url, self.shown, create)
        self._failing_since: float | None = None
        self._seconds_for_an_outage = SECONDS_FOR_A_FIRST_ANSWER  # a wrong address should not take minutes to fail
        self.id = self.with_retries(self._open)
        self._seconds_for_an_outage = SECONDS_FOR_AN_OUTAGE

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._errors(), not_stopped(), Session(self._engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self, fenced: bool = True, of_the_log: bool = False) -> Iterator[Session]:
        """Writers take turns, so what one reads stays true until it commits.

        It raises LeaseLost, and changes nothing, unless the caller still has every lease that it took.
        On PostgreSQL, writers of the reply log take turns only with each other.
        """
        if fenced:
            stop_if_lease_lost()
        with self.read() as session:
            transaction = self._take_turn(session, of_the_log)
            if fenced:
                self.renew_held_leases(session)
            yield session
            session.flush()
            session.expunge_all()  # so that the caller's rows stay readable, whatever becomes of the commit
            try:
                session.commit()
            except DBAPIError:
                if transaction is None or not self.with_retries(partial(self._has_committed, transaction)):
                    raise

    def with_room_to_write(self) -> AbstractContextManager[None]:
        """Lets the block write even if the disk is full."""
        return nullcontext() if self.is_shared else spending_the_reserve(Path(self.url.database or ""))

    def with_retries(self, work: Callable[[], T]) -> T:
        """Runs a transaction again while the server is away or the file is locked."""
        warned = None
        while True:
            started = monotonic()
            try:
                result = work()
            except (RegistryAway, RegistryLocked) as error:
                # The time counts from the first failure of any caller, so that a run's clean-up does not wait again.
                since = self._failing_since = started if self._failing_since is None else self._failing_since
                if monotonic() - since >= self._patience(error):
                    raise
                if type(error) is not warned:
                    _log.warning("%s Waiting for it. %s", error.cause, error.fix)
                    warned = type(error)
                clock.get().sleep(0.5)
            else:
                self._failing_since = None
                return result

    def _patience(self, error: ModelyardError) -> float:
        if isinstance(error, RegistryLocked):
            return SECONDS_FOR_A_LOCK
        return self._seconds_for_an_outage if waits_out_outages.get() else 0

    def _open(self) -> str:
        with self._errors(), not_stopped(), self._engine.connect() as connection:
            self._migrate(connection)
            return connection.scalars(select(RegistryRow.id)).one()

    def _take_turn(self, session: Session, of_the_log: bool) -> int | None:
        """Returns PostgreSQL's number for the transaction."""
        if self._engine.dialect.name == "postgresql":
            return int(
                session.execute(_TAKE_THE_LOGS_TURN_ON_POSTGRES if of_the_log else _TAKE_TURN_ON_POSTGRES).one()[0]
            )
        session.connection().exec_driver_sql("BEGIN IMMEDIATE")
        return None

    def renew_held_leases(self, session: Session) -> None:
        """A lease that has run out is still good if nobody has revoked it, for then nobody has acted on its end."""
        held = {lease.token: lease.name for lease in held_leases() if lease.registry_id == self.id}
        if held:
            renewal = update(LeaseRow).where(LeaseRow.token.in_(held))
            renewal = renewal.values(expires=database_time(session) + LEASE_LIFETIME).returning(LeaseRow.token)
            renewed = set(session.connection().scalars(renewal))
            for token, name in held.items():
                if token not in renewed:
                    raise give_up(name)

    def _has_committed(self, transaction: int) -> bool:
        """The connection broke during a commit. To try again blindly could count a vote or make a version twice."""
        with self._errors(), self._engine.connect() as connection:
            status = connection.scalar(select(func.txid_status(transaction)))
        if status == "in progress":
            raise RegistryAway(f"The registry at {self.shown} has not finished a commit.", "Check the server.")
        return bool(status == "committed")

    def _migrate(self, connection: Connection) -> None:
        known = sorted(file.name.partition("_")[0] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))
        version = None
        if inspect(connection).has_table("alembic_version"):
            version = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if version == known[-1]:
            return
        if version is not None and version not in known:
            raise ModelyardError(
                f"The registry at {self.shown} was written by a newer Modelyard.", "Upgrade Modelyard."
            )
        from alembic import command  # slow to import, and needed once for each release
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        # All of it or none, and one process at a time.
        sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN IMMEDIATE" if sqlite else "SELECT pg_advisory_xact_lock(1836016741)")
        with _ALEMBIC:
            command.upgrade(config, "head")
        connection.commit()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except UnreadableJson:
            raise self._damaged_cell() from None
        except DBAPIError as error:
            if "malformed JSON" in str(error.orig):
                raise self._damaged_cell() from None
            raise explain(error, self.url, self.shown) from error

    def _damaged_cell(self) -> DamagedRecord:
        """Only SQLite lets a JSON column hold something else."""
        with self._engine.connect() as connection:
            for table in Base.metadata.sorted_tables:
                name = table.c.get("id", next(iter(table.primary_key)))
                for column in (column for column in table.c if isinstance(column.type, JSON)):
                    row = connection.scalar(select(name).where(column.is_not(None), func.json_valid(column) == 0))
                    if row is not None:
                        return DamagedRecord(f"{table.name}.{column.name} of {row}", "it is not JSON")
        return DamagedRecord("a cell", "it is not JSON")


class _HasDatabase(Protocol):
    @property
    def database(self) -> Database: ...


Owner = TypeVar("Owner", bound=_HasDatabase)
Arguments = ParamSpec("Arguments")


def reads(
    method: Callable[Concatenate[Owner, Session, Arguments], T],
) -> Callable[Concatenate[Owner, Arguments], T]:
    """Hands the method a session, and calls it again after an outage."""
    return _transaction(method, lambda database: database.read())


def writes(
    method: Callable[Concatenate[Owner, Session, Arguments], T],
) -> Callable[Concatenate[Owner, Arguments], T]:
    """Makes the method one fenced transaction, which is tried again after an outage."""
    return _transaction(method, lambda database: database.write())


def _transaction(
    method: Callable[Concatenate[Owner, Session, Arguments], T],
    begin: Callable[[Database], AbstractContextManager[Session]],
) -> Callable[Concatenate[Owner, Arguments], T]:
    @wraps(method)
    def call(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> T:
        def attempt() -> T:
            with begin(owner.database) as session:
                return method(owner, session, *args, **kwargs)

        return owner.database.with_retries(attempt)

    return call
