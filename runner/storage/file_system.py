"""A folder on any file system that fsspec knows."""

import errno
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from runner.errors import ModelyardError, first_line
from runner.storage.location import Location

Chunk = bytes | memoryview
_WRITE_BEHIND = 32 << 20


class DiskFull(ModelyardError):
    pass


class Folder:
    def __init__(self, location: Location, file_system: Any) -> None:
        self.uri, self._fs = location.uri, file_system

    def exists(self) -> bool:
        with self._errors():
            return bool(self._fs.isdir(self.uri))

    def create(self) -> None:
        with self._errors():
            self._fs.makedirs(self.uri, exist_ok=True)

    def files(self) -> dict[str, dict[str, Any]]:
        """Returns fsspec's details of each file, by name. A folder that is not there is empty."""
        return self._entries("file")

    def sizes(self) -> dict[str, int]:
        return {name: entry["size"] for name, entry in self.files().items()}

    def subfolders(self) -> list[str]:
        return sorted(self._entries("directory"))

    def read(self, name: str, start: int | None = None, end: int | None = None) -> bytes | None:
        with self._errors(), suppress(FileNotFoundError):
            return bytes(self._fs.cat_file(self.uri + name, start=start, end=end))
        return None

    def write(self, name: str, chunks: Iterable[Chunk], size: int = 0) -> None:
        """The file appears whole or not at all. For a large file, `size` has to give its rough size."""
        partial = f"{self.uri}.{name}.{uuid.uuid4().hex[:8]}.partial"
        with self._errors():
            try:
                with self._fs.open(partial, "wb") as file:
                    passed_on = 0
                    for chunk in chunks:
                        file.write(chunk)
                        if file.tell() - passed_on >= _WRITE_BEHIND:
                            passed_on = file.tell()
                            _pass_on_to_the_disk(file)
                self._fs.mv(partial, self.uri + name)
            except BaseException:
                with suppress(OSError):
                    self._fs.rm_file(partial)
                raise

    def remove(self, name: str) -> None:
        with self._errors(), suppress(FileNotFoundError):
            self._fs.rm_file(self.uri + name)

    def remove_all(self) -> None:
        with self._errors(), suppress(FileNotFoundError):
            self._fs.rm(self.uri, recursive=True)

    def drop_unfinished(self, names: Iterable[str]) -> None:
        """Removes what writers of these files left when they were killed."""
        for name in self.files():
            if name.endswith(".partial"):
                self.remove(name)

    def _entries(self, kind: str) -> dict[str, dict[str, Any]]:
        entries = []
        with self._errors():
            for _ in range(10):  # a local listing fails when another writer renames a file under it
                with suppress(FileNotFoundError):
                    entries = self._fs.ls(self.uri, detail=True)
                    break
                if self.uri.startswith("s3://") or not self._fs.isdir(self.uri):
                    break
        named = {entry["name"].rpartition("/")[2]: entry for entry in entries if entry["type"] == kind}
        return {name: entry for name, entry in named.items() if name}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFull(
                    f"The disk that holds {self.uri} is full.", "Free some space, or move storage.uri."
                ) from None
            raise ModelyardError(
                f"Cannot use {self.uri}: {error.strerror or first_line(error)}.",
                "Check storage.uri and its permissions.",
            ) from None


def _pass_on_to_the_disk(file: Any) -> None:
    """Starts writing the file out, with no wait, and frees what has been written.

    Its pages are then used again. Otherwise gigabytes of new ones would push the source out of memory, and in a
    virtual machine each would cost a fault on the host.
    """
    with suppress(AttributeError, OSError):  # only a file on Linux can be told
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
