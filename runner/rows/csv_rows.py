"""CSV as spreadsheets save it. A row is its cells by their column's name in lower case."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from runner.errors import InputError
from runner.rows.json_rows import LONGEST_ROW

_LINES_ABOVE_A_HEADING = 20
_CLOSE_THE_QUOTE = 'Close the quote. A quote within a cell is written "".'


def read_csv(
    lines: Iterator[str], name: str, fix: str, is_a_heading: Callable[[Sequence[str]], object]
) -> Iterator[tuple[str, dict[str, str]]]:
    """The heading is the first line that names the columns, and shows the separator. Lines above it are narrower."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    widest = Counter[str]()
    for number, line in enumerate(islice(lines, _LINES_ABOVE_A_HEADING), 1):
        splits = [(_folded(next(_reader(iter([line]), separator), [])), separator) for separator in ",;\t|"]
        if headings := [split for split in splits if is_a_heading(split[0]) and len(split[0]) > widest[split[1]]]:
            heading, separator = max(headings, key=lambda split: len(split[0]))
            if twice := [column for column in heading if column and heading.count(column) > 1]:
                raise InputError(f"{name}:{number}: two columns are named {twice[0][:80]}.", "Rename one of them.")
            for where, cells in _rows(lines, separator, name, number):
                if any(map(str.strip, cells[len(heading) :])):
                    raise InputError(
                        f"{where}: this row has more cells than the heading.",
                        f"Put quotes around a text that holds {separator!r}.",
                    )
                repeats_the_heading = cells[:1] and _folded(cells[:1]) == heading[:1] and _folded(cells) == heading
                if any(map(str.strip, cells)) and not repeats_the_heading:
                    yield where, _named(heading, cells)
            return
        widest |= Counter({separator: width for cells, separator in splits if (width := sum(map(bool, cells))) > 1})
    raise InputError(f"{name} is not JSON, and has no heading that names the columns of a CSV file.", fix)


def _named(heading: list[str], cells: list[str]) -> dict[str, str]:
    pairs = enumerate(zip(heading, chain(cells, [""] * len(heading)), strict=False), 1)
    return {name or f"unnamed_{number}": cell for number, (name, cell) in pairs if name or cell}


def _rows(lines: Iterator[str], separator: str, name: str, lines_read: int) -> Iterator[tuple[str, list[str]]]:
    """A quote that is left open would swallow the rows after it, so a row of several lines has to be strict CSV."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    try:
        for cells in _reader(noted(), separator):
            if len(taken) > 1:
                next(_reader(iter(taken), separator, strict=True))
            yield f"{name}:{lines_read + 1}", cells
            lines_read += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(f"{name}:{lines_read + 1}: a quote in this row is not closed.", _CLOSE_THE_QUOTE) from None


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _folded(cells: Sequence[str]) -> list[str]:
    return [cell.strip(" \t\xa0\ufeff").lower() for cell in cells]
