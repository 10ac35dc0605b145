"""What the uploader is told, and what it says back."""

import hashlib

from pydantic import BaseModel, ConfigDict

from runner.artifacts.manifest import Origin, Recipe
from runner.storage.location import Location

CALIBRATION = ".calibration"


class _Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class UploadSpec(_Spec):
    source: Origin
    recipe: Recipe
    destination: Location
    base: Origin | None = None
    """A source that is an adapter is merged into this model."""
    copy_of: Origin | Location | None = None
    """If set, this finished artifact of the same source and recipe is copied from the Hub or another store."""
    trust_remote_code: bool = False
    registry_id: str | None = None
    ignore_adapter: bool | None = None
    """If true, an adapter that lies beside the source's whole weights is passed over."""


class PublishSpec(_Spec):
    artifact: Location
    repo: str
    private: bool = True


class Calibration(_Spec):
    """The data is too large for a spec, so it waits in the destination, as CALIBRATION, for the uploader."""

    samples: tuple[tuple[int, ...], ...]
    """Each sample is a sequence of token ids, and all have the same length."""
    recipe: str | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()
