"""Where a checkpoint's bytes come from."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from runner import units
from runner.checkpoint.files import SourceFile, read_range
from runner.checkpoint.runs import is_a_pattern, matching_folders
from runner.errors import InputError, SourceChanged
from runner.runtime.processes import cores
from runner.storage.folder import open_folder
from runner.storage.hashes import Stamp, known_hash, read_hash
from runner.storage.location import Location

MAX_JSON_BYTES = 100_000_000
_WORTH_A_WORD = 2 * 10**9
_log = logging.getLogger(__name__)


class Source(Protocol):
    repo: str
    commit: str | None
    files: Mapping[str, SourceFile]
    read_size: int
    """It pays to ask for this many bytes at once."""
    connections: int
    """It pays to have this many reads under way for each core."""

    def read(self, name: str, start: int, length: int) -> bytes:
        """Returns exactly these bytes, or raises an error. Many threads can call it at once."""

    def local_path(self, name: str) -> Path | None:
        """Returns the file's path, if it is on this machine."""


class FolderSource:
    read_size = 4 << 20  # small enough to stay in the processor's cache
    connections = 1

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            problem = "is a file" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {problem}.", "Name the folder that holds config.json, or a Hub repo.")
        self.repo = str(folder)
        self.commit: str | None = None
        self.stamps = {}
        for path in filter(Path.is_file, folder.iterdir()):
            with suppress(FileNotFoundError):  # a trainer may be moving its files about
                self.stamps[path.name] = Stamp.of(path)
        self.files: Mapping[str, SourceFile] = {
            name: SourceFile(stamp.size, str(stamp.modified_ns)) for name, stamp in self.stamps.items()
        }

    def read(self, name: str, start: int, length: int) -> bytes:
        with self._unchanged(name):
            return read_range(self.local_path(name), start, length)

    def hashes(self, names: Collection[str]) -> dict[str, str]:
        """Returns the SHA-256 of each of these files."""
        known = {name: digest for name in names if (digest := known_hash(self.stamps[name]))}
        unknown = [name for name in names if name not in known]
        if (size := sum(self.stamps[name].size for name in unknown)) > _WORTH_A_WORD:
            _log.warning("Reading %s of %s once, to identify it.", units.size(size), self.repo)
        with ThreadPoolExecutor(cores()) as pool:
            return known | dict(zip(unknown, pool.map(self._hash, unknown), strict=True))

    def _hash(self, name: str) -> str:
        with self._unchanged(name):
            return read_hash(self.local_path(name))

    @contextmanager
    def _unchanged(self, name: str) -> Iterator[None]:
        """What was read counts only if the file is still the one that was listed."""
        path = self.local_path(name)
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the file's permissions.") from None
        finally:
            if not path.exists() or Stamp.of(path) != self.stamps[name]:
                raise SourceChanged(str(path))

    def local_path(self, name: str) -> Path:
        return Path(self.repo, name)


class BucketSource:
    read_size = 6 << 20
    connections = 3

    def __init__(self, location: Location) -> None:
        self.location, self._folder = location, open_folder(location)
        self.repo = location.uri.rstrip("/")
        self.commit: str | None = None
        self.files: Mapping[str, SourceFile] = {
            name: SourceFile(entry["size"], entry["ETag"]) for name, entry in self._folder.files().items()
        }
        if not self.files:
            raise InputError(f"{location.uri} holds no files.", "Name the prefix that holds config.json.")

    def read(self, name: str, start: int, length: int) -> bytes:
        data = self._folder.read(name, start, start + length) if length else b""
        if data is None or len(data) != length:
            raise SourceChanged(f"{self.repo}/{name}")
        return data

    def local_path(self, name: str) -> None:
        return None


def read_whole(source: Source, name: str) -> bytes:
    size = source.files[name].size
    if size > MAX_JSON_BYTES:
        raise InputError(f"{source.repo}/{name} has {size:,} bytes.", "Check that it is the right file.")
    return source.read(name, 0, size)


def confirm_unchanged(source: Source, is_used: Callable[[str], bool]) -> None:
    """Lists the source again, and compares the files that matter. A commit on the Hub cannot change."""
    before: Mapping[str, object]
    now: Mapping[str, object]
    try:
        if isinstance(source, FolderSource):
            before, now = source.stamps, FolderSource(Path(source.repo)).stamps
        elif isinstance(source, BucketSource):
            before, now = source.files, BucketSource(source.location).files
        else:
            return
    except InputError:
        raise SourceChanged(source.repo) from None
    for name in sorted(filter(is_used, before.keys() | now.keys())):
        if before.get(name) != now.get(name):
            raise SourceChanged(f"{source.repo}/{name}")


def folder_above(source: Source) -> Source | None:
    with suppress(InputError, OSError):  # it may hold no files, or be closed to this user
        if isinstance(source, FolderSource):
            return FolderSource(Path(source.repo).parent)
        if isinstance(source, BucketSource) and source.repo.count("/") > 2:
            return BucketSource(source.location.model_copy(update={"uri": f"{source.repo.rpartition('/')[0]}/"}))
    return None


def open_source(repo: str, revision: str | None, store: Location | None = None) -> Source:
    """`repo` is an absolute path, a Hub id, or an s3:// prefix that is reached as `store` is."""
    if is_a_pattern(repo):
        problem = (
            "matches several models, and only model.repo is swept" if matching_folders(repo) else "matches no folder"
        )
        raise InputError(f"{repo} {problem}.", "Check the path, or name one folder.")
    in_bucket = repo.startswith("s3://")
    if not in_bucket and not Path(repo).is_absolute():
        from runner.checkpoint.hub import HubSource  # the Hub's client is slow to import

        return HubSource(repo, revision)
    if revision is not None:
        raise InputError(f"{repo} is a folder, which has no revision {revision}.", "Remove the revision.")
    if in_bucket:
        return BucketSource((store or Location(uri="")).model_copy(update={"uri": f"{repo.rstrip('/')}/"}))
    return FolderSource(Path(repo))
