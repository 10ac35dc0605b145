"""Composes configs, and writes new ones. None of this needs a registry or a model."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import runner
from runner.api.arguments import Paths, as_paths, overrides_of
from runner.config import chaiverse
from runner.config.compose import Composer
from runner.config.config import Config
from runner.config.folders import Folders
from runner.config.schema import schemas
from runner.config.selection import Selection
from runner.config.selection import select as select_variants
from runner.config.site import Site
from runner.errors import InputError
from runner.runtime.home import built_in

_STARTER = Path(runner.__file__).with_name("starter")
_FOR_THE_WORKFLOW = ("constraints.txt", "requirements-light.txt")
Overrides = Iterable[str] | Selection
"""The command line's overrides, or what `select` has made of them."""


def select(overrides: Overrides = (), *, multirun: bool = False, config_dirs: Paths = ()) -> Selection:
    """Returns the variants that the overrides describe, each with its composed config."""
    if isinstance(overrides, Selection):
        return overrides
    return select_variants(composer_for(config_dirs), overrides_of(overrides), multirun)


def site_settings(overrides: Iterable[str] = (), *, config_dirs: Paths = ()) -> Site:
    """Returns the sections that a site sets once. They need no model."""
    return composer_for(config_dirs).part(Site, overrides_of(overrides))


def init(folder: str | PathLike[str] = ".") -> dict[str, bool]:
    """Writes a starter config repository, and never overwrites a file. Returns whether each file was written."""
    texts = {path.relative_to(_STARTER).as_posix(): path.read_text() for path in sorted(_STARTER.rglob("*.y*ml"))}
    texts = {name.replace("workflows/", ".github/workflows/"): text for name, text in texts.items()}
    texts |= {f"schemas/{name}": text for name, text in schemas().items()}
    texts |= {name: built_in(name).read_text() for name in _FOR_THE_WORKFLOW}
    is_new = {name: not Path(folder, name).exists() for name in texts}
    for name in filter(is_new.get, texts):
        path = Path(folder, name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(texts[name], encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.", "Name a folder that you can write.") from None
    return is_new


def import_record(text: str) -> chaiverse.Imported:
    """Returns the `yaml` of a submission file for a Chaiverse record, and `notes` on what it leaves out."""
    return chaiverse.import_record(text, composer_for(()))


def composer_for(config_dirs: Paths) -> Composer:
    return Composer(Folders.find(as_paths(config_dirs)))


def one_config(verb: str, overrides: Overrides, config_dirs: Paths) -> Config:
    selection = select(overrides, config_dirs=config_dirs)
    if selection.kind != "one":
        raise InputError(f"`{verb}` takes one submission, not a {selection.kind}.", "Name one.")
    return selection.variants[0].config
