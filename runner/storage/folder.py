"""Opens the folder that a location names, in S3 or on another file system."""

import os
from contextvars import ContextVar

from runner.errors import InputError, ModelyardError, first_line
from runner.storage.file_system import Folder
from runner.storage.location import Location

_attempts = 2


def be_patient() -> None:
    """A command gives up soon on a store that is down. A job waits some minutes for it."""
    global _attempts
    _attempts = 15


trusted_endpoints: ContextVar[frozenset[str | None] | None] = ContextVar("trusted_endpoints", default=None)
"""If this is set, no other store is sent a signed request. A pull request could name one that collects them."""


def open_folder(location: Location) -> Folder:
    if location.is_s3:
        trusted = trusted_endpoints.get()
        if trusted is not None and location.endpoint_url not in {None, *trusted}:
            raise ModelyardError(f"{location.endpoint_url} is new in this change.", "It is used once it is merged.")
        from runner.storage.s3 import S3Folder

        return S3Folder(location.from_a_pod() if "KUBERNETES_SERVICE_HOST" in os.environ else location, _attempts)
    import fsspec

    try:
        return Folder(location, fsspec.filesystem(fsspec.core.split_protocol(location.uri)[0] or "file"))
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot use {location.uri}: {first_line(error)}.", "Check storage.uri.") from None
