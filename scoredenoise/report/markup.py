"""Pieces of the page. Each takes plain text, and shows it as text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any


def element(tag: str, text: object, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{tag}{attribute}>{escape(str(text))}</{tag}>"


def definitions(items: Mapping[str, object], style: str) -> str:
    entries = (f"<div>{element('dt', name)}{element('dd', value)}</div>" for name, value in items.items())
    return f'<dl class="{style}">{"".join(entries)}</dl>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[element("th", name) for name in header], *([element("td", cell) for cell in row] for row in rows)]
    return f'<div class="table"><table>{"".join("<tr>" + "".join(line) + "</tr>" for line in lines)}</table></div>'


def chart(figure: Any, aspect: float | None = None) -> str:
    """A plotly figure with about this width over height, or else the two 3D views."""
    data = figure.to_json().replace("<", "\\u003c")
    place = '<div class="views">' if aspect is None else f'<div class="flat" style="aspect-ratio: {aspect:.2f}">'
    return f'{place}<div class="chart"><script type="application/json">{data}</script></div></div>'
