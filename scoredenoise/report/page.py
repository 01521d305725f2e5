"""The report: one HTML page that needs no network and no ground truth."""

import os
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from typing import Any

import numpy as np

from ..atomic import atomic_path
from ..extras import require
from .sampler import Sampler, moves
from .template import PAGE

_FEWEST = 4
"""Distinct points that make a picture."""
_CLOSE_UP = 15_000


def require_plotting() -> None:
    """Raise now, before any work, if the report could not be drawn."""
    require("plotly", "report")


def write_report(
    path: str | os.PathLike[str],
    sampler: Sampler,
    title: str,
    unit: str | None = None,
    facts: Mapping[str, object] | None = None,
    notes: Iterable[str] = (),
) -> None:
    """Write the page for the points that `sampler` has seen. All text is shown as text."""
    plotly, unit = require("plotly.offline", "report"), unit or "file units"
    even, dense = _distinct(sampler.even), _distinct(sampler.patches.rows)
    dense = dense if len(dense) >= _FEWEST else even
    parts = [*_summary(sampler, dense, unit), _definitions(facts or {}, "facts")]
    parts.append(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul>")
    parts += _pictures(sampler, even, dense, unit) if len(even) >= _FEWEST else ["<p>Too few points to draw.</p>"]
    page = PAGE.substitute(title=escape(title), body="\n".join(parts), plotly=plotly.get_plotlyjs())
    with atomic_path(path) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _distinct(rows: np.ndarray) -> np.ndarray:
    """Copies of a point would be each other's whole neighbourhood, and slow the trees."""
    return rows[np.sort(np.unique(np.ascontiguousarray(rows[:, :3]).view("V24").ravel(), return_index=True)[1])]


def _summary(sampler: Sampler, dense: np.ndarray, unit: str) -> Iterator[str]:
    from .surface import estimate_noise

    noise = estimate_noise(dense[:, :3], dense[:, 3:])
    figures = (
        {"Estimated noise before": _length(noise.before), "Estimated noise after": _length(noise.after)}
        if noise
        else {}
    )
    if sampler.count:
        figures |= {
            "Median move": _length(np.median(moves(sampler.even))),
            "Largest move": _length(sampler.largest_move),
        }
    yield _definitions(figures | {"Points moved": f"{sampler.moved / max(sampler.count, 1):.1%}"}, "figures")
    yield f"<p>Unit of length: {escape(unit)}."
    if noise:
        yield (
            f"Noise is the median scatter of {noise.neighbours} neighbouring points about the quadric that fits them, "
            "measured alike before and after. It counts real roughness and sharp edges as noise, and cannot tell "
            "whether a smooth surface is in the right place."
        )
    yield "</p>"


def _pictures(sampler: Sampler, even: np.ndarray, dense: np.ndarray, unit: str) -> Iterator[str]:
    from . import charts, sections

    shown = charts.within_view(even)
    cuts = dict(zip("ABC", sections.close_ups(dense), strict=True))
    thinnest, middle, widest = np.argsort(shown[:, :3].std(axis=0) * [1, 1, 0.5]).tolist()
    part = f" {len(shown):,} of the {sampler.count:,} points are drawn." * (len(shown) < sampler.count)
    yield f"<h2>Before and after</h2><p>Drag to turn, and scroll to zoom; the other view follows.{part}</p>"
    yield _chart(charts.before_and_after(shown))
    if sampler.count > len(sampler.even):
        near = np.argsort(np.linalg.norm(dense[:, :3] - cuts["A"].centre, axis=1))[:_CLOSE_UP]
        yield f"<h3>Around A, with every point</h3>{_chart(charts.before_and_after(charts.within_view(dense[near])))}"
    yield "<h2>Moves</h2><div class=pair>"
    plan = (min(widest, middle), max(widest, middle))
    yield _chart(charts.move_map(shown, plan, {letter: cut.centre for letter, cut in cuts.items()}, unit))
    yield _chart(charts.move_histogram(moves(sampler.even), unit)) + "</div>"
    yield "<h2>Cross-sections</h2><p>True proportions. Drag over a part to zoom in. A, B and C are on the map.</p>"
    whole = sections.overview(shown if sampler.patches.levels else charts.within_view(dense), widest, thinnest)
    yield f"<h3>Through the whole cloud, {_length(whole.thickness)} thick</h3>"
    yield _chart(charts.section(whole, ("xyz"[widest], "xyz"[thinnest]), unit))
    for letter, cut in cuts.items():
        yield f"<h3>{letter}, {_length(cut.thickness)} thick</h3>"
        yield _chart(charts.section(cut, ("along", "across"), unit))


def _chart(figure: Any) -> str:
    data = figure.to_json().replace("<", "\\u003c")
    return f'<div class="chart"><script type="application/json">{data}</script></div>'


def _definitions(items: Mapping[str, object], style: str) -> str:
    entries = (f"<div><dt>{escape(name)}</dt><dd>{escape(str(value))}</dd></div>" for name, value in items.items())
    return f'<dl class="{style}">{"".join(entries)}</dl>'


def _length(value: Any) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-") if value > 1e-9 else f"{value:.2g}"
