"""The checks of `doctor`. A run makes the same ones before it starts anything."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from runner.clusters.cluster import Check
from runner.clusters.connect import connect
from runner.config.site import Site
from runner.config.storage import Storage
from runner.errors import ModelyardError
from runner.storage.folder import open_folder


def site_checks(site: Site, try_writing: bool = False) -> Iterator[Check]:
    cluster = site.cluster
    yield from attempt("context", lambda: connect(cluster).checks())
    for storage in dict.fromkeys([site.storage, cluster.served_from(site.storage)]) if cluster.has_weights else ():
        yield from attempt("store", partial(_store, storage, try_writing))


def require(checks: Iterable[Check], warn: Callable[[str], None]) -> None:
    """Raises at the first check that fails."""
    for check in checks:
        if check.status == "failed":
            raise ModelyardError(check.detail, f"{check.fix} `doctor` lists every check.")
        if check.status == "warning" and check.fix:
            warn(f"{check.detail} {check.fix}")


def attempt(name: str, checks: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    try:
        yield from checks()
    except ModelyardError as error:
        yield Check(name, "failed", error.cause, error.fix)


def _store(storage: Storage, try_writing: bool) -> Iterator[Check]:
    folder = open_folder(storage.location)
    if not folder.exists():
        yield Check("store", "ok", f"{storage.uri} will be created")
    elif try_writing:
        folder.write(probe := f".doctor-{secrets.token_hex(4)}", [b""])
        folder.remove(probe)
        yield Check("store", "ok", f"{storage.uri} can be written")
    else:
        yield Check("store", "ok", storage.uri)
