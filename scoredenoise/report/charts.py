"""The report's sections and histogram, as plotly figures."""

import numpy as np
import plotly.graph_objects as go

from .rows import Fate
from .sections import Section
from .style import BLUE, GREY, ORANGE, RED, styled, titled
from .tail import Tail


def section(cut: Section, names: tuple[str, str], unit: str | None, ringed: bool = False) -> go.Figure:
    """A slice at true proportions, with a line for each move. `ringed` marks the point at its origin."""
    figure, kept = go.Figure(), cut.fates != Fate.DENOISED
    before, after = cut.before[~kept], cut.after[~kept]
    x, y = np.stack([before, after, np.full_like(before, np.nan)], axis=1).reshape(-1, 2).T
    figure.add_scatter(x=x, y=y, mode="lines", line={"color": "#777", "width": 0.7}, showlegend=False, hoverinfo="skip")
    sets = ("Left alone", cut.before[kept], GREY, 4), ("Before", before, ORANGE, 6), ("After", after, BLUE, 4)
    for name, points, colour, size in sets:
        if len(points):
            figure.add_scatter(
                x=points[:, 0], y=points[:, 1], name=name, mode="markers", marker={"color": colour, "size": size}
            )
    if ringed:
        first = np.linalg.norm(cut.before, axis=1).argmin()
        x, y = np.array([cut.before[first], cut.after[first]]).T
        rings = {"symbol": "circle-open", "size": 11, "color": RED}
        figure.add_scatter(x=x, y=y, name="Largest", mode="lines+markers", marker=rings, line_width=1.5)
    figure.update_xaxes(title=titled(names[0], unit)).update_yaxes(title=titled(names[1], unit), scaleanchor="x")
    return styled(figure).update_layout(showlegend=True)


def move_histogram(tail: Tail, unit: str | None) -> go.Figure:
    """Every move, up to the largest. The counts are on a logarithmic axis, where a single point still shows."""
    bins = np.flatnonzero(tail.counts)
    bars = go.Bar(
        x=(bins + 0.5) * tail.width, y=tail.counts[bins], width=tail.width, marker_color=BLUE, marker_line_width=0
    )
    heights = [-0.3, np.log10(tail.counts.max()) + 0.2]
    figure = go.Figure(bars).update_xaxes(title=titled("move", unit), range=[0, 1.02 * (bins[-1] + 1) * tail.width])
    return styled(figure.update_yaxes(title="points", type="log", dtick=1, range=heights))
