"""Restores the config folders as they were at a git commit."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.config.folders import SUFFIXES, Folders
from runner.errors import InputError
from runner.runtime.home import built_in


@contextmanager
def folders_at(folders: Folders, ref: str) -> Iterator[Folders]:
    """Yields the folders as they were at `ref`. A folder outside the repository is taken as it is now."""
    root = Path(_git("rev-parse", "--show-toplevel", fix="Run it inside the config's git repository.").decode().strip())
    fetch = "Name a branch or commit. In CI, check out with fetch-depth: 0."
    commit = _git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}", fix=fetch).decode().strip()
    with tempfile.TemporaryDirectory(prefix="modelyard-base-") as scratch:
        paths = []
        for folder in folders.paths:
            if not folder.is_relative_to(root):
                paths.append(folder)
            elif _extract(root, commit, folder.relative_to(root), Path(scratch)):
                paths.append(Path(scratch, folder.relative_to(root)))
            elif folder == built_in("conf"):  # it may be in a virtual environment inside the repository
                paths.append(folder)
        yield Folders(tuple(paths))


def _extract(root: Path, commit: str, folder: Path, target: Path) -> int:
    """Writes the folder's config files, as they were at the commit, below `target`. Returns their number."""
    listing = _git("-C", str(root), "ls-tree", "-r", "-z", commit, "--", f"{folder}/", fix="Check the repository.")
    entries = [line.decode(errors="replace").split("\t", 1) for line in listing.split(b"\0") if line]
    files = [(about.split()[2], name) for about, name in entries if about.startswith("100") and name.endswith(SUFFIXES)]
    for blob, name in files:
        if ".." not in Path(name).parts:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(_git("cat-file", "blob", blob, fix="Check the repository."))
    return len(files)


def _git(*arguments: str, fix: str) -> bytes:
    try:
        process = subprocess.run(["git", *arguments], capture_output=True)
    except OSError:
        raise InputError("--base needs git, which is not installed.", "Install it.") from None
    if process.returncode:
        raise InputError(f"git could not read the base: {process.stderr.decode(errors='replace').strip()}", fix)
    return process.stdout
