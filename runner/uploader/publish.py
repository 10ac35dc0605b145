"""python -m runner.uploader.publish SPEC: puts a stored artifact on the Hub, a shard at a time."""

import tempfile
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelCardData

from runner.artifacts.manifest import MANIFEST, Manifest, StoredFile
from runner.artifacts.store import Artifact
from runner.checkpoint.hub import HubSource, ask_hub
from runner.errors import ModelyardError, NoAccess
from runner.runtime.jobs import Event, Report, run_program
from runner.storage.folder import be_patient
from runner.storage.hashes import new_hash
from runner.uploader.copies import is_the_same_model, published_manifest
from runner.uploader.spec import PublishSpec

_PIECE = 64 << 20
_IN_A_NEW_REPO = {".gitattributes", "README.md"}


def publish(spec: PublishSpec, report: Report) -> None:
    artifact, api, repo = Artifact(spec.artifact), HfApi(), spec.repo
    manifest = artifact.manifest()
    if manifest is None:
        raise ModelyardError(f"{artifact.uri} is gone.", "Run the submission again.")
    try:
        ask_hub(lambda: api.create_repo(repo, private=spec.private, exist_ok=True), repo)
        earlier = _files_published_earlier(HubSource(repo, None), manifest)
        _require_privacy(api, spec)
        staged = {name: _stage_file(api, repo, artifact, name, file) for name, file in manifest.files.items()}
        manifest = manifest.model_copy(update={"files": {name: file for name, (_, file) in staged.items()}})
        texts = {
            MANIFEST: manifest.model_dump_json(indent=2),
            "README.md": model_card(repo, manifest),
        }
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(operation for operation, _ in staged.values()),
            *(CommitOperationAdd(name, text.encode()) for name, text in texts.items()),
            *(CommitOperationDelete(name) for name in earlier - manifest.files.keys() - texts.keys()),
        ]
        message = f"Quantize {_source_name(manifest)} to {manifest.recipe.mode}"
        _require_privacy(api, spec)  # again, since the shards may have taken an hour
        commit = ask_hub(lambda: api.create_commit(repo, operations, commit_message=message), repo)
    except NoAccess as error:
        raise ModelyardError(
            f"The Hub does not let this token write {repo}. {error.cause}", "Set HF_TOKEN to one that can."
        ) from None
    report(Event(message=f"published {repo}", result={"repo": repo, "commit": commit.oid}))


def _require_privacy(api: HfApi, spec: PublishSpec) -> None:
    """Asking the Hub to create a private repo leaves one that exists as it is."""
    if spec.private and not ask_hub(lambda: api.model_info(spec.repo).private, spec.repo):
        raise ModelyardError(
            f"{spec.repo} is public, and hub.private is true, so nothing was published.",
            "Make it private in its settings on the Hub, or set hub.private=false.",
        )


def _files_published_earlier(there: HubSource, manifest: Manifest) -> set[str]:
    """Returns the files that may be deleted. Raises unless the repo is new, or holds a copy of the same model."""
    earlier = published_manifest(there)
    if earlier is None:
        if there.files.keys() - _IN_A_NEW_REPO:
            raise ModelyardError(f"{there.repo} holds files that Modelyard did not publish.", "Set another hub.org.")
        return set()
    if not is_the_same_model(earlier.source, manifest.source):
        raise ModelyardError(
            f"{there.repo} holds a copy of {earlier.source.repo}, not of {manifest.source.repo}.",
            "Run it again with an HF_TOKEN that can read that repo, and it is published under a longer name.",
        )
    return earlier.files.keys() & there.files.keys()


def model_card(repo: str, manifest: Manifest) -> str:
    source, recipe = manifest.source, manifest.recipe
    data = ModelCardData(library_name="transformers", tags=["compressed-tensors", "vllm", recipe.mode])
    if source.commit:
        data["base_model"], data["base_model_relation"] = source.repo, "quantized"
    facts = {
        "Source commit": source.commit,
        "Recipe": ", ".join(f"{key}={value}" for key, value in recipe.model_dump(exclude_none=True).items()),
        "Libraries": ", ".join(f"{name} {version}" for name, version in manifest.libraries.items()),
        "Mean weight error": manifest.weight_error and manifest.weight_error.mean,
    }
    lines = [
        f"---\n{data.to_yaml()}\n---\n\n# {repo.partition('/')[2]}\n",
        f"{_source_name(manifest)}, quantized by Modelyard. The source's licence applies.\n",
        *(f"- {name}: {value}" for name, value in facts.items() if value),
        f"\nServe it with `vllm serve {repo}`. `{MANIFEST}` has each file's hash.\n",
    ]
    return "\n".join(lines)


def _source_name(manifest: Manifest) -> str:
    """Gives only the last part of a folder's path, so that the path is not published."""
    return manifest.source.repo if manifest.source.commit else Path(manifest.source.repo).name


def _stage_file(
    api: HfApi, repo: str, artifact: Artifact, name: str, file: StoredFile
) -> tuple[CommitOperationAdd, StoredFile]:
    """Also gives the file a SHA-256. The Hub lists that, so a copy that was changed is known without a download."""
    if not name.endswith(".safetensors"):
        return CommitOperationAdd(name, artifact.read(name) or b""), file
    with tempfile.NamedTemporaryFile() as copy:
        digest = new_hash(file.hash_kind)
        for start in range(0, file.size, _PIECE):
            piece = artifact.folder.read(name, start, min(start + _PIECE, file.size)) or b""
            digest.update(piece)
            copy.write(piece)
        if digest.hexdigest() != file.digest:
            raise ModelyardError(
                f"{artifact.uri}{name} is damaged, so nothing was published.",
                "Run `verify`, and then the submission again.",
            )
        copy.flush()
        operation = CommitOperationAdd(name, copy.name)
        ask_hub(lambda: api.preupload_lfs_files(repo, [operation]), repo)
        return operation, file.model_copy(update={"sha256": file.sha256 or operation.upload_info.sha256.hex()})


if __name__ == "__main__":
    be_patient()
    run_program("runner.uploader.publish", "Publishes one artifact to the Hub.", PublishSpec, publish)
