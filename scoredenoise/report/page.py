"""The report: one HTML page that needs no network and no ground truth."""

import os
from collections.abc import Iterable, Iterator, Mapping
from html import escape

import numpy as np

from ..atomic import atomic_path
from ..evidence import Evidence
from ..extras import require
from ..spelling import length, share
from .markup import definitions, element
from .rows import AFTER, BEFORE, denoised, distinct, moves
from .sampler import Sampler
from .script import SCRIPT
from .tables import evidence_tables
from .template import PAGE

_FEWEST = 4
"""Distinct points that make a picture."""
_FLATTENED = 0.02
"""The share of flattened points from which the page warns."""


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
    typical_move: float | None = None,
    evidence: Evidence | None = None,
) -> None:
    """Write the page for the points that `sampler` has seen. All text is shown as text.

    If the facts name a median move, `typical_move` is that number, in place of the median of the page's own sample.
    """
    plotly = require("plotly.offline", "report")
    from .pictures import Pictures

    even, dense = distinct(sampler.even), distinct(sampler.patches.rows)
    dense = dense if len(dense) >= _FEWEST else even
    parts = [*_figures(sampler, dense, unit, typical_move), definitions(facts or {}, "facts")]
    parts.append(f"<ul>{''.join(element('li', note) for note in notes)}</ul>")
    parts += evidence_tables(evidence or Evidence(), unit)
    parts += Pictures(sampler, even, dense, unit) if len(even) >= _FEWEST else [element("p", "Too few points to draw.")]
    page = PAGE.substitute(title=escape(title), body="\n".join(parts), plotly=plotly.get_plotlyjs(), script=SCRIPT)
    with atomic_path(path) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _figures(sampler: Sampler, dense: np.ndarray, unit: str | None, typical_move: float | None) -> Iterator[str]:
    from .surface import estimate_noise, flattened_share

    figures, sample, smoothed = (
        {"Points moved": share(sampler.moved, sampler.count)},
        denoised(sampler.even),
        denoised(dense),
    )
    if typical_move is None and len(sample):
        typical_move = float(np.median(moves(sample)))
    if typical_move is not None:
        figures |= {"Median move": length(typical_move, unit), "Largest move": length(sampler.tail.longest, unit)}
    about = "" if unit else "The file names no unit of length. "
    if noise := estimate_noise(smoothed[:, BEFORE], smoothed[:, AFTER]):
        flattened = flattened_share(dense[:, BEFORE], dense[:, AFTER], noise.neighbours)
        figures |= {
            "Flattened": f"{flattened:.0%}",
            "Estimated noise before": length(noise.before, unit),
            "Estimated noise after": length(noise.after, unit),
        }
        about += (
            "Flattened points filled a volume, as leaves do, and were pressed into sheets. "
            f"Noise is the median scatter of {noise.neighbours} neighbouring points about the quadric that fits them. "
            "It also falls when real roughness is lost, so less of it means smoother, and not truer."
        )
        if flattened >= _FLATTENED:
            warning = (
                f"Warning: about {flattened:.0%} of the points were on no surface, and have been flattened. "
                "That is probably real structure lost, and not noise. --classes or --max-shift protects it."
            )
            yield element("p", warning, "warning")
    yield definitions(figures, "figures") + element("p", about)
