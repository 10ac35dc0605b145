"""The file that is written last. Without it an artifact does not exist."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from runner.formats.catalog import FORMAT_BY_MODE, format_named
from runner.formats.weight_format import WeightFormat
from runner.storage.hashes import HashKind

MANIFEST = "modelyard-manifest.json"
FORMAT_VERSION = 2
"""In format 1, every file had a SHA-256."""

Mode = Literal["none", "fp8", "fp8_block", "int8", "mxfp4", "nvfp4a16", "w4a16", "w4a16_opt", "w4a16_tuned", "recipe"]


class Stored(BaseModel):
    """Unknown fields are passed over, so that a later release can add some."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Recipe(Stored):
    mode: Mode
    group_size: int | None = None
    iterations: int | None = None
    calibration: str | None = None
    """This is the SHA-256 of a calibrated mode's inputs."""
    adapter_alone: bool | None = None
    """If true, the adapter is stored without its base, for an engine that has the base already."""

    @property
    def weight_format(self) -> WeightFormat | None:
        """Returns the format of the result, or None if the result is unquantized or up to a recipe file."""
        return FORMAT_BY_MODE.get(self.mode)

    @property
    def format(self) -> str | None:
        """Returns the name that `quantized_as` will give the result, if `weight_format` is known."""
        return self.weight_format.name if self.weight_format else None

    @property
    def repeatable(self) -> bool:
        """A copy gives the same bytes every time, and so does the mode that is named after its format."""
        return self.mode == "none" or format_named(self.mode) is not None


class Origin(Stored):
    repo: str
    commit: str | None = None
    digest: str | None = None
    """The digest identifies the source files that were used."""


class StoredFile(Stored):
    size: int
    sha256: str | None = Field(default=None, exclude_if=lambda value: value is None)
    xxh3_128: str | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _has_a_hash(self) -> Self:
        if not self.digest:
            raise ValueError("has no hash")
        return self

    @property
    def hash_kind(self) -> HashKind:
        """Of two hashes, this is the one that was taken as the file was written."""
        return "xxh3_128" if self.xxh3_128 else "sha256"

    @property
    def digest(self) -> str:
        return self.xxh3_128 or self.sha256 or ""


class WeightError(Stored):
    """A tensor's error is the norm of what quantizing changed in it, divided by the tensor's norm."""

    mean: float
    worst: float
    worst_tensor: str


class Manifest(Stored):
    format_version: int
    created: datetime
    registry_id: str | None
    source: Origin
    base: Origin | None = None
    """A source that is an adapter was merged into this model, or is served beside it."""
    recipe: Recipe
    libraries: dict[str, str]
    notes: tuple[str, ...]
    weight_error: WeightError | None = None
    files: dict[str, StoredFile]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())
