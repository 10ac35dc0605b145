"""A report as blocks, and those as HTML or Markdown. The HTML is one file that loads nothing."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import jinja2

from runner.reports.text import Rows, markdown, markdown_table, shown
from runner.runtime.install import is_full_install


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "text", "good", "bad", "warning", "table", "replies", "code", "folded", "chart"]
    text: str = ""
    rows: Rows = ()
    draw: Callable[[], bytes] | None = None
    """This draws the chart as SVG. It is called only for HTML."""

    @property
    def image(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.draw() if self.draw else b'').decode()}"


_NO_CHART = Block("text", "The full install draws a chart here.")


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]

    def html(self) -> str:
        body = blocks_as_html(self.blocks)
        return _template("report").render(title=self.title, body=body, style=STYLE.read_text())

    def markdown(self) -> str:
        return "\n\n".join([f"# {markdown(self.title)}", *filter(None, map(_as_markdown, self.blocks))]) + "\n"


STYLE = Path(__file__).with_name("style.css")


def blocks_as_html(blocks: Sequence[Block]) -> str:
    """Returns markup to put into a page as it is. All the text in it has been escaped."""
    drawable = [_NO_CHART if block.draw and not is_full_install() else block for block in blocks]
    return _template("blocks").render(blocks=drawable, shown=shown)


def _as_markdown(block: Block) -> str:
    if block.kind in ("code", "folded"):
        return "\n".join(f"    {line}" for line in block.text.splitlines())
    if block.kind in ("table", "replies"):
        return markdown_table(block.rows)
    form = {"heading": "## {}", "good": "**{}**", "bad": "**{}**", "warning": "> {}", "chart": ""}.get(block.kind, "{}")
    return form.format(markdown(" ".join(block.text.split())))


@cache
def _template(name: str) -> jinja2.Template:
    text = Path(__file__).with_name(f"{name}.html.j2").read_text()
    return jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True).from_string(text)
