"""The folders that config files are looked for in, and the groups and options that they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.errors import InputError, suggest
from runner.runtime.home import built_in

GROUPS = (
    "submission",
    "model",
    "quantization",
    "cluster",
    "generation",
    "formatter",
    "reward",
    "evaluation",
    "stress",
    "safety",
    "search",
)
LISTS = ("fleet", "sweep")
"""The files in these folders list overrides, and are not composed themselves."""
SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Folders:
    """The first folder that has a file wins."""

    paths: tuple[Path, ...]
    _options: dict[str, list[str]] = field(default_factory=dict, compare=False)

    @classmethod
    def find(cls, chosen: Sequence[Path] = ()) -> "Folders":
        for folder in chosen:
            if not folder.is_dir():
                raise InputError(f"--config-dir {folder} is not a folder.", "Check the path.")
        folders = [path.resolve() for path in (*chosen, Path("conf"), built_in("conf")) if path.is_dir()]
        return cls(tuple(dict.fromkeys(folders)))

    def options(self, group: str) -> list[str]:
        if group not in self._options:
            names = {
                file.relative_to(folder / group).with_suffix("").as_posix()
                for folder in self.paths
                for file in (folder / group).rglob("*")
                if file.suffix in SUFFIXES and not file.name.startswith(".")
            }
            self._options[group] = sorted(names)
        return self._options[group]

    def find_file(self, stem: str) -> Path | None:
        candidates = (folder / (stem + suffix) for folder in self.paths for suffix in SUFFIXES)
        return next((file for file in candidates if file.is_file()), None)

    def file(self, group: str, typed: str) -> Path:
        path = self.find_file(f"{group}/{self.option(group, typed)}")
        if path is None:
            raise InputError(f"The {group} {typed!r} is not a file.", "Check what it links to.")
        return self.inside(path)

    def inside(self, file: Path) -> Path:
        """A link in a pull request could name a file of secrets."""
        if not any(file.resolve().is_relative_to(folder) for folder in self.paths):
            raise InputError(
                f"{file}: this links to a file outside the config folders.", "Copy it, or use --config-dir."
            )
        return file

    def option(self, group: str, typed: str, where: str = "") -> str:
        """Returns the option that `typed` names, whatever its letter case or file ending."""
        options = self.options(group)
        name = typed.strip().removesuffix(".yaml").removesuffix(".yml")
        matches = [name] if name in options else [option for option in options if option.lower() == name.lower()]
        if len(matches) != 1:
            public = [option for option in options if not option.startswith("_")]
            raise InputError(f"{where}There is no {group} named {typed!r}.", suggest(name, public))
        return matches[0]
