"""Writes rows as JSON Lines, or as Parquet if the file's name ends so. They come one at a time, so any number fits."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.runtime.textfile import replacing

Row = dict[str, Any]
_ROWS_IN_A_GROUP = 2000


@contextmanager
def saving_rows(path: Path) -> Iterator[Callable[[Row], object]]:
    """Yields a function that takes the next row. All have the same fields."""
    if path.suffix.lower() not in (".jsonl", ".json", ".parquet"):
        raise InputError(f"The name {path} does not say which kind of file to write.", "End it in .jsonl or .parquet.")
    with replacing(path) as target:
        if path.suffix.lower() == ".parquet":
            with _parquet(target) as add:
                yield add
        else:
            with target.open("w", encoding="utf-8") as file:
                yield lambda row: file.write(f"{json.dumps(row)}\n")


@contextmanager
def _parquet(path: Path) -> Iterator[Callable[[Row], None]]:
    import pyarrow  # the light install lacks it
    import pyarrow.parquet

    group, writer = list[Row](), None

    def write_the_group() -> None:
        nonlocal writer
        table = pyarrow.Table.from_pylist(group)
        writer = writer or stack.enter_context(pyarrow.parquet.ParquetWriter(path, table.schema))
        writer.write_table(table)
        group.clear()

    def add(row: Row) -> None:
        if len(group) == _ROWS_IN_A_GROUP:
            write_the_group()
        group.append(row)

    with ExitStack() as stack:
        yield add
        write_the_group()
