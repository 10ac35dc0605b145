"""Parquet, and what the `datasets` library reads: a folder, an Arrow file, or a data set on the Hub."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from runner.errors import InputError, first_line

HUB = "hf://datasets/"
_ON_THE_HUB = re.compile(r"(?:hf://|(?:https?://)?(?:huggingface|hf)\.co/)datasets/(?P<name>.+?)/?")
_LIKE_A_REPO = re.compile(r"\w[\w.-]*/[\w.-]+(@[^:]+)?(:[\w.-]+){0,2}")
_LIKE_A_FILE = re.compile(r"(?i).*\.(jsonl?|ndjson|[ct]sv|txt|parquet|arrow|gz)")
_HELD_OUT_SPLITS = ("test", "validation", "valid", "eval", "dev")


def located(source: str) -> str:
    """Returns an absolute path, or the address of a data set on the Hub."""
    if address := _ON_THE_HUB.fullmatch(source.strip()):
        return HUB + address["name"]
    is_a_repo = _LIKE_A_REPO.fullmatch(source) and not _LIKE_A_FILE.fullmatch(source)
    if is_a_repo and not Path(source.partition("/")[0]).exists():
        return HUB + source
    return str(Path(source).expanduser().absolute())


def is_a_data_set(source: str) -> bool:
    return source.startswith(HUB) or source.lower().endswith(".arrow") or Path(without_its_split(source)[0]).is_dir()


def without_its_split(source: str) -> tuple[str, list[str]]:
    """A data set's name may end in `:split`, or in `:subset:split`."""
    parent, slash, last = source.rpartition("/")
    name, *chosen = [last] if Path(source).exists() else last.split(":")
    return parent + slash + name, chosen


def parquet_rows(source: str) -> Iterator[tuple[str, Any]]:
    import pyarrow.parquet

    def rows() -> Iterator[Any]:
        for batch in pyarrow.parquet.ParquetFile(source).iter_batches(batch_size=256):
            yield from batch.to_pylist()

    return _numbered(rows(), source, "Check the path, and that it is a whole Parquet file.")


def data_set_rows(source: str) -> Iterator[tuple[str, Any]]:
    import datasets

    def rows() -> Iterator[Any]:
        datasets.disable_progress_bars()
        name, chosen = without_its_split(source)
        if name.lower().endswith(".arrow"):
            loaded = datasets.Dataset.from_file(name)
        elif any(Path(name, file).exists() for file in ("state.json", "dataset_dict.json")):
            loaded = datasets.load_from_disk(name)
        else:
            repo, _, revision = name.removeprefix(HUB).partition("@") if name.startswith(HUB) else (name, "", "")
            loaded = datasets.load_dataset(repo, *chosen[:-1], revision=revision or None, streaming=True)
        yield from loaded[_split(name, loaded, chosen)] if isinstance(loaded, dict) else loaded

    return _numbered(rows(), source, "Check its name. A private data set needs HF_TOKEN.")


def _split(name: str, splits: Collection[str], chosen: list[str]) -> str:
    wanted = chosen[-1:] or (splits if len(splits) == 1 else _HELD_OUT_SPLITS)
    if split := next((split for split in wanted if split in splits), None):
        return split
    raise InputError(f"{name} has the splits {', '.join(splits)}.", f"Name one of them, as in {name}:{max(splits)}.")


def _numbered(rows: Iterable[Any], source: str, fix: str) -> Iterator[tuple[str, Any]]:
    try:
        for number, row in enumerate(rows, 1):
            yield f"{source}: row {number}", row
    except InputError:
        raise
    except Exception as error:  # these libraries raise errors of many kinds
        raise InputError(f"Cannot read {source}: {first_line(error)}.", fix) from None
