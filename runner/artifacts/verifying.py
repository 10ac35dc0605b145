"""Holds an artifact's files against the hashes in its manifest, reading only what may have changed."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from runner.artifacts.manifest import Manifest, Stored
from runner.artifacts.store import Artifact
from runner.errors import ModelyardError
from runner.runtime.processes import cores
from runner.storage.hashes import Stamp, known_hash, new_hash, read_hash

Reading = Literal["changed", "unverified", "all"]
"""Which files are read: those that have changed since they were last hashed, also those that never were, or all."""
_HASHES = ".hashes"
_STEP = 16 << 20


class _Hashes(Stored):
    """An object store gives a file a new ETag whenever it is written, so a hash holds as long as its ETag does."""

    by_name: dict[str, tuple[str, str]] = {}  # noqa: RUF012
    """Each file has its ETag, and then its hash."""


def damaged_files(artifact: Artifact, manifest: Manifest, reading: Reading = "unverified") -> list[str]:
    """A folder on this machine is quick to read, so there every file that may have changed is."""
    listed = artifact.folder.files()
    whole = {
        name: listed[name]
        for name, file in manifest.files.items()
        if name in listed and listed[name]["size"] == file.size
    }
    found = (
        _on_this_machine(artifact, manifest, whole, reading)
        if artifact.uri.startswith("/")
        else _in_a_store(artifact, manifest, whole, reading)
    )
    return [
        name
        for name, file in manifest.files.items()
        if name not in whole or found.get(name, file.digest) != file.digest
    ]


def vouch_for(artifact: Artifact, manifest: Manifest) -> None:
    """Notes the ETags of files that were hashed as they were written, so that nobody has to read them back."""
    listed = artifact.folder.files()
    tagged = (name for name in manifest.files if "ETag" in listed.get(name, ()))
    if by_name := {name: (listed[name]["ETag"], manifest.files[name].digest) for name in tagged}:
        _store(artifact, by_name)


def _on_this_machine(
    artifact: Artifact, manifest: Manifest, files: Mapping[str, Any], reading: Reading
) -> dict[str, str]:
    def digest(name: str) -> str:
        path, kind = Path(artifact.uri, name), manifest.files[name].hash_kind
        try:
            return (reading != "all" and known_hash(Stamp.of(path), kind)) or read_hash(path, kind)
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise ModelyardError(
                f"Cannot read {path}: {error.strerror}.", "Check the disk and its permissions."
            ) from None

    with ThreadPoolExecutor(cores()) as pool:
        return dict(zip(files, pool.map(digest, files), strict=True))


def _in_a_store(artifact: Artifact, manifest: Manifest, files: Mapping[str, Any], reading: Reading) -> dict[str, str]:
    try:
        known = _Hashes.model_validate_json(artifact.read(_HASHES) or b"{}").by_name
    except ValidationError:
        known = {}

    def must_be_read(name: str) -> bool:
        if name not in known:
            return reading != "changed"
        tag, digest = known[name]
        is_of_another_kind = len(digest) != len(manifest.files[name].digest)  # from a rival of another release
        return reading == "all" or tag != files[name].get("ETag") or is_of_another_kind

    def tag_and_hash(name: str) -> tuple[str, str]:
        digest = new_hash(manifest.files[name].hash_kind)
        for piece in _pieces(artifact, name, files[name]["size"]):
            digest.update(piece)
        return files[name].get("ETag", ""), digest.hexdigest()

    if unread := list(filter(must_be_read, files)):
        with ThreadPoolExecutor(2 * cores()) as pool:
            known = known | dict(zip(unread, pool.map(tag_and_hash, unread), strict=True))
        _store(artifact, known)
    return {name: digest for name, (_, digest) in known.items()}


def _pieces(artifact: Artifact, name: str, size: int) -> Iterator[bytes]:
    for start in range(0, size, _STEP):
        yield artifact.folder.read(name, start, min(size, start + _STEP)) or b""


def _store(artifact: Artifact, by_name: dict[str, tuple[str, str]]) -> None:
    with suppress(ModelyardError):  # whoever may only read the store will read the files again
        artifact.folder.write(_HASHES, [_Hashes(by_name=by_name).model_dump_json().encode()])
