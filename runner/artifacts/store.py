"""One artifact's folder: its manifest, and the small files that say who is writing it or using it."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import Field, ValidationError

from runner.artifacts.manifest import FORMAT_VERSION, MANIFEST, Manifest, Stored, StoredFile
from runner.errors import ModelyardError
from runner.storage.folder import open_folder
from runner.storage.location import Location

ATTEMPT = "attempt-"
_WRITING, _RECEIPT, _USED_BY = ".writing", ".receipt", ".used-by-"

S = TypeVar("S", bound=Stored)


class _Versioned(Stored):
    format_version: int


class Writing(Stored):
    """An uploader renews this while it works."""

    registry_id: str | None
    time: datetime
    files: tuple[str, ...] = ()


class Receipt(StoredFile):
    """A receipt is written after a file is stored, so that a later attempt can keep it."""

    errors: dict[str, float] = Field(default_factory=dict)
    source_hash_state: str | None = None
    """A whole file's source is verified before this is written, but a piece's only with the last piece.

    This lets a later attempt carry the file's hash on.
    """


class Artifact:
    def __init__(self, location: Location) -> None:
        self.location, self.uri, self.folder = location, location.uri, open_folder(location)

    def manifest(self) -> Manifest | None:
        """Returns None unless the artifact is finished, and each of its files is there at its full size."""
        sizes = self.folder.sizes()
        manifest = self.recorded() if MANIFEST in sizes else None
        whole = manifest and all(sizes.get(name) == file.size for name, file in manifest.files.items())
        return manifest if whole else None

    def recorded(self) -> Manifest | None:
        """Returns the manifest, whatever has become of the files."""
        text = self.read(MANIFEST) or b""
        try:
            if _Versioned.model_validate_json(text).format_version > FORMAT_VERSION:
                raise ModelyardError(f"{self.uri} was written by a newer Modelyard.", "Upgrade Modelyard.")
            return Manifest.model_validate_json(text)
        except ValidationError:
            return None

    def read(self, name: str) -> bytes | None:
        return self.folder.read(name)

    def attempts(self) -> list["Artifact"]:
        """A recipe that is not repeatable makes each attempt in a folder of its own, below this one."""
        names = [name for name in self.folder.subfolders() if name.startswith(ATTEMPT)]
        return [Artifact(self.location.child(name)) for name in names]

    def first_finished_attempt(self) -> "Artifact | None":
        finished = []
        for attempt in self.attempts():
            if manifest := attempt.manifest():
                finished.append((manifest.created, attempt.uri, attempt))
        if not finished:
            return None
        _, _, first = min(finished)
        return first

    def begin(self, registry_id: str | None) -> None:
        self.folder.create()
        self.announce(registry_id)
        if MANIFEST in self.folder.sizes() and not self.manifest():
            self.folder.remove(MANIFEST)  # that of a damaged artifact must not vouch for new files

    def announce(self, registry_id: str | None, files: Iterable[str] = ()) -> None:
        self._store(_WRITING, Writing(registry_id=registry_id, time=datetime.now(UTC), files=tuple(files)))

    def writing(self) -> Writing | None:
        return self._parsed(_WRITING, Writing)

    def receipts(self) -> dict[str, Receipt]:
        sizes = self.folder.sizes()
        receipts = {}
        for name, size in sizes.items():
            receipt_name = f".{name}{_RECEIPT}"
            receipt = self._parsed(receipt_name, Receipt) if receipt_name in sizes else None
            if receipt and receipt.size == size:
                receipts[name] = receipt
        return receipts

    def keep(self, name: str, receipt: Receipt) -> None:
        self._store(f".{name}{_RECEIPT}", receipt)

    def finish(self, manifest: Manifest) -> Manifest:
        """Of two uploaders that race, the first one's manifest stands. Their files are the same."""
        if not self.manifest():
            self._store(MANIFEST, manifest)
        if not (finished := self.manifest()):
            raise ModelyardError(f"Files vanished from {self.uri} during the upload.", "Run the command again.")
        return finished

    def tidy(self, manifest: Manifest) -> None:
        with suppress(ModelyardError):  # the artifact is whole either way
            self.folder.drop_unfinished(name for name in manifest.files if name.endswith(".safetensors"))
            for name in self.folder.files():
                if name == _WRITING or name.endswith(_RECEIPT):
                    self.folder.remove(name)

    def remove(self) -> None:
        self.folder.remove(MANIFEST)  # first, so that half an artifact is none
        for artifact in (self, *self.attempts()):
            writing = artifact.writing()
            artifact.folder.drop_unfinished(writing.files if writing else ())
        self.folder.remove_all()

    def users(self) -> set[str]:
        """Returns the registries that use the artifact, besides the one that made it."""
        return {name.removeprefix(_USED_BY) for name in self.folder.files() if name.startswith(_USED_BY)}

    def set_used(self, registry_id: str, used: bool) -> None:
        if used:
            self.folder.write(_USED_BY + registry_id, [b""])
        else:
            self.folder.remove(_USED_BY + registry_id)

    def _store(self, name: str, value: Stored) -> None:
        self.folder.write(name, [value.model_dump_json(indent=2).encode()])

    def _parsed(self, name: str, kind: type[S]) -> S | None:
        try:
            return kind.model_validate_json(self.read(name) or b"")
        except ValidationError:
            return None
