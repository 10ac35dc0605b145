"""The rows of a user's data, from whatever holds them. They are read one at a time, so a file may be of any size."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from runner.errors import InputError
from runner.rows.csv_rows import read_csv
from runner.rows.data_sets import data_set_rows, is_a_data_set, parquet_rows
from runner.rows.json_rows import LONGEST_ROW, read_json
from runner.runtime.textfile import open_text

_BLOCK = 2**16


def rows_in(
    source: str,
    is_a_heading: Callable[[Sequence[str]], object],
    fix: str,
    is_one_row: Callable[[list[Any]], bool] = lambda items: False,
) -> Iterator[tuple[str, Any]]:
    """Yields each row with its place, for an error. `fix` says what a row should look like.

    `is_a_heading` tells whether these are the names of a row's fields. `is_one_row` keeps a JSON list whole.
    """
    if is_a_data_set(source):
        yield from data_set_rows(source)
    elif source.lower().endswith(".parquet"):
        yield from parquet_rows(source)
    else:
        with open_text(Path(source)) as file:
            start = file.read(_BLOCK)
            if start.lstrip().startswith(("{", "[")):
                yield from read_json(
                    chain([start], iter(lambda: file.read(_BLOCK), "")), source, fix, is_a_heading, is_one_row
                )
            elif start.strip():
                rest = _lines(file, source)
                lines = (f"{line}\n" for line in (start + next(rest, "")).removesuffix("\n").split("\n"))
                yield from read_csv(chain(lines, rest), source, fix, is_a_heading)


def _lines(file: TextIO, source: str) -> Iterator[str]:
    while line := file.readline(LONGEST_ROW + 1):
        if len(line) > LONGEST_ROW:
            raise InputError(f"{source} has a row of over 4 million characters.", "Check that it is the right file.")
        yield line
