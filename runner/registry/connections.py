"""How SQLite and PostgreSQL are reached, and what their failures mean."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from pydantic_core import to_jsonable_python
from sqlalchemy import URL, Engine, create_engine
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.pool import StaticPool

from runner.errors import InputError, ModelyardError, first_line
from runner.runtime.home import keep_private

_SECONDS_FOR_A_LOCK = 3
_WRONG_FOR_GOOD = ("authentication", "password", "does not exist", "pg_hba.conf", "no such database")
_OUTAGE_CODES = ("08", "57P0", "53300", "25P03", "25006")
"""PostgreSQL's codes for a broken connection, a restart, too many clients, a timed-out transaction and a failover."""
_RESERVE_BYTES = 2**20


class RegistryAway(ModelyardError):
    """The server cannot be reached just now."""


class RegistryLocked(ModelyardError):
    """Another process holds SQLite's lock."""


class UnreadableJson(Exception):
    """A cell does not hold JSON. Whoever catches this can find out which."""


def connect(url: URL, shown: str, create: bool) -> Engine:
    as_json: dict[str, Any] = {"json_serializer": _dump, "json_deserializer": _load}
    if url.get_backend_name() in ("postgresql", "postgres"):
        # PgBouncer in transaction mode takes neither start-up options nor prepared statements.
        options = {"prepare_threshold": None} | ({} if "connect_timeout" in url.query else {"connect_timeout": 10})
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, connect_args=options, pool_pre_ping=True, max_overflow=64, **as_json)
    if url.get_backend_name() != "sqlite":
        raise InputError(f"{shown} is neither SQLite nor PostgreSQL.", "Use a postgresql:// or sqlite:/// URL.")
    path = Path(url.database or "")
    _refuse_an_emptied_file(path)
    if not create and not path.exists():
        return create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False}, **as_json)
    try:
        make_private_file(path)
    except OSError as error:
        raise InputError(
            f"Cannot make {path.parent}: {error.strerror}.", "Set MODELYARD_HOME to a folder you can write."
        ) from None
    return create_engine(url, connect_args={"timeout": _SECONDS_FOR_A_LOCK}, max_overflow=64, **as_json)


def explain(error: DBAPIError, url: URL, shown: str) -> ModelyardError:
    reason = first_line(error.orig or error)
    cause = f"Cannot use the registry at {shown}: {reason}."
    if url.get_backend_name() != "sqlite":
        if _is_an_outage(error):
            return RegistryAway(cause, "Check MODELYARD_DATABASE_URL, and that the server runs.")
        return ModelyardError(cause, "Check MODELYARD_DATABASE_URL, and the server's log.")
    if "locked" in reason:
        return _locked(Path(url.database or ""))
    if "malformed" in reason or "not a database" in reason:
        return ModelyardError(cause, "The file is damaged. Restore it from a backup.")
    if "full" in reason:
        return ModelyardError(cause, "`gc --delete` frees the space of models that are no longer used.")
    return ModelyardError(cause, "Check MODELYARD_HOME or MODELYARD_DATABASE_URL, and the free space there.")


def _is_an_outage(error: DBAPIError) -> bool:
    code = getattr(error.orig, "sqlstate", None)
    if code:
        return bool(code.startswith(_OUTAGE_CODES))
    # A failure to connect has no code, so only its text tells a wrong password from a server that is down.
    broken = isinstance(error, OperationalError | InterfaceError)
    return broken and not any(sign in str(error.orig) for sign in _WRONG_FOR_GOOD)


def _locked(path: Path) -> RegistryLocked:
    stopped = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED and process.pid != os.getpid():
                stopped += [str(process.pid)] if str(path.resolve()) in {f.path for f in process.open_files()} else []
    if not stopped:
        return RegistryLocked(f"The registry at {path} is locked by another process.", "Wait for it to finish.")
    return RegistryLocked(
        f"The registry at {path} is locked by process {' or '.join(stopped)}, which is stopped.",
        f"Let it go on with `fg` or `kill -CONT {' '.join(stopped)}`, or end it.",
    )


def _refuse_an_emptied_file(path: Path) -> None:
    """SQLite takes a file of 0 bytes for a new database, which would orphan everything that the old one had started."""
    if path.is_file() and path.stat().st_size == 0:
        traces = [*path.parent.glob("services/*/"), *path.parent.glob("reports/*_v*.html")]
        if traces:
            raise ModelyardError(
                f"The registry at {path} is empty, yet {traces[0]} shows that it has been used.",
                "Restore it from a backup. To start afresh, stop its engines and delete the empty file.",
            )


def _dump(value: Any) -> str:
    return json.dumps(value, default=to_jsonable_python)


def _load(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError):
        raise UnreadableJson from None


def make_private_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o600)
    keep_private(path)  # SQLite gives its journal the same permissions
    _keep_a_reserve(path)


@contextmanager
def spending_the_reserve(path: Path) -> Iterator[None]:
    """The verbs that free space have to write the registry first."""
    with suppress(OSError):
        _reserve(path).unlink()
    try:
        yield
    finally:
        if path.exists():
            _keep_a_reserve(path)


def _keep_a_reserve(path: Path) -> None:
    with suppress(OSError), _reserve(path).open("ab", buffering=0) as file:
        file.write(os.urandom(max(0, _RESERVE_BYTES - file.tell())))  # some file systems keep no room for zeros


def _reserve(path: Path) -> Path:
    return path.with_name(f".{path.name}.reserve")
