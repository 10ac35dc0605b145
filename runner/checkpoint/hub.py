"""A Hub repo, pinned to one commit and read by byte ranges."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import httpx2
from huggingface_hub import (
    HfApi,
    RepoFile,
    constants,
    errors,
    get_cached_repo_tree,
    get_session,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from runner.checkpoint.files import SourceFile, read_range
from runner.checkpoint.ranges import BUSY, RangeReader, Refused, rate_limit_wait
from runner.errors import InputError, ModelyardError, NoAccess, first_line
from runner.runtime.diagnosis import quiet_unless_verbose
from runner.runtime.home import recall_bytes, remember_bytes
from runner.runtime.retries import with_retries

T = TypeVar("T")
_RETRIES = 6
_RETRIES_AFTER_A_TIMEOUT = 2
_SECONDS_OF_SILENCE = 120

quiet_unless_verbose("huggingface_hub")


class HubSource:
    read_size = 6 << 20
    connections = 3

    def __init__(self, repo: str, revision: str | None) -> None:
        self.repo, self._reader = repo, RangeReader()
        commit, files = (_as_cached if constants.HF_HUB_OFFLINE else _as_on_the_hub)(repo, revision)
        self.commit: str | None = commit
        self.files: Mapping[str, SourceFile] = files

    def read(self, name: str, start: int, length: int) -> bytes:
        if length == 0:
            return b""
        if cached := self.local_path(name):
            return read_range(cached, start, length)
        if constants.HF_HUB_OFFLINE:
            raise _not_cached(f"{name} of {self.repo}", self.repo)
        if length == self.files[name].size and not name.endswith(".safetensors"):
            return self._small_file(name)
        return self._download(name, start, length)

    def _small_file(self, name: str) -> bytes:
        """Every command reads a repo's config and tokenizer, so they are kept under their hashes."""
        file = self.files[name]
        data = recall_bytes("a file of the Hub", file.version)
        if not _has_the_hash(data, file):
            data = self._download(name, 0, file.size)
            if not _has_the_hash(data, file):
                raise ModelyardError(
                    f"What was read of {self.repo}/{name} does not match its hash.", "Run the command again."
                )
            remember_bytes(data, "a file of the Hub", file.version)
        return data

    def _download(self, name: str, start: int, length: int) -> bytes:
        try:
            url = hf_hub_url(self.repo, name, revision=self.commit)
            return self._reader.read(url, start, length, self.files[name].size)
        except Refused as refused:
            raise _refusal(refused.status, refused.headers, self.repo, None) from None

    def local_path(self, name: str) -> Path | None:
        """A file that another tool has already downloaded is not fetched again."""
        cached = try_to_load_from_cache(self.repo, name, revision=self.commit)
        if isinstance(cached, str) and Path(cached).stat().st_size == self.files[name].size:
            return Path(cached)
        return None


def _has_the_hash(data: bytes, file: SourceFile) -> bool:
    digest = file.new_hash()
    digest.update(data)
    return bool(digest.hexdigest() == file.version)


def _as_on_the_hub(repo: str, revision: str | None) -> tuple[str | None, dict[str, SourceFile]]:
    def describe() -> str | None:
        validate_repo_id(repo)
        return api.model_info(repo, revision=revision, timeout=30).sha

    def list_files() -> list[RepoFile]:
        try:
            return [entry for entry in api.list_repo_tree(repo, revision=commit) if isinstance(entry, RepoFile)]
        except errors.HfHubHTTPError as error:
            if error.response.status_code != 404:
                raise
            raise NoAccess(
                f"The Hub has the repo {repo}, but cannot list the files of its commit {commit} (HTTP 404).",
                "If HF_ENDPOINT names a mirror, it may lack that commit. Name a revision that it has, or try later.",
            ) from None

    api = HfApi()
    commit = ask_hub(describe, repo, revision)
    return commit, {entry.path: _file(entry) for entry in ask_hub(list_files, repo)}


def _as_cached(repo: str, revision: str | None) -> tuple[str | None, dict[str, SourceFile]]:
    """Goes by the cached list of the commit's files, so that one which was not downloaded is missed, not left out."""
    try:
        entries = ask_hub(lambda: get_cached_repo_tree(repo, revision=revision), repo)
    except errors.CachedRepoTreeNotFoundError:
        raise _not_cached(repo, repo) from None
    commit, files = None, {}
    for entry in entries:
        if "/" not in entry.path:
            files[entry.path] = _file(entry)
            cached = try_to_load_from_cache(repo, entry.path, revision=revision)
            if isinstance(cached, str):
                commit, blob = Path(cached).parent.name, _blob_name(Path(cached), entry)
                files[entry.path] = SourceFile(entry.size, blob, "git" if blob == entry.blob_id else "sha256")
    if commit is None:
        raise _not_cached(repo, repo)
    return commit, files


