"""Where state and built-in files live."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The folder for all state. It may not exist yet."""
    chosen = os.environ.get("MODELYARD_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("modelyard")


def keep_the_home_private(create: bool) -> None:
    """These folders hold conversations, keys and models. The home itself may be a folder that others use too."""
    for name in ("reports", "jobs", "services", "artifacts"):
        with suppress(OSError):
            (home() / name).mkdir(0o700, parents=create)
        keep_private(home() / name)


def keep_private(path: Path) -> None:
    with suppress(OSError):  # it may not be there, or be somebody else's
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def built_in(name: str) -> Path:
    """A data folder or file, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).exists() else package.parent / name
