"""Tables as plain text, Markdown and CSV. Whatever a cell holds stays text."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Sequence
from typing import Any

Rows = Sequence[Sequence[Any]]


def shown(value: Any) -> str:
    if isinstance(value, str) and value and value.isprintable() and value == value.strip():
        return value
    return "-" if value is None else json.dumps(value, ensure_ascii=False)


def plain_table(rows: Rows) -> str:
    def shortened(text: str) -> str:
        return text if len(text) <= 70 else f"{text[:69]}…"

    cells = [[shortened(shown(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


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
