"""Tables as plain text, Markdown and CSV. Whatever a cell holds stays text."""

import csv
import io
import json
import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

Rows = Sequence[Sequence[Any]]
_SHORTEST_CELL, _LONGEST_CELL = 32, 70  # a submission's id is never cut


def shown(value: Any) -> str:
    if isinstance(value, str) and value and value.isprintable() and value == value.strip():
        return value
    return "-" if value is None else json.dumps(value, ensure_ascii=False)


def plain_table(rows: Rows, width: int | None = None, indent: str = "") -> str:
    """Columns that do not fit the width follow in a table of their own, which repeats the first column."""

    def column(values: Sequence[Any], most: float) -> list[str]:
        most = int(max(min(most, _LONGEST_CELL), _SHORTEST_CELL))
        cells = [text if len(text) <= most else f"{text[: most - 1]}…" for text in map(shown, values)]
        longest = max(map(len, cells))
        return [cell.ljust(longest) for cell in cells]

    names, *others = zip(*rows, strict=True)
    room = width or math.inf
    first = [indent + cell for cell in column(names, room / 2)]
    tables = [first]
    for values in others:
        cells = column(values, room - len(first[0]) - 2)
        if len(tables[-1][0]) + 2 + len(cells[0]) > room and tables[-1] is not first:
            tables.append(first)
        tables[-1] = [f"{line}  {cell}" for line, cell in zip(tables[-1], cells, strict=True)]
    return "\n\n".join("\n".join(line.rstrip() for line in table) for table in tables)


def wrapped(text: str, width: int | None, first: str = "", indent: str | None = None) -> str:
    """The first line begins with `first`, and the others with `indent` or as many spaces. No id or path is broken."""
    indent, lines = " " * len(first) if indent is None else indent, list[str]()
    for line in text.splitlines() or [""]:
        start = indent if lines else first
        if width is None or len(start + line) <= width:
            lines.append((start + line).rstrip())
        else:
            lines += textwrap.wrap(
                line,
                width,
                initial_indent=start,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
    return "\n".join(lines)


def markdown(value: Any) -> str:
    """A zero-width space keeps GitHub from reading @name as a mention."""
    text = re.sub(r"[\\`*\[\]|~$#!]|(?<!\w)_|_(?!\w)", r"\\\g<0>", shown(value))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")


def markdown_table(rows: Rows) -> str:
    lines = [f"| {' | '.join(map(markdown, row))} |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def csv_table(rows: Rows) -> str:
    def cell(value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        return f"'{text}" if is_formula else text

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([map(cell, row) for row in rows])
    return file.getvalue()
