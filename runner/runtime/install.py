"""Tells the full install from the light one, which has no torch and none of the libraries that come with it."""

from functools import cache
from importlib.util import find_spec

from runner.errors import ModelyardError

ONLY_IN_THE_FULL_INSTALL = frozenset(
    (
        "auto_round",
        "compressed_tensors",
        "datasets",
        "llmcompressor",
        "matplotlib",
        "peft",
        "pyarrow",
        "safetensors",
        "torch",
        "transformers",
    )
)


class NeedsFullInstall(ModelyardError):
    @classmethod
    def since(cls, what: str) -> "NeedsFullInstall":
        return cls(
            f"{what}, which the light install lacks.",
            "Install all of Modelyard: `pip install` its path or URL again, without --no-deps. "
            "For a pod, set cluster.images.light=null.",
        )


@cache
def is_full_install() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def lacking_library(error: BaseException) -> NeedsFullInstall | None:
    """Returns the error to show in place of a failed import of such a library."""
    library = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    return NeedsFullInstall.since(f"This needs {library}") if library in ONLY_IN_THE_FULL_INSTALL else None