def _blob_name(cached: Path, entry: RepoFile) -> str:
    """Returns a small file's git id, or a large one's SHA-256. A cache that was copied may have lost its links."""
    if cached.is_symlink():
        return cached.readlink().name
    as_in_git, plain = hashlib.sha1(b"blob %d\0" % entry.size, usedforsecurity=False), hashlib.sha256()
    with cached.open("rb") as file:
        while piece := file.read(1 << 20):
            as_in_git.update(piece)
            plain.update(piece)
    return entry.blob_id if as_in_git.hexdigest() == entry.blob_id else plain.hexdigest()


def _not_cached(what: str, repo: str) -> ModelyardError:
    return ModelyardError(
        f"{what} is not in the Hub's cache, and HF_HUB_OFFLINE is set.",
        f"Unset it, or first run `hf download {repo}`, or name a folder as the repo.",
    )


def _file(entry: RepoFile) -> SourceFile:
    if entry.lfs:
        return SourceFile(entry.size, entry.lfs.sha256, "sha256")
    return SourceFile(entry.size, entry.blob_id, "git")


def ask_hub(call: Callable[[], T], repo: str, revision: str | None = None) -> T:
    """Waits out a busy Hub, and explains every other failure."""

    def ask() -> T:
        if _give_it_a_timeout not in (hooks := get_session().event_hooks["request"]):
            hooks.append(_give_it_a_timeout)
        return call()

    try:
        return with_retries(ask, lambda error: 1 + _retries_after(error), rate_limit_wait)
    except errors.HFValidationError:
        raise InputError(
            f"{repo!r} is neither a Hub repo nor a folder.",
            "Write org/name, or the path of a folder that exists.",
        ) from None
    except errors.HfHubHTTPError as error:
        raise _refusal(error.response.status_code, error.response.headers, repo, revision) from None
    except errors.OfflineModeIsEnabled:
        raise ModelyardError(
            f"{repo} is on the Hub, and HF_HUB_OFFLINE is set.", "Unset it, or name a folder as the repo."
        ) from None
    except (httpx2.HTTPError, ConnectionError) as error:  # an upload through Xet raises the second
        raise ModelyardError(
            f"Cannot reach {httpx2.URL(constants.ENDPOINT).host} for {repo}: {first_line(error)}.",
            "Check the network and HF_ENDPOINT, or name a folder as the repo.",
        ) from None


def _give_it_a_timeout(request: httpx2.Request) -> None:
    """Most of the client's calls take no timeout, and would wait for ever."""
    if request.extensions.get("timeout", {}).get("read") is None:
        request.extensions["timeout"] = httpx2.Timeout(_SECONDS_OF_SILENCE, connect=10).as_dict()


def _retries_after(error: Exception) -> int:
    """A machine with no network is told so at once."""
    if isinstance(error, errors.HfHubHTTPError):
        return _RETRIES if error.response.status_code in BUSY else 0
    if isinstance(error, httpx2.ConnectError | errors.OfflineModeIsEnabled):
        return 0
    if isinstance(error, httpx2.TimeoutException):
        return _RETRIES_AFTER_A_TIMEOUT
    return _RETRIES if isinstance(error, httpx2.HTTPError | ConnectionError) else 0


def _refusal(status: int, headers: Mapping[str, str], repo: str, revision: str | None) -> ModelyardError:
    code, message = headers.get("X-Error-Code"), headers.get("X-Error-Message", "")[:300].rstrip(".")
    explanation = f" It says: {message}." if message else ""
    if code == "GatedRepo":
        return NoAccess(
            f"{repo} is gated.",
            f"Accept its terms at huggingface.co/{repo}, and set HF_TOKEN to a token of that account.",
        )
    if status == 404 and revision and code != "RepoNotFound":
        return InputError(f"{repo} has no revision {revision!r}.", "Name a branch, tag or commit of that repo.")
    if status in (401, 403, 404):
        return NoAccess(
            f"The Hub has no repo {repo} that you can read (HTTP {status}).{explanation if status == 403 else ''}",
            "Check the spelling. For a private or gated repo, set HF_TOKEN. For a folder, check the path.",
        )
    fix = "Check the account's plan and its storage." if status == 402 else "Run the command again in a while."
    return ModelyardError(f"The Hub answered HTTP {status} for {repo}.{explanation}", fix)
