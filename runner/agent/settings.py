"""What an agent is told, in its engine's environment."""

import os
import re
from dataclasses import asdict, dataclass, fields

WEIGHTS_ROUTE = "/modelyard/weights"
ASKS_AGAIN, STILL_LOADING = "x-modelyard-asks-again", 425
"""A client that sends this header gets this status while its adapter is on the way, and so knows why it waits."""
_PREFIX = "MODELYARD_AGENT_"
_ARTIFACT = re.compile(r"[a-z0-9-]{1,80}-[0-9a-f]{16}")


@dataclass(frozen=True)
class Settings:
    name: str
    """The engine knows the weights that it has loaded by this name."""
    store: str
    """This is the folder or the s3:// prefix that holds the artifacts. It ends with a slash."""
    adapters: int
    """The engine keeps this many adapters loaded. One that takes none swaps its weights instead."""
    per_batch: int
    """So many of them can run at once."""
    folder: str
    """The loaded adapters' files are kept here."""

    @classmethod
    def from_the_environment(cls) -> "Settings":
        name, store, adapters, per_batch, folder = (os.environ[_PREFIX + key.name.upper()] for key in fields(cls))
        return cls(name, store, int(adapters), int(per_batch), folder)

    def environment(self) -> dict[str, str]:
        return {_PREFIX + key.upper(): str(value) for key, value in asdict(self).items()}


def names_an_artifact(name: str) -> bool:
    return _ARTIFACT.fullmatch(name) is not None
