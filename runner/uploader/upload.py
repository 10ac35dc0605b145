"""Reads the source, applies the recipe, stores the files, and writes the manifest last."""

import secrets
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from runner import __version__
from runner.artifacts.manifest import FORMAT_VERSION, Manifest, Origin, StoredFile, WeightError
from runner.artifacts.store import ATTEMPT, Artifact, Receipt
from runner.artifacts.verifying import vouch_for
from runner.checkpoint.source import open_source
from runner.checkpoint.trained import read_trained
from runner.errors import InputError, ModelyardError, SourceChanged
from runner.runtime.install import NeedsFullInstall, is_full_install
from runner.runtime.jobs import Event, Report
from runner.storage.file_system import DiskFull
from runner.uploader.copies import open_copy
from runner.uploader.output import Output, fits_the_light_install, json_file
from runner.uploader.resharding import resharded
from runner.uploader.routes import prepare
from runner.uploader.spec import CALIBRATION, UploadSpec
from runner.uploader.writer import worth_keeping, write_output, write_text

ERRORS = "modelyard-errors.json"
HEARTBEAT_SECONDS = 60


def upload(spec: UploadSpec, report: Report) -> Manifest:
    artifact = root = Artifact(spec.destination)
    if not spec.recipe.repeatable:
        artifact = root.first_finished_attempt() or Artifact(root.location.child(ATTEMPT + secrets.token_hex(4)))
    if finished := artifact.manifest():
        return finished
    try:
        write_files = _copy if spec.copy_of else _make
        written = write_files(spec, artifact, report)
        vouch_for(artifact, written)
        manifest = artifact.finish(written)
    except (ModelyardError, KeyboardInterrupt) as error:
        with suppress(ModelyardError):
            if finished := artifact.manifest():  # a rival got there first, and swept this one's files away
                artifact.tidy(finished)
                return finished
            if isinstance(error, InputError | DiskFull | SourceChanged) or not spec.recipe.repeatable:
                artifact.remove()  # after any other failure, the next attempt keeps the finished shards
        raise
    artifact.tidy(manifest)
    if spec.recipe.calibration:
        root.folder.remove(CALIBRATION)
    return manifest


def _make(spec: UploadSpec, artifact: Artifact, report: Report) -> Manifest:
    source = open_source(spec.source.repo, spec.source.commit, spec.destination)
    base = open_source(spec.base.repo, spec.base.commit, spec.destination) if spec.base else None
    checkpoint = read_trained(source, spec.trust_remote_code, base, bool(spec.ignore_adapter), in_full=True)
    if not is_full_install() and not fits_the_light_install(checkpoint, spec.recipe):
        raise NeedsFullInstall.since(f"{source.repo} as {spec.recipe.mode} is checked or written with torch")
    if spec.source.digest not in (None, checkpoint.digest, checkpoint.former_digest):
        raise ModelyardError(f"{source.repo} changed after the run began.", "Run again once it is complete.")
    with _writing(artifact, spec) as names, tempfile.TemporaryDirectory(prefix="modelyard-") as scratch:
        output = resharded(prepare(checkpoint, spec, Path(scratch), report))
        files = _store(output, artifact, spec, names, report)
        checkpoint.confirm_unchanged()
        errors = dict(sorted(pair for file in files.values() for pair in file.errors.items()))
        if errors:
            files[ERRORS] = write_text(artifact.folder, ERRORS, json_file(errors))
    return Manifest(
        format_version=FORMAT_VERSION,
        created=datetime.now(UTC),
        registry_id=spec.registry_id,
        source=Origin(repo=source.repo, commit=source.commit, digest=checkpoint.digest),
        base=Origin(repo=base.repo, commit=base.commit) if base else None,
        recipe=spec.recipe,
        libraries={"modelyard": __version__} | {name: version(name) for name in output.libraries},
        notes=(*checkpoint.notes, *output.notes),
        weight_error=_summary(errors),
        files={name: StoredFile(**file.model_dump()) for name, file in sorted(files.items())},
    )


def _copy(spec: UploadSpec, artifact: Artifact, report: Report) -> Manifest:
    manifest, output = open_copy(spec)
    report(Event(message=f"copying {next(iter(output.copied.values())).repo}, which is already quantized"))
    with _writing(artifact, spec) as names:
        _store(output, artifact, spec, names, report)
    return manifest.model_copy(update={"created": datetime.now(UTC), "registry_id": spec.registry_id})


def _store(
    output: Output, artifact: Artifact, spec: UploadSpec, names: list[str], report: Report
) -> dict[str, Receipt]:
    names += output.shards
    artifact.announce(spec.registry_id, names)
    for name in artifact.folder.files().keys() - output.shards.keys():
        if name.endswith(".safetensors"):  # an earlier release's attempt laid the shards out otherwise
            artifact.folder.remove(name)
    finished = worth_keeping(output, artifact.receipts()) if output.resumable else {}
    if finished:
        report(Event(message=f"keeping {len(finished)} of {len(output.shards)} shards from an earlier attempt"))
    return write_output(output, artifact.folder, report, finished, artifact.keep)


@contextmanager
def _writing(artifact: Artifact, spec: UploadSpec) -> Iterator[list[str]]:
    """Keeps `gc` away, and tells it which multipart uploads to abort if this process dies."""
    done = threading.Event()
    names: list[str] = []

    def renew() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(ModelyardError):
                artifact.announce(spec.registry_id, names)

    artifact.begin(spec.registry_id)
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield names
    finally:
        done.set()


def _summary(errors: Mapping[str, float]) -> WeightError | None:
    if not errors:
        return None
    worst = max(errors, key=errors.__getitem__)
    return WeightError(mean=round(fmean(errors.values()), 4), worst=errors[worst], worst_tensor=worst)
